"""Tests of mutated genes against each other and against groups, adjusted for burden. Other analyses may use them.

Burden is the number of mutated genes of a sample. Stratifying by a burden that includes the tested genes favors
exclusivity, because they compete for the total. Stratifying by that of the other genes favors co-occurrence, because a
count measures the mutation rate with error. Each tail is therefore taken from the stratification that works against it.
"""

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.analyses.stats.multiple_testing import compute_q_values
from methylhouse.analyses.stats.stratified_exact import run_exact_tests

_BURDEN_RATIO_PER_STRATUM = 1.25


def compare_gene_pairs(is_mutated: pd.DataFrame, burden: IntArray) -> pd.DataFrame:
    """Test every pair of genes for co-occurrence and exclusivity.

    Args:
        is_mutated: Booleans of shape (genes, samples), indexed by gene.
        burden: The number of mutated genes of each sample, among all genes.

    Returns:
        The table `pairs` without `significant`, by ascending p.
    """
    first_rows, second_rows = np.triu_indices(len(is_mutated), 1)
    first, second = (is_mutated.to_numpy(dtype=bool)[rows] for rows in (first_rows, second_rows))
    given_total = run_exact_tests(first, second, _stratify_burden(burden))
    given_others = run_exact_tests(first, second, _stratify_burden(burden - first - second))
    is_excess = given_total.upper_p < given_others.lower_p
    table = pd.DataFrame(
        {
            "gene_a": is_mutated.index[first_rows],
            "gene_b": is_mutated.index[second_rows],
            "n_both": (first & second).sum(axis=1),
            "n_only_a": (first & ~second).sum(axis=1),
            "n_only_b": (~first & second).sum(axis=1),
            "n_neither": (~first & ~second).sum(axis=1),
            "expected": np.where(is_excess, given_total.expected, given_others.expected),
        }
    )
    table["relation"] = np.where(table.n_both > table.expected, "co-occurring", "exclusive")
    upper_p = np.maximum(given_total.upper_p, given_others.upper_p)
    lower_p = np.maximum(given_total.lower_p, given_others.lower_p)
    return _correct_tests(table.assign(**_compute_test_columns(first, second, np.minimum(upper_p, lower_p))))


def compare_gene_frequencies(is_mutated: pd.DataFrame, burden: IntArray, groups: pd.Series) -> pd.DataFrame:
    """Test each gene's frequency in each group against that in the others.

    Args:
        is_mutated: Booleans of shape (genes, samples), indexed by gene.
        burden: The number of mutated genes of each sample, among all genes.
        groups: The categorical group of each sample, without missing values. Of two groups, the second is tested.

    Returns:
        The table `differences` without `significant`, by ascending p.
    """
    values, labels = is_mutated.to_numpy(dtype=bool), groups.cat.categories
    frames = []
    for label in labels[1:] if len(labels) == 2 else labels:
        is_member = (groups == label).to_numpy()
        tests = [run_exact_tests(values, is_member, _stratify_burden(count)) for count in (burden, burden - values)]
        upper_p, lower_p = np.maximum(*(test.upper_p for test in tests)), np.maximum(*(test.lower_p for test in tests))
        columns = {
            "gene": is_mutated.index,
            "label": label,
            "mutated": tests[0].observed,
            "sequenced": is_member.sum(),
            "other_mutated": values[:, ~is_member].sum(axis=1),
            "other_sequenced": (~is_member).sum(),
            "expected": tests[0].expected,
        }
        frames.append(pd.DataFrame(columns | _compute_test_columns(values, is_member, np.minimum(upper_p, lower_p))))
    return _correct_tests(pd.concat(frames))


def _stratify_burden(burden: IntArray) -> IntArray:
    """Return the stratum code of each count."""
    return np.asarray(np.log(burden + 1) // np.log(_BURDEN_RATIO_PER_STRATUM), dtype=np.int64)


def _compute_test_columns(first: BoolArray, second: BoolArray, one_sided_p: FloatArray) -> dict[str, FloatArray]:
    concordant = (first & second).sum(axis=1) * (~first & ~second).sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        odds_ratio = concordant / ((first & ~second).sum(axis=1) * (~first & second).sum(axis=1))
    fisher_p = run_exact_tests(first, second).two_sided_p
    return {"odds_ratio": odds_ratio, "fisher_p": fisher_p, "p": np.minimum(2 * one_sided_p, 1)}


def _correct_tests(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(q=compute_q_values(table.p.to_numpy())).sort_values("p", kind="stable", ignore_index=True)
