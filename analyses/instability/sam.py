"""Paired significance analysis of microarrays (Tusher, Tibshirani and Chu 2001), with the null pooled over probes."""

from typing import NamedTuple

import numpy as np

from methylhouse.analyses.framework.arrays import FloatArray, IntArray
from methylhouse.analyses.framework.tasks import map_tasks, stream_tasks
from methylhouse.analyses.preprocessing.values import compute_row_medians

_MIN_PROBES_TO_TUNE_S0 = 500
_NULL_VALUES_PER_TASK = 4_000_000
_NULL_VALUES_PER_CACHE_BLOCK = 50_000


class SamResult(NamedTuple):
    """The statistics of paired SAM. The arrays have one value per probe.

    Attributes:
        delta: The mean difference.
        s0: The fudge factor, which is added to each standard error.
        d: delta / (standard error + s0).
        p: The two-sided permutation p value.
    """

    delta: FloatArray
    s0: float
    d: FloatArray
    p: FloatArray


def run_paired_sam(differences: FloatArray, signs: FloatArray) -> SamResult:
    """Test whether each probe's mean difference is zero.

    Args:
        differences: Tumor minus normal, of shape (probes, pairs), without NaN.
        signs: -1 or 1, of shape (permutations, pairs).
    """
    probe_count, pair_count = differences.shape
    delta = differences.mean(axis=1, dtype=float)
    mean_squares = np.einsum("ij,ij->i", differences, differences, dtype=float) / pair_count
    se = np.sqrt(np.abs(mean_squares - delta**2) / (pair_count - 1))
    s0 = estimate_fudge_factor(delta, se)
    d = delta / (se + s0)

    order = np.argsort(np.abs(d))
    # Null statistics are float32. The margin makes a permutation that reproduces the data count as a tie.
    thresholds = (np.abs(d[order]) * (1 - 4e-7)).astype(np.float32)
    sign_weights = signs.T / pair_count
    probes_per_task = max(1, _NULL_VALUES_PER_TASK // len(signs))

    def count_exceedances(start: int) -> IntArray:
        rows = slice(start, start + probes_per_task)
        null_statistics = _compute_null_statistics(
            differences[rows], mean_squares[rows].astype(np.float32), sign_weights, s0
        )
        null_statistics.sort()
        return np.asarray(len(null_statistics) - np.searchsorted(null_statistics, thresholds))

    exceedance_counts = np.empty(probe_count)
    exceedance_counts[order] = sum(stream_tasks(count_exceedances, range(0, probe_count, probes_per_task)))
    return SamResult(delta, s0, d, np.minimum(1, (1 + exceedance_counts / len(signs)) / probe_count))


def estimate_fudge_factor(delta: FloatArray, se: FloatArray) -> float:
    """Select s0, the percentile of `se` that makes the dispersion of d most uniform across 100 quantile bins of `se`.

    Uniformity is the coefficient of variation of the bins' median absolute deviations. With fewer than
    `_MIN_PROBES_TO_TUNE_S0` probes, s0 is the 5th percentile.

    Args:
        delta: The mean difference of each probe.
        se: Its standard error.
    """
    if not se.any():
        return 1.0
    positive_se = se[se > 0]
    if len(se) < _MIN_PROBES_TO_TUNE_S0:
        return float(np.quantile(se, 0.05) or positive_se.min())
    order = np.argsort(se)
    delta, se = delta[order], se[order]
    quantile_levels = np.arange(21) / 20
    candidates = np.r_[0, np.quantile(se, quantile_levels[1:])]
    bin_edges = np.unique(np.quantile(se, np.arange(101) / 100))
    bin_ends = np.unique(np.searchsorted(se, bin_edges[1:], side="right"))

    def compute_bin_mads(rows: slice) -> FloatArray:
        with np.errstate(divide="ignore", invalid="ignore"):
            d = delta[rows] / (se[rows] + candidates[:, None])
            return compute_row_medians(np.abs(d - compute_row_medians(d)[:, None]))

    bin_slices = map(slice, np.r_[0, bin_ends[:-1]], bin_ends, strict=False)
    mads = np.array(map_tasks(compute_bin_mads, bin_slices))
    with np.errstate(divide="ignore", invalid="ignore"):
        variation = mads.std(axis=0) / mads.mean(axis=0) if len(mads) else np.zeros(1)
    best_index = np.argmin(np.nan_to_num(variation, nan=np.inf))
    return float(np.quantile(positive_se, quantile_levels[best_index]))


def _compute_null_statistics(
    differences: FloatArray, mean_squares: FloatArray, sign_weights: FloatArray, s0: float
) -> FloatArray:
    """Return |d| of every probe under every permutation, flattened. Sign flips leave `mean_squares` unchanged."""
    pair_count, permutation_count = sign_weights.shape
    null_statistics = np.empty((len(differences), permutation_count), dtype=np.float32)
    probes_per_block = max(1, _NULL_VALUES_PER_CACHE_BLOCK // permutation_count)
    sqrt_df = float(np.sqrt(pair_count - 1))
    for start in range(0, len(null_statistics), probes_per_block):
        rows = slice(start, start + probes_per_block)
        # Accumulate in float64, because means near zero are nearly tied.
        means = (differences[rows] @ sign_weights).astype(np.float32)
        sd = np.sqrt(np.abs(mean_squares[rows, None] - means * means))
        np.divide(np.abs(means) * sqrt_df, sd + s0 * sqrt_df, out=null_statistics[rows])
    return null_statistics.ravel()
