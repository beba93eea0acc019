"""Reads the patients and variables of `baseline`."""

from dataclasses import replace

from methylhouse.analyses.baseline.fit import DEFAULT_FIELDS, compare_variables, summarize_variables
from methylhouse.analyses.baseline.params import BaselineParams
from methylhouse.analyses.framework.inputs import STUDY_TISSUE, Inputs
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Result
from methylhouse.analyses.stats.design import MAX_LEVELS
from methylhouse.analyses.stats.grouping import convert_to_groups
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.variable_names import list_lowercase_sources


def run_analysis(inputs: Inputs, params: BaselineParams, random_streams: RandomStreams) -> Result:
    """Describe one sample of each patient or, if `params.by` is the tissue, of each patient and tissue.

    Pooled cohorts are compared with each other unless `params.by` is set.

    Raises:
        UsageError: There is no variable to describe, or no patient has a value for `params.by`.
    """
    if not params.by and inputs.read_cohort_labels(inputs.read_samples(fields=()).patient_id) is not None:
        params = replace(params, by="cohort")
    by_sources = list_lowercase_sources(params.by) if params.by else set()
    names = list(dict.fromkeys(DEFAULT_FIELDS if params.clinical is None else params.clinical))
    patients = inputs.read_samples(
        tissue=None if "tissue" in by_sources else STUDY_TISSUE, columns=[*names, *filter(None, [params.by])], fields=()
    )
    if params.clinical is None:
        names = [name for name in names if patients[name].count() and name not in by_sources]
        names = [name for name in names if name != "histology" or patients[name].nunique() <= MAX_LEVELS]
    if not names:
        raise UsageError(
            t"Cohort {inputs.cohort} has no standard clinical field. Name the variables with {Option('clinical')}."
        )
    inputs.record_step("Patients", patients.patient_id.nunique())
    finding = f"{patients.patient_id.nunique():,} patients are described by {len(names)} variables."
    if not params.by:
        return Result(finding=finding, tables={"summary": summarize_variables(patients[names])})

    groups = convert_to_groups(patients[params.by])
    if not groups.count():
        raise UsageError(t"No patient has a value for {params.by}. Choose another variable with {Option('by')}.")
    for name, count in groups.value_counts(sort=False).items():
        inputs.record_step(f"{params.by} = {name}", count)
    if groups.isna().any():
        inputs.record_step(f"Without {params.by}", int(groups.isna().sum()), "counted only among all patients")
    tables = {"summary": summarize_variables(patients[names], groups)}
    if patients.patient_id[groups.notna()].duplicated().any():
        return Result(finding=f"{finding} Some are in several groups, so the groups are not tested.", tables=tables)
    if "cohort" not in by_sources and inputs.read_cohort_labels(patients.patient_id) is not None:
        note = "The groups are not tested, since a difference between the cohorts would count as one between them."
        return Result(finding=f"{finding} {note}", tables=tables)
    tests = compare_variables(patients[names], groups, random_streams.create_generator("tables"))
    different_names = ", ".join(tests.variable[tests.q < 0.05]) or "none"
    finding += f" Different by {params.by} at a false discovery rate of 0.05: {different_names}."
    return Result(finding=finding, tables=tables | {"tests": tests})


def list_assays(params: BaselineParams) -> list[str]:
    """Return no assay, since clinical data suffice."""
    return []


def check_cohort(inputs: Inputs, params: BaselineParams) -> None:
    """Require a patient, and the variable `params.by`."""
    inputs.read_samples(columns=[params.by] if params.by else [], fields=())
