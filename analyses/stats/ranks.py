"""Rank statistics: AUC, ROC curves, and the Mann-Whitney and Kruskal-Wallis tests."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, expit, logit, ndtri
lazy from scipy.stats import mannwhitneyu  # importing scipy.stats takes half a second

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray

_EXACT_TEST_SIZE_LIMIT = 50


def compute_ranks(values: FloatArray) -> FloatArray:
    """Rank a vector of `values` without NaN, starting at 1. Ties get their mean rank."""
    return _count_smaller(np.sort(values), values) + 0.5


def _count_smaller(sorted_values: FloatArray, queries: FloatArray) -> FloatArray:
    """Count the `sorted_values` below each query. A tie counts 0.5."""
    left, right = np.searchsorted(sorted_values, queries, "left"), np.searchsorted(sorted_values, queries, "right")
    return np.asarray(left + right) / 2


def compute_auc(scores: FloatArray, is_positive: BoolArray) -> float:
    """Compute the area under the ROC curve.

    Args:
        scores: One per sample, without NaN. A higher score predicts the positive class.
        is_positive: The true class of each sample.

    Returns:
        The AUC, or NaN if a class is empty.
    """
    if is_positive.all() or not is_positive.any():
        return np.nan
    return float(_count_smaller(np.sort(scores[~is_positive]), scores[is_positive]).mean() / (~is_positive).sum())


def compute_auc_interval(scores: FloatArray, is_positive: BoolArray) -> tuple[float, float, float]:
    """Compute `compute_auc` with a 95% interval, from DeLong's variance on the logit scale.

    Returns:
        The AUC and its lower and upper limits. The limits are NaN under perfect separation, or if a class has fewer
        than two samples.
    """
    auc = compute_auc(scores, is_positive)
    cases, controls = scores[is_positive], scores[~is_positive]
    if min(len(cases), len(controls)) < 2 or not 0 < auc < 1:
        return auc, np.nan, np.nan
    case_placements = _count_smaller(np.sort(controls), cases) / len(controls)
    control_placements = _count_smaller(np.sort(cases), controls) / len(cases)
    se = np.sqrt(case_placements.var(ddof=1) / len(cases) + control_placements.var(ddof=1) / len(controls))
    half_width = ndtri(0.975) * se / (auc * (1 - auc))
    return auc, float(expit(logit(auc) - half_width)), float(expit(logit(auc) + half_width))


def compute_roc_curve(scores: FloatArray, is_positive: BoolArray) -> tuple[FloatArray, FloatArray]:
    """Compute the ROC curve whose area is `compute_auc` of the same arguments.

    Returns:
        The false and the true positive rates at every threshold, from (0, 0) to (1, 1).
    """
    thresholds = np.r_[np.inf, np.unique(scores)[::-1]]
    cases, controls = np.sort(scores[is_positive]), np.sort(scores[~is_positive])
    false_positive_rate = 1 - np.searchsorted(controls, thresholds) / len(controls)
    true_positive_rate = 1 - np.searchsorted(cases, thresholds) / len(cases)
    return np.asarray(false_positive_rate), np.asarray(true_positive_rate)


def compute_mann_whitney_p(x: FloatArray, y: FloatArray) -> float:
    """Compute the two-sided Mann-Whitney p value between the samples `x` and `y`, ignoring NaN.

    As in R's wilcox.test, the test is exact if there are no ties and both samples have fewer than 50 values.
    Otherwise it is the normal approximation, with tie and continuity corrections.

    Returns:
        The p value, or NaN if a sample is empty or all values are equal.
    """
    x, y = x[~np.isnan(x)], y[~np.isnan(y)]
    distinct_count = len(np.unique(np.r_[x, y]))
    if not len(x) or not len(y) or distinct_count < 2:
        return np.nan
    is_exact = max(len(x), len(y)) < _EXACT_TEST_SIZE_LIMIT and distinct_count == len(x) + len(y)
    return float(mannwhitneyu(x.astype(float), y.astype(float), method="exact" if is_exact else "asymptotic").pvalue)


def compute_kruskal_p(values: FloatArray, groups: NDArray[Any]) -> float:
    """Compute the Kruskal-Wallis p value.

    Args:
        values: One per sample. NaN is ignored.
        groups: The group label of each sample.

    Returns:
        The p value, or NaN if there is only one group or all values are equal.
    """
    is_observed = ~np.isnan(values)
    ranks = compute_ranks(values[is_observed])
    _, group_index, group_sizes = np.unique(groups[is_observed], return_inverse=True, return_counts=True)
    if len(group_sizes) < 2 or np.ptp(ranks) == 0:
        return np.nan
    between_squares = np.sum(np.bincount(group_index, ranks - ranks.mean()) ** 2 / group_sizes)
    return float(chdtrc(len(group_sizes) - 1, between_squares / ranks.var(ddof=1)))
