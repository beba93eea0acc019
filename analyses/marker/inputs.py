"""The data that a marker is validated on."""

from dataclasses import dataclass

import pandas as pd

ALL_PATIENTS = "all"  # The name of the subgroup that contains every patient.


@dataclass(frozen=True, kw_only=True)
class MarkerInputs:
    """Aligned frames with one row per patient who has a marker value.

    Attributes:
        patients: The columns patient_id, sample_id, days and event. The last two are NaN without follow-up.
        marker: The marker values.
        unit: What the marker measures, such as `beta` or `log2 expression`.
        factors: The clinical factors to cross-tabulate the marker against.
        covariates: The covariates of the multivariable Cox model.
        strata: The columns whose values define subgroups.
        endpoint: The survival endpoint, or None if the cohort has none.
    """

    patients: pd.DataFrame
    marker: pd.Series
    unit: str
    factors: pd.DataFrame
    covariates: pd.DataFrame
    strata: pd.DataFrame
    endpoint: str | None


def format_subgroup_name(column_name: str, category: object) -> str:
    """Return the stored name of a subgroup, such as `erg = positive`."""
    return f"{column_name} = {category}"
