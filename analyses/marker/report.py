"""The report of `marker`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from methylhouse.analyses.figures.style import (
    BLACK,
    FULL_WIDTH_INCHES,
    GRAY,
    assign_group_colors,
    create_axes,
    create_panels,
)
from methylhouse.analyses.figures.survival import plot_hazard_ratios, plot_survival_curves
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.marker.associations import MIN_EXPECTED_COUNT
from methylhouse.analyses.marker.inputs import ALL_PATIENTS
from methylhouse.analyses.marker.survival import MIN_EVENTS_PER_TERM
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.warehouse.runs import StoredRun

_MAX_SURVIVAL_CHARTS = 24
_MAX_FOREST_PLOT_ROWS = 48
_INTERACTION_NOTE = (
    "A small p in one subgroup and a large one in another does not show that they differ: interaction_p tests that."
)


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield the sections on the levels, associations, survival tests and Cox models that `run` stored."""
    levels, patients = run.read_table("levels"), run.read_table("patients")
    if levels.empty:
        return
    yield _build_marker_section(run.params["marker"], levels, patients)
    if len(associations := run.read_table("associations")):
        yield _build_factors_section(run.read_table("counts"), associations, list(levels.level))
    if len(survival_tests := run.read_table("survival")):
        members = run.read_table("members").merge(patients.dropna(subset=["days", "event"]))
        yield _build_survival_section(survival_tests, members, levels.endpoint[0])
    if len(cox_terms := run.read_table("cox")):
        yield _build_cox_section(cox_terms)


def _build_marker_section(marker_name: str, levels: pd.DataFrame, patients: pd.DataFrame) -> Section:
    charts = []
    if levels.cut.notna().all():
        figure, axes = create_axes(f"{marker_name} ({levels.unit[0]})", "Patients")
        axes.hist(patients.value, bins=40, color=GRAY)
        axes.axvline(levels.cut[0], color=BLACK, linestyle="--")
        charts.append(Chart("The marker and its cut-off", figure))
    table = DataTable("Levels", levels[["level", "n"]].assign(share=levels.n / len(patients)))
    return Section("The marker", items=[*charts, table])


def _build_factors_section(counts: pd.DataFrame, tests: pd.DataFrame, level_names: list[str]) -> Section:
    keys = ["subgroup", "factor", "category"]
    percentages = counts.groupby(keys, sort=False).n.sum().to_frame("patients")
    for level in level_names:
        percentages[f"% {level}"] = (100 * counts[counts.level == level].set_index(keys).share).round(1)
    percentages = percentages.fillna(0).reset_index()
    figure = _plot_level_percentages(
        percentages[percentages.subgroup == ALL_PATIENTS], tests[tests.subgroup == ALL_PATIENTS], level_names
    )
    return Section(
        "Clinical factors",
        "Each table holds the patients who have that factor.",
        [Chart("The marker's levels by factor", figure), DataTable("Tests", tests), DataTable("Tables", percentages)],
    )


def _plot_level_percentages(percentages: pd.DataFrame, tests: pd.DataFrame, level_names: list[str]) -> Figure:
    figure, panels = create_panels(len(tests), height=3)
    for axes, test in zip(panels, tests.itertuples(), strict=True):
        categories = percentages[percentages.factor == test.factor]
        positions, bottoms = np.arange(len(categories)), np.zeros(len(categories))
        for level, color in reversed(assign_group_colors(level_names).items()):
            heights = categories[f"% {level}"].to_numpy()
            axes.bar(positions, heights, bottom=bottoms, color=color, label=level)
            bottoms = bottoms + heights
        labels = [f"{row.category} ({row.patients:,})" for row in categories.itertuples()]
        axes.set_xticks(positions, labels, fontsize=7, rotation=30, ha="right", rotation_mode="anchor")
        title = f"{test.factor}, p = {test.p:.2g}" if test.df > 0 else test.factor
        axes.set(title=title, ylabel="% of patients", ylim=(0, 100))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=min(len(level_names), 6))
    return figure


def _build_survival_section(tests: pd.DataFrame, members: pd.DataFrame, endpoint: str) -> Section:
    charts = []
    for subgroup in tests.subgroup[tests.p.notna()][:_MAX_SURVIVAL_CHARTS]:
        patients = members[members.subgroup == subgroup]
        caption = f"Kaplan-Meier curves for {endpoint}: {'all patients' if subgroup == ALL_PATIENTS else subgroup}"
        figure = plot_survival_curves(patients.level, Outcome.from_arrays(patients.days, patients.event))
        charts.append(Chart(caption, figure))
    table = DataTable("Log-rank and likelihood-ratio tests", tests.dropna(axis=1, how="all"))
    return Section("Survival", _INTERACTION_NOTE if len(tests) > 1 else "", [*charts, table])


def _build_cox_section(terms: pd.DataFrame) -> Section:
    charts = []
    adjusted_terms = terms[(terms.subgroup == ALL_PATIENTS) & (terms.model == "multivariable")]
    if len(adjusted_terms):
        patient_count, event_count = adjusted_terms.n.iloc[0], adjusted_terms.events.iloc[0]
        figure = plot_hazard_ratios(list(adjusted_terms.term), adjusted_terms, width=FULL_WIDTH_INCHES)
        charts.append(Chart(f"Multivariable model of {patient_count:,} patients with {event_count:,} events", figure))
    unadjusted_terms = terms[terms.model == "univariable"].head(_MAX_FOREST_PLOT_ROWS)
    if len(unadjusted_terms):
        labels = [f"{row.subgroup}: {row.term}" for row in unadjusted_terms.itertuples()]
        figure = plot_hazard_ratios(labels, unadjusted_terms, width=FULL_WIDTH_INCHES)
        charts.append(Chart("The marker alone, overall and by subgroup", figure))
    return Section("Cox models", items=[*charts, DataTable("Every term", terms)])


def describe_methods(run: StoredRun) -> str:
    """Return the methods paragraph of `run`."""
    params, levels = run.params, run.read_table("levels")
    cutoff_sentence = sparse_clause = ""
    if len(levels) and levels.cut.notna().all():
        cutoff_source = ", by its median" if params["cut"] is None else ""
        cutoff_sentence = f" It was high above {levels.cut[0]:.4g}{cutoff_source}."
    if params["sparse"] == "simulate":
        sparse_clause = f", with p from random tables where a cell expected fewer than {MIN_EXPECTED_COUNT} patients"
    return (
        f"The marker was {params['marker']}.{cutoff_sentence} It was tabulated against each factor and tested by "
        f"Pearson's chi-square without continuity correction{sparse_clause}; q values are Benjamini and "
        "Hochberg's. Survival was compared by log-rank tests and Cox models (Efron ties) on the patients who had every "
        f"term, where there were at least {params['min_events']} events and {MIN_EVENTS_PER_TERM} for each term."
    )
