"""The comparison of one variable between independent groups, by the test that fits its type."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
lazy from scipy.stats import MonteCarloMethod, fisher_exact

from methylhouse.analyses.stats.contingency import build_crosstab, run_chi_square_test
from methylhouse.analyses.stats.grouping import is_numeric
from methylhouse.analyses.stats.ranks import compute_kruskal_p, compute_mann_whitney_p

_MIN_EXPECTED_COUNT = 5
_SIMULATION_COUNT = 9999


class GroupTest(NamedTuple):
    """The name of a test and its p value: None and NaN if the variable or the groups do not vary."""

    name: str | None
    p: float


def compare_groups(column: pd.Series, groups: pd.Series, rng: np.random.Generator) -> GroupTest:
    """Test whether `column` differs between `groups`, on the rows that have both.

    Args:
        column: Numbers, which are compared by rank, or categories.
        groups: The group of each row.
        rng: The generator of the random tables of Fisher's test beyond 2 x 2.
    """
    is_complete = column.notna() & groups.notna()
    column, codes = column[is_complete], pd.factorize(groups[is_complete])[0]
    if column.nunique() < 2 or codes.max(initial=0) < 1:
        return GroupTest(None, np.nan)
    if is_numeric(column):
        values = column.to_numpy(dtype=float)
        if codes.max() == 1:
            return GroupTest("Mann-Whitney", compute_mann_whitney_p(values[codes == 0], values[codes == 1]))
        return GroupTest("Kruskal-Wallis", compute_kruskal_p(values, codes))
    counts = build_crosstab(pd.factorize(column)[0], codes)
    if counts.sum(axis=0).min() * counts.sum(axis=1).min() / counts.sum() >= _MIN_EXPECTED_COUNT:
        return GroupTest("chi-square", run_chi_square_test(counts).p)
    if counts.shape == (2, 2):
        return GroupTest("Fisher", float(fisher_exact(counts).pvalue))
    method = MonteCarloMethod(n_resamples=_SIMULATION_COUNT, rng=rng)
    return GroupTest("Fisher, simulated", float(fisher_exact(counts, method=method).pvalue))


def compute_standardized_difference(column: pd.Series, groups: pd.Series) -> float:
    """Compute the absolute standardized difference of `column`, averaged over all pairs of `groups`.

    For categories it is the Mahalanobis distance between the groups' proportions (Yang and Dalton 2012).

    Returns:
        NaN if fewer than two groups have values, or if two groups differ without any variance.
    """
    is_complete = column.notna() & groups.notna()
    column, groups = column[is_complete], groups[is_complete]
    if column.nunique() < 2:
        return np.nan
    terms = column.to_frame() if is_numeric(column) else pd.get_dummies(column.astype(object), drop_first=True)
    ddof = 1 if is_numeric(column) else 0
    moments = [
        (rows.mean().to_numpy(), np.atleast_2d(np.cov(rows, rowvar=False, ddof=ddof)))
        for _, rows in terms.astype(float).groupby(groups, observed=True)
        if len(rows) > ddof
    ]
    distances = []
    for (first_mean, first_covariance), (second_mean, second_covariance) in combinations(moments, 2):
        difference, covariance = first_mean - second_mean, (first_covariance + second_covariance) / 2
        weights = np.linalg.pinv(covariance) @ difference
        distances.append(np.sqrt(difference @ weights) if np.allclose(covariance @ weights, difference) else np.nan)
    return float(np.mean(distances)) if distances else np.nan
