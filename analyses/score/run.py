"""The runner of `score`: applies a model, excludes its training patients, and evaluates it on the others."""

from dataclasses import replace

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.prediction import NO_CALL, ModelFeatures, Prediction, compute_feature_shifts
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Claim, Result
from methylhouse.analyses.framework.verdicts import Diagnostic
from methylhouse.analyses.preprocessing.confounding import find_marker_adjustment
from methylhouse.analyses.preprocessing.duplicates import merge_duplicate_patients
from methylhouse.analyses.preprocessing.outcomes import select_clinical_columns
from methylhouse.analyses.preprocessing.platforms import select_platforms
from methylhouse.analyses.score.fit import evaluate_scores
from methylhouse.analyses.score.models import AppliedModel, apply_model, find_formula
from methylhouse.analyses.score.overlap import find_training_overlap
from methylhouse.analyses.score.params import ScoreParams
from methylhouse.analyses.stats.design import describe_encodings
from methylhouse.analyses.stats.proportional_hazards import check_proportional_hazards
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.analyses.stats.verdicts import describe_gain, find_estimate
from methylhouse.warehouse.assays import METHYLATION
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option, format_command_option, render_message
lazy from methylhouse.analyses.score.classification import evaluate_class_calls, evaluate_classes
lazy from methylhouse.analyses.score.estimates import summarize_estimates

# A tumor that lacks a larger fraction of the model's features would be scored mostly on imputed values.
_MAX_TUMOR_MISSING_FRACTION = 0.5
_LARGE_SHIFT_SD = 1.0
_SPARSE_REASON = "too many gaps"
# With a larger fraction of training patients, a cohort is the training study under another name.
_MAX_OVERLAP = 0.1
_SIGNIFICANCE_LEVEL = 0.05
_NOMOGRAM_MODEL_NAME = "nomogram"
_RESERVED_MODEL_NAMES = ("molecular", "clinical", "combined")


def run_analysis(inputs: Inputs, params: ScoreParams, random_streams: RandomStreams) -> Result:
    """Score a cohort with a model, and evaluate the scores if the cohort has enough events.

    Args:
        inputs: The cohort to score.
        params: The run's parameters.
        random_streams: The source of the folds and the bootstrap resamples.

    Raises:
        UsageError: A model or the endpoint is unknown, or more than `max_missing` of a model's inputs is missing.
    """
    inputs.resolve_endpoint(params.endpoint)  # Reject an unknown endpoint before any matrix is read.
    formula = find_formula(inputs, params.model)
    estimator = formula if formula and formula.output != "risk" else None
    is_descriptive = estimator is not None and params.endpoint is None
    if is_descriptive and params.compare:
        raise UsageError(t"Model {params.model} is no risk score, so {Option('compare')} needs {Option('endpoint')}.")
    if is_descriptive and params.tissue == "cancer":
        inputs.select_all_tissues()
    if not (is_descriptive and params.platform == ("auto",)):
        select_platforms(inputs, params.platform)
    model = apply_model(inputs, params.model, formula, adjusts_shift=params.shift == "center")
    unit = "samples" if estimator else "tumors"
    prediction = model.prediction
    inputs.record_step(f"Model {model.name}", None, model.source)
    tumors = _build_tumor_table(inputs, model, params, is_estimate=estimator is not None)
    is_scored = tumors.reason.isna().to_numpy()
    for reason, tumor_count in tumors.reason.value_counts().items():
        inputs.record_step(f"Left out: {reason}", int(tumor_count))
    inputs.record_step(f"{unit.capitalize()} scored", int(is_scored.sum()))
    tables = {"left_out": tumors.loc[~is_scored, ["sample_id", "patient_id", "reason"]]}
    if not is_scored.any():
        finding = render_message(
            t"No tumor of {inputs.cohort} is new to model {model.name} and has enough of its features, so none was "
            t"scored. If these patients share only their IDs with its training patients, pass "
            t"{Option('shared_ids', 'different')}.",
            format_command_option,
        )
        return Result(finding=finding, tables=tables, stopped_at="overlap", model=model.name)

    feature_notes = []
    if model_features := prediction.model_features:
        scored_features = replace(model_features, values=model_features.values[:, is_scored])
        tables["features"] = compute_feature_shifts(scored_features)
        feature_notes = _list_feature_notes(tables["features"])
    scored_tumors = tumors.loc[is_scored, ["sample_id", "value", "label"]]
    if prediction.nomogram is not None:
        tables["nomogram"] = prediction.nomogram[prediction.nomogram.sample_id.isin(scored_tumors.sample_id)]
    if prediction.group_membership is not None:
        tables["groups"] = scored_tumors[["sample_id", "value"]].merge(prediction.group_membership)
    exclusions = "" if is_scored.all() else f", leaving out {(~is_scored).sum():,}"
    summary = f"Model {model.name} scored {len(scored_tumors):,} {unit} of {inputs.cohort}{exclusions}."
    part = _name_part(inputs, model, tumors)
    result = Result(finding="", scores=_build_score_table(prediction, scored_tumors, is_scored))
    if estimator:
        result = summarize_estimates(inputs, estimator, tumors[is_scored], scored_features)
        scored_tumors = _select_evaluated_estimates(inputs, result.tables["estimates"], params.endpoint)
    evaluation = Result(finding="")
    if not is_descriptive:
        evaluation = _evaluate_model(inputs, model, scored_tumors, part, params, random_streams)
    assert result.scores is not None
    return replace(
        evaluation,
        finding=" ".join(
            filter(None, [summary, result.finding, evaluation.finding, *feature_notes, *prediction.notes])
        ),
        tables={**tables, **result.tables, **evaluation.tables},
        scores=result.scores.assign(part=part),
        metrics=pd.concat([pd.DataFrame(result.metrics), pd.DataFrame(evaluation.metrics)]),
        model=model.name,
    )


