"""AUCs from the pairs of a case and a control that share a batch."""

import numpy as np

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.analyses.stats.ranks import compute_auc
from methylhouse.analyses.stats.survival import Z95
from methylhouse.analyses.stats.verdicts import Estimate


def compute_stratified_auc(scores: FloatArray, is_case: BoolArray, strata: IntArray) -> float:
    """Compute the fraction of the case-control pairs within a stratum in which the case scores higher.

    Args:
        scores: One per sample. A sample with NaN is ignored.
        is_case: The group of each sample.
        strata: The code of each sample's stratum, from 0.

    Returns:
        The AUC, or NaN if no stratum has both groups.
    """
    has_score = ~np.isnan(scores)
    scores, is_case, strata = scores[has_score], is_case[has_score], strata[has_score]
    pair_counts = _count_pairs(is_case, strata)
    mixed_strata = np.flatnonzero(pair_counts)
    aucs = [compute_auc(scores[strata == stratum], is_case[strata == stratum]) for stratum in mixed_strata]
    return float(np.average(aucs, weights=pair_counts[mixed_strata])) if aucs else np.nan


def estimate_stratified_auc(scores: FloatArray, is_case: BoolArray, strata: IntArray) -> Estimate:
    """Return `compute_stratified_auc` of cross-validated scores with a 95% interval.

    The variance is `compute_min_auc_variance`, times the factor by which the strata increase the null variance of the
    Mann-Whitney statistic.
    """
    auc = compute_stratified_auc(scores, is_case, strata)
    if np.isnan(auc):
        return Estimate(np.nan, np.nan, np.nan)
    is_case, strata = is_case[~np.isnan(scores)], strata[~np.isnan(scores)]
    pair_counts = _count_pairs(is_case, strata)
    stratified_variance = pair_counts @ (np.bincount(strata) + 1) / pair_counts.sum() ** 2
    pooled_variance = (len(is_case) + 1) / (is_case.sum() * (~is_case).sum())
    margin = 0.5 / float(pair_counts.sum())  # keeps the variance positive under perfect separation
    variance = compute_min_auc_variance(min(max(auc, margin), 1 - margin), is_case)
    half_width = Z95 * float(np.sqrt(variance * stratified_variance / pooled_variance))
    return Estimate(auc, max(auc - half_width, 0), min(auc + half_width, 1))


def compute_min_auc_variance(auc: float, is_case: BoolArray) -> float:
    """Return twice the variance of an AUC on all samples (Hanley and McNeil 1982), each of which trains and tests."""
    case_count, control_count = is_case.sum(), (~is_case).sum()
    covariance_terms = (case_count - 1) * (1 - auc) / (2 - auc) + (control_count - 1) * auc / (1 + auc)
    return float(2 * auc * (1 - auc) * (1 + covariance_terms) / (case_count * control_count))


def _count_pairs(is_case: BoolArray, strata: IntArray) -> FloatArray:
    return np.asarray(np.bincount(strata, is_case) * np.bincount(strata, ~is_case))
