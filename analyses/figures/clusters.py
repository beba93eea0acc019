"""Figures of a partition of tumors: consensus, silhouettes, and variables by group."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, StrMethodFormatter

from methylhouse.analyses.figures.basic import draw_boxes
from methylhouse.analyses.figures.heatmap import compute_cluster_order
from methylhouse.analyses.figures.style import (
    create_axes,
    create_figure,
    create_panels,
    get_numbered_color,
)
from methylhouse.analyses.framework.arrays import FloatArray, IntArray

_MAX_STACKED_LEVELS = 6  # a numeric factor with more distinct values is drawn as box plots
_MAX_HEATMAP_TUMORS = 1000


def plot_consensus(consensus: FloatArray, subtypes: IntArray, group_noun: str) -> Figure:
    """Plot the consensus matrix, subsampled to at most `_MAX_HEATMAP_TUMORS` tumors.

    Args:
        consensus: Shape (tumors, tumors).
        subtypes: The 1-based subtype of each tumor.
        group_noun: The label prefix, "Subtype" or "Cluster".
    """
    tumor_indexes = np.arange(0, len(consensus), math.ceil(len(consensus) / _MAX_HEATMAP_TUMORS))
    order = tumor_indexes[compute_cluster_order(consensus[np.ix_(tumor_indexes, tumor_indexes)])]
    order = order[np.argsort(subtypes[order], kind="stable")]
    figure = create_figure(height=4.4)
    annotation_axes, axes = figure.subplots(2, sharex=True, height_ratios=[1, 22])
    draw_subtype_annotation(annotation_axes, subtypes[order], group_noun)
    image = axes.imshow(consensus[np.ix_(order, order)], aspect="auto", cmap="Blues", vmin=0, vmax=1)
    axes.set(xticks=[], yticks=[], xlabel=f"{len(order):,} tumors")
    figure.colorbar(image, ax=axes, label="Fraction of runs in the same cluster", shrink=0.7)
    return figure


def plot_silhouettes(members: pd.DataFrame, min_silhouette: float | None, group_noun: str) -> Figure:
    """Plot the silhouette widths within each subtype.

    Args:
        members: The rows of the table `members` for one k.
        min_silhouette: The threshold for core tumors, if there is one.
        group_noun: The label prefix, "Subtype" or "Cluster".
    """
    figure, axes = create_axes("Tumors", "Silhouette width", height=4.4)
    sorted_members = members.sort_values(["subtype", "silhouette"], ascending=[True, False]).reset_index()
    for subtype, group in sorted_members.groupby("subtype"):
        bin_edges = np.arange(group.index[0], group.index[-1] + 2)
        label = f"{group_noun} {subtype} ({len(group)})"
        axes.stairs(group.silhouette, bin_edges, fill=True, color=get_numbered_color(subtype), label=label)
    if min_silhouette is not None:
        axes.axhline(min_silhouette, color="black", linestyle=":", label="core tumor threshold")
    figure.legend(loc="outside upper center", ncols=3, fontsize=8)
    return figure


def plot_clinical_factors(factors: pd.DataFrame, subtitles: Mapping[str, str], group_noun: str = "Subtype") -> Figure:
    """Plot one panel per clinical variable, by subtype.

    Args:
        factors: `variable`, `subtype`, and either a numeric `value` or a text `label`.
        subtitles: The second title line, by variable.
        group_noun: The label of the x axis.
    """
    groups = list(factors.groupby("variable", sort=False))
    figure, panels = create_panels(len(groups), height=2.9)
    for axes, (variable, rows) in zip(panels, groups, strict=True):
        if rows.value.nunique() > _MAX_STACKED_LEVELS:
            draw_boxes(axes, rows.value, rows.subtype)
            if rows.value.min() > 0 and rows.value.max() > 50 * rows.value.min():
                axes.set_yscale("log")
                axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
                axes.yaxis.set_minor_formatter(LogFormatter(labelOnlyBase=True))
        else:
            _draw_stacked_proportions(axes, rows)
        axes.set(title=f"{variable}\n{subtitles.get(variable, '')}", xlabel=group_noun)
    return figure


def draw_subtype_annotation(axes: Axes, sorted_subtypes: IntArray, group_noun: str = "Subtype") -> None:
    tumor_count = len(sorted_subtypes)
    for subtype in np.unique(sorted_subtypes[sorted_subtypes > 0]):
        positions = np.flatnonzero(sorted_subtypes == subtype)
        axes.axvspan(positions[0] - 0.5, positions[-1] + 0.5, color=get_numbered_color(subtype), linewidth=0)
        if len(positions) > tumor_count / 40:
            label = f"{group_noun} {subtype}" if len(positions) > tumor_count / 5 else str(subtype)
            axes.text(positions.mean(), 0.45, label, color="white", ha="center", va="center", fontsize=8)
    axes.set_axis_off()


def _draw_stacked_proportions(axes: Axes, rows: pd.DataFrame) -> None:
    levels = rows.value if rows.value.notna().any() else rows.label
    counts = pd.crosstab(rows.subtype, levels)
    counts = counts[sorted(counts.sum().nlargest(_MAX_STACKED_LEVELS).index)]
    subtype_sizes = rows.groupby("subtype").size().loc[counts.index]
    tick_labels = [f"{subtype}\nn = {size}" for subtype, size in subtype_sizes.items()]
    bottoms = np.zeros(len(counts))
    for level_index, level in enumerate(counts):
        proportions = counts[level] / subtype_sizes
        gray_level = str(0.88 - 0.75 * level_index / max(counts.shape[1] - 1, 1))
        label = level[:14] if isinstance(level, str) else f"{level:g}"
        axes.bar(tick_labels, proportions, bottom=bottoms, color=gray_level, label=label)
        bottoms = bottoms + proportions.to_numpy()
    axes.legend(fontsize=7, loc="upper left", bbox_to_anchor=(1, 1), reverse=True, handlelength=1)
