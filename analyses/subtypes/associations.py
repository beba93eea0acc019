"""Tests of association between subtypes and clinical factors or survival, optionally adjusted for mutation burden."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.analyses.stats.consensus import ConsensusSolution
from methylhouse.analyses.stats.contingency import build_crosstab, run_chi_square_test
from methylhouse.analyses.stats.cox_model import fit_cox_model
from methylhouse.analyses.stats.group_association import compute_partial_score_p, encode_one_hot
from methylhouse.analyses.stats.multiple_testing import compute_q_values
from methylhouse.analyses.stats.ranks import compute_kruskal_p, compute_mann_whitney_p, compute_ranks
from methylhouse.analyses.stats.survival import Outcome, run_log_rank_test

_STAGE_COLUMNS = ("stage", "t_stage", "n_stage", "m_stage")  # numeric, but the paper tests them as categorical
_MIN_COX_EVENTS = 10
_MIN_LEVEL_SIZE = 5  # the chi-square approximation fails for levels with fewer tumors


class _TestResult(NamedTuple):
    test: str
    n: int
    p: float


@dataclass(frozen=True, kw_only=True)
class ClinicalCovariates:
    """The variables that subtypes are tested against. Each has one entry per clustered tumor.

    Attributes:
        factors: The clinical columns.
        burden: The number of mutated network genes.
        outcome: Survival times and events, valid only where `has_outcome` is true.
        has_outcome: The mask of the tumors with follow-up.
        adjust: Whether to adjust tests for burden and compute Benjamini-Hochberg q values.
        min_size: The minimum size of a subtype that enters an adjusted test.
    """

    factors: pd.DataFrame
    burden: FloatArray
    outcome: Outcome
    has_outcome: BoolArray
    adjust: bool
    min_size: int

    def run_global_tests(self, solutions: Sequence[ConsensusSolution]) -> pd.DataFrame:
        """Test each variable across all subtypes of each solution, and return the table `associations`."""
        rows = [
            (solution.k, variable, *result)
            for solution in solutions
            for variable, result in self._run_tests(solution.labels, solution.labels >= 0, is_pairwise=False)
        ]
        return self._add_q_values(pd.DataFrame(rows, columns=["k", "variable", *_TestResult._fields]))

    def run_pairwise_tests(self, labels: IntArray) -> pd.DataFrame:
        """Test each variable between each pair of the 0-based subtypes in `labels`, and return the table `pairs`."""
        rows = [
            (first + 1, second + 1, variable, *result)
            for first, second in combinations(range(labels.max() + 1), 2)
            for variable, result in self._run_tests(labels, (labels == first) | (labels == second), is_pairwise=True)
        ]
        columns = ["subtype_a", "subtype_b", "variable", *_TestResult._fields]
        return self._add_q_values(pd.DataFrame(rows, columns=columns))

    def _add_q_values(self, tests: pd.DataFrame) -> pd.DataFrame:
        if not self.adjust:
            return tests.assign(q=np.nan)
        # The burden test is a diagnostic of the clustering, not a hypothesis, so it is excluded from the correction.
        return tests.assign(q=compute_q_values(tests.p.where(tests.variable != "burden").to_numpy(float)))

    def _run_tests(
        self, labels: IntArray, is_included: BoolArray, *, is_pairwise: bool
    ) -> Iterator[tuple[str, _TestResult]]:
        """Yield (variable, result) for burden, each factor and survival, on the tumors in `is_included`."""
        if self.adjust:
            is_included = is_included & (np.bincount(labels)[labels] >= self.min_size)
        yield "burden", _run_rank_test(self.burden[is_included], labels[is_included], is_pairwise)

        for name, column in self.factors.items():
            is_tested = is_included & column.notna().to_numpy()
            is_numeric = pd.api.types.is_numeric_dtype(column)
            values, tested_labels = column[is_tested].to_numpy(float if is_numeric else str), labels[is_tested]
            if self.adjust:
                yield name, _run_adjusted_test(values, tested_labels, self.burden[is_tested])
            elif is_numeric and name not in _STAGE_COLUMNS:
                yield name, _run_rank_test(values, tested_labels, is_pairwise)
            else:
                p = run_chi_square_test(build_crosstab(values, tested_labels), yates=True).p if len(values) else np.nan
                yield name, _TestResult("chi-square", len(values), p)

        if self.has_outcome.any():
            is_tested = is_included & self.has_outcome
            outcome, tested_labels = self.outcome[is_tested], labels[is_tested]
            if self.adjust:
                p = _compute_adjusted_survival_p(outcome, tested_labels, self.burden[is_tested])
                yield "survival", _TestResult("Cox, given burden", len(tested_labels), p)
            else:
                p = run_log_rank_test(tested_labels, outcome).p
                yield "survival", _TestResult("log-rank", len(tested_labels), p)


def _run_rank_test(values: FloatArray, labels: IntArray, is_pairwise: bool) -> _TestResult:
    if is_pairwise:
        is_last_group = labels == labels.max(initial=0)
        return _TestResult(
            "Wilcoxon", len(values), compute_mann_whitney_p(values[is_last_group], values[~is_last_group])
        )
    return _TestResult("Kruskal-Wallis", len(values), compute_kruskal_p(values, labels))


def _run_adjusted_test(values: FloatArray, labels: IntArray, burden: FloatArray) -> _TestResult:
    """Test `values` against `labels` given `burden`: floats by their ranks, and text by its levels."""
    if values.dtype.kind == "f":
        p = compute_partial_score_p(compute_ranks(values)[:, None], labels, _build_burden_terms(burden))
        return _TestResult("ranks, given burden", len(values), p)
    _, levels, level_sizes = np.unique(values, return_inverse=True, return_counts=True)
    is_common = level_sizes[levels] >= _MIN_LEVEL_SIZE
    indicators = encode_one_hot(levels[is_common])
    p = compute_partial_score_p(indicators, labels[is_common], _build_burden_terms(burden[is_common]))
    return _TestResult("categories, given burden", int(is_common.sum()), p)


def _compute_adjusted_survival_p(outcome: Outcome, labels: IntArray, burden: FloatArray) -> float:
    """Run the likelihood-ratio test of adding subtype to a Cox model of burden."""
    subtype_terms = encode_one_hot(labels)[:, 1:]
    df = subtype_terms.shape[1]
    if outcome.event_count < _MIN_COX_EVENTS or not df:
        return np.nan
    burden_terms = _build_burden_terms(burden)
    full_model = fit_cox_model(np.column_stack([burden_terms, subtype_terms]), outcome)
    reduced_model = fit_cox_model(burden_terms, outcome)
    return float(chdtrc(df, 2 * max(full_model.loglik - reduced_model.loglik, 0)))


def _build_burden_terms(burden: FloatArray) -> FloatArray:
    return np.column_stack([compute_ranks(burden), np.log(burden)])
