"""Figures of a forest run."""

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from methylhouse.analyses.figures.basic import draw_bars, draw_points
from methylhouse.analyses.figures.style import BLACK, BLUE, GRAY, ORANGE, create_axes, create_panels

_MAX_RANKED_FEATURES = 20


def plot_group_means(differential: pd.DataFrame, control: str, case: str) -> Figure:
    """Plot the density of all probes' group means, overlaid with the differential probes.

    Args:
        differential: The `differential` table.
        control: The label of the control group.
        case: The label of the case group.
    """
    figure, axes = create_axes(f"Mean beta, {control}", f"Mean beta, {case}")
    counts = np.histogram2d(differential.mean_case, differential.mean_control, 80, [[0, 1], [0, 1]])[0]
    color_norm = LogNorm(0.2, max(counts.max(), 2))
    axes.imshow(counts, origin="lower", extent=(0, 1, 0, 1), cmap="Blues", norm=color_norm, interpolation="nearest")
    axes.plot([0, 1], [0, 1], ":", color=GRAY)
    selected = differential[differential.selected]
    draw_points(axes, selected.mean_control, selected.mean_case, color=ORANGE)
    return figure


def plot_split_aucs(models: pd.DataFrame) -> Figure:
    """Plot each split's test AUC in the `models` table as a point, and each model's mean as a horizontal line."""
    model_names = {"test_auc": "forest", "clinical_auc": "clinical", "combined_auc": "combined"}
    aucs = models[list(model_names)].dropna(axis=1, how="all").rename(columns=model_names)
    figure, axes = create_axes("", "Test AUC")
    for position, name in enumerate(aucs):
        draw_points(axes, position + np.linspace(-0.2, 0.2, len(aucs)), aucs[name], color=BLUE)
        axes.hlines(aucs[name].mean(), position - 0.3, position + 0.3, color=BLACK)
    axes.axhline(0.5, color=GRAY, linestyle=":")
    axes.set_xticks(range(aucs.shape[1]), aucs.columns)
    axes.set(xlim=(-0.7, aucs.shape[1] - 0.3), ylim=(None, 1.02))
    return figure


def plot_oob_curve(curve: pd.DataFrame, control: str, case: str) -> Figure:
    """Plot the out-of-bag error against the number of trees, overall and per group.

    Args:
        curve: The `oob_curve` table.
        control: The label of the control group.
        case: The label of the case group.
    """
    figure, axes = create_axes("Trees", "Out-of-bag error")
    line_styles = {"error_control": (control, BLUE), "error_case": (case, ORANGE), "error": ("all", BLACK)}
    for column, (label, color) in line_styles.items():
        axes.plot(curve.trees, curve[column], color=color, label=label)
    axes.set(xscale="log", ylim=(0, None))
    axes.legend()
    return figure


def plot_importances(importance: pd.DataFrame) -> Figure:
    """Plot the top 20 features of the `importance` table by Gini and by permutation importance."""
    figure, panels = create_panels(2, columns=2, height=1.0 + 0.17 * min(len(importance), _MAX_RANKED_FEATURES))
    titles = {"gini": "Mean decrease in Gini impurity", "accuracy": "Mean decrease in accuracy"}
    for axes, (column, title) in zip(panels, titles.items(), strict=True):
        top_features = importance.nlargest(_MAX_RANKED_FEATURES, column)
        draw_bars(axes, format_feature_labels(top_features), top_features[column])
        axes.set_xlabel(title)
    return figure


def format_feature_labels(importance: pd.DataFrame) -> list[str]:
    """Label each row of the `importance` table with its feature and, if there is one, its nearest gene."""
    return [row.feature if pd.isna(row.gene) else f"{row.feature} ({row.gene})" for row in importance.itertuples()]
