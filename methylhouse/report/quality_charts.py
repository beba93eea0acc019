"""The charts of array quality control, for the overview page."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from methylhouse.analyses.figures.basic import draw_boxes, draw_scatter
from methylhouse.analyses.figures.style import BLACK, assign_group_colors, create_axes, create_panels
from methylhouse.analyses.framework.sections import Chart
from methylhouse.report.quality import BETA_BIN_EDGES, FEMALE_X_BETA_THRESHOLD, MALE_X_BETA_THRESHOLD, ArrayQuality

_MAX_CURVES_PER_TISSUE = 60
_MAX_COLORED_BATCHES = 7


def build_quality_charts(quality: ArrayQuality) -> list[Chart]:
    """Return the chart of beta distributions and principal components and, if sex was checked, of X methylation."""
    caption = (
        f"Beta distributions (up to {_MAX_CURVES_PER_TISSUE} arrays a tissue) and components, "
        f"on {quality.probe_count:,} probes."
    )
    if quality.batch_column is None:
        caption += " No batch is known: load a sample column named batch or plate."
    charts = [Chart(caption, _plot_distributions_and_components(quality))]
    if (quality.samples.sex.notna() & quality.samples.x_islands.notna()).any():
        caption = "Methylation of X by recorded sex. In the gray band, no sex is called."
        charts.append(Chart(caption, _plot_x_methylation(quality.samples)))
    return charts


def _plot_distributions_and_components(quality: ArrayQuality) -> Figure:
    samples = quality.samples
    groupings = {"tissue": samples.tissue} if samples.pc1.notna().all() else {}
    if groupings and quality.batch_column:
        batches = samples[quality.batch_column]
        largest_batches = batches.value_counts().index[:_MAX_COLORED_BATCHES]
        groupings[quality.batch_column] = batches.where(batches.isin(largest_batches), "other")
    figure, (density_axes, *component_panels) = create_panels(1 + len(groupings), height=3.7)
    _draw_densities(density_axes, quality)
    pc1_ratio, pc2_ratio = quality.explained_variance_ratios
    for axes, (grouping_name, groups) in zip(component_panels, groupings.items(), strict=True):
        draw_scatter(axes, samples.pc1, samples.pc2, groups)
        _draw_legend_below(axes)
        for line in axes.lines:
            line.set_rasterized(True)  # Limits the size of a page with dozens of cohorts.
        axes.set(title=f"By {grouping_name}", xlabel=f"PC1 ({pc1_ratio:.0%})", ylabel=f"PC2 ({pc2_ratio:.0%})")
    return figure


def _draw_densities(axes: Axes, quality: ArrayQuality) -> None:
    bin_centers = (BETA_BIN_EDGES[1:] + BETA_BIN_EDGES[:-1]) / 2
    indexes_by_tissue = quality.samples.groupby("tissue").indices
    for tissue, color in assign_group_colors(indexes_by_tissue).items():
        densities = quality.densities[indexes_by_tissue[tissue]]
        stride = math.ceil(len(densities) / _MAX_CURVES_PER_TISSUE)
        curves = [np.c_[bin_centers, density] for density in densities[::stride]]
        axes.add_collection(LineCollection(curves, color=color, alpha=0.25, lw=0.5, rasterized=True))
        axes.plot(bin_centers, densities.mean(axis=0), color=color, label=tissue)
    if len(failed_densities := quality.densities[quality.samples.failed_qc.to_numpy()][:_MAX_CURVES_PER_TISSUE]):
        failed_curves = axes.plot(bin_centers, failed_densities.T, "--", color=BLACK, lw=0.7)
        failed_curves[0].set_label("failed QC")
    axes.set(title="Distributions", xlabel="Beta", ylabel="Density", xlim=(0, 1), ylim=(0, None))
    _draw_legend_below(axes)


def _draw_legend_below(axes: Axes) -> None:
    axes.legend(
        loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=4, fontsize=7, handletextpad=0.3, columnspacing=0.8
    )


def _plot_x_methylation(samples: pd.DataFrame) -> Figure:
    figure, axes = create_axes(y_label="Median beta of X islands", height=2.8)
    draw_boxes(axes, samples.x_islands, samples.sex.fillna("unknown"))
    axes.axhspan(MALE_X_BETA_THRESHOLD, FEMALE_X_BETA_THRESHOLD, color="black", alpha=0.06, linewidth=0)
    return figure
