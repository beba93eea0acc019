"""Kaplan-Meier curves with numbers at risk, forest plots, and time-dependent ROC curves."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter
from numpy.typing import ArrayLike

from methylhouse.analyses.figures.basic import draw_roc_curves
from methylhouse.analyses.figures.style import (
    BLUE,
    GRAY,
    HALF_WIDTH_INCHES,
    assign_group_colors,
    create_axes,
    create_figure,
    create_panels,
)
from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.analyses.stats.concordance import (
    DEFAULT_HORIZON_DAYS,
    compute_time_dependent_auc,
    compute_time_dependent_roc,
)
from methylhouse.analyses.stats.survival import Outcome, fit_kaplan_meier, run_log_rank_test

DAYS_PER_YEAR = 365.25

_UNKNOWN_ENDPOINT_LABEL = "Survival probability"
_ENDPOINT_LABELS = frozendict(
    os="Overall survival",
    dss="Disease-specific survival",
    css="Cancer-specific survival",
    dfs="Disease-free survival",
    pfs="Progression-free survival",
    rfs="Recurrence-free survival",
    efs="Event-free survival",
    mfs="Metastasis-free survival",
    dmfs="Distant metastasis-free survival",
    bcrfs="Biochemical recurrence-free survival",
    dfi="Disease-free probability (DFI)",
    pfi="Progression-free probability (PFI)",
    recurrence="Recurrence-free probability",
    relapse="Relapse-free probability",
    progression="Progression-free probability",
)
_MAX_GROUPS_WITH_BANDS = 3
_WIDE_RANGE_TICKS = (0.001, 0.01, 0.1, 1, 10, 100, 1000)
_NARROW_RANGE_TICKS = (0.05, 0.1, 0.25, 0.5, 1, 2, 4, 10, 20)


def format_duration(days: float) -> str:
    """Format `days` in years if it is within one day of a whole number of years, and otherwise in days."""
    years = round(days / DAYS_PER_YEAR)
    if not years or abs(days - years * DAYS_PER_YEAR) > 1:
        return f"{days:g} days"
    return "1 year" if years == 1 else f"{years} years"


def format_endpoint(endpoint: str | None) -> str:
    """Return the axis label of a Kaplan-Meier estimate of `endpoint`."""
    if endpoint is None:
        return _UNKNOWN_ENDPOINT_LABEL
    return _ENDPOINT_LABELS.get(endpoint.lower(), f"{_UNKNOWN_ENDPOINT_LABEL} ({endpoint})")


def label_survival_axes(figure: Figure, endpoint: str | None) -> None:
    """Name `endpoint` on each Kaplan-Meier plot of `figure` that was drawn without one."""
    for axes in figure.axes:
        if axes.get_ylabel() == _UNKNOWN_ENDPOINT_LABEL:
            axes.yaxis.label.set_text(format_endpoint(endpoint))


def plot_survival_curves(
    groups: ArrayLike, outcome: Outcome, *, title: str = "", endpoint: str | None = None
) -> Figure:
    """Plot a Kaplan-Meier curve per group, with censoring marks, numbers at risk and the log-rank p value.

    Args:
        groups: The group of each patient. A `Categorical` sets their order. Up to three have 95% confidence bands.
        outcome: The follow-up of the same patients.
        title: The title of the plot.
        endpoint: The endpoint, which labels the y axis. A run's page supplies the run's own if this is None.
    """
    patient_groups = np.asarray(groups).astype(str)
    levels = groups.unique().sort_values() if isinstance(groups, pd.Categorical) else np.unique(patient_groups)
    group_names = list(map(str, levels))
    group_count = len(group_names)
    figure = create_figure(height=3.7 + 0.17 * group_count)
    axes, table_axes = figure.subplots(2, sharex=True, height_ratios=[16, group_count + 1])
    max_years = float(outcome.days.max(initial=1)) / DAYS_PER_YEAR
    ticks = [tick for tick in MaxNLocator(7, steps=[1, 2, 5]).tick_values(0, max_years) if 0 <= tick <= max_years]
    for row, (name, color) in enumerate(assign_group_colors(group_names).items()):
        group_outcome = outcome[patient_groups == name]
        _draw_kaplan_meier(axes, group_outcome, name, color, show_band=group_count <= _MAX_GROUPS_WITH_BANDS)
        at_risk_counts = group_outcome.count_at_risk(np.array(ticks) * DAYS_PER_YEAR)
        for tick, count in zip(ticks, at_risk_counts, strict=True):
            table_axes.text(tick, row, str(count), ha="center", va="center", color=color, fontsize=8)

    log_rank_p = run_log_rank_test(patient_groups, outcome).p
    legend_title = None if np.isnan(log_rank_p) else f"Log-rank p = {log_rank_p:.2g}"
    axes.legend(title=legend_title, fontsize=8, ncols=2 if group_count > 4 else 1)
    x_limits = -0.05 * max_years, 1.03 * max_years
    axes.set(title=title, xlabel="Years", ylabel=format_endpoint(endpoint), xticks=ticks, xlim=x_limits, ylim=(0, 1.02))
    axes.tick_params(labelbottom=True)
    table_axes.set_title("At risk", loc="left", fontsize=8, pad=2)
    table_axes.set_yticks(range(group_count), group_names, fontsize=8)
    table_axes.set_ylim(group_count - 0.5, -0.5)
    table_axes.tick_params(length=0, labelbottom=False)
    table_axes.spines[:].set_visible(False)
    return figure


def plot_survival_panels(panels: Mapping[str, tuple[ArrayLike, Outcome]]) -> Figure:
    """Plot small Kaplan-Meier panels, each with its group sizes and log-rank p value.

    Args:
        panels: The group of each patient and the follow-up of the same patients, by panel title.
    """
    figure, panel_axes = create_panels(len(panels), columns=4, height=2.5)
    for axes, (title, (groups, outcome)) in zip(panel_axes, panels.items(), strict=True):
        labels = np.asarray(groups).astype(str)
        colors = assign_group_colors(list(np.unique(labels)))
        for name, color in colors.items():
            group_outcome = outcome[labels == name]
            _draw_kaplan_meier(axes, group_outcome, f"{name} ({len(group_outcome):,})", color, show_band=False)
        log_rank_p = run_log_rank_test(labels, outcome).p
        axes.set_title(title if np.isnan(log_rank_p) else f"{title}\nLog-rank p = {log_rank_p:.2g}", fontsize=8)
        axes.set(xlabel="Years", ylim=(0, 1.02))
        axes.legend(fontsize=6, ncols=2 if len(colors) > 4 else 1, handlelength=1, columnspacing=0.8)
    panel_axes[0].set_ylabel(_UNKNOWN_ENDPOINT_LABEL)
    return figure


def _draw_kaplan_meier(axes: Axes, outcome: Outcome, label: str, color: str, *, show_band: bool) -> None:
    curve = fit_kaplan_meier(outcome).evaluate_at(np.r_[0, outcome.event_times, outcome.days.max()])
    years = curve.days / DAYS_PER_YEAR
    axes.step(years, curve.survival, where="post", color=color, label=label)
    if show_band:
        axes.fill_between(years, curve.lower, curve.upper, step="post", color=color, alpha=0.13, lw=0)
    censored = curve.evaluate_at(np.unique(outcome.days[~outcome.event]))
    axes.plot(censored.days / DAYS_PER_YEAR, censored.survival, "|", color=color, markersize=4, markeredgewidth=0.6)


def plot_hazard_ratios(
    labels: Sequence[str], estimates: pd.DataFrame, *, title: str = "", width: float = HALF_WIDTH_INCHES
) -> Figure:
    """Plot hazard ratios with their 95% confidence intervals as a forest plot.

    Args:
        labels: The label of each row of `estimates`.
        estimates: A table with the columns hazard_ratio, lower, upper and p, as `CoxFit.to_table` returns it.
        title: The title of the plot.
        width: The figure width, in inches.
    """
    figure, axes = create_axes("Hazard ratio (95% interval)", width=width, height=1.1 + 0.24 * len(labels))
    ratios, lower, upper, p_values = estimates[["hazard_ratio", "lower", "upper", "p"]].to_numpy(dtype=float).T
    rows = np.arange(len(labels))
    is_estimable = np.isfinite(upper) & (lower > 0)
    axes.hlines(rows[is_estimable], lower[is_estimable], upper[is_estimable], color=BLUE)
    axes.plot(ratios[is_estimable], rows[is_estimable], "s", color=BLUE, markersize=4)
    axes.axvline(1, color=GRAY, linestyle=":")

    x_min = max(lower[is_estimable].min(initial=0.8), 1e-3) / 1.1
    x_max = min(upper[is_estimable].max(initial=1.25), 1e3) * 1.1
    ticks = _WIDE_RANGE_TICKS if x_max / x_min > 40 else _NARROW_RANGE_TICKS
    axes.set(title=title, xscale="log")
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set(xlim=(x_min, x_max), ylim=(len(rows) - 0.4, -0.6))
    axes.set_yticks(rows, labels, fontsize=8)

    estimate_labels = [
        f"{ratios[row]:.2f} ({lower[row]:.2f}-{upper[row]:.2f})  p = {p_values[row]:.2g}"
        if is_estimable[row]
        else "not estimable"
        for row in rows
    ]
    right_axis = axes.secondary_yaxis("right")
    right_axis.set_yticks(rows, estimate_labels, fontsize=8)
    for labeled_axes in (axes, right_axis):
        labeled_axes.tick_params(axis="y", length=0)
        labeled_axes.spines[["left", "right"]].set_visible(False)
    return figure


def draw_time_dependent_roc(
    axes: Axes, risk: FloatArray, outcome: Outcome, horizons: Sequence[float] = DEFAULT_HORIZON_DAYS
) -> None:
    """Draw a censoring-adjusted ROC curve for each horizon at which one is defined.

    Args:
        axes: The target axes.
        risk: Risk scores, of shape (patients,).
        outcome: The follow-up of the same patients.
        horizons: The time horizons, in days.
    """
    colors = assign_group_colors(map(format_duration, horizons))
    for horizon_days in horizons:
        false_positive_rates, true_positive_rates = compute_time_dependent_roc(risk, outcome, horizon_days)
        if len(false_positive_rates):
            auc = compute_time_dependent_auc(risk, outcome, horizon_days)
            name = format_duration(horizon_days)
            axes.plot(false_positive_rates, true_positive_rates, color=colors[name], label=f"{name}: AUC {auc:.2f}")
    draw_roc_curves(axes, {})  # Adds the diagonal, the axis labels and the legend.
