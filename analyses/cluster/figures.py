"""The figures of a cluster report."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from methylhouse.analyses.figures.basic import draw_points
from methylhouse.analyses.figures.clusters import draw_subtype_annotation
from methylhouse.analyses.figures.heatmap import compute_cluster_order
from methylhouse.analyses.figures.style import (
    BLUE,
    DIVERGING,
    FULL_WIDTH_INCHES,
    GRAY,
    ORANGE,
    SEQUENTIAL,
    assign_group_colors,
    create_axes,
    create_figure,
    get_numbered_color,
)
from methylhouse.analyses.framework.arrays import FloatArray, IntArray

_MAX_LEGEND_LEVELS = 6
_MAX_LEGEND_CHARACTERS = 42
_STRIP_INCHES = 0.2
_HEATMAP_INCHES = 4.6
_COLOR_LIMIT_QUANTILE = 0.98


def plot_separation(solutions: pd.DataFrame, gaps: pd.DataFrame) -> Figure:
    """Plot each gap of the table `gaps` by k, against the null of the table `solutions`."""
    figure, axes = create_axes("Number of clusters, k", "Separation of neighboring clusters")
    axes.plot(solutions.k, solutions.null_separation, "_:", color=GRAY, markersize=16, label="null, widest gap")
    axes.plot(solutions.k, solutions.critical_separation, "_--", color="black", markersize=16, label="threshold")
    axes.plot(gaps.k, gaps.separation, "o", color=BLUE, label="this cohort")
    for k in solutions.k[solutions.chosen]:
        axes.axvspan(k - 0.25, k + 0.25, color=ORANGE, alpha=0.15, linewidth=0, label="chosen")
    axes.set(xticks=solutions.k, xlim=(solutions.k.min() - 0.5, solutions.k.max() + 0.5))
    figure.legend(loc="outside upper center", ncols=4, fontsize=8, columnspacing=1)
    return figure


def plot_embedding(points: FloatArray, clusters: IntArray, x_label: str, y_label: str) -> Figure:
    """Plot the first two columns of `points` (samples x dimensions), colored by the 1-based `clusters`."""
    figure, axes = create_axes(x_label, y_label)
    for cluster in np.unique(clusters).tolist():
        x, y = points[clusters == cluster, :2].T
        draw_points(axes, x, y, color=get_numbered_color(cluster), label=f"Cluster {cluster}")
    figure.legend(loc="outside upper center", ncols=4, fontsize=8)
    return figure


def plot_annotated_heatmap(
    values: FloatArray, clusters: IntArray, annotations: dict[str, pd.Series], *, is_expression: bool
) -> Figure:
    """Plot a heat map with samples grouped by cluster, under one color strip per annotation.

    Args:
        values: Betas or log2 expression, of shape (features, samples).
        clusters: The 1-based cluster of each sample.
        annotations: By variable, one number or label per sample. A missing value is white.
        is_expression: Whether to center each row and use a diverging scale.
    """
    if is_expression:
        values = values - values.mean(axis=1, keepdims=True)
    order = compute_cluster_order(values.T)
    order = order[np.argsort(clusters[order], kind="stable")]
    heights = [_STRIP_INCHES] * (len(annotations) + 1) + [_HEATMAP_INCHES]
    figure = create_figure(FULL_WIDTH_INCHES, 1.2 * sum(heights))
    figure.get_layout_engine().set(h_pad=0.01, hspace=0)  # type: ignore[union-attr, call-arg]
    grid = figure.subplots(len(heights), 2, height_ratios=heights, width_ratios=[5, 2], sharex="col")
    for key_axes in grid[:, 1]:
        key_axes.set_axis_off()
    draw_subtype_annotation(grid[0, 0], clusters[order], "Cluster")
    for (strip_axes, key_axes), (name, column) in zip(grid[1:-1], annotations.items(), strict=True):
        _draw_annotation(strip_axes, key_axes, name, column.iloc[order])

    axes, key_axes = grid[-1]
    limit = float(np.quantile(np.abs(values), _COLOR_LIMIT_QUANTILE))
    image = axes.imshow(
        values[np.ix_(compute_cluster_order(values), order)],
        aspect="auto",
        interpolation="nearest",
        cmap=DIVERGING if is_expression else SEQUENTIAL,
        vmin=-limit if is_expression else 0,
        vmax=limit if is_expression else 1,
    )
    for boundary in np.flatnonzero(np.diff(clusters[order])):
        axes.axvline(boundary + 0.5, color="white", linewidth=1.5)
    axes.set(xticks=[], yticks=[], xlabel=f"{len(order):,} samples", ylabel=f"{len(values):,} most variable features")
    label = "log2 expression, centered" if is_expression else "Beta"
    figure.colorbar(image, cax=key_axes.inset_axes((0.02, 0.3, 0.06, 0.4)), label=label)
    return figure


def _draw_annotation(axes: Axes, key_axes: Axes, name: str, column: pd.Series) -> None:
    """Draw `column` as a color strip on `axes`, and its legend on `key_axes`."""
    if pd.api.types.is_numeric_dtype(column):
        low, high = column.min(), column.max()
        colormap = ListedColormap([str(gray) for gray in np.linspace(0.88, 0.05, 64)])
        codes, keys = column.to_numpy(float), {f"{low:.3g}": "0.88", f"{high:.3g}": "0.05"}
    else:
        indexes, levels = pd.factorize(column, sort=True)
        keys = assign_group_colors(levels)
        colormap = ListedColormap(list(keys.values()))
        codes, low, high = np.where(indexes < 0, np.nan, indexes), -0.5, len(levels) - 0.5
    axes.imshow(codes[None], aspect="auto", interpolation="nearest", cmap=colormap, vmin=low, vmax=high)
    axes.set_yticks([0], [name], fontsize=8)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if len(keys) > _MAX_LEGEND_LEVELS:
        key_axes.text(0.02, 0.5, f"{len(keys)} levels", va="center", fontsize=7, transform=key_axes.transAxes)
        return
    label_length = _MAX_LEGEND_CHARACTERS // len(keys)
    handles = [Patch(color=color, label=level[:label_length]) for level, color in keys.items()]
    legend = key_axes.legend(
        handles=handles,
        loc="center left",
        ncols=len(keys),
        fontsize=7,
        handlelength=0.8,
        handletextpad=0.3,
        columnspacing=0.7,
        borderaxespad=0,
    )
    legend.set_in_layout(False)
