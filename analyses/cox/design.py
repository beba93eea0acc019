"""The design matrix of a Cox model, with the variable, level and reference of each column."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray
from methylhouse.analyses.stats.design import is_linear
from methylhouse.analyses.stats.grouping import convert_to_groups


class _Column(NamedTuple):
    term: str
    level: str | None
    reference: str | None
    values: FloatArray


@dataclass(frozen=True)
class CoxDesign:
    """The encoded variables of complete cases.

    Attributes:
        columns: The `term`, `level` and `reference` of each column of `x`.
        x: Shape (patients, columns).
        variables_by_term: The one or two variables of each term, in order.
    """

    columns: pd.DataFrame
    x: FloatArray
    variables_by_term: dict[str, tuple[str, ...]]

    @classmethod
    def from_frame(
        cls, frame: pd.DataFrame, covariates: Sequence[str], interactions: Sequence[tuple[str, str]] = ()
    ) -> CoxDesign:
        """Encode `covariates` and `interactions`, which name columns of `frame`, with treatment contrasts."""
        columns = [column for name in covariates for column in _encode_variable(frame[name])]
        for pair in interactions:
            for factors in product(*(_encode_variable(frame[name]) for name in pair)):
                level = " * ".join(factor.level for factor in factors if factor.level is not None)
                reference = " * ".join(factor.reference for factor in factors if factor.reference is not None)
                values = factors[0].values * factors[1].values
                columns.append(_Column("*".join(pair), level or None, reference or None, values))
        terms: list[tuple[str, ...]] = [*((name,) for name in covariates), *interactions]
        return cls(
            pd.DataFrame([column[:3] for column in columns], columns=_Column._fields[:3]),
            np.column_stack([np.empty((len(frame), 0)), *(column.values for column in columns)]),
            {"*".join(variables): variables for variables in terms},
        )

    def select_columns(self, term: str, *, with_interactions: bool = False) -> BoolArray:
        """Return the mask of the columns of `term` and, optionally, of the interactions that contain it."""
        interactions = [name for name, variables in self.variables_by_term.items() if term in variables]
        return np.asarray(self.columns.term.isin([term, *(interactions if with_interactions else [])]))


def _encode_variable(column: pd.Series) -> list[_Column]:
    """Return one column for a quantity, and an indicator for each level but the first of any other variable."""
    if is_linear(column) and column.nunique() > 2:
        return [_Column(column.name, None, None, column.to_numpy(dtype=float))]
    groups = convert_to_groups(column)
    reference, *levels = groups.cat.categories
    return [_Column(column.name, level, reference, (groups == level).to_numpy(dtype=float)) for level in levels]
