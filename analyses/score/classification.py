"""Evaluation of a classifier against the column that it was trained to predict."""

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from methylhouse.analyses.framework.categories import format_level
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.prediction import NO_CALL, ClassTarget, TargetColumn
from methylhouse.analyses.framework.result import Claim, Result
from methylhouse.analyses.stats.classification import (
    compute_agreement_p,
    count_confusions,
    evaluate_calls,
    list_metric_rows,
)
from methylhouse.analyses.stats.grouping import convert_to_groups
from methylhouse.analyses.stats.ranks import compute_auc_interval, compute_mann_whitney_p
from methylhouse.warehouse.errors import UnknownNameError, UsageError

_MIN_CLASS_SIZE = 3
_SIGNIFICANCE_LEVEL = 0.05


def evaluate_classes(inputs: Inputs, assay: str, scored: pd.DataFrame, target: TargetColumn, part: str) -> Result:
    """Compare the predicted with the recorded classes.

    Args:
        inputs: The scored cohort.
        assay: The assay that the model reads.
        scored: `sample_id`, `value` (higher for the case class) and `label` of the samples to evaluate.
        target: The column and its two classes.
        part: The part of the metrics.

    Returns:
        Accuracy and, if both classes occur, balanced accuracy and AUC. It has no claim unless both occur.
    """
    try:
        column = inputs.read_sample_columns(assay, list(scored.sample_id), [target.column])[target.column]
    except UnknownNameError:
        return Result(finding=f"It was not evaluated, as the cohort has no column {target.column}.")
    actual = convert_to_groups(column).astype(object).to_numpy()
    is_known = pd.Series(actual).isin([target.control, target.case]).to_numpy()
    if not is_known.any():
        return Result(finding=f"It was not evaluated: no {target.column} is {target.control} or {target.case}.")
    is_case, values = actual[is_known] == target.case, scored.value.to_numpy()[is_known]
    is_correct = scored.label.to_numpy()[is_known] == actual[is_known]
    limits = binomtest(int(is_correct.sum()), len(is_correct)).proportion_ci()
    metrics = [{"metric": "accuracy", "value": is_correct.mean(), "lower": limits.low, "upper": limits.high}]
    finding = f"It is right about {target.column} in {is_correct.sum():,} of {len(is_correct):,} samples."
    claim = None
    if min(is_case.sum(), (~is_case).sum()) >= _MIN_CLASS_SIZE:
        auc, lower, upper = compute_auc_interval(values, is_case)
        balanced_accuracy = np.mean([is_correct[is_case].mean(), is_correct[~is_case].mean()])
        metrics.append({"metric": "balanced_accuracy", "value": balanced_accuracy})
        metrics.append({"metric": "auc", "value": auc, "lower": lower, "upper": upper})
        p = compute_mann_whitney_p(values[is_case], values[~is_case])
        has_signal = auc > 0.5 and p < _SIGNIFICANCE_LEVEL
        verb = "separates" if has_signal else "is not shown to separate"
        claim = Claim(has_signal, f"the model {verb} {target.case} from {target.control} (AUC {auc:.3f}, p = {p:.2g}).")
    return Result(finding=finding, claim=claim, metrics=pd.DataFrame(metrics).assign(model="molecular", part=part))


def evaluate_class_calls(inputs: Inputs, assay: str, calls: pd.DataFrame, target: ClassTarget, part: str) -> Result:
    """Compare the calls of a classifier that has a rejection rule with the recorded classes.

    Args:
        inputs: The scored cohort.
        assay: The assay that the model reads.
        calls: `sample_id`, `label` and `best_class` of the samples to evaluate.
        target: The variable and the model's classes.
        part: The part of the metrics.

    Returns:
        The metrics of the samples whose class the model has. It has no claim unless two such classes occur.
    """
    is_called, best = (calls.label != NO_CALL).to_numpy(), calls.best_class.to_numpy(object)
    finding = f"{(~is_called).sum():,} of {len(calls):,} get no call."
    try:
        column = inputs.read_sample_columns(assay, list(calls.sample_id), [target.variable])[target.variable]
    except UsageError:
        return Result(finding=f"{finding} It was not evaluated, as the cohort has no variable {target.variable}.")
    classes = column.astype(object).map(format_level, na_action="ignore")
    actual, is_recorded = classes.to_numpy(object), classes.notna().to_numpy()
    is_known = classes.isin(target.classes).to_numpy()
    tables = {"confusion": count_confusions(actual[is_recorded], best[is_recorded], is_called[is_recorded])}
    if (is_novel := is_recorded & ~is_known).any():
        finding += (
            f" Of {is_novel.sum():,} in classes that the model lacks, {(is_novel & ~is_called).sum():,} get none."
        )
    if not is_known.any():
        return Result(finding=f"{finding} No {target.variable} is a class of the model.", tables=tables)
    actual, best = actual[is_known], best[is_known]
    metrics, class_tables = evaluate_calls(actual, best, is_called[is_known])
    claim = None
    if (np.unique(actual, return_counts=True)[1] >= _MIN_CLASS_SIZE).sum() > 1:
        p = compute_agreement_p(actual, best)
        verb = "predicts" if p < _SIGNIFICANCE_LEVEL else "is not shown to predict"
        reason = f"the model {verb} {target.variable}: balanced accuracy is {metrics['balanced_accuracy']}."
        claim = Claim(p < _SIGNIFICANCE_LEVEL, reason)
    return Result(
        finding=f"{finding} In {len(actual):,} samples of its classes, accuracy is {metrics['accuracy']}.",
        claim=claim,
        tables=class_tables | tables,
        metrics=list_metric_rows(metrics, "molecular", part),
    )
