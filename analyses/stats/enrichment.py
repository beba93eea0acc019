"""Over- and under-representation of hits in sets, with the tested items as the background."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray

# A weak normal prior on the exponent in `estimate_hit_probabilities`, centered on independent probes.
_EXPONENT_PRIOR_MEAN = 1.0
_EXPONENT_PRIOR_SD = 0.5
_MAX_ITERATIONS = 100


class OverlapResult(NamedTuple):
    """Overlap tests. Each array has shape (sets,).

    Attributes:
        size: The number of tested items in the set.
        hits: The number of hits among them.
        expected: The expected number of hits under the null hypothesis.
        p_enriched: The null probability of at least `hits`.
        p_depleted: The null probability of at most `hits`.
    """

    size: IntArray
    hits: IntArray
    expected: FloatArray
    p_enriched: FloatArray
    p_depleted: FloatArray


def run_overlap_tests(
    set_indexes: IntArray, item_indexes: IntArray, is_hit: BoolArray, hit_probabilities: FloatArray | None = None
) -> OverlapResult:
    """Test every set for over- and under-representation of hits.

    Args:
        set_indexes: The set of each (set, item) membership pair.
        item_indexes: The item of each pair, as an index into `is_hit`.
        is_hit: One flag per tested item.
        hit_probabilities: Each item's null probability of being a hit. If None, the test is Fisher's exact test.
            Otherwise the null is Fisher's noncentral hypergeometric distribution, with the odds ratio between the
            mean probabilities inside and outside the set.
    """
    item_count = len(is_hit)
    set_sizes = np.bincount(set_indexes)
    hit_counts = np.bincount(set_indexes[is_hit[item_indexes]], minlength=len(set_sizes))
    log_odds_ratios = np.zeros(len(set_sizes))
    if hit_probabilities is not None:
        is_proper = (set_sizes > 0) & (set_sizes < item_count)
        sum_inside = np.bincount(set_indexes, hit_probabilities[item_indexes])[is_proper]
        mean_inside = sum_inside / set_sizes[is_proper]
        mean_outside = (hit_probabilities.sum() - sum_inside) / (item_count - set_sizes[is_proper])
        log_odds_ratios[is_proper] = np.log(mean_inside / (1 - mean_inside)) - np.log(mean_outside / (1 - mean_outside))
    null_summary = _summarize_null_distributions(hit_counts, set_sizes, int(is_hit.sum()), item_count, log_odds_ratios)
    return OverlapResult(set_sizes, hit_counts, *null_summary)


def _summarize_null_distributions(
    hit_counts: IntArray, set_sizes: IntArray, total_hits: int, item_count: int, log_odds_ratios: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return each set's null mean, upper tail and lower tail, computed on the concatenated supports of all sets."""
    if not len(set_sizes):
        return np.empty(0), np.empty(0), np.empty(0)
    min_hits = np.maximum(0, total_hits + set_sizes - item_count)
    support_sizes = np.minimum(set_sizes, total_hits) - min_hits + 1
    offsets = np.cumsum(support_sizes) - support_sizes
    set_index = np.repeat(np.arange(len(set_sizes)), support_sizes)
    k = np.arange(len(set_index)) - (offsets - min_hits)[set_index]
    log_factorial = gammaln(np.arange(item_count + 1) + 1)
    table_cells = k, set_sizes[set_index] - k, total_hits - k, item_count - total_hits - set_sizes[set_index] + k
    log_mass = k * log_odds_ratios[set_index] - sum(log_factorial[cell] for cell in table_cells)
    mass = np.exp(log_mass - np.maximum.reduceat(log_mass, offsets)[set_index])
    total_mass = np.add.reduceat(mass, offsets)
    mean = np.add.reduceat(mass * k, offsets) / total_mass
    upper_tail = np.add.reduceat(mass * (k >= hit_counts[set_index]), offsets) / total_mass
    lower_tail = np.add.reduceat(mass * (k <= hit_counts[set_index]), offsets) / total_mass
    return mean, upper_tail, lower_tail


def estimate_hit_probabilities(is_hit: BoolArray, probe_counts: IntArray) -> FloatArray:
    """Estimate each gene's probability of being a hit from its probe count n, as 1 - exp(-a * n^b).

    The parameters are fitted by Fisher scoring. Independent probes give b = 1, correlated probes give b < 1, and no
    probe-count bias gives b = 0.

    Args:
        is_hit: One flag per tested gene.
        probe_counts: The number of tested probes of each gene.

    Returns:
        One probability per gene; 0.5 throughout if `is_hit` is constant.
    """
    if is_hit.all() or not is_hit.any():
        return np.full(len(is_hit), 0.5)
    distinct_counts, stratum_index = np.unique(probe_counts, return_inverse=True)
    gene_counts, hit_counts = np.bincount(stratum_index), np.bincount(stratum_index, is_hit)
    design = np.column_stack([np.ones(len(distinct_counts)), np.log(distinct_counts / probe_counts.mean())])
    prior_mean, prior_precision = np.array([0, _EXPONENT_PRIOR_MEAN]), np.diag([0, _EXPONENT_PRIOR_SD**-2])
    coefficients = np.array([np.log(-np.log1p(-is_hit.mean())), 0])
    for _ in range(_MAX_ITERATIONS):
        rate = np.exp(np.clip(design @ coefficients, -25, 3))
        probability = -np.expm1(-rate)
        score = design.T @ ((hit_counts - gene_counts * probability) * rate / probability)
        weights = gene_counts * rate**2 * (1 - probability) / probability
        information = (design.T * weights) @ design + prior_precision
        step = np.linalg.solve(information, score - prior_precision @ (coefficients - prior_mean))
        if np.abs(step).max() < 1e-9:
            break
        coefficients += step / max(1, np.abs(step).max())
    return np.asarray(probability[stratum_index])
