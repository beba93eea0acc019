"""Batch correction: reading each sample's batch, rejecting designs that ComBat would distort, and adjusting blocks."""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.preprocessing.combat import BatchCorrection, estimate_correction, summarize_block
from methylhouse.analyses.preprocessing.outcomes import is_outcome_column
from methylhouse.analyses.preprocessing.params import MatrixParams
from methylhouse.analyses.preprocessing.technical import read_technical_variable
from methylhouse.analyses.preprocessing.values import convert_beta_to_m, convert_m_to_beta
from methylhouse.analyses.stats.design import build_design_matrix, find_independent_columns
from methylhouse.warehouse.assays import METHYLATION
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option

# Above this between-batch fraction of a variable's variance, too little is left within batches to separate the two.
_MAX_BETWEEN_BATCH_FRACTION = 0.9

# Above this R squared, a preserved column is a proxy for the outcome.
_MAX_OUTCOME_R_SQUARED = 0.8


def remove_batch_effect(
    inputs: Inputs,
    assay: str,
    matrix: Matrix,
    samples: pd.DataFrame,
    params: MatrixParams,
    *,
    groups: ArrayLike | None,
    outcome: ArrayLike | None,
) -> Matrix:
    """Add ComBat as a transform of `matrix`, which is read once now to estimate the correction.

    A sample that is alone in its batch is not adjusted. If `params.batch` is None, `matrix` is returned unchanged.

    Args:
        inputs: The cohort.
        assay: The assay of `matrix`. Betas are adjusted as M values.
        matrix: Shape (features, samples).
        samples: One row per column of `matrix`.
        params: `batch` names the batch column, and `batch_keep` the columns whose effects are preserved.
        groups: The group of each sample, if the analysis compares groups.
        outcome: The outcome of each sample, if the analysis predicts one.

    Raises:
        UsageError: There are fewer than two batches, the batch is confounded with another variable, or a preserved
            column leaks the outcome.
    """
    if params.batch is None:
        return matrix
    labels = read_batch_labels(inputs, assay, matrix.samples.tolist(), params.batch)
    is_adjusted = labels.duplicated(keep=False).to_numpy()
    batch_codes, batch_names = pd.factorize(labels[is_adjusted], sort=True)
    if batch_codes.max(initial=0) < 1:
        raise UsageError(
            t"{Option('batch', params.batch)} does not give two batches of two or more samples, so no batch effect "
            t"can be estimated. Name another column, or omit {Option('batch')}."
        )
    preserved = inputs.read_sample_columns(assay, matrix.samples.tolist(), params.batch_keep)[
        ["tissue", *params.batch_keep]
    ]
    preserved = preserved.loc[:, ~preserved.columns.duplicated()]
    _reject_outcome_proxies(inputs, preserved, samples, outcome)
    for name, values in {"the groups compared": groups, "the outcome": outcome, "tissue": preserved.tissue}.items():
        if values is not None:
            _reject_confounding(params.batch, labels, name, pd.Series(np.asarray(values, dtype=object)))
    covariates = _build_covariates(params.batch, batch_codes, preserved[is_adjusted])

    note = f"by {params.batch}"
    if not is_adjusted.all():
        note += f"; {(~is_adjusted).sum():,} samples that are alone in their batch are left as they are"
    inputs.record_step(f"Batches of {assay} adjusted by ComBat", int(batch_codes.max()) + 1, note)
    is_methylation = assay == METHYLATION.name
    corrected, correction = _add_combat_transform(
        matrix, is_adjusted, batch_codes, covariates, as_m_values=is_methylation
    )
    if is_methylation:
        inputs.read_batch_corrections = partial(_tabulate_correction, matrix, correction, list(batch_names))
    return corrected


def read_batch_labels(inputs: Inputs, assay: str, samples: Sequence[str], column: str) -> pd.Series:
    """Read the batch of each sample, in the order of `samples`.

    Args:
        inputs: The cohort.
        assay: The assay whose aliquot barcodes give the plate.
        samples: Sample IDs.
        column: A technical variable, such as `plate`, or a clinical column.

    Raises:
        UsageError: A sample has no batch.
    """
    labels = read_technical_variable(inputs, assay, samples, column)
    if labels.isna().all() and column.lower() == "plate":
        raise UsageError(
            f"The {assay} of {samples[0]} was not loaded under a full TCGA barcode, so its "
            "plate is unknown. Load the batches as a clinical column, and name that."
        )
    if labels.isna().any():
        raise UsageError(
            f"{labels.isna().sum():,} of {len(labels):,} samples have no {column}, such as "
            f"{samples[labels.isna().argmax()]}. Load their batch, or remove them with `methylhouse exclude`."
        )
    return labels


def compute_between_batch_fraction(values: FloatArray, batch_codes: IntArray) -> FloatArray:
    """Return the between-batch fraction of the variance of each column of `values`, of shape (samples, columns)."""
    centered = pd.DataFrame(values - values.mean(axis=0))
    return np.asarray((centered.groupby(batch_codes).transform("mean") ** 2).sum() / (centered**2).sum())


