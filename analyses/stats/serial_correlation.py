"""Overlap tests for items that are ordered along the genome, where neighbors are often selected together."""

import numpy as np
from scipy.special import betainc

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.analyses.stats.enrichment import OverlapResult

_MAX_LAG = 200
_MIN_CORRELATION = 0.01
_MIN_Z_SCORE = 3


def estimate_design_effects(set_indexes: IntArray, item_indexes: IntArray, is_hit: BoolArray) -> FloatArray:
    """Estimate by which factor neighboring hits inflate the variance of each set's hit count.

    This is Bartlett's formula, 1 + 2 * sum(r_hit(lag) * r_set(lag)), over the lags at which the hits are correlated.
    It is 1 for scattered hits, and for a set of scattered items.

    Args:
        set_indexes: The set of each (set, item) membership pair.
        item_indexes: The item of each pair, as an index into `is_hit`.
        is_hit: One flag per tested item, in genomic order.

    Returns:
        Shape (sets,), at least 1.
    """
    item_count, set_sizes = len(is_hit), np.bincount(set_indexes)
    hit_correlations = _compute_hit_correlations(is_hit)
    max_lag = len(hit_correlations) - 1
    # Sets are laid end to end, further apart than any lag.
    positions = np.sort(set_indexes.astype(np.int64) * (item_count + max_lag) + item_indexes)
    sorted_sets = positions // (item_count + max_lag)
    weighted_pairs, first = np.zeros(len(set_sizes)), np.arange(len(positions))
    for offset in range(1, max_lag + 1):
        first = first[first + offset < len(positions)]
        first = first[positions[first + offset] - positions[first] <= max_lag]
        lags = positions[first + offset] - positions[first]
        weighted_pairs += np.bincount(sorted_sets[first], hit_correlations[lags], len(set_sizes))
    fractions = set_sizes / item_count
    covariances = weighted_pairs / item_count - fractions**2 * hit_correlations[1:].sum()
    return np.asarray(np.maximum(1, 1 + 2 * covariances / np.maximum(fractions * (1 - fractions), 1e-12)))


def compute_clustered_tails(overlaps: OverlapResult, design_effects: FloatArray, hit_count: int) -> OverlapResult:
    """Widen both tails to those of a binomial test with the counts divided by `design_effects` (Rao and Scott, 1992).

    Args:
        overlaps: Tests that treat the items as independent. No p value becomes smaller.
        design_effects: Shape (sets,). A set with 1 keeps its exact test.
        hit_count: The number of hits among all items.
    """
    inside, outside = overlaps.hits / design_effects, (hit_count - overlaps.hits) / design_effects
    probabilities = np.clip(overlaps.expected / hit_count, 0, 1)
    is_clustered = design_effects > 1
    upper_tails = np.where(inside > 0, betainc(np.maximum(inside, 1e-9), outside + 1, probabilities), 1)
    lower_tails = np.where(outside > 0, betainc(np.maximum(outside, 1e-9), inside + 1, 1 - probabilities), 1)
    return overlaps._replace(
        p_enriched=np.maximum(overlaps.p_enriched, np.where(is_clustered, upper_tails, 0)),
        p_depleted=np.maximum(overlaps.p_depleted, np.where(is_clustered, lower_tails, 0)),
    )


def _compute_hit_correlations(is_hit: BoolArray) -> FloatArray:
    """Return the autocorrelation at lags 0, 1, ..., up to the last before one that is negligible or not significant."""
    correlations, fraction = [1.0], is_hit.mean()
    threshold = max(_MIN_CORRELATION, _MIN_Z_SCORE / np.sqrt(len(is_hit)))
    for lag in range(1, min(_MAX_LAG, len(is_hit) - 1) + 1):
        covariance = np.count_nonzero(is_hit[lag:] & is_hit[:-lag]) / len(is_hit) - fraction**2
        if covariance <= threshold * fraction * (1 - fraction):
            break
        correlations.append(covariance / (fraction * (1 - fraction)))
    return np.array(correlations)