def _select_evaluated_estimates(inputs: Inputs, estimates: pd.DataFrame, endpoint: str | None) -> pd.DataFrame:
    """Return the `value` and `label` to test against survival: for a clock, the age acceleration."""
    if endpoint and estimates.age_acceleration.notna().any():
        estimates = estimates.assign(value=estimates.age_acceleration, label=None).dropna(subset="value")
        inputs.record_step("Samples whose age acceleration is evaluated", len(estimates))
    return estimates[["sample_id", "value", "label"]]


def _evaluate_model(
    inputs: Inputs,
    model: AppliedModel,
    scored_tumors: pd.DataFrame,
    part: str,
    params: ScoreParams,
    random_streams: RandomStreams,
) -> Result:
    """Evaluate a classifier against its target column, and any other model against survival."""
    prediction = model.prediction
    if params.duplicates == "merge" and prediction.assay == METHYLATION.name:
        merge_duplicate_patients(inputs)
    if prediction.class_target and params.endpoint is None:
        best_classes = pd.Series(np.asarray(prediction.class_target.best_classes), prediction.samples)
        is_distinct = scored_tumors.sample_id.isin(inputs.read_samples(prediction.assay, fields=()).sample_id)
        calls = scored_tumors.assign(best_class=scored_tumors.sample_id.map(best_classes))[is_distinct]
        return evaluate_class_calls(inputs, prediction.assay, calls, prediction.class_target, part)
    if prediction.class_target:  # The probability of a class is no risk, so survival is compared between labels.
        labeled_model = model._replace(prediction=replace(prediction, value=None))
        labeled_tumors = scored_tumors[scored_tumors.label != NO_CALL].assign(value=np.nan)
        return _evaluate_survival(inputs, labeled_model, labeled_tumors, part, params, random_streams)
    if prediction.target and params.endpoint is None:
        is_distinct = scored_tumors.sample_id.isin(inputs.read_samples(prediction.assay, fields=()).sample_id)
        return evaluate_classes(inputs, prediction.assay, scored_tumors[is_distinct], prediction.target, part)
    return _evaluate_survival(inputs, model, scored_tumors, part, params, random_streams)


def _name_part(inputs: Inputs, model: AppliedModel, tumors: pd.DataFrame) -> str:
    """Return `train` for a formula's own patients, `internal` for others of a training cohort, or `external`."""
    site_codes = tumors.patient_id.str.extract(r"^TCGA-(\w{2})-")[0]
    if site_codes.isin(model.prediction.training_site_codes).any():
        message = "the published model was fitted to these patients, so its performance here is no evidence."
        inputs.record_diagnostic(Diagnostic(name="training_overlap", outcome="failed", message=message))
        return "train"
    overlap_fraction = (tumors.reason.notna() & (tumors.reason != _SPARSE_REASON)).mean()
    is_training_cohort = any(training.training_cohort == inputs.cohort for training in model.training)
    return "internal" if is_training_cohort or overlap_fraction > _MAX_OVERLAP else "external"