def _reject_outcome_proxies(
    inputs: Inputs, preserved: pd.DataFrame, samples: pd.DataFrame, outcome: ArrayLike | None
) -> None:
    """Reject a preserved column that encodes the outcome: ComBat would write it into the test samples' values too."""
    outcomes = [samples[name] for name in ("days", "event") if name in samples]
    if outcome is not None:
        outcomes.append(pd.Series(np.asarray(outcome, dtype=object)))

    def is_proxy(name: str) -> bool:
        return is_outcome_column(name, inputs.endpoints) or any(
            _compute_r_squared(values, preserved[name]) > _MAX_OUTCOME_R_SQUARED for values in outcomes
        )

    if outcomes and (proxy := next(filter(is_proxy, preserved.columns.drop("tissue")), None)):
        raise UsageError(
            t"{proxy} leaks the outcome, and ComBat would write it into every sample's values. "
            t"Remove it from {Option('batch_keep')}."
        )


def _compute_r_squared(outcome: pd.Series, column: pd.Series) -> float:
    """Regress `outcome` on `column` and its missingness: days to death, for example, exist only for the deceased."""
    has_outcome = outcome.notna().to_numpy()
    values = column[has_outcome]
    y = build_design_matrix(outcome[has_outcome].to_frame("outcome"))
    x = build_design_matrix(pd.DataFrame({"value": values, "is_missing": values.isna().astype(int)}))
    if not x.size or not y.size:
        return 0
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)
    return float((np.square(x @ np.linalg.lstsq(x, y)[0]).sum(axis=0) / np.square(y).sum(axis=0)).max())


def _reject_confounding(batch_column: str, batch_labels: pd.Series, variable: str, labels: pd.Series) -> None:
    has_label = labels.notna().to_numpy()
    indicators = pd.get_dummies(labels[has_label].astype(str)).to_numpy(dtype=float)
    if indicators.shape[1] < 2:
        return
    fractions = compute_between_batch_fraction(indicators, pd.factorize(batch_labels[has_label])[0])
    if fractions.max() > _MAX_BETWEEN_BATCH_FRACTION:
        raise UsageError(
            t"The batch {batch_column} is confounded with {variable}: almost no batch contains both groups, so no "
            t"correction can separate their effects. Omit {Option('batch')}, or use {Option('where')} to keep the "
            t"batches that contain both."
        )


def _build_covariates(batch_column: str, batch_codes: IntArray, preserved: pd.DataFrame) -> FloatArray:
    """Encode the preserved columns as a centered design of shape (samples, terms) that is independent of the batch."""
    confounded_columns = [
        name
        for name in preserved
        if (compute_between_batch_fraction(build_design_matrix(preserved[[name]]), batch_codes) > 1 - 1e-9).any()
    ]
    if confounded_columns:
        name = confounded_columns[0]
        raise UsageError(
            t"The batch {batch_column} is confounded with {name}. Remove {name} from {Option('batch_keep')}."
        )
    terms = build_design_matrix(preserved)
    terms = terms[:, find_independent_columns(terms)]
    design = np.c_[np.eye(batch_codes.max() + 1)[batch_codes][:, 1:], terms]
    if not find_independent_columns(design).all() or design.shape[1] + 1 >= len(batch_codes):
        raise UsageError(
            t"The batch {batch_column} is confounded with the columns of {Option('batch_keep')} jointly. Name fewer."
        )
    return np.asarray(terms - terms.mean(axis=0))


def _add_combat_transform(
    matrix: Matrix, is_adjusted: BoolArray, batch_codes: IntArray, covariates: FloatArray, *, as_m_values: bool
) -> tuple[Matrix, BatchCorrection]:
    def extract_values(block: Block) -> FloatArray:
        values = block.values.compress(is_adjusted, axis=1)
        return convert_beta_to_m(values) if as_m_values else values.astype(float)

    summaries = matrix.map_blocks(lambda block: summarize_block(extract_values(block), batch_codes, covariates))
    correction = estimate_correction(summaries, np.bincount(batch_codes))
    features = matrix.features

    def correct_block(block: Block) -> Block:
        rows = np.searchsorted(features, block.features)
        adjusted = correction.adjust_values(extract_values(block), rows, batch_codes, covariates)
        block.values[:, is_adjusted] = convert_m_to_beta(adjusted) if as_m_values else adjusted
        return block

    return matrix.add_transform(correct_block), correction


def _tabulate_correction(
    matrix: Matrix, correction: BatchCorrection, batch_names: list[str], features: Collection[str]
) -> pd.DataFrame:
    """Return the rows of `_store.batch_corrections` for those of `features` that `matrix` has."""
    rows = np.flatnonzero(matrix.match_features(features))
    return pd.DataFrame(
        {
            "feature": matrix.features[rows],
            "grand_mean": correction.grand_mean[rows],
            "batches": [batch_names] * len(rows),
            "shifts": list(correction.shift[rows]),
            "scales": list(correction.scale[rows]),
        }
    )
