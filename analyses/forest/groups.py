"""Assignment of samples to the control and case groups, and detection of columns that leak that assignment."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from methylhouse.analyses.forest.params import ForestParams
from methylhouse.analyses.framework.arrays import BoolArray
from methylhouse.analyses.framework.dependencies import Dependency
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.stats.grouping import convert_to_groups, is_continuous
from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.variable_names import list_lowercase_sources
from methylhouse.warehouse.variables import get_outcome_columns

_STAGING_COLUMNS = frozenset({"stage", "t_stage", "n_stage", "m_stage"})
_PROGNOSIS_STAGING_COLUMNS = frozenset({"stage", "t_stage"})
_CONVENTIONAL_PAIRS = (("normal", "tumor"), ("early", "advanced"))  # (control, case)
_MIN_VALUES_FOR_SEPARATION = 5


@dataclass(frozen=True)
class Groups:
    """The two groups that the forest discriminates.

    Attributes:
        control: The label of the control group.
        case: The label of the case group.
        labels: The label of each sample; missing for a sample in neither group.
        defining_columns: The lowercase names of the columns that the groups are derived from.
        is_staged_prognosis: Whether they are prognosis groups whose definition includes T stage.
    """

    control: str
    case: str
    labels: pd.Series
    defining_columns: set[str]
    is_staged_prognosis: bool


def assign_prognosis_groups(inputs: Inputs, samples: pd.DataFrame, endpoint: str, params: ForestParams) -> Groups:
    """Assign good and poor prognosis by the rule of the `prognosis` split.

    Args:
        inputs: The cohort to query.
        samples: One row per tumor, with `patient_id`, `days` and `t_stage`.
        endpoint: The survival endpoint.
        params: Supplies the follow-up and T stage cutoffs. The latter are ignored if no tumor has a T stage.
    """
    good_t, poor_t = params.good_t, params.poor_t
    uses_t_stage = good_t is not None or poor_t is not None
    if uses_t_stage and samples.t_stage.isna().all():
        inputs.record_step("T stage left out of the groups' definition", note="no tumor has one")
        good_t, poor_t, uses_t_stage = None, None, False
    assignments = inputs.run_query(
        """SELECT patient_id, part FROM prognosis_groups($endpoint, $good_days, $poor_days, $good_t, $poor_t)
           WHERE cohort = $cohort""",
        reads=[Dependency.PROGNOSIS_GROUPS],
        endpoint=endpoint,
        good_days=params.good_days,
        poor_days=params.poor_days,
        good_t=good_t,
        poor_t=poor_t,
    )
    labels = samples.patient_id.map(assignments.set_index("patient_id").part).astype(object)
    if params.late_events:
        is_good = samples.days > params.good_days
        if good_t is not None:
            is_good &= samples.t_stage.astype(float) <= good_t
        labels = labels.mask(is_good, "good")
    defining_columns = set(get_outcome_columns(endpoint))
    if uses_t_stage:
        defining_columns |= _PROGNOSIS_STAGING_COLUMNS
    return Groups("good", "poor", labels, defining_columns, uses_t_stage)


def assign_column_groups(samples: pd.DataFrame, column: str, requested_levels: tuple[str, ...]) -> Groups:
    """Assign groups from two levels of a categorical column.

    Args:
        samples: One row per sample.
        column: The name of the column.
        requested_levels: The control and the case level. May be empty if the column has exactly two levels.

    Raises:
        UsageError: The column is continuous, or it does not have two levels and `requested_levels` is empty.
        UnknownNameError: A requested level does not occur.
    """
    if is_continuous(samples[column]):
        raise UsageError(
            t"Column {column} is continuous. Divide it into two groups with `methylhouse split create`, "
            t"and pass {Option('by', 'split:NAME')}."
        )
    labels = convert_to_groups(samples[column])
    levels = list(labels.cat.categories)
    if unknown_levels := [level for level in requested_levels if level not in levels]:
        raise UnknownNameError(f"value of {column}", unknown_levels[0], levels)
    if not requested_levels and len(levels) != 2:
        raise UsageError(
            t"Column {column} has {len(levels)} values ({', '.join(levels)}), but the forest compares exactly two. "
            t"Select them with {Option('groups', 'CONTROLS,CASES')}."
        )
    default_pair = next((pair for pair in _CONVENTIONAL_PAIRS if set(pair) == set(levels)), tuple(levels))
    control, case = requested_levels or default_pair
    defining_columns = {
        name for source in list_lowercase_sources(column) for name in (source, *_get_related_staging_columns(source))
    }
    is_staged_prognosis = column.lower() == "split:prognosis" and bool(samples.t_stage.notna().any())
    group_labels = labels.astype(object).where(labels.isin([control, case]))
    return Groups(control, case, group_labels, defining_columns, is_staged_prognosis)


def _get_related_staging_columns(column: str) -> frozenset[str]:
    """Return the staging columns that `column` is derived from or contributes to."""
    name = column.lower().removeprefix("split:")
    if name == "stage":
        return _STAGING_COLUMNS
    if name == "prognosis":
        return _PROGNOSIS_STAGING_COLUMNS
    return frozenset({"stage"}) if name in _STAGING_COLUMNS else frozenset()


def is_perfect_separator(column: pd.Series, is_case: BoolArray) -> bool:
    """Return whether the groups have disjoint ranges or categories of `column`, so that it effectively defines them.

    Args:
        column: One value per sample. The result is False unless each group has at least five non-missing values.
        is_case: The group of each sample.
    """
    is_observed = column.notna().to_numpy()
    controls, cases = column[is_observed & ~is_case], column[is_observed & is_case]
    if min(len(controls), len(cases)) < _MIN_VALUES_FOR_SEPARATION:
        return False
    if pd.api.types.is_numeric_dtype(column):
        return bool(controls.max() < cases.min() or cases.max() < controls.min())
    return not np.isin(cases.unique(), controls.unique()).any()
