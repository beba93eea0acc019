"""Selection of differential CpGs in the discovery set and in each training set, in one pass over the matrix."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from methylhouse.analyses.forest.params import ForestParams
from methylhouse.analyses.forest.t_stage import TStageTest
from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray, StringArray
from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.framework.tasks import map_tasks
from methylhouse.analyses.preprocessing.confounding import BatchAdjustment
from methylhouse.analyses.preprocessing.values import convert_beta_to_m, fill_with_medians
from methylhouse.analyses.stats.linear import (
    EXACT_FIT_TOLERANCE,
    LinearFit,
    TTestResult,
    build_orthonormal_basis,
    compute_moderated_t,
)
from methylhouse.analyses.stats.multiple_testing import compute_q_values


@dataclass(frozen=True)
class CpgSelection:
    """The differential CpGs of a run.

    Attributes:
        table: The `differential` table, from the whole discovery set.
        probes: The IDs of the probes selected on the whole discovery set, at most `max_cpgs`.
        probes_by_split: The same for each training set.
    """

    table: pd.DataFrame
    probes: StringArray
    probes_by_split: list[StringArray]


class _BlockStatistics(NamedTuple):
    """The least-squares fits of one block of probes. Subset 0 is all samples, and the others are the training sets."""

    probes: StringArray
    group_means: FloatArray  # shape (2, probes): controls and cases, in subset 0
    effects: FloatArray  # shape (subsets, probes), as are the following fields
    residual_squares: FloatArray
    exceeds_min_delta: BoolArray
    follows_t_stage: BoolArray


def select_cpgs(
    betas: Matrix,
    is_case: BoolArray,
    covariates: FloatArray,
    training_masks: BoolArray,
    params: ForestParams,
    *,
    is_discovery: BoolArray,
    batch: BatchAdjustment,
    t_stages: FloatArray | None,
) -> CpgSelection:
    """Select CpGs by the FDR of limma's moderated t and by the difference in mean beta.

    Args:
        betas: Shape (probes, samples).
        is_case: The group of each discovery sample.
        covariates: Shape (discovery samples, terms). The test is adjusted for them.
        training_masks: Shape (splits, discovery samples). May have no rows.
        params: Supplies `max_missing`, `scale`, `fdr`, `min_delta`, `t_stage_p` and `max_cpgs`.
        is_discovery: The mask of the discovery set among the samples.
        batch: The batches of the discovery samples. The test and the difference are adjusted for them.
        t_stages: The T stage of each sample, if it defines the groups.
    """
    sample_count = len(is_case)
    subset_masks = np.r_[np.ones((1, sample_count), bool), training_masks]
    group_masks = np.array([subset_masks & ~is_case, subset_masks & is_case])
    mean_weights = group_masks / group_masks.sum(axis=2, keepdims=True)
    contrast_weights = mean_weights[1] - mean_weights[0]
    if batch:
        contrast_weights = _build_within_batch_contrasts(is_case, batch, subset_masks)
    bases, residual_df = _build_subset_bases(
        is_case, np.c_[covariates, batch.basis], subset_masks, contrast_weights.any(axis=1)
    )
    t_stage_test = None
    if t_stages is not None and params.t_stage_p < 1:
        padded_weights = np.zeros((len(subset_masks), len(is_discovery)))
        padded_weights[:, is_discovery] = contrast_weights
        t_stage_test = TStageTest.from_stages(t_stages, padded_weights, params.t_stage_p)

    def fit_block(block: Block) -> _BlockStatistics:
        discovery_values = block.values.compress(is_discovery, axis=1)
        is_testable = np.isnan(discovery_values).sum(axis=1) <= params.max_missing * sample_count
        beta = fill_with_medians(discovery_values[is_testable]).astype(float)
        y = (convert_beta_to_m(beta) if params.scale == "M" else beta).T
        projections = (bases.reshape(-1, sample_count) @ y).reshape(*bases.shape[:2], len(beta))
        total_squares = subset_masks @ np.square(y)
        residual_squares = total_squares - np.einsum("stp,stp->sp", projections, projections)
        residual_squares[residual_squares < EXACT_FIT_TOLERANCE * total_squares] = 0
        exceeds_min_delta = np.abs(contrast_weights @ beta.T) > params.min_delta
        follows_t_stage = np.zeros_like(exceeds_min_delta)
        if t_stage_test is not None and len(rows := np.flatnonzero(exceeds_min_delta.any(axis=0))):
            values = fill_with_medians(block.values[np.flatnonzero(is_testable)[rows]]).astype(float)
            follows_t_stage[:, rows] = ~t_stage_test.find_significant(
                convert_beta_to_m(values) if params.scale == "M" else values
            )
        return _BlockStatistics(
            probes=block.features[is_testable],
            group_means=mean_weights[:, 0] @ beta.T,
            effects=projections[:, 0].copy(),
            residual_squares=residual_squares,
            exceeds_min_delta=exceeds_min_delta,
            follows_t_stage=follows_t_stage,
        )

    blocks = betas.map_blocks(fit_block)
    probes = np.concatenate([block.probes for block in blocks])

    def select_in_training_set(subset: int) -> StringArray:
        result, exceeds_min_delta = _test_subset(blocks, subset, residual_df[subset])
        is_selected = exceeds_min_delta & find_fdr_discoveries(result, params.fdr)
        is_selected &= ~np.concatenate([block.follows_t_stage[subset] for block in blocks])
        return probes[_find_top_rows(result.t, is_selected, params.max_cpgs)]

    result, exceeds_min_delta = _test_subset(blocks, 0, residual_df[0])
    p_values = result.p
    q_values = compute_q_values(p_values)
    is_differential = exceeds_min_delta & (q_values < params.fdr)
    is_selected = is_differential & ~np.concatenate([block.follows_t_stage[0] for block in blocks])
    mean_control, mean_case = np.concatenate([block.group_means for block in blocks], axis=1)
    columns = {
        "probe_id": probes,
        "mean_control": mean_control,
        "mean_case": mean_case,
        "t": result.t,
        "p": p_values,
        "q": q_values,
        "selected": is_selected,
        "follows_t_stage": is_differential & ~is_selected,
    }
    return CpgSelection(
        table=pd.DataFrame(columns, copy=False),
        probes=probes[_find_top_rows(result.t, is_selected, params.max_cpgs)],
        probes_by_split=map_tasks(select_in_training_set, range(1, len(subset_masks))),
    )


def find_fdr_discoveries(result: TTestResult, fdr: float) -> BoolArray:
    """Compute `compute_q_values(result.p) < fdr` without computing p values.

    The number of discoveries is the largest k for which k of the m tests have p < fdr * k / m. Fixed-point iteration
    from k = m finds it, with one t quantile per iteration.

    Args:
        result: Tests that all have the same degrees of freedom.
        fdr: The false discovery rate.
    """
    absolute_t = np.abs(result.t)
    remaining = absolute_t[~np.isnan(absolute_t)]
    test_count, previous_count, critical_t = len(remaining), -1, np.inf
    while 0 < len(remaining) != previous_count:
        previous_count = len(remaining)
        critical_t = -stdtrit(result.df[0], fdr * len(remaining) / test_count / 2) if fdr else np.inf
        remaining = remaining[remaining > critical_t]
    return np.asarray(absolute_t > critical_t)


def _test_subset(blocks: list[_BlockStatistics], subset: int, df: int) -> tuple[TTestResult, BoolArray]:
    """Return the moderated t tests of all probes in `subset`, and the mask of those that exceed `min_delta`."""
    effects = np.concatenate([block.effects[subset] for block in blocks])
    residual_squares = np.concatenate([block.residual_squares[subset] for block in blocks])
    fit = LinearFit(effects, np.ones(len(effects)), residual_squares / df, np.full(len(effects), float(df)))
    return compute_moderated_t(fit), np.concatenate([block.exceeds_min_delta[subset] for block in blocks])


def _find_top_rows(t: FloatArray, is_selected: BoolArray, max_count: int | None) -> IntArray:
    """Return the ascending indexes of the `max_count` selected rows with the largest absolute `t`."""
    rows = np.flatnonzero(is_selected)
    return np.sort(rows[np.argsort(-np.abs(t[rows]), kind="stable")[:max_count]])


def _build_within_batch_contrasts(is_case: BoolArray, batch: BatchAdjustment, subset_masks: BoolArray) -> FloatArray:
    """Return weights of shape (subsets, samples) that give the least-squares group difference, adjusted for `batch`.

    They are zero for a subset in which the batches determine the groups.
    """
    weights = np.zeros(subset_masks.shape)
    for subset, mask in enumerate(subset_masks):
        residuals = batch.select_samples(mask).remove_effects(is_case[None, mask] - is_case[mask].mean())[0]
        if not np.allclose(residuals, 0, atol=1e-6):
            weights[subset, mask] = residuals / (residuals @ residuals)
    return weights


def _build_subset_bases(
    is_case: BoolArray, covariates: FloatArray, subset_masks: BoolArray, is_estimable: BoolArray
) -> tuple[FloatArray, IntArray]:
    """Orthonormalize each subset's design, zero-padded outside the subset, so that one matrix product fits them all.

    Returns:
        The bases, of shape (subsets, terms, samples), and each subset's residual degrees of freedom. Term 0 is the
        group, oriented so that a positive effect means higher values in the cases. The basis is zero for a subset
        that is false in `is_estimable`, which then selects no CpG.
    """
    bases = np.zeros((len(subset_masks), covariates.shape[1] + 2, len(is_case)))
    residual_df = subset_masks.sum(axis=1)
    for subset in np.flatnonzero(is_estimable):
        mask = subset_masks[subset]
        basis, term_scale = build_orthonormal_basis(is_case[mask].astype(float), covariates[mask], intercept=True)
        bases[subset][: basis.shape[1], mask] = np.sign(term_scale) * basis.T[::-1]
        residual_df[subset] -= basis.shape[1]
    return bases, residual_df
