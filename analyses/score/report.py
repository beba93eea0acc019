"""The report of a `score` run."""

from collections.abc import Iterator

import pandas as pd

from methylhouse.analyses.figures.basic import draw_bars, draw_boxes, draw_scatter
from methylhouse.analyses.figures.classes import build_class_items
from methylhouse.analyses.figures.performance import plot_model_comparison
from methylhouse.analyses.figures.style import GRAY, create_axes
from methylhouse.analyses.figures.survival import draw_time_dependent_roc, plot_hazard_ratios, plot_survival_curves
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.score.groups import build_group_section
from methylhouse.analyses.score.nomogram import build_nomogram_section
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.warehouse.runs import StoredRun

_MAX_BAR_COUNT = 25


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield each report section for which `run` has results."""
    if len(patients := run.read_table("patients")):
        text = f"{len(patients):,} patients with {patients.event.sum():,} events of {patients.endpoint.iloc[0]}."
        yield Section("Performance", text, list(_build_performance_items(run, patients)))
    if len(confusion := run.read_table("confusion")):
        yield Section("Classes", items=build_class_items(confusion, run.read_table("class_metrics")))
    if len(estimates := run.read_table("estimates")):
        text = "The columns lower and upper bound what the missing betas could change. They are not confidence limits."
        yield Section("Estimates", text, list(_build_estimate_items(estimates)))
    if len(nomogram := run.read_table("nomogram")):
        yield build_nomogram_section(nomogram, patients)
    if len(run.read_table("groups")):
        yield build_group_section(run)
    if len(features := run.read_table("features")):
        text = "A large shift from training points to another platform, preprocessing or kind of patient."
        yield Section("The model's features here", text, list(_build_feature_items(features)))
    if len(run.scores) and estimates.empty:
        yield Section("Scores", items=[DataTable("Each tumor", run.scores.dropna(axis=1, how="all"))])
    if len(excluded_tumors := run.read_table("left_out")):
        yield Section("Left out", items=[DataTable("Tumors without a score", excluded_tumors)])


def describe_methods(run: StoredRun) -> str:
    """Return the methods paragraph for the parameters of `run`."""
    if len(run.read_table("confusion")):
        return (
            f"Model {run.model} was applied without refitting, and its training patients were left out. Accuracies "
            "count each sample's best class, with or without a call. Intervals are Wilson's."
        )
    application = (
        f"Model {run.model} was applied to one sample per patient, without refitting. Patients that it was "
        "trained on were left out."
    )
    if len(estimates := run.read_table("estimates")):
        application = (
            f"Model {run.model} was applied to the values as loaded, without refitting. Samples that lacked over "
            f"{run.params['max_missing']:.0%} of its features were left out, and other gaps got the cohort's median."
        )
        if estimates.age_acceleration.notna().any():
            application += " Age acceleration is the residual of estimated on stated age, fitted within each tissue."
        if run.read_table("patients").empty:
            return application
    return (
        f"{application} Discrimination is Harrell's C and the AUC weighted for censoring, with percentile "
        f"intervals from {run.params['resamples']:,} bootstrap resamples. The calibration slope is the coefficient of "
        "the score in a Cox model. The clinical and combined Cox models were cross-validated within this cohort."
    )


def _build_performance_items(run: StoredRun, patients: pd.DataFrame) -> Iterator[Chart | DataTable]:
    outcome = Outcome.from_arrays(patients.days, patients.event)
    if (run.metrics.metric == "c_index").any():
        yield Chart("Each model on the same patients, with 95% intervals", plot_model_comparison(run.metrics))
    if patients.label.notna().all():
        yield Chart("Survival by group", plot_survival_curves(patients.label, outcome))
    if patients.value.notna().all():
        figure, axes = create_axes()
        draw_time_dependent_roc(axes, patients.value.to_numpy(), outcome, run.params["horizons"])
        yield Chart("ROC over time, allowing for censoring", figure)
    if len(terms := run.read_table("cox")):
        labels = [f"{term} ({model})" for term, model in zip(terms.term, terms.model, strict=True)]
        forest_plot = plot_hazard_ratios(labels, terms, width=10.5)
        yield Chart("The score alone, and adjusted for the clinical columns", forest_plot)


def _build_estimate_items(estimates: pd.DataFrame) -> Iterator[Chart | DataTable]:
    tissues = estimates.tissue.fillna("unknown tissue")
    if (has_age := estimates.age.notna()).any():
        figure, axes = create_axes("Stated age (years)", "Estimated age (years)")
        draw_scatter(axes, estimates.age[has_age], estimates.value[has_age], tissues[has_age])
        axes.axline((estimates.age.mean(),) * 2, slope=1, color=GRAY, linestyle=":")
        yield Chart("Estimated against stated age; the line marks equality", figure)
    figure, axes = create_axes(y_label="Estimate")
    draw_boxes(axes, estimates.value, tissues)
    yield Chart("Estimates by tissue", figure)
    yield DataTable("Each sample", estimates.dropna(axis=1, how="all"))


def _build_feature_items(features: pd.DataFrame) -> Iterator[Chart | DataTable]:
    ranked_features = features.sort_values("shift", key=abs, ascending=False)
    if len(top_features := ranked_features.dropna(subset="shift").head(_MAX_BAR_COUNT)):
        figure, axes = create_axes("Shift from training, in training SDs", height=1 + 0.16 * len(top_features))
        draw_bars(axes, list(top_features.feature), top_features["shift"])
        yield Chart("The largest shifts", figure)
    yield DataTable("Each feature", ranked_features.dropna(axis=1, how="all"))
