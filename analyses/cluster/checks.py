"""Whether a batch variable or purity explains the difference between two neighboring clusters.

Pairs are checked, not the whole partition: two subtypes on two plates make four clusters, of which the plate explains
only a third.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray, IntArray
from methylhouse.analyses.framework.verdicts import Diagnostic
from methylhouse.analyses.stats.contingency import build_crosstab, run_chi_square_test
from methylhouse.analyses.stats.ranks import compute_auc, compute_mann_whitney_p

_MAX_EXPLAINED_FRACTION = 0.7  # for two equal batches, 92% of the samples follow their batch
_MAX_PURITY_AUC = 0.9
_MAX_P = 0.01


class _PairTest(NamedTuple):
    statistic: float
    p: float
    clusters: str


def check_batches(labels: IntArray, pairs: IntArray, batches: pd.DataFrame) -> Iterator[Diagnostic]:
    """Yield one diagnostic per column of `batches` (samples x variables, as text).

    Args:
        labels: The 1-based cluster of each sample.
        pairs: The neighboring clusters, of shape (pairs, 2).
        batches: The batch variables that vary.
    """
    if batches.columns.empty:
        message = "No batch variable that varies among these samples was checked."
        yield Diagnostic(name="batch", outcome="not_checked", message=message)
    for name, column in batches.items():
        statistic, p, clusters = _find_strongest_pair(labels, pairs, column, _measure_explained_fraction)
        is_failed = statistic > _MAX_EXPLAINED_FRACTION and p < _MAX_P
        message = f"{name} explains at most {statistic:.0%} of the split between two clusters (adjusted R squared)."
        if is_failed:
            message = f"{name} explains {statistic:.0%} of the split between {clusters}, so they may be batches."
        yield Diagnostic(
            name="batch",
            outcome="failed" if is_failed else "passed",
            variable=name,
            statistic=statistic,
            p=p,
            message=message,
        )


def check_purity(labels: IntArray, pairs: IntArray, purities: pd.DataFrame) -> Iterator[Diagnostic]:
    """Yield one diagnostic per column of `purities` (samples x measures). See `check_batches` for the others."""
    if purities.columns.empty:
        yield Diagnostic(name="purity", outcome="not_checked", message="No loaded or estimated purity was checked.")
    for name, column in purities.items():
        statistic, p, clusters = _find_strongest_pair(labels, pairs, column, _measure_auc)
        is_failed = statistic > _MAX_PURITY_AUC and p < _MAX_P
        message = f"{name} tells two clusters apart with an AUC of at most {statistic:.2f}."
        if is_failed:
            message = f"{name} tells {clusters} apart (AUC {statistic:.2f}), so they may differ in normal cells only."
        yield Diagnostic(
            name="purity",
            outcome="failed" if is_failed else "passed",
            variable=name,
            statistic=statistic,
            p=p,
            message=message,
        )


def _find_strongest_pair(
    labels: IntArray, pairs: IntArray, column: pd.Series, measure: Callable[[pd.Series, BoolArray], tuple[float, float]]
) -> _PairTest:
    """Return the pair with the largest statistic of `measure`, preferring those with p below `_MAX_P`."""
    tests = []
    for first, second in pairs:
        is_included = np.isin(labels, [first, second]) & column.notna().to_numpy()
        statistic, p = measure(column[is_included], labels[is_included] == first)
        tests.append(_PairTest(statistic, p, f"clusters {first} and {second}"))
    return max(tests, key=lambda test: (test.p < _MAX_P, test.statistic))


def _measure_explained_fraction(levels: pd.Series, is_first: BoolArray) -> tuple[float, float]:
    """Return the adjusted R squared of `is_first` on `levels`, and the chi-square test's p."""
    sample_count, level_count = len(levels), levels.nunique()
    if not 1 < level_count < sample_count:
        return 0.0, 1.0
    test = run_chi_square_test(build_crosstab(levels.to_numpy(str), is_first))
    unexplained = (1 - test.statistic / sample_count) * (sample_count - 1) / (sample_count - level_count)
    return max(1 - unexplained, 0.0), test.p


def _measure_auc(purity: pd.Series, is_first: BoolArray) -> tuple[float, float]:
    """Return the AUC of `purity` in whichever direction is higher, and the Mann-Whitney p."""
    if is_first.all() or not is_first.any() or purity.nunique() < 2:
        return 0.5, 1.0
    values = purity.to_numpy(float)
    auc = compute_auc(values, is_first)
    return max(auc, 1 - auc), compute_mann_whitney_p(values[is_first], values[~is_first])
