"""The outcome and the clinical covariates of a survival analysis."""

from collections.abc import Sequence

import pandas as pd

from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.stats.design import describe_encodings
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.warehouse.assays import METHYLATION
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.measurements import parse_measurement
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.variable_names import list_source_names

DEFAULT_CLINICAL_FIELDS = ("age", "sex", "stage", "t_stage", "n_stage", "grade", "gleason", "psa")
_MIN_PRESENT_FRACTION = 0.5


def build_outcome(patients: pd.DataFrame, endpoint: str, min_events: int) -> Outcome:
    """Build the outcome of `endpoint` from rows of `Inputs.read_samples_with_follow_up`.

    Raises:
        UsageError: There are fewer than `min_events` events.
    """
    outcome = Outcome.from_arrays(patients.days, patients.event)
    if outcome.event_count < min_events:
        raise UsageError(
            t"Endpoint {endpoint} has {outcome.event_count} events among {len(outcome):,} patients, and this model "
            t"needs {min_events}. Choose another with {Option('endpoint')}, or use more patients."
        )
    return outcome


def is_outcome_column(name: str, endpoints: Sequence[str]) -> bool:
    """Return whether `name` is `<endpoint>_days` or `<endpoint>_event` for one of `endpoints`."""
    endpoint, _, suffix = name.lower().rpartition("_")
    return suffix in ("days", "event") and endpoint in endpoints


def list_measured_assays(variables: Sequence[str]) -> list[str]:
    """Return the assays that `variables` are computed from. A stored score counts as methylation."""
    sources = sorted(source for name in variables for source in list_source_names(name))
    assays = [parsed[0].assay.name for parsed in map(parse_measurement, sources) if parsed]
    return list(dict.fromkeys([*assays, *(METHYLATION.name for source in sources if source.startswith("score:"))]))


def record_encodings(inputs: Inputs, covariates: pd.DataFrame) -> None:
    """Record as a step how each column of `covariates` enters a model."""
    if len(covariates.columns):
        inputs.record_step("Model variables", len(covariates.columns), describe_encodings(covariates))


def list_clinical_fields(columns: Sequence[str] | None) -> tuple[str, ...]:
    """Return the standard fields that `select_clinical_columns` reads besides `columns`."""
    return DEFAULT_CLINICAL_FIELDS if columns is None else ()


def select_clinical_columns(
    patients: pd.DataFrame, columns: Sequence[str] | None, endpoints: Sequence[str]
) -> pd.DataFrame:
    """Select the covariates of a clinical model.

    Args:
        patients: Rows of `Inputs.read_samples`.
        columns: The covariates. None selects the default fields that vary and that at least half of the patients have.
        endpoints: The cohort's endpoints, whose columns are rejected.

    Raises:
        UsageError: A column is an outcome or has no values.
    """
    if columns is None:
        usable_fields = [
            name
            for name in DEFAULT_CLINICAL_FIELDS
            if patients[name].notna().mean() >= _MIN_PRESENT_FRACTION and patients[name].nunique() > 1
        ]
        return patients[usable_fields]
    source_names = sorted(source for name in columns for source in list_source_names(name))
    if outcomes := [
        name for name in source_names if name.lower() in ("days", "event") or is_outcome_column(name, endpoints)
    ]:
        raise UsageError(f"{outcomes[0]} is an outcome, which is unknown at prediction time. Omit it.")
    if empty_columns := [name for name in columns if patients[name].isna().all()]:
        raise UsageError(f"None of these patients has a value for {empty_columns[0]}. Omit it, or load it.")
    return patients[list(dict.fromkeys(columns))]


def drop_incomplete_cases(inputs: Inputs, samples: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """Drop the samples with a missing value in any of `columns`, and record their count as a step.

    Raises:
        UsageError: All samples would be dropped.
    """
    complete = samples.dropna(subset=list(columns)).reset_index(drop=True)
    if len(complete) < len(samples):
        incomplete_columns = ", ".join(name for name in columns if samples[name].isna().any())
        if complete.empty:
            raise UsageError(f"No sample has all of {incomplete_columns}. Use fewer covariates.")
        inputs.record_step("Left out for a missing covariate", len(samples) - len(complete), incomplete_columns)
    return complete
