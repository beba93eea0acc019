"""The samples of a comparison: groups defined by a variable or SQL conditions, or a continuous variable."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from methylhouse.analyses.diff.params import ComparisonParams
from methylhouse.analyses.framework.categories import format_level
from methylhouse.analyses.framework.inputs import STUDY_TISSUE, Inputs
from methylhouse.analyses.preprocessing.levels import ASSAY_BY_LEVEL, list_level_fields
from methylhouse.analyses.preprocessing.outcomes import drop_incomplete_cases
from methylhouse.analyses.stats.design import find_reference_level
from methylhouse.analyses.stats.grouping import build_level_sort_key, convert_to_groups, is_continuous, is_numeric
from methylhouse.warehouse import quoting
from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.messages import Option, format_command_option, render_message
from methylhouse.warehouse.variable_names import is_expression, list_lowercase_sources

_MIN_GROUP_SIZE = 2
_MAX_GROUP_COUNT = 12
_MAX_LISTED_VALUES = 8

# The control and case values of the columns that have a conventional order.
_DEFAULT_GROUPS = frozendict({"split:stage": ("early", "advanced"), "split:prognosis": ("good", "poor")})


class _Group(NamedTuple):
    label: str
    samples: pd.DataFrame


class _SampleReader(NamedTuple):
    """Reads the samples that have the assay of `level`."""

    inputs: Inputs
    params: ComparisonParams
    level: str

    def read_matching(self, tissue: str | None, condition: str | None, *columns: str) -> pd.DataFrame:
        """Read `columns` and the covariates where `condition` holds. Without a condition, no sample is an error."""
        return self.inputs.read_samples(
            ASSAY_BY_LEVEL[self.level],
            tissue=tissue,
            columns=[*columns, *self.params.covariates],
            fields=list_level_fields(self.level, self.params),
            where=condition,
            required=condition is None,
        )


def read_groups(inputs: Inputs, params: ComparisonParams, level: str) -> tuple[pd.DataFrame, list[str]]:
    """Read the samples of a comparison at `level`, the last group first. If paired, both are in patient order.

    Returns:
        Rows of `Inputs.read_samples` with the columns of the table `samples`; and the labels of the groups, the
        controls first, or none for a continuous variable.

    Raises:
        UsageError: The groups are ambiguous, overlap, are too small, or have no pairs.
    """
    reader = _SampleReader(inputs, params, level)
    groups = _select_by_condition(reader, params.case) if params.case else _select_by_column(reader)
    if params.paired and (isinstance(groups, pd.DataFrame) or len(groups) > 2):
        raise UsageError(
            t"{Option('paired')} compares two groups, and {params.by} has more values. "
            t"Name two with {Option('groups', 'CONTROL,CASE')}."
        )
    if isinstance(groups, pd.DataFrame):
        samples = drop_incomplete_cases(inputs, groups, params.covariates)
        inputs.record_step(f"Samples with {params.by}", len(samples), "linear")
        return samples.assign(is_case=None, label=convert_to_groups(samples.value).astype(str)), []

    frames = [group.samples.assign(label=group.label, group_index=index) for index, group in enumerate(groups)][::-1]
    samples = pd.concat([frame for frame in frames if len(frame)] or frames[:1])
    if overlap_count := samples.sample_id.duplicated().sum():
        raise UsageError(
            t"{overlap_count:,} samples match both {Option('case')} and {Option('control')}. "
            t"Make them mutually exclusive."
        )
    samples = _restore_categories(samples, frames)
    samples = drop_incomplete_cases(inputs, samples, params.covariates).drop_duplicates(["patient_id", "group_index"])
    is_paired = samples.patient_id.duplicated(keep=False)
    if params.paired:
        if not is_paired.any():
            raise UsageError(t"No patient has a sample in both groups, so there are no pairs. Omit {Option('paired')}.")
        samples = samples[is_paired].sort_values(["group_index", "patient_id"], ascending=[False, True])
    elif is_paired.any():
        note = render_message(t"counted as independent; see {Option('paired')}", format_command_option)
        inputs.record_step("Patients in both groups", samples.patient_id[is_paired].nunique(), note)
    labels = _select_usable_groups(reader, [group.label for group in groups], samples.label)
    samples = samples[samples.label.isin(labels)].reset_index(drop=True)
    return samples.assign(is_case=samples.label == labels[1] if len(labels) == 2 else None, value=np.nan), labels


def list_group_columns(params: ComparisonParams) -> set[str]:
    """Return the names of the variables that define the groups."""
    return _list_columns(params.case, params.control) | ({params.by} if params.by else set())


def _restore_categories(samples: pd.DataFrame, frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Give the categorical columns of `frames` their type again, which concatenation loses if their levels differ."""
    for name in frames[0].select_dtypes("category"):
        levels = dict.fromkeys(level for frame in frames[::-1] if len(frame) for level in frame[name].dtype.categories)
        samples[name] = pd.Categorical(samples[name].astype(object), list(levels), frames[0][name].cat.ordered)
    return samples


