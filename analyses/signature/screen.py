"""Shortlisting of CpGs for many patient sets in one pass over the array. Each set uses only its own patients."""

from dataclasses import dataclass

import numpy as np

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.preprocessing.confounding import BatchAdjustment
from methylhouse.analyses.preprocessing.values import convert_beta_to_m
from methylhouse.analyses.signature.params import SignatureParams
from methylhouse.analyses.stats.linear import compute_ordinary_t, fit_least_squares
from methylhouse.analyses.stats.survival import Outcome

_MIN_STAGE_GROUP_SIZE = 3


@dataclass(frozen=True)
class Shortlist:
    """The CpGs that one patient set selects for a univariate Cox test.

    Attributes:
        measured_mask: Which rows of the matrix pass the missing-value filter.
        differential_count: How many of those pass the stage filter; all of them if it is not applied.
        rows: The ascending matrix rows of the shortlisted CpGs.
        stage_p: The stage p value of each shortlisted CpG, or NaN if the stage filter is not applied.
    """

    measured_mask: BoolArray
    differential_count: int
    rows: IntArray
    stage_p: FloatArray


def build_shortlists(
    matrix: Matrix,
    patient_masks: BoolArray,
    outcome: Outcome,
    stage: FloatArray,
    batch: BatchAdjustment,
    params: SignatureParams,
) -> list[Shortlist]:
    """Apply the missing-value and stage filters, and keep the `max_screened` CpGs most associated with survival.

    The association is the squared correlation with the martingale residuals, up to a constant per set. It costs one
    matrix product for all sets, and unlike a Cox test it cannot be inflated by an outlier. With batches it is the
    partial correlation, given the batches.

    Args:
        matrix: Beta values, of shape (CpGs, patients).
        patient_masks: The members of each set, of shape (sets, patients).
        outcome: The survival outcome of all patients.
        stage: The tumor stage of each patient, or NaN. The stage filter is skipped unless every set has at least three
            early and three advanced tumors.
        batch: The batches of all patients.
        params: The thresholds of the filters.

    Returns:
        One shortlist per set.
    """
    membership = patient_masks.T.astype(np.float32)
    residuals = np.zeros_like(membership)
    for set_index, patient_mask in enumerate(patient_masks):
        set_residuals = outcome[patient_mask].compute_martingale_residuals()
        residuals[patient_mask, set_index] = batch.select_samples(patient_mask).remove_effects(set_residuals[None])[0]
    # The fraction of a CpG's variance that the batches explain uses no outcome. One estimate, from the first set,
    # serves all sets.
    first_basis = batch.select_samples(patient_masks[0]).basis
    batch_basis = np.zeros((len(outcome), first_basis.shape[1]), dtype=np.float32)
    batch_basis[patient_masks[0]] = first_basis
    weights = np.c_[membership, residuals, batch_basis]
    has_stage_filter = params.stage_p < 1 and all(
        _has_both_stage_groups(stage[patient_mask], params.advanced) for patient_mask in patient_masks
    )

    def screen_block(block: Block) -> tuple[BoolArray, FloatArray, FloatArray]:
        missing_counts, association = _compute_association(block.values, weights, len(patient_masks))
        is_measured = missing_counts <= params.max_missing * patient_masks.sum(axis=1)
        if has_stage_filter:
            stage_p = _compute_stage_p(block.values, patient_masks, stage, params.advanced)
        else:
            stage_p = np.empty((len(block.values), 0))
        return is_measured.T, association.T, stage_p.T

    block_results = matrix.map_blocks(screen_block)
    measured_masks, associations, stage_p_values = (
        np.concatenate(parts, axis=1) for parts in zip(*block_results, strict=True)
    )
    del block_results
    return [
        _select_top_cpgs(
            measured_masks[index], associations[index], stage_p_values[index] if has_stage_filter else None, params
        )
        for index in range(len(patient_masks))
    ]


