"""The baseline table in the report of another analysis. Other analyses may use this module."""

import numpy as np
import pandas as pd

from methylhouse.analyses.baseline.fit import (
    DEFAULT_FIELDS,
    compare_variables,
    format_baseline_table,
    summarize_variables,
)
from methylhouse.analyses.figures.survival import DAYS_PER_YEAR
from methylhouse.analyses.framework.sections import DataTable, Section
from methylhouse.analyses.stats.design import MAX_LEVELS
from methylhouse.analyses.stats.grouping import convert_to_groups, is_numeric
from methylhouse.warehouse.qualified_ids import qualify_id_columns
from methylhouse.warehouse.runs import StoredRun
from methylhouse.warehouse.subjects import Subjects


def build_baseline_section(
    run: StoredRun,
    samples: pd.DataFrame,
    groups: pd.Series | None = None,
    *,
    variables: pd.DataFrame | None = None,
    compare: bool = True,
) -> Section:
    """Describe the samples of `run` by the cohort's current standard fields. Nothing is stored.

    Args:
        run: The run to report.
        samples: One row per sample, with `sample_id` and, if the run has an endpoint, `days` and `event`.
        groups: The column heading of each sample, with the index of `samples`. Ignored with fewer than two levels.
        variables: Further variables, indexed by sample ID. Each replaces the standard field of the same name.
        compare: Whether to test each variable between the groups.
    """
    fields = pd.concat(
        run.connection.fetch_frame(Subjects(run.connection, cohort).build_query()) for cohort in run.used_cohorts
    ).reset_index(drop=True)
    if run.requested_cohorts:
        fields = qualify_id_columns(fields, fields.cohort)
    fields = fields.dropna(subset="sample_id").set_index("sample_id").reindex(samples.sample_id)
    table = fields[list(DEFAULT_FIELDS)].assign(**({} if variables is None else dict(variables.items())))
    table = table.set_axis(samples.index)
    if "days" in samples:
        table["follow-up (years)"] = samples.days.astype(float) / DAYS_PER_YEAR
        table["event"] = samples.event.astype(float).map({0: "no", 1: "yes"})
    table = table[[name for name in table if _is_describable(table[name])]]
    if len(run.used_cohorts) > 1:
        # A test would take a difference between the cohorts for one between the groups.
        table, compare = table.assign(cohort=fields.cohort.to_numpy()), False
    if table.empty:
        return Section("Patients", "No clinical field is loaded for these samples.")

    levels = convert_to_groups(groups) if groups is not None and groups.nunique() > 1 else None
    tests = pd.DataFrame()
    text = "Clinical fields are as loaded now. Percentages are of the samples that have a value."
    # Follow-up is censored, so neither a rank test nor a chi-square test applies to it.
    baseline_variables = table.drop(columns=["follow-up (years)", "event"], errors="ignore")
    if compare and levels is not None and not baseline_variables.empty:
        tests = compare_variables(baseline_variables, levels, np.random.default_rng(run.params["seed"]))
        text += " The p values are neither adjusted nor corrected."
    rows = format_baseline_table(summarize_variables(table, levels), tests)
    return Section("Patients", text, [DataTable("Baseline characteristics", rows)])


def _is_describable(column: pd.Series) -> bool:
    return bool(column.count()) and (is_numeric(column) or column.nunique() <= MAX_LEVELS)