def _select_usable_groups(reader: _SampleReader, labels: list[str], sample_labels: pd.Series) -> list[str]:
    """Record the size of each group, and drop one that is too small if it was not named and two others remain."""
    inputs, sizes = reader.inputs, sample_labels.value_counts().reindex(labels, fill_value=0)
    small_sizes = sizes[sizes < _MIN_GROUP_SIZE]
    if len(small_sizes) and (reader.params.groups or len(sizes) - len(small_sizes) < 2):
        raise UsageError(
            t"The group {small_sizes.index[-1]} has {small_sizes.iloc[-1]} samples with {ASSAY_BY_LEVEL[reader.level]} "
            t"in cohort {inputs.cohort}, and needs {_MIN_GROUP_SIZE}. Choose other groups with {Option('by')} or "
            t"{Option('case')}."
        )
    for label, size in small_sizes.items():
        inputs.record_step(f"Left out as too small a group: {label}", size)
    sizes = sizes.drop(small_sizes.index)
    roles = ["Controls", "Cases"] if len(sizes) == 2 else ["Reference group", *["Group"] * (len(sizes) - 1)]
    for role, (label, size) in reversed(list(zip(roles, sizes.items(), strict=True))):
        inputs.record_step(f"{role}: {label}", size)
    return list(sizes.index)


def _select_by_condition(reader: _SampleReader, case_condition: str) -> list[_Group]:
    params = reader.params
    control_condition = params.control or f"NOT {quoting.parse_condition(case_condition)}"
    tissue = _infer_tissue(case_condition, control_condition, params.where)
    return [
        _Group(label, reader.read_matching(tissue, condition))
        for label, condition in ((params.control or "the others", control_condition), (case_condition, case_condition))
    ]


def _select_by_column(reader: _SampleReader) -> list[_Group] | pd.DataFrame:
    """Return the groups of `by`, the controls first; or, if it is continuous, the samples with its `value`."""
    inputs, params = reader.inputs, reader.params
    column = f"split:{params.by}" if params.by and inputs.has_split(params.by) else params.by or "tissue"
    identifier = quoting.quote_identifier(column)
    tissue = None if "tissue" in list_lowercase_sources(column) else _infer_tissue(params.where)

    def read_matching(operator: str, values: Collection[str]) -> pd.DataFrame:
        literals = ", ".join(map(quoting.quote_literal, values))
        return reader.read_matching(tissue, f"{identifier} {operator} ({literals})" if values else None, column)

    samples = read_matching("IN", []).dropna(subset=column)
    is_slope = is_expression(column) and is_numeric(samples[column]) and samples[column].nunique() > 2
    if not params.groups and (is_continuous(samples[column]) or is_slope):
        return samples.assign(value=samples[column].astype(float))
    # `read_samples` returns one sample per patient and tissue, which can hide the value of a second biopsy.
    first_values = samples[column]
    values: list[str] = []
    while new_values := set(map(format_level, samples[column].dropna())) - set(values):
        values += new_values
        samples = read_matching("NOT IN", values)
    values = sorted(values, key=float if is_numeric(first_values) else None)
    if column.lower() == "tissue" and not values:
        inputs.read_samples(ASSAY_BY_LEVEL[reader.level])  # raises the error that explains how to load tissues
    if column.lower() == "tissue" and not params.groups:
        return [_Group("normal", read_matching("IN", ["normal"])), _select_study_tissue(reader)]
    if unknown_values := set(params.groups) - set(values):
        raise UnknownNameError(f"value of {column}", min(unknown_values), values)
    if len(values) > 2:
        values.sort(key=build_level_sort_key)
    if isinstance(first_values.dtype, pd.CategoricalDtype) and first_values.cat.ordered and values:
        values.sort(key=find_reference_level(first_values).__ne__)
    labels = params.groups or _DEFAULT_GROUPS.get(column.lower()) or values
    if not 2 <= len(labels) <= _MAX_GROUP_COUNT:
        ellipsis = ", …" if len(values) > _MAX_LISTED_VALUES else ""
        raise UsageError(
            t"{column} has {len(labels)} values here ({', '.join(labels[:_MAX_LISTED_VALUES])}{ellipsis}), and a "
            t"comparison takes 2 to {_MAX_GROUP_COUNT}. Name some with {Option('groups', 'CONTROL,CASE')}, or pass a "
            t"condition as {Option('case')}."
        )
    return [_Group(label, read_matching("IN", [label])) for label in labels]


def _select_study_tissue(reader: _SampleReader) -> _Group:
    """Select the cases of a comparison with normal tissue. The label lists their tissues, the most frequent first."""
    params = reader.params
    if params.tissue == "normal":
        raise UsageError(
            t"With {Option('tissue', 'normal')}, both groups would be the normal samples. "
            t"Define the groups with {Option('by')} or {Option('case')}."
        )
    samples = reader.read_matching(STUDY_TISSUE, "tissue IS NOT NULL")
    default_label = "tumor" if params.tissue == "cancer" else params.tissue
    return _Group(" or ".join(samples.tissue.value_counts().index) or default_label, samples)


def _infer_tissue(*conditions: str | None) -> str | None:
    """Return `STUDY_TISSUE`, or None (all tissues) if a condition refers to `tissue` or `sample_id`."""
    return None if _list_columns(*conditions) & {"tissue", "sample_id"} else STUDY_TISSUE


def _list_columns(*conditions: str | None) -> set[str]:
    return {
        name.lower()
        for condition in filter(None, conditions)
        for name in quoting.list_column_references(quoting.parse_condition(condition))
    }
