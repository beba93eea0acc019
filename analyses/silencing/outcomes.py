"""The binary outcomes that are predicted from the silenced genes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray
from methylhouse.analyses.silencing.params import DEFAULT_OUTCOMES, SilencingParams
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.variables import get_outcome_columns

_MIN_POSITIVE_VALUES = frozendict(gleason=7, t_stage=3)
# Columns of which one is derived from the other, so that neither may predict the other.
_DEPENDENT_COLUMNS = ({"gleason", "grade"}, {"stage", "t_stage"}, {"stage", "n_stage"}, {"stage", "m_stage"})
_TRUE_VALUES = frozenset({"yes", "y", "true", "1", "positive"})
_FALSE_VALUES = frozenset({"no", "n", "false", "0", "negative"})


@dataclass(frozen=True)
class BinaryOutcome:
    """An outcome to predict. Every array and table has one entry per tumor of the cohort.

    Attributes:
        name: Its entry in the parameter `outcomes`.
        is_known: Whether each tumor has a label.
        is_positive: The labels, meaningful where `is_known`.
        clinical: The covariates of its clinical model.
        follow_up: The survival data of an endpoint that is dichotomized at a horizon; otherwise None.
    """

    name: str
    is_known: BoolArray
    is_positive: BoolArray
    clinical: pd.DataFrame
    follow_up: Outcome | None

    @property
    def labels(self) -> BoolArray:
        """The labels of the tumors that have one."""
        return self.is_positive[self.is_known]

    @property
    def minority_class_size(self) -> int:
        """The number of tumors in the smaller class."""
        return int(min(self.labels.sum(), (~self.labels).sum()))


def list_required_columns(params: SilencingParams, endpoints: Sequence[str]) -> list[str]:
    """List the columns that `build_outcomes` reads.

    Args:
        params: The outcomes and the clinical covariates.
        endpoints: The survival endpoints of the cohort.
    """
    columns = list(params.clinical)
    for name in _list_outcome_names(params, endpoints):
        columns += get_outcome_columns(name) if name in endpoints else [name.partition("=")[0]]
    return columns


def build_outcomes(tumors: pd.DataFrame, params: SilencingParams, endpoints: Sequence[str]) -> list[BinaryOutcome]:
    """Derive the labels of each requested outcome.

    Args:
        tumors: One row per tumor, with the columns of `list_required_columns`.
        params: The outcomes, the horizon in days and the clinical covariates.
        endpoints: The survival endpoints of the cohort.

    Raises:
        UsageError: A column is not binary, or lacks the value of a COLUMN=VALUE outcome.
    """
    return [_build_outcome(tumors, name, params, endpoints) for name in _list_outcome_names(params, endpoints)]


def _list_outcome_names(params: SilencingParams, endpoints: Sequence[str]) -> list[str]:
    if not params.svm:
        return []
    names = list(dict.fromkeys(params.outcomes))
    # Most cohorts have no recurrence endpoint, which is an error only if it was requested explicitly.
    if params.outcomes == DEFAULT_OUTCOMES and "recurrence" not in endpoints:
        names.remove("recurrence")
    return names


def _build_outcome(tumors: pd.DataFrame, name: str, params: SilencingParams, endpoints: Sequence[str]) -> BinaryOutcome:
    column, follow_up = name.partition("=")[0], None
    if name in _MIN_POSITIVE_VALUES:
        is_known, is_positive = tumors[name].notna(), tumors[name].astype(float) >= _MIN_POSITIVE_VALUES[name]
    elif name in endpoints:
        days, event = tumors[list(get_outcome_columns(name))].astype(float).to_numpy().T
        is_known, is_positive = ~np.isnan(event), event == 1
        if params.horizon:
            follow_up = Outcome.from_arrays(np.nan_to_num(days), is_positive)
            is_positive = is_positive & (days <= params.horizon)
            is_known = is_positive | (days > params.horizon)
    else:
        is_known, is_positive = tumors[column].notna(), _parse_labels(tumors[column], name)
    clinical = tumors[_list_independent_covariates(params.clinical, column.lower())]
    return BinaryOutcome(name, np.asarray(is_known, bool), np.asarray(is_positive, bool), clinical, follow_up)


def _list_independent_covariates(covariates: Sequence[str], outcome_column: str) -> list[str]:
    excluded_columns = {outcome_column}.union(*(pair for pair in _DEPENDENT_COLUMNS if outcome_column in pair))
    return [column for column in dict.fromkeys(covariates) if column.lower() not in excluded_columns]


def _parse_labels(values: pd.Series, outcome_name: str) -> pd.Series:
    """Convert a yes/no column, or the outcome COLUMN=VALUE, to booleans, ignoring case."""
    normalized_values = values.astype(str).str.strip().str.lower().str.removesuffix(".0")
    levels = sorted(set(normalized_values[values.notna()]))
    column, separator, positive_level = outcome_name.partition("=")
    if separator:
        if positive_level.lower() not in levels:
            raise UnknownNameError(f"value of {column}", positive_level, levels)
        return normalized_values == positive_level.lower()
    if invalid_levels := [level for level in levels if level not in _TRUE_VALUES | _FALSE_VALUES]:
        raise UsageError(
            f"Column {column} is not a yes/no column: it contains {invalid_levels[0]!r}. Specify the positive value, "
            f"as in {column}={invalid_levels[0]}."
        )
    return normalized_values.isin(_TRUE_VALUES)
