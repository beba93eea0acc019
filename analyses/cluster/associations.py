"""Tests of the clusters against clinical and technical variables, and against survival."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray, IntArray, StringArray
from methylhouse.analyses.stats.contingency import build_crosstab, run_chi_square_test
from methylhouse.analyses.stats.multiple_testing import combine_p_values, compute_q_values
from methylhouse.analyses.stats.ranks import compute_kruskal_p
from methylhouse.analyses.stats.survival import Outcome, run_log_rank_test

_WITHIN_COHORTS = " within cohorts"
_MIN_LEVEL_SIZE = 5  # the chi-square approximation fails for rarer levels


def run_association_tests(
    labels: IntArray,
    clinical: pd.DataFrame,
    technical: pd.DataFrame,
    follow_up: pd.DataFrame,
    min_size: int,
    cohorts: StringArray | None = None,
) -> pd.DataFrame:
    """Test each variable across the clusters, and between each cluster and the rest.

    Args:
        labels: The 0-based cluster of each sample.
        clinical: One row per sample and one column per variable. Numeric columns are tested by their ranks.
        technical: The same for the batch variables and purity.
        follow_up: `days` and `event` per sample, NaN where unknown.
        min_size: Smaller clusters are left out.
        cohorts: The cohort of each sample, if there are several. Clinical variables are then tested within each.

    Returns:
        The table `associations`.
    """
    is_tested = np.bincount(labels)[labels] >= min_size
    rows = []
    for kind, variables in {"clinical": clinical, "technical": technical}.items():
        for name, column in variables.items():
            is_numeric = pd.api.types.is_numeric_dtype(column)
            values = column[is_tested & column.notna()].astype(float if is_numeric else str)
            if not is_numeric:
                values = values[values.map(values.value_counts()) >= _MIN_LEVEL_SIZE]
            for cluster, groups in _list_contrasts(labels[values.index]):
                compare = _compare_numbers if is_numeric else _compare_levels
                test, p, summary = compare(values, groups)
                if cohorts is not None and kind == "clinical":
                    test += _WITHIN_COHORTS
                    p = _test_within_cohorts(
                        partial(_test_subset, compare, values, groups), groups, cohorts[values.index]
                    )
                rows.append((name, kind, cluster, test, len(values), summary if cluster else None, p))
    followed = follow_up[is_tested & (follow_up.days > 0) & follow_up.event.notna()]
    outcome = Outcome.from_arrays(followed.days, followed.event == 1)
    for cluster, groups in _list_contrasts(labels[followed.index]) if outcome.event_count else ():
        inside, outside = (f"{outcome.event[mask].sum()} events in {mask.sum()}" for mask in (groups == 1, groups != 1))
        test, p = "log-rank", run_log_rank_test(groups, outcome).p
        if cohorts is not None:
            test += _WITHIN_COHORTS
            p = _test_within_cohorts(partial(_test_survival, outcome, groups), groups, cohorts[followed.index])
        summary = f"{inside} against {outside}"
        rows.append(("survival", "clinical", cluster, test, len(groups), summary if cluster else None, p))
    tests = pd.DataFrame(rows, columns=["variable", "kind", "cluster", "test", "n", "summary", "p"])
    return tests.assign(q=compute_q_values(tests.p.to_numpy(float))).astype({"cluster": "Int64"})


def _test_within_cohorts(compute_p: Callable[[BoolArray], float], groups: IntArray, cohorts: StringArray) -> float:
    """Combine `compute_p` of each cohort's mask, over the groups that have five samples there, if two do."""
    sizes = pd.Series(groups).groupby([cohorts, groups]).transform("size").to_numpy()
    masks = ((cohorts == name) & (sizes >= _MIN_LEVEL_SIZE) for name in np.unique(cohorts))
    return combine_p_values(compute_p(mask) for mask in masks if len(set(groups[mask])) > 1)


def _test_subset(
    compare: Callable[[pd.Series, IntArray], tuple[str, float, str]],
    values: pd.Series,
    groups: IntArray,
    mask: BoolArray,
) -> float:
    return compare(values[mask], groups[mask])[1] if values[mask].nunique() > 1 else np.nan


def _test_survival(outcome: Outcome, groups: IntArray, mask: BoolArray) -> float:
    return run_log_rank_test(groups[mask], outcome[mask]).p if outcome[mask].event_count else np.nan


def _list_contrasts(labels: IntArray) -> Iterator[tuple[int | None, IntArray]]:
    """Yield (None, `labels`), then each 1-based cluster with its indicator. With under two clusters, yield nothing."""
    if len(clusters := np.unique(labels)) > 1:
        yield None, labels
        for cluster in clusters.tolist():
            yield cluster + 1, (labels == cluster).astype(np.int64)


def _compare_numbers(values: pd.Series, groups: IntArray) -> tuple[str, float, str]:
    summary = f"median {values[groups == 1].median():.3g} against {values[groups != 1].median():.3g}"
    return "Kruskal-Wallis", compute_kruskal_p(values.to_numpy(), groups), summary


def _compare_levels(values: pd.Series, groups: IntArray) -> tuple[str, float, str]:
    indicators = pd.get_dummies(values)
    inside, outside = indicators[groups == 1].mean(), indicators[groups != 1].mean()
    level = (inside - outside).fillna(0).idxmax()
    p = run_chi_square_test(build_crosstab(values.to_numpy(str), groups)).p
    return "chi-square", p, f"{level}: {inside[level]:.0%} against {outside[level]:.0%}"
