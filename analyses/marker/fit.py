"""Marker validation as in a tissue microarray study: associations with clinical factors, then survival."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Result
from methylhouse.analyses.marker.associations import tabulate_associations
from methylhouse.analyses.marker.finding import build_claim, collect_metrics, describe_finding
from methylhouse.analyses.marker.inputs import ALL_PATIENTS, MarkerInputs, format_subgroup_name
from methylhouse.analyses.marker.params import MarkerParams
from methylhouse.analyses.marker.survival import analyze_survival
from methylhouse.analyses.stats.grouping import convert_to_groups, dichotomize_column, is_continuous, is_numeric


def fit_marker(inputs: MarkerInputs, params: MarkerParams, random_streams: RandomStreams) -> Result:
    """Group the marker into levels, and test them against clinical factors and survival, overall and by subgroup.

    Args:
        inputs: The marker, factors and follow-up of each patient.
        params: The cutoffs, the minimum event count, and the test for sparse tables.
        random_streams: The source of simulated contingency tables.
    """
    cutoff = _select_cutoff(inputs.marker) if params.cut is None else params.cut
    levels = convert_to_groups(inputs.marker) if cutoff is None else dichotomize_column(inputs.marker, cutoff)
    tables = _tabulate_levels(inputs, levels, cutoff)
    if len(tables["levels"]) < 2:
        finding = (
            f"{params.marker} is {tables['levels'].level[0]} in all {len(levels):,} patients, "
            "so there is nothing to compare."
        )
        return Result(finding=finding, tables=tables, stopped_at="Levels")

    factors = _categorize_columns(inputs.factors, params.parse_cuts())
    strata = _categorize_columns(inputs.strata, params.parse_cuts())
    subgroup_masks = _build_subgroup_masks(strata, len(levels))
    tables |= tabulate_associations(
        levels, factors, subgroup_masks, random_streams, simulate_sparse=params.sparse == "simulate"
    )
    tables["members"] = pd.concat(
        inputs.patients.loc[mask, ["patient_id"]].assign(subgroup=subgroup) for subgroup, mask in subgroup_masks.items()
    )
    if inputs.patients.days.notna().any():
        tables |= analyze_survival(inputs, levels, strata, subgroup_masks, params.min_events)
    finding = describe_finding(tables, inputs, params.marker)
    claim = build_claim(tables, inputs, params.marker)
    return Result(finding=finding, claim=claim, tables=tables, metrics=collect_metrics(tables))


def _select_cutoff(marker: pd.Series) -> float | None:
    """Return the median of a continuous marker, or None for a categorical one."""
    if not is_continuous(marker):
        return None
    # If the median equals the maximum, no patient is above it: use the second largest distinct value.
    return float(min(marker.median(), marker[marker < marker.max()].max()))


def _tabulate_levels(inputs: MarkerInputs, levels: pd.Series, cutoff: float | None) -> dict[str, pd.DataFrame]:
    """Return the tables `levels` and `patients`."""
    level_counts = levels.value_counts(sort=False).rename_axis("level").reset_index(name="n").astype({"level": str})
    values = inputs.marker.astype(float) if is_numeric(inputs.marker) or cutoff is not None else np.nan
    return {
        "levels": level_counts.assign(cut=cutoff, unit=inputs.unit, endpoint=inputs.endpoint),
        "patients": inputs.patients.assign(level=levels.astype(str), value=values).astype({"event": "Int64"}),
    }


def _categorize_columns(columns: pd.DataFrame, cutoffs: Mapping[str, Sequence[float]]) -> dict[str, pd.Series]:
    return {name: convert_to_groups(column, cutoffs.get(name.lower(), ())) for name, column in columns.items()}


def _build_subgroup_masks(strata: Mapping[str, pd.Series], patient_count: int) -> dict[str, BoolArray]:
    masks = {ALL_PATIENTS: np.full(patient_count, True)}
    for column_name, categories in strata.items():
        for category in categories.cat.categories:
            masks[format_subgroup_name(column_name, category)] = (categories == category).to_numpy()
    return masks
