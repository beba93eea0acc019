"""Comparison of the discrimination of several models, and calibration plots."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from methylhouse.analyses.figures.style import BLUE, GRAY, assign_group_colors, create_axes, create_panels
from methylhouse.analyses.figures.survival import format_duration

_PANELS_PER_ROW = 4


def plot_model_comparison(metrics: pd.DataFrame) -> Figure:
    """Plot each model's C-index and time-dependent AUCs with their confidence intervals, one panel per metric.

    Args:
        metrics: The rows of a run's `metrics` for one part, such as `test`.
    """
    estimates = metrics[metrics.metric.isin(["c_index", "auc"])]
    models = list(estimates.model.unique())
    by_horizon = list(estimates.groupby(estimates.horizon.fillna(0)))  # The C-index has no horizon.
    figure, panels = create_panels(len(by_horizon), columns=_PANELS_PER_ROW, height=1.0 + 0.3 * len(models))
    for index, (axes, (horizon_days, rows)) in enumerate(zip(panels, by_horizon, strict=True)):
        y_positions = [models.index(model) for model in rows.model]
        axes.hlines(y_positions, rows.lower, rows.upper, color=BLUE)
        axes.plot(rows.value, y_positions, "s", color=BLUE, markersize=4)
        axes.axvline(0.5, color=GRAY, linestyle=":")
        is_first_column = index % _PANELS_PER_ROW == 0
        axes.set_yticks(range(len(models)), models if is_first_column else [""] * len(models))
        x_min = min(0.45, float(np.nanmin(estimates[["value", "lower"]])) - 0.02)
        axes.set(xlim=(x_min, 1), ylim=(len(models) - 0.5, -0.7))
        axes.set_title(f"AUC at {format_duration(horizon_days)}" if horizon_days else "C-index")
        for y, value in zip(y_positions, rows.value, strict=True):
            axes.annotate(f"{value:.2f}", (value, y), (0, 4), textcoords="offset points", ha="center", fontsize=7)
    return figure


def plot_calibration(calibration: pd.DataFrame) -> Figure:
    """Plot observed against predicted survival, omitting tertiles with no patient at risk at the horizon.

    Args:
        calibration: The result of `compute_calibration`.
    """
    figure, axes = create_axes("Predicted survival probability", "Observed (Kaplan-Meier, 95% interval)")
    axes.plot([0, 1], [0, 1], ":", color=GRAY)
    colors = assign_group_colors(map(format_duration, calibration.horizon.unique()))
    for horizon, rows in calibration[calibration.at_risk > 0].groupby("horizon"):
        error_bars = [rows.observed - rows.lower, rows.upper - rows.observed]
        name = format_duration(horizon)
        axes.errorbar(rows.predicted, rows.observed, error_bars, fmt="o-", ms=4, lw=1, color=colors[name], label=name)
    if calibration.at_risk.any():
        axes.legend(loc="upper left")
    axes.set(xlim=(0, 1.02), ylim=(0, 1.02), aspect="equal")
    return figure
