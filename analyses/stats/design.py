"""Encoding of clinical columns as a numeric design matrix."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray
from methylhouse.analyses.framework.categories import format_level
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.variables import MAX_CODE_COUNT

MAX_LEVELS = 30


class Term(NamedTuple):
    """One column of a design matrix.

    Attributes:
        column: The name of the source column.
        level: The category that the term indicates, or None for a numeric column.
        fill_value: The value imputed for a missing one.
    """

    column: str
    level: str | None
    fill_value: float

    @property
    def name(self) -> str:
        """The column name, or `column=level` for an indicator."""
        return self.column if self.level is None else f"{self.column}={self.level}"

    def encode_column(self, frame: pd.DataFrame) -> FloatArray:
        """Return the term's value for each row of `frame`, with NaN where the source column is missing."""
        column = frame[self.column]
        if self.level is None:
            return _coerce_to_float(column)
        return np.where(column.isna(), np.nan, _format_levels(column) == self.level)


@dataclass(frozen=True)
class Design:
    """An encoding that is fitted to training patients and applies to any patients. It has no intercept."""

    terms: tuple[Term, ...]

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Design:
        """Fit the encoding to `frame`, which has one row per training patient.

        A numeric column is one term. Any other is dummy-coded against `find_reference_level`.
        Constant columns are dropped.

        Raises:
            UsageError: A non-numeric column has more than `MAX_LEVELS` distinct values.
        """
        terms = []
        for name in frame.columns:
            observed = frame[name].dropna()
            if observed.nunique() < 2:
                continue
            numbers = _coerce_to_float(observed)
            if is_linear(observed):
                terms.append(Term(name, None, float(np.median(numbers))))
                continue
            frequencies = _format_levels(observed).value_counts(normalize=True).sort_index()
            if len(frequencies) > MAX_LEVELS:
                example = observed.iloc[np.isfinite(numbers).argmin()]
                raise UsageError(
                    f"Column {name} has {len(frequencies)} different values and is not numeric (one is {example!r}). "
                    f"A model term must be numeric or have at most {MAX_LEVELS} categories. Recode or omit the column."
                )
            for level, frequency in frequencies.drop(find_reference_level(observed)).items():
                terms.append(Term(name, level, float(frequency)))
        return cls(tuple(terms))

    @property
    def names(self) -> list[str]:
        """The name of each term."""
        return [term.name for term in self.terms]

    def build_matrix(self, frame: pd.DataFrame) -> FloatArray:
        """Encode `frame` as an array of shape (patients, terms).

        A missing number is imputed with the training median, and a missing category with the training frequencies.
        """
        matrix = np.empty((len(frame), len(self.terms)))
        for index, term in enumerate(self.terms):
            values = term.encode_column(frame)
            matrix[:, index] = np.where(np.isfinite(values), values, term.fill_value)
        return matrix


def is_linear(column: pd.Series) -> bool:
    """Return whether `column` enters a model as a slope. Digits stored as text do if they have many values."""
    observed = column.dropna()
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    is_numeric_text = observed.nunique() > MAX_CODE_COUNT and np.isfinite(_coerce_to_float(observed)).all()
    return bool(pd.api.types.is_numeric_dtype(observed.infer_objects()) or is_numeric_text)


def find_reference_level(column: pd.Series) -> str:
    """Return the first observed level of an ordered categorical, and the most frequent level of any other column."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        return format_level(column.min())
    return str(_format_levels(column.dropna()).value_counts().sort_index().idxmax())


def describe_encodings(frame: pd.DataFrame) -> str:
    """State for each column of `frame` whether it is linear, or categorical with which reference level."""

    def describe_column(column: pd.Series) -> str:
        if column.nunique() < 2:
            return "constant, so omitted"
        return "linear" if is_linear(column) else f"categorical, reference {find_reference_level(column)}"

    return "; ".join(f"{name}: {describe_column(frame[name])}" for name in frame)


def build_design_matrix(frame: pd.DataFrame) -> FloatArray:
    """Encode `frame` with a `Design` fitted to `frame` itself, as an array of shape (patients, terms)."""
    return Design.from_frame(frame).build_matrix(frame)


def find_independent_columns(x: FloatArray) -> BoolArray:
    """Find the columns that are linearly independent of an intercept and the preceding columns, by Gram-Schmidt.

    Args:
        x: Shape (samples, terms), without missing values.

    Returns:
        A mask of shape (terms,).
    """
    is_independent = np.zeros(x.shape[1], dtype=bool)
    if not len(x):
        return is_independent
    basis_buffer = np.empty((x.shape[1], len(x)))
    for index in np.flatnonzero(np.ptp(x, axis=0) > 0):
        column = x[:, index] - x[:, index].mean(dtype=float)
        basis = basis_buffer[: is_independent.sum()]
        residual = column - basis.T @ (basis @ column)
        if (norm := np.linalg.norm(residual)) > 1e-6 * np.linalg.norm(column):
            basis_buffer[len(basis)] = residual / norm
            is_independent[index] = True
    return is_independent


def _format_levels(column: pd.Series) -> pd.Series:
    return column.astype(object).map(format_level)


def _coerce_to_float(column: pd.Series) -> FloatArray:
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    return np.asarray(pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan))
