"""Tests of independence on contingency tables."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.stats import chi2_contingency, fisher_exact

from methylhouse.analyses.framework.arrays import BoolArray, IntArray


class ChiSquareResult(NamedTuple):
    """A chi-square statistic with its degrees of freedom and p value."""

    statistic: float
    df: int
    p: float


def build_crosstab(row_labels: NDArray[Any], column_labels: NDArray[Any]) -> IntArray:
    """Count each combination of levels of two label vectors without missing values.

    Returns:
        Counts of shape (row levels, column levels), with levels in sorted order.
    """
    row_levels, row_index = np.unique(row_labels, return_inverse=True)
    column_levels, column_index = np.unique(column_labels, return_inverse=True)
    row_count, column_count = len(row_levels), len(column_levels)
    counts = np.bincount(row_index * column_count + column_index, minlength=row_count * column_count)
    return counts.reshape(row_count, column_count)


def run_chi_square_test(counts: IntArray, *, yates: bool = False) -> ChiSquareResult:
    """Run Pearson's chi-square test of independence.

    Args:
        counts: A contingency table. Empty rows and columns are ignored.
        yates: Whether to apply Yates's continuity correction to a 2 x 2 table.

    Returns:
        The test result. The statistic and p are NaN with fewer than two rows or columns.
    """
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return ChiSquareResult(np.nan, 0, np.nan)
    result = chi2_contingency(counts, correction=yates)
    return ChiSquareResult(float(result.statistic), int(result.dof), float(result.pvalue))


def compute_fisher_p(row_labels: BoolArray, column_labels: BoolArray) -> float:
    """Compute the two-sided p value of Fisher's exact test between two boolean vectors of equal length."""
    counts = np.bincount(2 * row_labels + column_labels, minlength=4).reshape(2, 2)
    return float(fisher_exact(counts).pvalue)
