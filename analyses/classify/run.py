"""Reads a cohort, cross-validates a classifier of its target, and summarizes the result."""

from typing import Any

import numpy as np
import pandas as pd

from methylhouse.analyses.classify.checks import SIGNIFICANCE_LEVEL, check_batches, check_purity, compute_signal_p
from methylhouse.analyses.classify.cohorts import (
    can_hold_out_cohorts,
    compute_chance_accuracy,
    estimate_within_cohorts,
    list_cohort_metrics,
)
from methylhouse.analyses.classify.fit import draw_patient_folds, fit_classifier
from methylhouse.analyses.classify.inputs import ClassifyInputs, read_classify_inputs
from methylhouse.analyses.classify.logistic import predict_from_covariates
from methylhouse.analyses.classify.model import Calls
from methylhouse.analyses.classify.params import ClassifyParams
from methylhouse.analyses.framework.arrays import IntArray, StringArray
from methylhouse.analyses.framework.inputs import CANCER_TISSUES, Inputs
from methylhouse.analyses.framework.prediction import NO_CALL
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Claim, Result
from methylhouse.analyses.framework.verdicts import Diagnostic
from methylhouse.analyses.preprocessing.confounding import read_batch_candidates
from methylhouse.analyses.preprocessing.levels import ASSAY_BY_LEVEL, PLURAL_BY_LEVEL
from methylhouse.analyses.preprocessing.outcomes import record_encodings
from methylhouse.analyses.preprocessing.purity import read_independent_purities
from methylhouse.analyses.stats.classification import (
    Proportion,
    estimate_accuracy_gain,
    estimate_balanced_accuracy,
    estimate_proportion,
    evaluate_calls,
    list_metric_rows,
)

_PART = "cv"


def run_analysis(inputs: Inputs, params: ClassifyParams, random_streams: RandomStreams) -> Result:
    """Evaluate a classifier of `params.target` by nested cross-validation, and store the model of all samples."""
    cohort = read_classify_inputs(inputs, params)
    actual = cohort.classes.to_numpy(object)
    labels, codes = np.unique(actual, return_inverse=True)
    inner_folds = draw_patient_folds(random_streams, cohort.persons, codes, params.folds)
    cohorts = _select_held_out_cohorts(inputs, cohort, codes)
    folds = inner_folds if cohorts is None else np.unique(cohorts, return_inverse=True)[1]
    classifier, tuning, calls = fit_classifier(cohort.matrix, codes, folds, inner_folds, params)
    weighted_count = int(classifier.weights.any(axis=0).sum())
    inputs.record_step(f"Screened {PLURAL_BY_LEVEL[params.level]}", len(cohort.matrix))
    inputs.record_step("Features with a weight in the stored model", weighted_count)
    _check_confounders(inputs, cohort, codes, calls.best, folds, params)

    estimates, class_tables = evaluate_calls(actual, labels[calls.best], calls.novelty <= 1)
    estimates["balanced_accuracy"] = _estimate_balanced_accuracy(codes, calls.best, cohorts)
    brier_score = ((calls.probabilities - np.eye(len(labels))[codes]) ** 2).sum(axis=1).mean()
    clinical_metrics, clinical_finding = _compare_clinical_model(
        inputs, cohort.clinical, codes, calls.best, folds, cohorts
    )
    tables = _build_prediction_tables(cohort, labels, folds, calls)
    scores = tables["predictions"].rename(columns={"predicted": "label", "probability": "value"})
    design = "nested" if cohorts is None else "leave-one-cohort-out"
    finding = (
        f"In {design} cross-validation of {len(codes):,} samples, accuracy is {estimates['accuracy']}. "
        f"{estimates['call_rate'].value:.1%} of the samples get a call. {clinical_finding}"
    )
    p = compute_signal_p(codes, calls.best, None if cohorts is None else np.eye(folds.max() + 1)[folds])
    chance, scope = compute_chance_accuracy(codes, cohorts), "" if cohorts is None else "within cohort "
    verb = "predict" if p < SIGNIFICANCE_LEVEL else "are not shown to predict"
    reason = (
        f"the {PLURAL_BY_LEVEL[params.level]} {verb} the {len(labels):,} classes of {params.target}: balanced accuracy "
        f"{scope}is {estimates['balanced_accuracy']}, where chance is {chance:.3f}."
    )
    return Result(
        finding=finding,
        claim=Claim(p < SIGNIFICANCE_LEVEL, reason),
        tables={**tables, **class_tables, **classifier.to_tables(labels), "tuning": tuning},
        scores=scores[["sample_id", "label", "value"]].assign(score="class", part=_PART),
        metrics=[
            *list_metric_rows(estimates, "molecular", _PART),
            {"model": "molecular", "part": _PART, "metric": "brier_score", "value": brier_score},
            {"model": "molecular", "part": _PART, "metric": "chance_p", "value": p},
            *clinical_metrics,
            *([] if cohorts is None else list_cohort_metrics(codes, calls.best, calls.novelty <= 1, cohorts)),
        ],
    )


