"""Reads the patients and the matrix of a scan, fits it, and summarizes the result."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Claim, Result, Step
from methylhouse.analyses.preprocessing.confounding import find_batch_adjustment
from methylhouse.analyses.preprocessing.levels import (
    ASSAY_BY_LEVEL,
    PLURAL_BY_LEVEL,
    list_level_fields,
    prepare_level_matrix,
    read_long_values,
)
from methylhouse.analyses.preprocessing.outcomes import (
    build_outcome,
    drop_incomplete_cases,
    record_encodings,
    select_clinical_columns,
)
from methylhouse.analyses.preprocessing.values import fill_with_medians
from methylhouse.analyses.scan.fit import fit_scan
from methylhouse.analyses.scan.model import ScanModel, compute_martingale_residuals
from methylhouse.analyses.scan.params import ScanParams
from methylhouse.analyses.stats.cox import fit_cox
from methylhouse.analyses.stats.design import build_design_matrix
from methylhouse.analyses.stats.proportional_hazards import check_proportional_hazards
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option

_TOP_FEATURE_COUNT = 4
_MIN_EVENTS_PER_TERM = 3


def run_analysis(inputs: Inputs, params: ScanParams, random_streams: RandomStreams) -> Result:
    """Fit a Cox model for every feature of `params.level`.

    Raises:
        UsageError: There are too few events, or the model of the covariates alone does not converge.
    """
    patients = inputs.read_samples_with_follow_up(
        params.endpoint,
        ASSAY_BY_LEVEL[params.level],
        columns=params.clinical,
        fields=list_level_fields(params.level, params),
    )
    patients = drop_incomplete_cases(inputs, patients, params.clinical)
    clinical = select_clinical_columns(patients, params.clinical, inputs.endpoints)
    record_encodings(inputs, clinical)
    covariates = build_design_matrix(clinical)
    min_events = max(params.min_events, _MIN_EVENTS_PER_TERM * (covariates.shape[1] + 1))
    outcome = build_outcome(patients, params.endpoint, min_events)
    if covariates.size and not fit_cox(covariates, outcome).converged:
        raise UsageError(
            t"A Cox model of {', '.join(params.clinical)} alone does not converge, as happens when a category has no "
            t"events. Omit that column, or exclude that category with {Option('where')}."
        )
    matrix = prepare_level_matrix(inputs, params.level, patients, params, outcome=outcome.event)
    residuals = compute_martingale_residuals(outcome, covariates)
    batches = find_batch_adjustment(
        inputs, ASSAY_BY_LEVEL[params.level], matrix, residuals, params, excluded_columns=params.clinical
    )
    model = ScanModel(outcome, covariates, batches)
    features = fit_scan(matrix, model, params)

    tested, feature_noun = features[features.converged], PLURAL_BY_LEVEL[params.level]
    steps = [
        Step(f"Too many gaps among the {feature_noun}", len(matrix) - len(features)),
        Step("Fits that did not converge", len(features) - len(tested)),
        Step(f"Tested {feature_noun}", len(tested)),
    ]
    if tested.empty:
        finding = f"None of the {feature_noun} could be tested: each has too many gaps, or does not vary."
        claim = Claim(False, f"none of the {feature_noun} could be tested.")
        return Result(finding=finding, claim=claim, tables={"features": features}, steps=steps, stopped_at="fit")
    top = (tested[tested.significant] if tested.significant.any() else tested).nsmallest(_TOP_FEATURE_COUNT, "p")
    top_values = read_long_values(matrix, top.feature.to_numpy())
    _check_top_features(inputs, top_values, model)
    follow_up = pd.DataFrame({"sample_id": patients.sample_id, "days": outcome.days, "event": outcome.event})
    metrics = {
        "significant": 0 if inputs.is_confounded else int(tested.significant.sum()),
        "inflation": float(np.median(tested.statistic**2) / ndtri(0.75) ** 2),
    }
    return Result(
        finding=_format_finding(tested, top.iloc[0], model, params),
        claim=_build_claim(int(tested.significant.sum()), params),
        tables={"features": features, "top": top_values.merge(follow_up)},
        metrics=[
            {"model": "molecular", "part": "all", "metric": name, "value": value} for name, value in metrics.items()
        ],
        steps=steps,
    )


def _check_top_features(inputs: Inputs, top_values: pd.DataFrame, model: ScanModel) -> None:
    """Record a test of proportional hazards for each feature of `top_values`, the rows of `read_long_values`."""
    for feature, rows in top_values.groupby("feature"):
        values = model.batches.remove_effects(fill_with_medians(rows.value.to_numpy()[None, :]))[0]
        inputs.record_diagnostic(check_proportional_hazards(values, model.outcome, str(feature), model.covariates))


def _build_claim(significant_count: int, params: ScanParams) -> Claim:
    count_text = f"{significant_count:,}" if significant_count else "none"
    verb = "is" if significant_count < 2 else "are"
    reason = f"{count_text} of the {PLURAL_BY_LEVEL[params.level]} {verb} associated with {params.endpoint}."
    return Claim(significant_count > 0, reason)


def _format_finding(tested: pd.DataFrame, strongest: pd.Series, model: ScanModel, params: ScanParams) -> str:
    outcome, terms = model.outcome, [*params.clinical, *model.batches.factors]
    adjustment = f", adjusted for {', '.join(terms)}" if terms else ""
    significant_count = tested.significant.sum()
    count_text = f"{significant_count:,}" if significant_count else "None"
    text = (
        f"{count_text} of {len(tested):,} {PLURAL_BY_LEVEL[params.level]} go with {params.endpoint} at a false "
        f"discovery rate of {params.fdr:g} ({len(outcome):,} patients, {outcome.event_count:,} events{adjustment})."
    )
    if significant_count:
        text += (
            f" The strongest is {strongest.feature}, with a hazard ratio of {strongest.hazard_ratio:.2f} per SD "
            f"({strongest.lower:.2f} to {strongest.upper:.2f})."
        )
    if outlier_driven_count := ((tested.q < params.fdr) & ~tested.significant).sum():
        text += f" Another {outlier_driven_count:,} pass only with their most extreme values, and are not counted."
    return text
