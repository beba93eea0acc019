"""Clustered heatmaps of features by samples."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import leaves_list, linkage

from methylhouse.analyses.figures.style import (
    DIVERGING,
    FULL_WIDTH_INCHES,
    SEQUENTIAL,
    assign_group_colors,
    create_figure,
)
from methylhouse.analyses.framework.arrays import FloatArray, IntArray
from methylhouse.analyses.preprocessing.values import fill_with_medians

_MAX_LABELED_ROWS = 40
_COLOR_LIMIT_QUANTILE = 0.98


def compute_cluster_order(values: FloatArray) -> IntArray:
    """Return the leaf order of the rows of `values` under Ward's clustering. NaN is replaced by its row's median."""
    if len(values) < 3:
        return np.arange(len(values))
    return np.asarray(leaves_list(linkage(np.nan_to_num(fill_with_medians(values)), "ward")))


def plot_heatmap(
    values: FloatArray,
    label: str,
    *,
    rows: Sequence[str] = (),
    groups: ArrayLike | None = None,
    cluster: bool = True,
    centered: bool = False,
    width: float = FULL_WIDTH_INCHES,
) -> Figure:
    """Plot a heatmap.

    Args:
        values: An array of shape (features, samples).
        label: The label of the color bar.
        rows: The feature names. They are shown if there are at most 40.
        groups: The group of each sample, shown as a color strip above the columns.
        cluster: Whether to reorder rows and columns by Ward's clustering.
        centered: Whether to use a diverging color scale that is symmetric around zero.
        width: The figure width, in inches.
    """
    feature_count, sample_count = values.shape
    row_order = compute_cluster_order(values) if cluster else np.arange(feature_count)
    column_order = compute_cluster_order(values.T) if cluster else np.arange(sample_count)
    figure = create_figure(width, 5.2)
    strip_axes, axes = figure.subplots(2, height_ratios=[1, 24], sharex=True)
    color_limit = float(np.nanquantile(np.abs(values), _COLOR_LIMIT_QUANTILE)) or 1.0
    image = axes.imshow(
        values[np.ix_(row_order, column_order)],
        aspect="auto",
        interpolation="nearest",
        cmap=DIVERGING if centered else SEQUENTIAL,
        vmin=-color_limit if centered else None,
        vmax=color_limit if centered else None,
    )
    figure.colorbar(image, ax=axes, label=label, shrink=0.6, pad=0.01)
    axes.set(xticks=[], yticks=[], xlabel=f"{sample_count:,} samples")
    if 0 < len(rows) <= _MAX_LABELED_ROWS:
        axes.set_yticks(range(len(rows)), [rows[index] for index in row_order.tolist()], fontsize=7)
    else:
        axes.set_ylabel(f"{feature_count:,} rows")
    strip_axes.set_axis_off()
    if groups is not None:
        _draw_group_strip(figure, strip_axes, np.asarray(groups)[column_order])
    return figure


def _draw_group_strip(figure: Figure, axes: Axes, groups: ArrayLike) -> None:
    group_names, group_codes = np.unique(np.asarray(groups).astype(str), return_inverse=True)
    colors = assign_group_colors(group_names)
    axes.imshow(group_codes[None], aspect="auto", interpolation="nearest", cmap=ListedColormap(list(colors.values())))
    legend_handles = [Patch(color=color, label=name) for name, color in colors.items()]
    figure.legend(handles=legend_handles, loc="outside upper center", ncols=min(len(group_names), 9))
