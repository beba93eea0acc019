"""Conversion of columns to ordered categoricals, for contingency tables and Kaplan-Meier curves."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.categories import format_level
from methylhouse.analyses.stats.design import MAX_LEVELS
from methylhouse.warehouse.errors import UsageError

# A numeric column with at most this many distinct values, such as a stage or a Gleason score, is categorical.
_MAX_DISCRETE_VALUES = 6

# Labels that sort first, and so become the reference level.
_REFERENCE_LABELS = frozenset(
    {
        "negative",
        "neg",
        "no",
        "false",
        "absent",
        "none",
        "low",
        "normal",
        "wildtype",
        "wild-type",
        "good",
        "wt",
        "wild_type",
        "wild type",
    }
)


def is_numeric(column: pd.Series) -> bool:
    """Return whether `column` has a numeric dtype other than boolean."""
    return bool(pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column))


def is_continuous(column: pd.Series) -> bool:
    """Return whether `column` is numeric and has more than six distinct values."""
    return bool(is_numeric(column) and column.nunique() > _MAX_DISCRETE_VALUES)


def convert_to_groups(column: pd.Series, cutoffs: Sequence[float] = ()) -> pd.Series:
    """Convert a column to an ordered categorical, preserving missing values.

    Args:
        column: Numeric or categorical values.
        cutoffs: Inclusive upper bin edges. If empty, a continuous column is binned at its quartiles.

    Raises:
        UsageError: `column` is not numeric, and has `cutoffs` or more than `MAX_LEVELS` distinct values.
    """
    if cutoffs or is_continuous(column):
        edges = list(np.unique(cutoffs or column.quantile([0.25, 0.5, 0.75], interpolation="lower")))
        return _bin_column(column, edges, _format_bin_labels(edges))
    if column.nunique() > MAX_LEVELS:
        raise UsageError(
            f"Column {column.name} has {column.nunique():,} different values and is not numeric. "
            f"Recode it as numbers or as at most {MAX_LEVELS} categories."
        )
    levels = column.dropna().unique()
    if is_numeric(column):
        labels = {level: f"{level:.10g}" for level in sorted(levels)}
    else:
        labels = {level: format_level(level) for level in sorted(levels, key=build_level_sort_key)}
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        labels = {level: labels[level] for level in column.cat.categories if level in labels}
    return column.astype(object).map(labels).astype(pd.CategoricalDtype(list(labels.values()), ordered=True))


def dichotomize_column(column: pd.Series, cutoff: float) -> pd.Series:
    """Label the values of `column` as `high` above `cutoff`, and as `low` otherwise.

    Raises:
        UsageError: `column` is not numeric.
    """
    return _bin_column(column, [cutoff], ["low", "high"])


def _format_bin_labels(edges: list[float]) -> list[str]:
    """Label the bins with 4 significant digits, or with full precision if two edges would be equal."""
    formatted = [f"{edge:.4g}" for edge in edges]
    if len(set(formatted)) < len(formatted):
        formatted = [str(edge) for edge in edges]
    inner_labels = [f"> {lower}, ≤ {upper}" for lower, upper in pairwise(formatted)]
    return [f"≤ {formatted[0]}", *inner_labels, f"> {formatted[-1]}"]


def _bin_column(column: pd.Series, edges: list[float], labels: list[str]) -> pd.Series:
    numbers = pd.to_numeric(column.astype(object), errors="coerce").astype(float)  # categories may be integer codes
    if numbers.count() < column.count():
        raise UsageError(f"Column {column.name} is not numeric, so a cutoff does not apply. Omit the cutoff.")
    return pd.cut(numbers, [-np.inf, *edges, np.inf], labels=labels).cat.remove_unused_categories()


def build_level_sort_key(label: object) -> tuple[int, list[str | int]]:
    """Sort reference labels and `< 4` first, `> 20` last, and the others in natural order: `4-10` before `10-20`."""
    text = str(label).strip().lower()
    if text in _REFERENCE_LABELS or text.startswith(("<", "≤")):
        priority = 0
    elif text.startswith((">", "≥")):
        priority = 2
    else:
        priority = 1
    return priority, [int(token) if index % 2 else token for index, token in enumerate(re.split(r"(\d+)", text))]
