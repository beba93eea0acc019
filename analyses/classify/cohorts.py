"""Validation of the classifier on pooled cohorts, each held out in turn and judged within itself."""

from collections.abc import Callable
from typing import Any

import numpy as np

from methylhouse.analyses.classify.checks import is_determined
from methylhouse.analyses.framework.arrays import BoolArray, IntArray, StringArray
from methylhouse.analyses.framework.result import HELD_OUT_COHORT_PART
from methylhouse.analyses.stats.classification import Proportion, average_estimates, evaluate_calls, list_metric_rows


def can_hold_out_cohorts(codes: IntArray, cohorts: StringArray) -> bool:
    """Test whether the classes `codes` vary within `cohorts`, and within the rest when any one is held out."""
    indicators = (cohorts[:, None] == np.unique(cohorts)).astype(float)
    return not is_determined(codes, indicators) and all(np.ptp(codes[cohorts != name]) for name in set(cohorts))


def estimate_within_cohorts(
    estimate: Callable[[BoolArray], Proportion], codes: IntArray, cohorts: StringArray | None
) -> Proportion:
    """Average a balanced metric over the cohorts that have two or more classes, weighted by their sizes.

    Over all samples at once, a classifier that only recognized the cohorts would exceed chance wherever the cohorts
    differ in their class frequencies.

    Args:
        estimate: Computes the metric on the samples of a mask.
        codes: The class of each sample.
        cohorts: The cohort of each sample, or None for one cohort.
    """
    if cohorts is None:
        return estimate(np.ones(len(codes), dtype=bool))
    masks = [mask for name in np.unique(cohorts) if np.ptp(codes[mask := cohorts == name])]
    return average_estimates([estimate(mask) for mask in masks], [int(mask.sum()) for mask in masks])


def compute_chance_accuracy(codes: IntArray, cohorts: StringArray | None) -> float:
    """Return the highest balanced accuracy that is expected of calls unrelated to the classes within each cohort."""
    return estimate_within_cohorts(lambda mask: Proportion(*[1 / len(set(codes[mask]))] * 3), codes, cohorts).value


def list_cohort_metrics(
    codes: IntArray, best: IntArray, is_called: BoolArray, cohorts: StringArray
) -> list[dict[str, Any]]:
    """Return the rows of `Result.metrics` of each held-out cohort. One with a single class has no balanced accuracy."""
    rows = []
    for name in np.unique(cohorts):
        mask = cohorts == name
        estimates = evaluate_calls(codes[mask], best[mask], is_called[mask])[0]
        if not np.ptp(codes[mask]):
            del estimates["balanced_accuracy"]
        rows += [row | {"run_cohort": name} for row in list_metric_rows(estimates, "molecular", HELD_OUT_COHORT_PART)]
    return rows
