"""Prediction with a stored signature, using its normalization, imputation and cutoff."""

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import FloatArray, StringArray
from methylhouse.analyses.framework.blocks import Matrix
from methylhouse.analyses.framework.disk_backed import materialize_matrix
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.prediction import ModelFeatures, Prediction, read_features
from methylhouse.analyses.preprocessing.impute import NeighborImputer
from methylhouse.analyses.preprocessing.quantiles import normalize_quantiles
from methylhouse.analyses.signature.nomogram import RISK_COLUMN
from methylhouse.analyses.stats.design import Term
from methylhouse.warehouse.assays import METHYLATION
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.runs import StoredRun

_MIN_SHARED_PROBE_FRACTION = 0.8  # of the probe set over which the model was quantile normalized
_MAX_FACTOR_MISSING_FRACTION = 0.5


def predict_cohort(run: StoredRun, inputs: Inputs) -> Prediction:
    """Compute the risk score and the risk group of each tumor.

    Args:
        run: A stored signature run.
        inputs: The cohort to score.

    Raises:
        UsageError: The run stored no signature, or the cohort lacks too many probes of its normalization.
    """
    if run.stopped_at:
        raise UsageError(f"Run {run.run_id} stored no signature: its {run.stopped_at} kept no CpG.")
    terms, model, patients = run.read_table("terms"), run.read_table("model").iloc[0], run.read_table("patients")
    features, imputer = _restore_imputer(terms, run.read_table("neighbors"))
    matrix = inputs.open_matrix(METHYLATION.name, inputs.read_samples(METHYLATION.name, fields=()).sample_id)
    normalization = run.read_table("normalization")
    if len(normalization):
        betas = _read_normalized_betas(matrix, normalization, features)
    else:
        betas = read_features(matrix, features)
    term_count = len(terms)
    risk = terms.coefficient.to_numpy() @ imputer.impute_values(betas)[:term_count] + model.intercept
    nomogram, notes = _apply_nomogram(run, inputs, matrix.samples, risk)
    return Prediction(
        samples=matrix.samples,
        value=risk,
        label=np.where(risk > model.cutoff, "high", "low"),
        model_features=ModelFeatures(
            features=features[:term_count],
            values=betas[:term_count],
            training_mean=terms["mean"].to_numpy(),
            training_sd=terms.sd.to_numpy(),
        ),
        training_patients=set(patients.patient_id[patients.learned]),
        endpoint=model.endpoint,
        is_log_hazard=True,
        nomogram=nomogram,
        notes=notes,
    )


def _apply_nomogram(
    run: StoredRun, inputs: Inputs, sample_ids: StringArray, risk: FloatArray
) -> tuple[pd.DataFrame | None, list[str]]:
    """Predict survival from `risk` and the clinical factors. A missing value takes its training mean.

    Returns:
        The value of `Prediction.nomogram`, and a note if a factor is unknown for more than half of the tumors.
    """
    terms, baseline = run.read_table("nomogram"), run.read_table("baseline")
    if terms.empty or baseline.empty:
        return None, []
    log_hazard, imputed_counts = np.zeros(len(risk)), np.zeros(len(risk), dtype=int)
    for factor, factor_terms in terms.groupby("factor", sort=False):
        values = risk[:, None] if factor == RISK_COLUMN else _encode_factor(inputs, sample_ids, factor_terms)
        is_missing = np.isnan(values).any(axis=1)
        if is_missing.mean() > _MAX_FACTOR_MISSING_FRACTION:
            return None, [f"Its nomogram was not applied, as most tumors here lack a usable {factor}."]
        log_hazard += np.nan_to_num(values - factor_terms["mean"].to_numpy()) @ factor_terms.coefficient.to_numpy()
        imputed_counts += is_missing
    tumors = pd.DataFrame({"sample_id": sample_ids, "log_hazard": log_hazard, "imputed": imputed_counts})
    rows = tumors.merge(baseline, how="cross")
    return rows.assign(survival=rows.survival ** np.exp(rows.log_hazard), endpoint=run.params["endpoint"]), []


def _encode_factor(inputs: Inputs, sample_ids: StringArray, terms: pd.DataFrame) -> FloatArray:
    """Encode one factor's `terms` as shape (tumors, terms). An absent column or an unseen level gives NaN."""
    factor, first_term = terms.factor.iloc[0], terms.iloc[0]
    try:
        samples = inputs.read_sample_columns(METHYLATION.name, list(sample_ids), [factor])
    except UsageError:
        return np.full((len(sample_ids), len(terms)), np.nan)
    if pd.isna(first_term.level):
        return Term(factor, None, np.nan).encode_column(samples)[:, None]
    levels = [first_term.reference, *terms.level]
    indicators = np.column_stack([Term(factor, level, np.nan).encode_column(samples) for level in levels])
    return np.where((indicators == 1).any(axis=1, keepdims=True), indicators[:, 1:], np.nan)


def _restore_imputer(terms: pd.DataFrame, neighbors: pd.DataFrame) -> tuple[StringArray, NeighborImputer]:
    """Rebuild the imputer from the result tables `terms` and `neighbors`.

    Returns:
        The probe IDs of its rows, and the imputer. The signature's CpGs come first. The remaining rows serve only as
        predictors for imputation, so their slopes are zero.
    """
    training_means = dict(zip(terms.feature, terms["mean"], strict=True))
    training_means |= dict(zip(neighbors.neighbor, neighbors.neighbor_mean, strict=True))
    features = pd.Index(list(training_means), dtype=object)
    shape = len(features), len(neighbors) // len(terms)
    neighbor_indices, slopes = np.zeros(shape, dtype=np.intp), np.zeros(shape)
    for feature, feature_neighbors in neighbors.groupby("feature"):
        row = features.get_loc(feature)
        neighbor_indices[row] = features.get_indexer(feature_neighbors.neighbor)
        slopes[row] = feature_neighbors.slope
    return features.to_numpy(), NeighborImputer(np.array(list(training_means.values())), neighbor_indices, slopes)


def _read_normalized_betas(matrix: Matrix, normalization: pd.DataFrame, features: StringArray) -> FloatArray:
    """Rank each sample within the training probe set, map it to the training quantiles, and return `features`."""
    matrix = matrix.select_subset(features=normalization.feature)
    reference_quantiles = np.sort(normalization["quantile"].to_numpy())
    with materialize_matrix(matrix) as (shared_features, betas):
        is_measured_by_panel = [~np.isnan(np.fmax.reduce(panel, axis=1)) for _, panel in betas.iterate_panels()]
        measured_count = np.any(is_measured_by_panel, axis=0).sum()
        if measured_count < _MIN_SHARED_PROBE_FRACTION * len(normalization):
            raise UsageError(
                t"This model was quantile normalized over {len(normalization):,} CpGs, and the cohort has "
                t"{measured_count:,} of them; comparable ranks require {_MIN_SHARED_PROBE_FRACTION:.0%}. "
                t"Train a model with {Option('normalize', False)}."
            )
        normalize_quantiles(betas, reference_quantiles)
        return read_features(betas.as_matrix(shared_features, matrix.samples), features)