def _has_both_stage_groups(stage: FloatArray, first_advanced_stage: int) -> bool:
    early_count, advanced_count = (stage < first_advanced_stage).sum(), (stage >= first_advanced_stage).sum()
    return bool(min(early_count, advanced_count) >= _MIN_STAGE_GROUP_SIZE)


def _select_top_cpgs(
    measured_mask: BoolArray, association: FloatArray, stage_p: FloatArray | None, params: SignatureParams
) -> Shortlist:
    passed_mask = measured_mask if stage_p is None else measured_mask & (stage_p < params.stage_p)
    rows = np.flatnonzero(passed_mask & (association >= 0))  # NaN, for a constant CpG, compares as false
    if 0 < params.max_screened < len(rows):
        top_indices = np.argpartition(-association[rows], params.max_screened)[: params.max_screened]
        rows = np.sort(rows[top_indices])
    shortlist_p = np.full(len(rows), np.nan) if stage_p is None else stage_p[rows]
    return Shortlist(measured_mask, int(passed_mask.sum()), rows, shortlist_p)


def _compute_association(betas: FloatArray, weights: FloatArray, set_count: int) -> tuple[FloatArray, FloatArray]:
    """Count missing values and compute the association with the martingale residuals, within each set.

    Args:
        betas: Of shape (CpGs, patients), with NaN for missing values.
        weights: Of shape (patients, 2 * sets + batch terms): each set's membership indicator, each set's residuals,
            and the first set's centered, orthonormal batch terms.
        set_count: The number of sets.

    Returns:
        The missing counts and the associations, each of shape (CpGs, sets). The association is NaN without variance.
    """
    membership = weights[:, :set_count]
    is_missing = np.isnan(betas)
    incomplete_rows = np.flatnonzero(is_missing.any(axis=1))
    # The result is shift-invariant. Subtracting each row's first measured value keeps it accurate in single precision.
    shifted = betas - betas[np.arange(len(betas)), is_missing.argmin(axis=1)][:, None]
    shifted[is_missing] = 0
    missing_weights = np.zeros((len(shifted), weights.shape[1]), dtype=np.float32)
    missing_weights[incomplete_rows] = is_missing[incomplete_rows].astype(np.float32) @ weights
    boundaries = [set_count, 2 * set_count]
    missing_counts, missing_residual_sums, missing_batch_sums = np.split(missing_weights, boundaries, axis=1)
    sums, residual_products, batch_products = np.split(shifted @ weights, boundaries, axis=1)
    means = sums / np.maximum(membership.sum(axis=0) - missing_counts, 1)
    sums_of_squares = np.square(shifted, out=shifted) @ membership
    centered_squares = sums_of_squares - means * sums
    # A set's residuals sum to zero, so their sum over the measured patients is minus their sum over the others.
    covariance = residual_products + means * missing_residual_sums
    if batch_products.size:
        batch_squares = np.square(batch_products + means[:, :1] * missing_batch_sums).sum(axis=1, keepdims=True)
        centered_squares *= 1 - np.minimum(batch_squares / np.maximum(centered_squares[:, :1], 1e-12), 1)
    has_variance = centered_squares > 1e-5 * sums_of_squares
    return missing_counts, covariance**2 / np.where(has_variance, centered_squares, np.nan)


def _compute_stage_p(
    betas: FloatArray, patient_masks: BoolArray, stage: FloatArray, first_advanced_stage: int
) -> FloatArray:
    """Return the p values, of shape (CpGs, sets), of the ordinary F test of M values, advanced against early stage."""
    m_values = convert_beta_to_m(betas)
    p_values = []
    for staged_mask in patient_masks & ~np.isnan(stage):
        is_advanced = stage[staged_mask] >= first_advanced_stage
        p_values.append(compute_ordinary_t(fit_least_squares(m_values.compress(staged_mask, axis=1), is_advanced)).p)
    return np.transpose(p_values)
