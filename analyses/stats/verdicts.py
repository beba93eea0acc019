"""Sentences that state what a table of metrics supports."""

from typing import NamedTuple

import pandas as pd


class Estimate(NamedTuple):
    """A point estimate with its 95% confidence limits."""

    value: float
    lower: float
    upper: float

    def __str__(self) -> str:
        return f"{self.value:.3f} (95% interval {self.lower:.3f} to {self.upper:.3f})"


def find_estimate(metrics: pd.DataFrame, model: str, part: str, metric: str) -> Estimate | None:
    """Return the first row of `metrics` that matches `model`, `part` and `metric`, or None if there is none."""
    rows = metrics[(metrics.model == model) & (metrics.part == part) & (metrics.metric == metric)]
    return Estimate(*rows[["value", "lower", "upper"]].iloc[0]) if len(rows) else None


def is_better_than_chance(metrics: pd.DataFrame, part: str) -> bool:
    """Return whether the lower limit of the molecular C-index in `part` exceeds 0.5, within batch if that is known."""
    c_index = _find_judged_estimate(metrics, "molecular", part, "c_index_within_batch", "c_index")
    return c_index is not None and bool(c_index.lower > 0.5)


def has_gain(metrics: pd.DataFrame, part: str) -> bool:
    """Return whether the lower limit of the combined model's C-index gain in `part` exceeds 0.

    The gain is that within batch if it is known. If clinical data are incomplete, it is that among the complete cases.
    """
    if find_estimate(metrics, "combined", part, "complete_cases"):
        gain = find_estimate(metrics, "combined", part, "c_index_complete_gain")
    else:
        gain = _find_judged_estimate(metrics, "combined", part, "c_index_within_batch_gain", "c_index_gain")
    return gain is not None and bool(gain.lower > 0)


def describe_signal(metrics: pd.DataFrame, part: str, subject: str) -> str:
    """Describe the molecular model's C-index, and whether it `is_better_than_chance`.

    Args:
        metrics: Rows of the `metrics` table.
        part: The data partition to describe.
        subject: The grammatical subject of the sentence.

    Returns:
        One sentence, or an empty string if `metrics` lacks the estimate.
    """
    c_index = find_estimate(metrics, "molecular", part, "c_index")
    if c_index is None:
        return ""
    within_batch = find_estimate(metrics, "molecular", part, "c_index_within_batch")
    batch_clause = f", and {within_batch} within batch" if within_batch else ""
    verdict = "better than chance" if is_better_than_chance(metrics, part) else "no evidence of signal"
    return f"{subject} is {c_index}{batch_clause}: {verdict}."


def describe_gain(metrics: pd.DataFrame, part: str) -> str:
    """Describe the C-index gain over the clinical model on which `has_gain` decides.

    Args:
        metrics: Rows of the `metrics` table.
        part: The data partition to describe.

    Returns:
        One sentence, or an empty string if `metrics` lacks either estimate.
    """
    clinical = find_estimate(metrics, "clinical", part, "c_index")
    gain = _find_judged_estimate(metrics, "combined", part, "c_index_within_batch_gain", "c_index_gain")
    if clinical is None or gain is None:
        return ""
    conditions = ["within batch"] if find_estimate(metrics, "combined", part, "c_index_within_batch_gain") else []
    opening = f"The clinical model alone has {clinical.value:.3f};"
    if complete_cases := find_estimate(metrics, "combined", part, "complete_cases"):
        patients = f"the {complete_cases.value:,.0f} patients with complete clinical data"
        conditions.append(f"among {patients}")
        gain = find_estimate(metrics, "combined", part, "c_index_complete_gain")
        if gain is None:
            return f"{opening} {patients} are too few to judge the score against it: no clear gain."
    scope = f" {' and '.join(conditions)}," if conditions else ""
    verdict = "a gain" if has_gain(metrics, part) else "no clear gain"
    return f"{opening}{scope} adding the score changes {'the C-index' if conditions else 'that'} by {gain}: {verdict}."


def _find_judged_estimate(
    metrics: pd.DataFrame, model: str, part: str, within_batch_metric: str, pooled_metric: str
) -> Estimate | None:
    return find_estimate(metrics, model, part, within_batch_metric) or find_estimate(
        metrics, model, part, pooled_metric
    )