def _build_tumor_table(
    inputs: Inputs, model: AppliedModel, params: ScoreParams, *, is_estimate: bool = False
) -> pd.DataFrame:
    """Return one row per predicted sample, in order, with its `value`, `label` and any `reason` for exclusion.

    An estimate describes one sample, so `max_missing` applies to each, and fails the run only if none is left.
    """
    prediction = model.prediction
    tumors = inputs.read_samples(prediction.assay).set_index("sample_id").loc[list(prediction.samples)].reset_index()
    tumors["value"] = np.nan if prediction.value is None else prediction.value
    tumors["label"] = None if prediction.label is None else np.asarray(prediction.label, dtype=object)
    tumors["reason"] = None
    for training in model.training:
        reasons = find_training_overlap(training, tumors, params.shared_ids)
        tumors["reason"] = tumors.reason.where(tumors.reason.notna(), reasons)
    is_independent = tumors.reason.isna().to_numpy()
    if (model_features := prediction.model_features) and is_independent.any():
        limit = params.max_missing if is_estimate else max(_MAX_TUMOR_MISSING_FRACTION, params.max_missing)
        missing_fractions = np.isnan(model_features.values).mean(axis=0)
        is_sparse = (missing_fractions > limit) | (missing_fractions == 1)
        if not is_estimate or is_sparse.all():
            _check_missing_fraction(model_features, is_independent, inputs.cohort, model.name, params.max_missing)
        tumors.loc[is_independent & is_sparse, "reason"] = _SPARSE_REASON
    return tumors


def _check_missing_fraction(
    model_features: ModelFeatures, tumor_mask: BoolArray, cohort: str, model_name: str, max_missing: float
) -> None:
    """Raise `UsageError` if the tumors in `tumor_mask` lack all of the model's inputs, or more than `max_missing`."""
    is_missing = np.isnan(model_features.values)[:, tumor_mask]
    missing_fraction = is_missing.mean()
    if missing_fraction > max_missing or missing_fraction == 1:
        absent_features = np.asarray(model_features.features)[is_missing.all(axis=1)]
        examples = f", such as {', '.join(absent_features[:3])}" if len(absent_features) else ""
        raise UsageError(
            t"Cohort {cohort} lacks {missing_fraction:.0%} of the values that model {model_name} needs: "
            t"{len(absent_features)} of its {len(is_missing)} features are absent{examples}. The limit is "
            t"{max_missing:.0%} ({Option('max_missing')}). Use a cohort of the same platform, or train on the "
            t"features that both have."
        )


def _list_feature_notes(features: pd.DataFrame) -> list[str]:
    notes = []
    if absent_count := (features.missing == 1).sum():
        notes.append(f"{absent_count} of its {len(features)} features are absent here.")
    if shifted_count := (features["shift"].abs() > _LARGE_SHIFT_SD).sum():
        notes.append(
            f"{shifted_count} of its {len(features)} features lie more than {_LARGE_SHIFT_SD:g} SD from their training "
            "mean, so its cut-off may not carry over."
        )
    return notes


def _build_score_table(prediction: Prediction, scored_tumors: pd.DataFrame, is_scored: BoolArray) -> pd.DataFrame:
    extra_tables = [
        scored_tumors[["sample_id"]].assign(score=name, value=values[is_scored])
        for name, values in prediction.extra_scores.items()
    ]
    return pd.concat([scored_tumors.assign(score=prediction.score), *extra_tables])


