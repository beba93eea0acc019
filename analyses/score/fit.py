"""Evaluation of scores against a survival outcome, in a cohort independent of their training."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.preprocessing.confounding import BatchAdjustment
from methylhouse.analyses.score.params import ScoreParams
from methylhouse.analyses.stats.adjusted_cox import fit_adjusted_cox
from methylhouse.analyses.stats.clinical import predict_held_out_risk
from methylhouse.analyses.stats.concordance import compute_complete_case_gain, compute_survival_metrics
from methylhouse.analyses.stats.cox_model import fit_cox_model
from methylhouse.analyses.stats.design import Design
from methylhouse.analyses.stats.survival import Z95, Outcome, run_log_rank_test

_FOLD_COUNT = 10


class Evaluation(NamedTuple):
    """The performance of a score.

    Attributes:
        metrics: Rows of the `metrics` table.
        cox_table: The result table `cox`.
    """

    metrics: pd.DataFrame
    cox_table: pd.DataFrame


def evaluate_scores(
    patients: pd.DataFrame,
    clinical: pd.DataFrame,
    comparison_risks: Mapping[str, FloatArray],
    params: ScoreParams,
    random_streams: RandomStreams,
    *,
    part: str,
    adjustment: BatchAdjustment,
    is_log_hazard: bool,
) -> Evaluation:
    """Measure the discrimination and calibration of a score, alone and combined with clinical covariates.

    The clinical and combined models have no stored coefficients, so they are cross-validated within this cohort.

    Args:
        patients: The columns `days`, `event`, `value` and `label`. Either of the last two may be entirely missing.
        clinical: The clinical covariates of the same patients.
        comparison_risks: The scores of other models for the same patients, by model name.
        params: The horizons in days and the number of bootstrap resamples.
        random_streams: The source of the folds and the resamples.
        part: The part of the metrics.
        adjustment: The batches within which the score is judged.
        is_log_hazard: Whether `value` is a Cox model's linear predictor, which has a calibration slope.
    """
    outcome = Outcome.from_arrays(patients.days, patients.event)
    has_values = bool(patients.value.notna().all())
    values = patients.value.to_numpy(dtype=float)
    risks = {}
    if has_values:
        risks["molecular"] = values
        score_covariates = pd.DataFrame({"score per SD": values / (values.std(ddof=1) or 1)})
    else:
        score_covariates = pd.DataFrame({"group": patients.label})
    covariates_by_model = {"alone": score_covariates}
    if Design.from_frame(clinical).terms:
        combined_covariates = pd.concat([score_covariates.set_axis(clinical.index), clinical], axis=1)
        folds = random_streams.draw_folds("folds", len(outcome), _FOLD_COUNT, outcome.event)
        risks["clinical"] = predict_held_out_risk(clinical, outcome, folds)
        risks["combined"] = predict_held_out_risk(combined_covariates, outcome, folds)
        covariates_by_model["adjusted"] = combined_covariates

    strata = adjustment.strata if adjustment else None
    resamples = random_streams.draw_resamples("bootstrap", len(outcome), params.resamples)
    survival_metrics = compute_survival_metrics(
        {**risks, **comparison_risks},
        outcome,
        part=part,
        resamples=resamples,
        horizons=params.horizons,
        strata=strata,
    )
    rows: list[Any] = survival_metrics.to_dict("records")
    if "combined" in risks:
        is_complete = clinical.notna().all(axis=1).to_numpy()
        complete_case_gain = compute_complete_case_gain(
            risks, outcome, is_complete, part=part, resamples=resamples, strata=strata
        )
        rows += complete_case_gain.to_dict("records")
    molecular_keys = {"model": "molecular", "part": part}
    if patients.label.notna().all():
        log_rank_p = run_log_rank_test(patients.label.to_numpy(), outcome).p
        if adjustment and not has_values:
            groups = pd.get_dummies(patients.label, drop_first=True, dtype=float)
            model = fit_adjusted_cox(groups, adjustment.compute_batch_means(groups), outcome, events_per_term=1)
            log_rank_p = model.p if model else np.nan
        rows.append({**molecular_keys, "metric": "logrank_p", "value": log_rank_p})
    if has_values and is_log_hazard and (slope := _estimate_calibration_slope(values, outcome)):
        rows.append({**molecular_keys, "metric": "calibration_slope", **slope})
    metrics = pd.DataFrame(rows, columns=survival_metrics.columns).dropna(subset="value")

    cox_tables = [
        _build_cox_table(covariates, outcome).assign(model=model_name)
        for model_name, covariates in covariates_by_model.items()
    ]
    return Evaluation(metrics, pd.concat(cox_tables))


def _estimate_calibration_slope(log_hazard: FloatArray, outcome: Outcome) -> dict[str, float] | None:
    """Return the Cox coefficient of `log_hazard` with its 95% Wald limits, or None if it has no standard error."""
    cox_fit = fit_cox_model(log_hazard, outcome)
    if not np.isfinite(cox_fit.se[0]):
        return None
    slope, half_width = cox_fit.coefficient[0], Z95 * cox_fit.se[0]
    return {"value": slope, "lower": slope - half_width, "upper": slope + half_width}


def _build_cox_table(covariates: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    design = Design.from_frame(covariates)
    return fit_cox_model(design.build_matrix(covariates), outcome).to_table(design.names)
