"""The oncoprint, and the matrix of gene pairs."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from methylhouse.analyses.figures.basic import compute_negative_log10
from methylhouse.analyses.figures.copy_number import CALL_LABELS
from methylhouse.analyses.figures.style import (
    BLACK,
    DIVERGING,
    FULL_WIDTH_INCHES,
    GRAY,
    PALETTE,
    SEQUENTIAL,
    assign_group_colors,
    create_axes,
    create_figure,
)
from methylhouse.analyses.preprocessing.copy_number import AMPLIFICATION, DEEP_DELETION

_WILD_TYPE_COLOR = "#eeeeee"
_COPY_NUMBER_COLORS = frozendict({DEEP_DELETION: "#332288", AMPLIFICATION: "#882222"})  # darker than any class
_MISSING_COLOR = "#ffffff"
_ROW_HEIGHT_INCHES = 0.2
_LEGEND_COLUMN_COUNT = 5
_MAX_PLOTTED_SIGNIFICANCE = 5


def plot_oncoprint(
    genes: pd.DataFrame,
    samples: pd.DataFrame,
    calls: pd.DataFrame,
    annotations: pd.DataFrame,
    copy_number_calls: pd.DataFrame,
) -> Figure:
    """Plot genes by samples, with burden above and tracks below. The arguments are the run's tables of those names."""
    classes = calls.pivot(index="gene", columns="sample_id", values="variant_class")
    classes = classes.reindex(index=genes.gene, columns=samples.sample_id)
    copy_calls = copy_number_calls.pivot(index="gene", columns="sample_id", values="call").reindex_like(classes)
    statuses = 2 * classes.isna().to_numpy() + copy_calls.isna().to_numpy()
    # By group, then by the status of each gene in turn, which shows exclusivity as steps.
    order = np.lexsort((-samples.mutations, *statuses[::-1], pd.factorize(samples.label, sort=True)[0]))
    class_names = [name for name in calls.variant_class.value_counts().index if name != "multiple"]
    colors = dict(zip(class_names, PALETTE[:-1], strict=False)) | {"multiple": BLACK}
    handles = [Patch(color=color, label=name) for name, color in colors.items() if (classes == name).any(axis=None)]
    if len(class_names) >= len(PALETTE):
        handles.append(Patch(color=GRAY, label="other class"))
    handles += [
        Patch(color=_COPY_NUMBER_COLORS[call], label=CALL_LABELS[call]) for call in sorted(set(copy_number_calls.call))
    ]
    track_colors = {}
    for variable, rows in annotations.groupby("variable", sort=False):
        level_colors = _assign_level_colors(list(rows.sort_values("level_position").level.unique()))
        handles += [Patch(color=color, label=f"{variable}: {level}") for level, color in level_colors.items()]
        sample_colors = rows.set_index("sample_id").level.map(level_colors).reindex(samples.sample_id)
        track_colors[variable] = sample_colors.fillna(_MISSING_COLOR).to_numpy()[order]

    row_counts = [4, len(genes), *([len(track_colors)] if track_colors else [])]
    legend_row_count = len(handles) // _LEGEND_COLUMN_COUNT + 1
    figure = create_figure(FULL_WIDTH_INCHES, 0.7 + _ROW_HEIGHT_INCHES * (sum(row_counts) + legend_row_count))
    burden_axes, gene_axes, *track_axes = figure.subplots(len(row_counts), sharex=True, height_ratios=row_counts)
    burden_axes.stairs(samples.mutations.to_numpy()[order], np.arange(len(samples) + 1), fill=True, color=GRAY)
    burden_axes.set(ylabel="Mutations", yscale="symlog", xticks=[])
    cell_colors = classes.map(lambda name: _WILD_TYPE_COLOR if pd.isna(name) else colors.get(name, GRAY))
    # Each gene has three strips. Copy number fills all of them, and a mutation keeps the middle one.
    outer_colors = cell_colors.mask(copy_calls.notna(), copy_calls.map(_COPY_NUMBER_COLORS.get))
    strips = np.stack([outer_colors, cell_colors.where(classes.notna(), outer_colors), outer_colors], axis=1)
    _draw_cells(gene_axes, strips.reshape(-1, len(samples))[:, order], list(genes.gene))
    frequency_axis = gene_axes.secondary_yaxis("right")
    frequency_axis.set_yticks(np.arange(len(genes)) + 0.5, genes.frequency.map("{:.1%}".format), fontsize=8)
    frequency_axis.tick_params(length=0)
    frequency_axis.spines[:].set_visible(False)
    for axes in track_axes:
        _draw_cells(axes, list(track_colors.values()), list(track_colors))
    [gene_axes, *track_axes][-1].set_xlabel(f"{len(samples):,} sequenced patients")
    figure.legend(handles=handles, loc="outside lower center", ncols=_LEGEND_COLUMN_COUNT, fontsize=8)
    return figure


def plot_gene_pairs(pairs: pd.DataFrame, gene_order: list[str]) -> Figure:
    """Plot the signed evidence of each row of the table `pairs`, with an asterisk where it is significant."""
    genes = pd.Index([gene for gene in gene_order if gene in {*pairs.gene_a, *pairs.gene_b}])
    columns, rows = genes.get_indexer(pairs.gene_a), genes.get_indexer(pairs.gene_b) - 1
    evidence = np.full((len(genes) - 1, len(genes) - 1), np.nan)
    evidence[rows, columns] = compute_negative_log10(pairs.p) * np.where(pairs.relation == "exclusive", -1, 1)
    size = max(3, 1.5 + _ROW_HEIGHT_INCHES * len(genes))
    figure, axes = create_axes(width=size + 1.2, height=size)
    image = axes.imshow(evidence, cmap=DIVERGING, vmin=-_MAX_PLOTTED_SIGNIFICANCE, vmax=_MAX_PLOTTED_SIGNIFICANCE)
    axes.plot(columns[pairs.significant], rows[pairs.significant], "*", color="white", markeredgecolor=BLACK)
    axes.set_xticks(range(len(genes) - 1), genes[:-1], rotation=90, fontsize=8)
    axes.set_yticks(range(len(genes) - 1), genes[1:], fontsize=8)
    figure.colorbar(image, label="Exclusive ← signed -log10 p → co-occurring", shrink=0.8)
    return figure


def _assign_level_colors(levels: list[str]) -> dict[str, str]:
    """Color quartiles along a gradient, and other levels as groups."""
    if not levels[0].startswith("≤"):
        return assign_group_colors(levels)
    return dict(zip(levels, map(to_hex, colormaps[SEQUENTIAL](np.linspace(0, 1, len(levels)))), strict=True))


def _draw_cells(axes: Axes, colors: ArrayLike, labels: list[str]) -> None:
    unique_colors, indexes = np.unique(np.asarray(colors, dtype=str), return_inverse=True)
    pixels = np.array([to_rgb(color) for color in unique_colors])[indexes]
    axes.imshow(pixels, aspect="auto", interpolation="none", extent=(0, pixels.shape[1], len(labels), 0))
    axes.hlines(range(1, len(labels)), 0, pixels.shape[1], color="white", linewidth=2)
    axes.set_yticks(np.arange(len(labels)) + 0.5, labels, fontsize=8)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
