"""Figures specific to the signature report: LASSO path, risk groups and nomogram."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from methylhouse.analyses.figures.basic import draw_bars, draw_boxes, draw_points
from methylhouse.analyses.figures.style import BLUE, DIVERGING, ORANGE, create_axes, create_figure, create_panels
from methylhouse.analyses.figures.survival import DAYS_PER_YEAR, format_duration
from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.analyses.stats.ranks import compute_mann_whitney_p

# In order of priority: where labels overlap, the later ones are omitted.
_SURVIVAL_TICKS = np.array([0.5, 0.9, 0.1, 0.7, 0.3, 0.8, 0.95, 0.6, 0.4, 0.2, 0.99, 0.05, 0.01])
_MAX_LABELED_CPGS = 35
_MAX_VECTOR_LINES = 40


class NomogramScale(NamedTuple):
    """One horizontal scale of a nomogram.

    Attributes:
        name: The axis label.
        tick_labels: The label of each tick, in order of drawing priority.
        tick_positions: The position of each tick.
    """

    name: str
    tick_labels: Sequence[str]
    tick_positions: FloatArray


def plot_lasso_path(penalties: pd.DataFrame, path: pd.DataFrame) -> Figure:
    """Plot the cross-validated deviance and the coefficients against the penalty, marking the selected one.

    Args:
        penalties: The result table `penalties`.
        path: The result table `path`.
    """
    figure = create_figure(10.5, 3.4)
    deviance_axes, coefficient_axes = figure.subplots(1, 2, sharex=True)
    log_penalty = np.log(penalties.penalty.to_numpy())
    lower, upper = penalties.deviance - penalties.se, penalties.deviance + penalties.se
    deviance_axes.fill_between(log_penalty, lower, upper, color=BLUE, alpha=0.15)
    deviance_axes.plot(log_penalty, penalties.deviance, ".-", color=BLUE, markersize=3)
    coefficients = path.pivot(index="step", columns="feature", values="coefficient").reindex(penalties.step).fillna(0)
    coefficient_axes.plot(
        log_penalty, coefficients.to_numpy(), linewidth=0.8, rasterized=coefficients.shape[1] > _MAX_VECTOR_LINES
    )
    tick_steps = slice(None, None, max(1, len(log_penalty) // 8))
    for axes, y_label in (
        (deviance_axes, "Held-out deviance per event, ± SE"),
        (coefficient_axes, "Log hazard ratio per SD"),
    ):
        axes.axvline(log_penalty[penalties.chosen.argmax()], color=ORANGE, linestyle=":")
        axes.set(xlabel="log penalty", ylabel=y_label)
        top_axis = axes.secondary_xaxis("top")
        top_axis.set_xticks(log_penalty[tick_steps], penalties.terms[tick_steps].astype(str), fontsize=8)
        top_axis.set_xlabel("CpGs in the model", fontsize=8)
    return figure


def plot_risk_ranking(patients: pd.DataFrame, betas: pd.DataFrame) -> Figure:
    """Plot the risk score, follow-up and standardized betas of the patients, in order of increasing risk.

    Args:
        patients: The result table `patients`.
        betas: The betas of the signature, with one row per CpG and one column per sample ID.
    """
    ranked = patients.sort_values("risk")
    ranks = np.arange(len(ranked))
    heatmap_height = float(np.clip(0.13 * len(betas), 1, 4))
    figure = create_figure(10.5, 3.4 + heatmap_height)
    risk_axes, time_axes, heatmap_axes = figure.subplots(3, sharex=True, height_ratios=[1.3, 1.5, heatmap_height])
    for axes, values, is_highlighted, (default_label, highlight_label) in (
        (risk_axes, ranked.risk, ranked.high.to_numpy(), ("low risk", "high risk")),
        (time_axes, ranked.days / DAYS_PER_YEAR, ranked.event.to_numpy(), ("censored", "event")),
    ):
        for mask, color, label in ((~is_highlighted, BLUE, default_label), (is_highlighted, ORANGE, highlight_label)):
            draw_points(axes, ranks[mask], values[mask], color=color, label=label, markersize=3)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8)
    risk_axes.set_ylabel("Risk score")
    time_axes.set_ylabel("Years")

    z_scores = betas[ranked.sample_id].sub(betas.mean(axis=1), axis=0).div(betas.std(axis=1), axis=0)
    image = heatmap_axes.imshow(
        z_scores.to_numpy(), aspect="auto", interpolation="nearest", cmap=DIVERGING, vmin=-2.5, vmax=2.5
    )
    figure.colorbar(image, cax=heatmap_axes.inset_axes((1.015, 0, 0.012, 1)), label="z of beta")
    row_labels = list(betas.index) if len(betas) <= _MAX_LABELED_CPGS else []
    heatmap_axes.set_yticks(range(len(row_labels)), row_labels, fontsize=7)
    heatmap_axes.set(xlabel="Patients, by rising risk", ylabel="" if row_labels else f"{len(betas)} CpGs")
    return figure


def plot_betas_by_risk_group(betas: pd.DataFrame, patients: pd.DataFrame) -> Figure:
    """Plot one panel of box plots per CpG, titled with the Mann-Whitney p value.

    Args:
        betas: One row per CpG and one column per sample ID.
        patients: The result table `patients`.
    """
    figure, panels = create_panels(len(betas), columns=6, height=2.3)
    is_high_risk = patients.high.to_numpy(bool)
    for axes, feature, values in zip(panels, betas.index, betas[patients.sample_id].to_numpy(), strict=True):
        draw_boxes(axes, values, np.where(is_high_risk, "high", "low"))
        p_value = compute_mann_whitney_p(values[is_high_risk], values[~is_high_risk])
        axes.set_title(f"{feature}\np = {p_value:.2g}", fontsize=8)
        axes.tick_params(labelsize=7)
    panels[0].set_ylabel("Beta")
    return figure


def plot_term_importance(terms: pd.DataFrame) -> Figure:
    """Plot Wald chi-square minus its one degree of freedom, for rows of the table `clinical` that have an `se`."""
    importance = ((terms.coefficient / terms.se) ** 2 - 1).sort_values(ascending=False)
    figure, axes = create_axes("Wald chi-square minus degrees of freedom", height=1.1 + 0.24 * len(terms))
    draw_bars(axes, list(terms.term[importance.index]), importance)
    return figure


def compute_nomogram_scales(
    terms: pd.DataFrame, baseline: pd.DataFrame
) -> tuple[list[NomogramScale], list[NomogramScale]]:
    """Convert the nomogram's Cox model to point scales.

    Args:
        terms: The result table `nomogram`.
        baseline: The result table `baseline`.

    Returns:
        One scale per factor, in points, the widest spanning 0 to 100; and one survival scale per horizon, in total
        points.
    """
    log_hazard_scales = [
        _build_log_hazard_scale(str(factor), rows) for factor, rows in terms.groupby("factor", sort=False)
    ]
    log_hazard_per_point = max(*(float(np.ptp(scale.tick_positions)) for scale in log_hazard_scales), 1e-9) / 100
    log_hazard_at_zero_points = (
        sum(scale.tick_positions.min() for scale in log_hazard_scales) - (terms.coefficient * terms["mean"]).sum()
    )
    factor_scales = [
        scale._replace(tick_positions=(scale.tick_positions - scale.tick_positions.min()) / log_hazard_per_point)
        for scale in log_hazard_scales
    ]
    survival_scales = []
    for horizon, baseline_survival in zip(baseline.horizon, baseline.survival, strict=True):
        if 0 < baseline_survival < 1:
            log_hazard = np.log(np.log(_SURVIVAL_TICKS) / np.log(baseline_survival))
            points = (log_hazard - log_hazard_at_zero_points) / log_hazard_per_point
            name = f"Survival at {format_duration(horizon)}"
            survival_scales.append(NomogramScale(name, _format_ticks(_SURVIVAL_TICKS), points))
    return factor_scales, survival_scales


def plot_nomogram(terms: pd.DataFrame, baseline: pd.DataFrame) -> Figure:
    """Plot the point scale, one scale per factor, the total-point scale and one survival scale per horizon.

    Args:
        terms: The result table `nomogram`.
        baseline: The result table `baseline`.
    """
    factor_scales, survival_scales = compute_nomogram_scales(terms, baseline)
    max_total = max(sum(float(scale.tick_positions.max()) for scale in factor_scales), 1)
    total_ticks = np.array([tick for tick in MaxNLocator(12, steps=[1, 2, 5]).tick_values(0, max_total) if tick >= 0])
    point_ticks = np.arange(0, 101.0, 10)
    total_scales = [NomogramScale("Total points", _format_ticks(total_ticks), total_ticks), *survival_scales]
    scales = [
        NomogramScale("Points", _format_ticks(point_ticks), point_ticks),
        *factor_scales,
        *(scale._replace(tick_positions=scale.tick_positions * 100 / total_ticks[-1]) for scale in total_scales),
    ]
    figure, axes = create_axes(width=10.5, height=0.3 + 0.46 * len(scales))
    for row, scale in enumerate(scales):
        _draw_scale(axes, row, scale, BLUE if 0 < row <= len(factor_scales) else "black")
    axes.set_yticks(range(len(scales)), [scale.name for scale in scales])
    axes.set(xticks=[], xlim=(-4, 103), ylim=(len(scales) - 0.4, -0.7))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def _format_ticks(ticks: FloatArray) -> list[str]:
    return [f"{tick:g}" for tick in ticks]


def _build_log_hazard_scale(factor: str, terms: pd.DataFrame) -> NomogramScale:
    """Build a factor's scale in log hazard. A numeric scale has round limits that cover the observed range."""
    first_term = terms.iloc[0]
    if pd.notna(first_term.level):
        return NomogramScale(factor, [first_term.reference, *terms.level], np.r_[0, terms.coefficient])
    is_integer = first_term.low % 1 == 0 and first_term.high % 1 == 0
    locator = MaxNLocator(10, steps=[1, 2, 5], integer=is_integer)
    ticks = np.round(locator.tick_values(first_term.low, first_term.high), 10)
    # The two limits are labeled first. Adding 0.0 converts -0.0 to 0.0.
    ticks = np.r_[ticks[0], ticks[-1], ticks[1:-1]] + 0.0
    return NomogramScale(factor, _format_ticks(ticks), ticks * first_term.coefficient)


def _draw_scale(axes: Axes, row: int, scale: NomogramScale, color: str) -> None:
    """Draw each label above the line, or below it if it would overlap another; omit it if both sides overlap."""
    positions, labels = scale.tick_positions, scale.tick_labels
    visible_ticks = np.flatnonzero((positions > -1e-6) & (positions < 100 + 1e-6))
    if len(visible_ticks):
        axes.hlines(row, positions[visible_ticks].min(), positions[visible_ticks].max(), color=color, linewidth=1)
    drawn_ticks_by_side: dict[int, list[int]] = {-1: [], 1: []}
    for tick in visible_ticks.tolist():
        for side, drawn_ticks in drawn_ticks_by_side.items():
            min_distances = [0.6 + 0.36 * (len(labels[tick]) + len(labels[other])) for other in drawn_ticks]
            if (np.abs(positions[drawn_ticks] - positions[tick]) > min_distances).all():
                axes.vlines(positions[tick], row, row + 0.1 * side, color=color, linewidth=1)
                axes.text(positions[tick], row + 0.27 * side, labels[tick], ha="center", va="center", fontsize=8)
                drawn_ticks.append(tick)
                break