def _select_held_out_cohorts(inputs: Inputs, cohort: ClassifyInputs, codes: IntArray) -> StringArray | None:
    """Return the cohort of each sample. None for one cohort, or if the classes are the cohorts, which fails a check."""
    cohorts = inputs.read_cohort_labels(cohort.samples.sample_id)
    if cohorts is None or can_hold_out_cohorts(codes, cohorts):
        return cohorts
    message = (
        "the classes follow the cohorts so closely that no cohort can be held out, and a difference between cohorts "
        "cannot be told from one between classes."
    )
    inputs.record_diagnostic(Diagnostic(name="held_out_cohorts", outcome="failed", message=message))
    return None


def _estimate_balanced_accuracy(codes: IntArray, best: IntArray, cohorts: StringArray | None) -> Proportion:
    return estimate_within_cohorts(lambda mask: estimate_balanced_accuracy(codes[mask], best[mask]), codes, cohorts)


def _check_confounders(
    inputs: Inputs, cohort: ClassifyInputs, codes: IntArray, best: IntArray, folds: IntArray, params: ClassifyParams
) -> None:
    """Record the diagnostics of batch and purity."""
    factors = read_batch_candidates(inputs, ASSAY_BY_LEVEL[params.level], cohort.matrix, params, ())
    diagnostics = check_batches(codes, best, factors, {name.lower() for name in params.technical})
    if not diagnostics:
        message = "No known technical variable varies." if params.technical else "Technical variables were not checked."
        diagnostics.append(Diagnostic(name="batch", outcome="not_checked", message=message))
    mode = params.purity if cohort.samples.tissue.isin(CANCER_TISSUES).all() else "ignore"
    purities = read_independent_purities(inputs, cohort.samples, mode, has_betas=params.reads_betas)
    diagnostics += [check_purity(codes, best, purities[name], folds) for name in purities]
    if purities.columns.empty:
        message = "Purity was not checked: it is unknown or ignored, or not all samples are tumors."
        diagnostics.append(Diagnostic(name="purity", variable="purity", outcome="not_checked", message=message))
    for diagnostic in diagnostics:
        inputs.record_diagnostic(diagnostic)


def _compare_clinical_model(
    inputs: Inputs,
    clinical: pd.DataFrame,
    codes: IntArray,
    best: IntArray,
    folds: IntArray,
    cohorts: StringArray | None,
) -> tuple[list[dict[str, Any]], str]:
    """Cross-validate a model of `clinical` on the same folds, and return its metrics and a sentence on them."""
    if clinical.columns.empty:
        return [], "There is no clinical variable to compare it with."
    record_encodings(inputs, clinical)
    clinical_best = predict_from_covariates(clinical, codes, folds)
    estimates = {
        "accuracy": estimate_proportion(clinical_best == codes),
        "balanced_accuracy": _estimate_balanced_accuracy(codes, clinical_best, cohorts),
    }
    gain = estimate_within_cohorts(
        lambda mask: estimate_accuracy_gain(codes[mask], best[mask], clinical_best[mask]), codes, cohorts
    )
    rows = [
        *list_metric_rows(estimates, "clinical", _PART),
        *list_metric_rows({"balanced_accuracy_gain": gain}, "molecular", _PART),
    ]
    return rows, (
        f"A model of {', '.join(clinical)} has a balanced accuracy of {estimates['balanced_accuracy'].value:.3f}; "
        f"the classifier differs from it by {gain}."
    )


def _build_prediction_tables(
    cohort: ClassifyInputs, labels: StringArray, folds: IntArray, calls: Calls
) -> dict[str, pd.DataFrame]:
    predictions = cohort.samples[["sample_id", "patient_id"]].assign(
        fold=folds,
        actual=cohort.classes,
        best_class=labels[calls.best],
        predicted=np.where(calls.novelty <= 1, labels[calls.best], NO_CALL),
        probability=calls.probabilities[np.arange(len(folds)), calls.best],
        novelty=calls.novelty,
    )
    index = pd.MultiIndex.from_product([predictions.sample_id, labels], names=["sample_id", "label"])
    probabilities = index.to_frame(index=False).assign(probability=calls.probabilities.ravel())
    return {"predictions": predictions, "probabilities": probabilities}
