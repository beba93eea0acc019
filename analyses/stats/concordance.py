"""Discrimination of a risk score on censored outcomes: Harrell's C and time-dependent AUC, with bootstrap intervals."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.analyses.stats.concordance_kernels import count_concordant_pairs
from methylhouse.analyses.stats.survival import Outcome

DEFAULT_HORIZON_DAYS = (365, 1096, 1826)
METRIC_COLUMNS = ["model", "horizon", "part", "metric", "value", "lower", "upper"]


def compute_c_index(risk: FloatArray, outcome: Outcome) -> float:
    """Compute Harrell's C: the fraction of comparable pairs in which the higher risk has the earlier event.

    Args:
        risk: One score per patient. A pair with tied scores counts 0.5.
        outcome: Follow-up of the same patients.

    Returns:
        The C-index, or NaN if no pair is comparable.
    """
    return float(_compute_weighted_c_indexes(risk, outcome, np.ones((1, len(risk))))[0])


def compute_time_dependent_auc(risk: FloatArray, outcome: Outcome, horizon: float) -> float:
    """Compute the cumulative/dynamic AUC with inverse probability of censoring weights (Uno et al. 2007).

    Args:
        risk: One score per patient.
        outcome: Follow-up of the same patients.
        horizon: In days. Cases have the event by this time; controls are followed beyond it.

    Returns:
        The AUC, or NaN if there are no cases or no controls.
    """
    weights = np.ones((1, len(risk)))
    return float(_compute_weighted_aucs(risk, outcome, horizon, weights, _compute_event_weights(outcome, weights))[0])


def compute_time_dependent_roc(risk: FloatArray, outcome: Outcome, horizon: float) -> tuple[FloatArray, FloatArray]:
    """Compute the ROC curve whose area is `compute_time_dependent_auc` of the same arguments.

    Returns:
        The false and the true positive rates. Both are empty if there are no cases or no controls.
    """
    case_weights = _compute_event_weights(outcome, np.ones((1, len(risk))))[0] * (outcome.days <= horizon)
    is_control = outcome.days > horizon
    if not case_weights.any() or not is_control.any():
        return np.empty(0), np.empty(0)
    threshold_index = np.unique(-risk, return_inverse=True)[1]
    false_positive_rate = np.r_[0, np.cumsum(np.bincount(threshold_index, is_control))] / is_control.sum()
    true_positive_rate = np.r_[0, np.cumsum(np.bincount(threshold_index, case_weights))] / case_weights.sum()
    return false_positive_rate, true_positive_rate


def compute_survival_metrics(
    risks: Mapping[str, FloatArray],
    outcome: Outcome,
    *,
    part: str,
    resamples: IntArray,
    horizons: Sequence[float] = DEFAULT_HORIZON_DAYS,
    strata: IntArray | None = None,
) -> pd.DataFrame:
    """Compute the C-index and time-dependent AUCs of each model, with 95% bootstrap intervals.

    Args:
        risks: One score per patient, by model name. If both `clinical` and `combined` are present, `combined` also
            gets `c_index_gain` and `auc_gain`, with intervals from paired resamples.
        outcome: Follow-up of the same patients.
        part: The value of the `part` column.
        resamples: Patient indexes of shape (replicates, patients).
        horizons: In days. A horizon without cases or without controls has no row.
        strata: The batch code of each patient. With two or more batches, each model also gets `c_index_within_batch`,
            from the pairs within a batch, and `combined` gets `c_index_within_batch_gain`.

    Returns:
        Rows of the `metrics` table, with `METRIC_COLUMNS`.
    """
    weights = _build_resample_weights(resamples, len(outcome))
    event_weights = _compute_event_weights(outcome, weights)

    # Keyed by (model, horizon, metric). The C-index has the horizon inf, because NaN is not usable as a key.
    estimates: dict[tuple[str, float, str], FloatArray] = {}
    for model, risk in risks.items():
        estimates[model, np.inf, "c_index"] = _compute_weighted_c_indexes(risk, outcome, weights)
        if strata is not None and len(np.unique(strata)) > 1:
            estimates[model, np.inf, "c_index_within_batch"] = _compute_weighted_c_indexes(
                risk, outcome, weights, strata
            )
        for horizon in horizons:
            estimates[model, horizon, "auc"] = _compute_weighted_aucs(risk, outcome, horizon, weights, event_weights)
    if "clinical" in risks:
        estimates |= {
            (model, horizon, f"{metric}_gain"): values - estimates["clinical", horizon, metric]
            for (model, horizon, metric), values in estimates.items()
            if model == "combined"
        }

    rows = []
    for (model, horizon, metric), values in estimates.items():
        if np.isfinite(values[0]):
            lower, upper = _compute_percentile_interval(values[1:])
            rows.append((model, horizon if np.isfinite(horizon) else np.nan, part, metric, values[0], lower, upper))
    return pd.DataFrame(rows, columns=METRIC_COLUMNS)


def compute_complete_case_gain(
    risks: Mapping[str, FloatArray],
    outcome: Outcome,
    is_complete: BoolArray,
    *,
    part: str,
    resamples: IntArray,
    strata: IntArray | None = None,
) -> pd.DataFrame:
    """Compute the C-index gain among the patients who have every clinical covariate.

    Where a covariate is missing, a score that merely correlates with it improves on the imputed value.

    Args:
        risks: The `clinical` and the `combined` score of each patient.
        outcome: Follow-up of the same patients.
        is_complete: The mask of the patients without a missing covariate.
        part: The value of the `part` column.
        resamples: Indexes into all patients, of shape (replicates, patients).
        strata: The batch code of each patient. Only pairs within a batch are compared.

    Returns:
        Rows of the `metrics` table for the model `combined`: `complete_cases`, and `c_index_complete_gain` if a pair
        is comparable. There are no rows if every patient is complete.
    """
    rows = []
    if not is_complete.all():
        rows.append(("combined", np.nan, part, "complete_cases", float(is_complete.sum()), np.nan, np.nan))
        weights = _build_resample_weights(resamples, len(outcome)) * is_complete
        clinical, combined = (
            _compute_weighted_c_indexes(risks[model], outcome, weights, strata) for model in ("clinical", "combined")
        )
        gains = combined - clinical
        if np.isfinite(gains[0]):
            limits = _compute_percentile_interval(gains[1:])
            rows.append(("combined", np.nan, part, "c_index_complete_gain", gains[0], *limits))
    return pd.DataFrame(rows, columns=METRIC_COLUMNS)


def _build_resample_weights(resamples: IntArray, patient_count: int) -> FloatArray:
    """Return each patient's count in each resample, after a first row of ones that gives the point estimate."""
    resample_counts = [np.bincount(resample, minlength=patient_count) for resample in resamples]
    return np.array([np.ones(patient_count), *resample_counts], dtype=float)


