"""The design of a comparison: two groups, more groups, or a continuous variable. Other analyses may use it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.analyses.preprocessing.values import convert_beta_to_m
from methylhouse.analyses.stats.linear import build_orthonormal_basis

_VALUES_PER_CHUNK = 50_000  # a chunk of this size fits in the CPU cache
_MIN_HIGH_LEVERAGE_COUNT = 3


class Contrast(NamedTuple):
    """One tested coefficient.

    Attributes:
        name: `CASE vs CONTROL`, or the continuous variable.
        groups: The codes of the case and the control group.
        term: Its column of the design, of shape (observations,).
        basis: The orthonormal design, of shape (observations, terms). The last column is along `term`.
        scale: The coefficient of the last column, divided by this, is that of `term`.
    """

    name: str
    groups: tuple[int, int]
    term: FloatArray
    basis: FloatArray
    scale: float

    @property
    def weights(self) -> FloatArray:
        """The unit vector that weights the observations in the estimate."""
        return np.asarray(self.basis[:, -1] * np.sign(self.scale))


@dataclass(frozen=True)
class DiffDesign:
    """The contrasts of a comparison. An observation is a sample or, if `is_paired`, a difference within a pair.

    Attributes:
        group_codes: The group of each sample, from 0 for the reference. For a continuous variable, 1 marks the
            samples with the highest leverage, whose variance is estimated separately.
        contrasts: Those against the reference group come first. Their bases span the same space.
        is_paired: Whether the cases come first, followed by their controls in the same order.
        is_continuous: Whether the only contrast is a slope.
    """

    group_codes: IntArray
    contrasts: tuple[Contrast, ...]
    is_paired: bool = False
    is_continuous: bool = False

    @classmethod
    def from_groups(
        cls, group_codes: IntArray, labels: Sequence[str], covariates: FloatArray, *, all_pairs: bool = True
    ) -> DiffDesign:
        """Compare independent groups.

        Args:
            group_codes: Each sample's index into `labels`.
            labels: The groups, the reference first.
            covariates: Shape (samples, terms).
            all_pairs: Whether to compare all pairs of groups, and not only each group with the reference.
        """
        indicators = np.eye(len(labels))[group_codes]
        contrasts = []
        for control, case in combinations(range(len(labels)), 2):
            if all_pairs or control == 0:
                other_terms = np.c_[covariates, np.delete(indicators, [control, case], axis=1)]
                basis, scale = build_orthonormal_basis(indicators[:, case], other_terms, intercept=True)
                name = f"{labels[case]} vs {labels[control]}"
                contrasts.append(Contrast(name, (case, control), indicators[:, case], basis, scale))
        return cls(group_codes, tuple(contrasts))

    @classmethod
    def from_pairs(cls, labels: Sequence[str], covariates: FloatArray) -> DiffDesign:
        """Compare within pairs. `covariates` has the rows of the cases, then those of their controls."""
        case_terms, control_terms = np.split(covariates, 2)
        term = np.ones(len(case_terms))
        basis, scale = build_orthonormal_basis(term, case_terms - control_terms, intercept=False)
        contrast = Contrast(f"{labels[1]} vs {labels[0]}", (1, 0), term, basis, scale)
        return cls(np.repeat([1, 0], len(term)), (contrast,), is_paired=True)

    @classmethod
    def from_values(cls, name: str, values: FloatArray, covariates: FloatArray) -> DiffDesign:
        """Test the slope on the variable `name`, whose `values` have shape (samples,)."""
        basis, scale = build_orthonormal_basis(values - values.mean(), covariates, intercept=True)
        order = np.argsort(-np.abs(basis[:, -1]), kind="stable")
        # These samples carry half of the variance of the slope.
        count = max(int(np.searchsorted(np.cumsum(basis[order, -1] ** 2), 0.5)) + 1, _MIN_HIGH_LEVERAGE_COUNT)
        group_codes = np.isin(np.arange(len(values)), order[: min(count, len(values) // 2)]).astype(np.int64)
        return cls(group_codes, (Contrast(name, (1, 0), values, basis, scale),), is_continuous=True)

    @property
    def basis(self) -> FloatArray:
        """The orthonormal design that is fitted, of shape (observations, terms)."""
        return self.contrasts[0].basis

    @cached_property
    def directions(self) -> FloatArray:
        """Each contrast as weights on the coefficients of `basis`, of shape (terms, contrasts)."""
        weights = np.column_stack([contrast.basis[:, -1] / contrast.scale for contrast in self.contrasts])
        return np.asarray(self.basis.T @ weights)

    @cached_property
    def memberships(self) -> BoolArray:
        """Whether each sample is in each group, of shape (samples, groups)."""
        return np.eye(self.group_codes.max() + 1, dtype=bool)[self.group_codes]

    def convert_to_observations(self, values: FloatArray, *, as_m_values: bool) -> FloatArray:
        """Convert `values` of shape (features, samples) to float64 of shape (features, observations)."""
        y, chunk_size = np.empty(values.shape), max(1, _VALUES_PER_CHUNK // values.shape[1])
        for start in range(0, len(values), chunk_size):
            chunk = values[start : start + chunk_size]
            y[start : start + chunk_size] = convert_beta_to_m(chunk) if as_m_values else chunk
        return np.subtract(*np.split(y, 2, axis=1)) if self.is_paired else y