def _evaluate_survival(
    inputs: Inputs,
    model: AppliedModel,
    scored_tumors: pd.DataFrame,
    part: str,
    params: ScoreParams,
    random_streams: RandomStreams,
) -> Result:
    """Evaluate on the patients who have follow-up and a score from every compared model, or explain why not."""
    prediction = model.prediction
    endpoint = params.endpoint or prediction.endpoint or "os"
    if endpoint not in inputs.endpoints:
        hint = t"; choose from {', '.join(inputs.endpoints)} with {Option('endpoint')}" if inputs.endpoints else t""
        message = t"It was not evaluated, as the cohort has no endpoint {endpoint}{hint}."
        return Result(finding=render_message(message, format_command_option))
    tumors = inputs.read_samples_with_follow_up(endpoint, prediction.assay, columns=params.clinical or ())
    tumors = tumors[tumors.sample_id.isin(scored_tumors.sample_id)]
    comparison_scores = {name: _score_comparison_model(inputs, name, params) for name in params.compare}
    for scores in comparison_scores.values():
        tumors = tumors[tumors.sample_id.isin(scores.index)]
    event_count = int(tumors.event.sum())
    inputs.record_step(f"Patients evaluated for {endpoint}", len(tumors), f"{event_count:,} events")
    if event_count < params.min_events:
        return Result(
            finding=f"It was not evaluated: {event_count} events of {endpoint} are fewer than {params.min_events}."
        )

    clinical = select_clinical_columns(tumors, params.clinical, inputs.endpoints)
    inputs.record_step("Clinical columns", clinical.shape[1], describe_encodings(clinical) or None)
    patients = tumors[["sample_id", "patient_id", "days", "event"]].merge(scored_tumors, on="sample_id")
    comparison_risks = {name: scores[patients.sample_id].to_numpy() for name, scores in comparison_scores.items()}
    if prediction.nomogram is not None:
        log_hazards = prediction.nomogram.groupby("sample_id").log_hazard.first()
        comparison_risks.setdefault(_NOMOGRAM_MODEL_NAME, log_hazards[patients.sample_id].to_numpy())
    outcome = Outcome.from_arrays(patients.days, patients.event)
    scores = patients.value if prediction.value is not None else pd.Series(pd.factorize(patients.label)[0])
    adjustment = find_marker_adjustment(inputs, prediction.assay, patients.sample_id, scores, outcome, params)
    metrics, cox_table = evaluate_scores(
        patients,
        clinical,
        comparison_risks,
        params,
        random_streams,
        part=part,
        adjustment=adjustment,
        is_log_hazard=prediction.is_log_hazard,
    )
    if prediction.value is not None:
        inputs.record_diagnostic(check_proportional_hazards(patients.value, outcome, "the score"))
    return Result(
        finding=_describe_metrics(metrics, endpoint, part, has_values=prediction.value is not None),
        claim=_build_claim(metrics, endpoint, part, is_trained=bool(model.training)),
        tables={"patients": patients.assign(endpoint=endpoint, event=patients.event == 1), "cox": cox_table},
        metrics=metrics,
    )


def _build_claim(metrics: pd.DataFrame, endpoint: str, part: str, *, is_trained: bool) -> Claim:
    """Judge the C-index, within batch if one was found. A formula may be protective; a trained risk may not."""
    within_batch = find_estimate(metrics, "molecular", part, "c_index_within_batch")
    c_index = within_batch or find_estimate(metrics, "molecular", part, "c_index")
    if c_index is None:
        log_rank = find_estimate(metrics, "molecular", part, "logrank_p")
        has_signal = log_rank is not None and log_rank.value < _SIGNIFICANCE_LEVEL
        return Claim(has_signal, f"{endpoint} {'differs' if has_signal else 'does not differ'} between its groups.")
    evidence = f"its C-index{' within batch' if within_batch else ''} is {c_index}"
    if c_index.lower > 0.5:
        return Claim(True, f"a higher score goes with worse {endpoint}: {evidence}.")
    if c_index.upper < 0.5 and is_trained:
        return Claim(False, f"the score is protective here, against the direction that it was trained for: {evidence}.")
    if c_index.upper < 0.5:
        return Claim(True, f"the score is protective, since a higher one goes with better {endpoint}: {evidence}.")
    return Claim(False, f"the score is not shown to predict {endpoint}: {evidence}.")


def _describe_metrics(metrics: pd.DataFrame, endpoint: str, part: str, *, has_values: bool) -> str:
    sentences = []
    if not has_values and (log_rank_p := find_estimate(metrics, "molecular", part, "logrank_p")):
        sentences.append(f"The log-rank p of its groups for {endpoint} is {log_rank_p.value:.2g}.")
    if c_index := find_estimate(metrics, "molecular", part, "c_index"):
        sentences.append(f"Its {part} C-index for {endpoint} is {c_index}.")
    sentences.append(describe_gain(metrics, part))
    if slope := find_estimate(metrics, "molecular", part, "calibration_slope"):
        sentences.append(f"The calibration slope is {slope}; 1 is ideal.")
    return " ".join(filter(None, sentences))


def _score_comparison_model(inputs: Inputs, name: str, params: ScoreParams) -> pd.Series:
    """Return the scores of a model in `compare`, indexed by sample ID, without the tumors that it excludes."""
    model = apply_model(inputs, name, find_formula(inputs, name), adjusts_shift=params.shift == "center")
    if model.prediction.value is None or model.prediction.class_target:
        raise UsageError(f"Model {name} predicts groups without a numeric score, so it has no C-index to compare.")
    if name in _RESERVED_MODEL_NAMES:
        raise UsageError(t"The model name {name} is reserved in {Option('compare')}. Pass its run ID instead.")
    tumors = _build_tumor_table(inputs, model, params)
    return tumors[tumors.reason.isna()].set_index("sample_id").value
