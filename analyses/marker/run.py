"""Reads the inputs of `marker`: the marker values, the clinical factors and the follow-up."""

import pandas as pd

from methylhouse.analyses.framework.inputs import Inputs, add_outcome_columns
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Result
from methylhouse.analyses.framework.verdicts import Diagnostic
from methylhouse.analyses.marker.fit import fit_marker
from methylhouse.analyses.marker.inputs import MarkerInputs
from methylhouse.analyses.marker.params import MarkerParams
from methylhouse.analyses.marker.values import read_marker
from methylhouse.analyses.preprocessing.confounding import find_marker_adjustment
from methylhouse.analyses.preprocessing.outcomes import list_measured_assays, record_encodings, select_clinical_columns
from methylhouse.analyses.preprocessing.stored_scores import find_training_samples
from methylhouse.analyses.stats.grouping import is_numeric
from methylhouse.analyses.stats.proportional_hazards import check_proportional_hazards
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.warehouse.assays import ASSAYS, METHYLATION
from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.variable_names import list_lowercase_sources
from methylhouse.warehouse.variables import get_outcome_columns
lazy from methylhouse.analyses.preprocessing.duplicates import merge_duplicate_patients


def run_analysis(inputs: Inputs, params: MarkerParams, random_streams: RandomStreams) -> Result:
    """Validate `params.marker` on the tumors that have a value for it.

    Raises:
        UsageError: The marker is unknown or is an outcome column, or `params.cuts` names an unused column.
    """
    endpoint = inputs.resolve_endpoint(params.endpoint, "recurrence", "os")
    outcome_columns = list(get_outcome_columns(endpoint))
    requested_columns = [*(params.clinical or ()), *(params.adjust or ()), *params.subgroups]
    if params.duplicates == "merge" and METHYLATION.name in list_measured_assays([params.marker]):
        merge_duplicate_patients(inputs)
    tumors, values, unit = read_marker(inputs, params.marker, [*requested_columns, *outcome_columns])
    if list_lowercase_sources(params.marker) & set(outcome_columns):
        raise UsageError(
            t"{params.marker} is the outcome that a marker is tested against. Set another {Option('marker')}."
        )
    is_included = values.notna()
    inputs.record_step("Patients with the marker", int(is_included.sum()), f"of {len(tumors):,}; {unit}")
    if params.fitted == "drop" and (training_ids := find_training_samples(inputs, params.marker, ["train"])):
        is_training = tumors.sample_id.isin(training_ids)
        inputs.record_step("Left out as the score's training patients", int((is_included & is_training).sum()))
        is_included &= ~is_training
    if not is_included.any():
        return Result(finding=f"No patient is left with a value for {params.marker}.", stopped_at="Patients")
    tumors, values = tumors[is_included].reset_index(drop=True), values[is_included].reset_index(drop=True)

    def select_columns_except_marker(column_names: tuple[str, ...] | None) -> pd.DataFrame:
        columns = select_clinical_columns(tumors, column_names, inputs.endpoints)
        return columns[
            [name for name in columns if list_lowercase_sources(name) != list_lowercase_sources(params.marker)]
        ]

    factors, strata = select_columns_except_marker(params.clinical), select_columns_except_marker(params.subgroups)
    if unknown_names := params.parse_cuts().keys() - {name.lower() for name in (*factors, *strata)}:
        raise UnknownNameError("factor or subgroup to cut", min(unknown_names), [*factors, *strata])
    patients = add_outcome_columns(tumors, endpoint)[["patient_id", "sample_id", "days", "event"]]
    if endpoint:
        inputs.record_step(f"Followed for {endpoint}", patients.days.count(), f"{patients.event.sum():,.0f} events")
    covariates = factors if params.adjust is None else select_columns_except_marker(params.adjust)
    record_encodings(inputs, covariates)
    batch_means = _build_batch_covariates(inputs, patients, values, params)
    marker_inputs = MarkerInputs(
        patients=patients,
        marker=values.rename(params.marker),
        unit=unit,
        factors=factors,
        covariates=covariates.join(batch_means),
        strata=strata,
        endpoint=endpoint,
    )
    result = fit_marker(marker_inputs, params, random_streams)
    tests = result.tables.get("survival")
    followed = patients.dropna(subset=["days", "event"])
    if result.claim and is_numeric(values):
        outcome = Outcome.from_arrays(followed.days, followed.event)
        inputs.record_diagnostic(
            check_proportional_hazards(values[followed.index].astype(float), outcome, params.marker)
        )
    if len(batch_means.columns) and tests is not None and tests.p.notna()[0] and tests.adjusted_p.isna()[0]:
        message = "the outcome differs by batch, and there are too few events to adjust the marker for it."
        inputs.record_diagnostic(Diagnostic(name="batch", outcome="failed", message=message))
    return result


def _build_batch_covariates(
    inputs: Inputs, patients: pd.DataFrame, values: pd.Series, params: MarkerParams
) -> pd.DataFrame:
    """Return the marker's mean in each patient's batch, or no column if no batch goes with the outcome."""
    followed = patients.dropna(subset=["days", "event", "sample_id"])
    if followed.event.sum() < params.min_events or len(followed) < patients.days.count() or values.nunique() < 2:
        return patients[[]]
    terms = values[followed.index].rename("marker").to_frame()
    terms = terms.astype(float) if is_numeric(values) else pd.get_dummies(terms, drop_first=True, dtype=float)
    if terms.empty:
        return patients[[]]
    profiled_assays = (name for name in ASSAYS if set(followed.sample_id) <= set(inputs.list_profiled_samples(name)))
    adjustment = find_marker_adjustment(
        inputs,
        next(profiled_assays, None),
        followed.sample_id,
        terms.iloc[:, 0],
        Outcome.from_arrays(followed.days, followed.event),
        params,
        excluded_columns=[params.marker],
    )
    return adjustment.compute_batch_means(terms) if adjustment else patients[[]]
