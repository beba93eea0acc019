"""Exact tests of many 2 x 2 tables at once: Fisher's, and its stratified form (Birch 1964)."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray

_TIE_TOLERANCE = 1e-7  # relative, as in R's fisher.test


class ExactTests(NamedTuple):
    """Tests of the number of samples that have both of two properties. Each array has shape (tests,).

    Attributes:
        observed: That number.
        expected: Its expectation if the properties are independent within strata.
        lower_p: The probability of at most `observed`.
        upper_p: The probability of at least `observed`.
        two_sided_p: The probability of a number that is at most as likely as `observed`.
    """

    observed: IntArray
    expected: FloatArray
    lower_p: FloatArray
    upper_p: FloatArray
    two_sided_p: FloatArray


def run_exact_tests(first: BoolArray, second: BoolArray, strata: IntArray | None = None) -> ExactTests:
    """Test each row of `first` for independence of the same row of `second`, given their counts in each stratum.

    Args:
        first: Shape (tests, samples).
        second: Broadcastable to that shape.
        strata: Non-negative codes, broadcastable to that shape. Without them the test is Fisher's.
    """
    codes = np.broadcast_to(0 if strata is None else strata, first.shape)
    stratum_count = int(codes.max(initial=0)) + 1
    cells = (np.arange(len(first))[:, None] * stratum_count + codes) * 4 + 2 * first + second
    counts = np.bincount(cells.ravel(), minlength=len(first) * stratum_count * 4).reshape(-1, stratum_count, 4)
    sizes, first_counts, second_counts = counts.sum(axis=2), counts[..., 2:].sum(axis=2), counts[..., 1::2].sum(axis=2)
    observed = counts[..., 3].sum(axis=1)
    p_values = np.empty((3, len(first)))
    # Tests with a similar largest possible count share arrays of that width.
    width_classes = np.ceil(np.log2(np.minimum(first_counts, second_counts).sum(axis=1) + 1))
    for width_class in np.unique(width_classes):
        rows = np.flatnonzero(width_classes == width_class)
        masses = _convolve_strata(sizes[rows], first_counts[rows], second_counts[rows])
        offsets = np.arange(masses.shape[1]) - observed[rows, None]
        is_as_extreme = masses <= masses[offsets == 0][:, None] * (1 + _TIE_TOLERANCE)
        p_values[:, rows] = [masses.sum(axis=1, where=mask) for mask in (offsets <= 0, offsets >= 0, is_as_extreme)]
    expected = (first_counts * second_counts / np.maximum(sizes, 1)).sum(axis=1)
    return ExactTests(observed, expected, *np.minimum(p_values, 1))


def _convolve_strata(sizes: IntArray, first_counts: IntArray, second_counts: IntArray) -> FloatArray:
    """Return the distribution of the sum of each row's hypergeometric counts, of shape (tests, largest sum + 1)."""
    limits = np.minimum(first_counts, second_counts)
    log_factorials = gammaln(np.arange(sizes.max() + 1) + 1)
    masses = np.zeros((len(sizes), limits.sum(axis=1).max() + 1))
    masses[:, 0] = 1
    for stratum in np.flatnonzero(limits.any(axis=0)):
        size, first, second = (values[:, stratum, None] for values in (sizes, first_counts, second_counts))
        both = np.arange(limits[:, stratum].max() + 1)
        cells = np.array(np.broadcast_arrays(both, first - both, second - both, size - first - second + both))
        margins = log_factorials[np.array([first, second, size - first, size - second])].sum(axis=0)
        is_possible = (cells >= 0).all(axis=0)
        log_masses = margins - log_factorials[size] - log_factorials[cells * is_possible].sum(axis=0)
        stratum_masses = np.exp(np.where(is_possible, log_masses, -np.inf))
        previous_masses, masses = masses, np.zeros_like(masses)
        for count in both:
            masses[:, count:] += stratum_masses[:, count, None] * previous_masses[:, : masses.shape[1] - count]
    return masses