def _compute_percentile_interval(replicates: FloatArray) -> tuple[float, float]:
    """Return the 95% percentile interval, or NaN limits unless more than half of `replicates` are finite."""
    finite_replicates = replicates[np.isfinite(replicates)]
    if len(finite_replicates) <= len(replicates) / 2:
        return np.nan, np.nan
    lower, upper = np.quantile(finite_replicates, [0.025, 0.975])
    return float(lower), float(upper)


def _compute_weighted_c_indexes(
    risk: FloatArray, outcome: Outcome, weights: FloatArray, strata: IntArray | None = None
) -> FloatArray:
    """Return one C-index per row of `weights`, of shape (replicates, patients), from the pairs within `strata`."""
    order = np.lexsort((outcome.event, -outcome.days))
    stratum_orders = [order] if strata is None else [order[strata[order] == stratum] for stratum in np.unique(strata)]
    pair_weights = np.zeros((2, len(weights)))
    for indexes in stratum_orders:
        risk_ranks = np.unique(risk[indexes], return_inverse=True)[1] + 1
        pair_weights += count_concordant_pairs(
            risk_ranks, outcome.days[indexes], outcome.event[indexes], weights.take(indexes, axis=1)
        )
    return np.asarray(pair_weights[0] / np.where(pair_weights[1] > 0, pair_weights[1], np.nan))


def _compute_event_weights(outcome: Outcome, weights: FloatArray) -> FloatArray:
    """Divide each event's weight by the probability of being uncensored just before it; censored patients get 0.

    At tied times, events precede censorings.
    """
    order = np.lexsort((~outcome.event, outcome.days))
    sorted_weights, is_event = weights[:, order], outcome.event[order]
    weight_at_risk = np.cumsum(sorted_weights[:, ::-1], axis=1)[:, ::-1]
    uncensored_probability = np.cumprod(1 - sorted_weights * ~is_event / np.maximum(weight_at_risk, 1), axis=1)
    return np.asarray(sorted_weights * is_event / np.maximum(uncensored_probability, 1e-12))[:, np.argsort(order)]


def _compute_weighted_aucs(
    risk: FloatArray, outcome: Outcome, horizon: float, weights: FloatArray, event_weights: FloatArray
) -> FloatArray:
    """Return one time-dependent AUC per row of `weights` and `event_weights`, of shape (replicates, patients)."""
    cases = np.flatnonzero(outcome.event & (outcome.days <= horizon))
    controls = np.flatnonzero(outcome.days > horizon)
    controls = controls[np.argsort(risk[controls])]
    cumulative_weight = np.c_[np.zeros(len(weights)), np.cumsum(weights[:, controls], axis=1)]
    tie_start = np.searchsorted(risk[controls], risk[cases], side="left")
    tie_stop = np.searchsorted(risk[controls], risk[cases], side="right")
    case_weights = event_weights[:, cases]
    concordant_weight = (case_weights * (cumulative_weight[:, tie_start] + cumulative_weight[:, tie_stop])).sum(axis=1)
    pair_weight = case_weights.sum(axis=1) * cumulative_weight[:, -1]
    return np.asarray(concordant_weight / 2 / np.where(pair_weight > 0, pair_weight, np.nan))
