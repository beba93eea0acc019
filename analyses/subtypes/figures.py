"""The figures of a subtypes report, drawn from the stored tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from methylhouse.analyses.figures.basic import draw_bars, draw_points
from methylhouse.analyses.figures.clusters import draw_subtype_annotation
from methylhouse.analyses.figures.style import BLUE, GRAY, ORANGE, create_axes, create_figure, get_numbered_color

_MAX_OVERLAP_BARS = 15
_WILD_TYPE_COLOR = "#f2f2f2"
_VARIANT_CLASS_COLORS = ("#332288", "#88CCEE", "#117733", "#DDCC77", "#CC6677", "#AA4499")


def plot_burden(tumors: pd.DataFrame) -> Figure:
    """Plot the sorted mutation counts of the table `tumors`."""
    figure, axes = create_axes("Tumors, by burden", "Mutations")
    sorted_tumors = tumors.sort_values("mutations").reset_index()
    for is_hypermutated, group in sorted_tumors.groupby("hypermutated"):
        name, color = ("hypermutated", ORANGE) if is_hypermutated else ("other", BLUE)
        draw_points(axes, group.index, group.mutations, color=color, label=f"{name} ({len(group):,})")
    axes.set_yscale("symlog", linthresh=1)
    axes.set_ylim(-0.2, 1.5 * sorted_tumors.mutations.max() + 1)
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    if sorted_tumors.hypermutated.any():
        axes.legend()
    return figure


def plot_gene_frequencies(frequencies: pd.DataFrame) -> Figure:
    """Plot one bar per row of the table `frequency`."""
    figure, axes = create_axes("Tumors with a mutation (%)")
    draw_bars(axes, list(frequencies.gene), 100 * frequencies.frequency)
    return figure


def plot_frequency_distribution(frequencies: pd.DataFrame) -> Figure:
    """Plot the number of genes at each mutation frequency, on log scales, from the table `frequency`."""
    figure, axes = create_axes("Tumors with a mutation (%)", "Genes")
    gene_counts = frequencies.frequency.value_counts()
    draw_points(axes, 100 * gene_counts.index, gene_counts, color=BLUE)
    axes.set(xscale="log", yscale="log")
    return figure


def plot_accuracies(accuracy: pd.DataFrame) -> Figure:
    """Plot each row of the table `accuracy` with its 95% interval, and the majority rate as a line."""
    figure, axes = create_axes("Accuracy; the line is the majority rate", height=1.1 + 0.26 * len(accuracy))
    draw_bars(axes, [f"{row.classifier}, {row.genes} genes" for row in accuracy.itertuples()], accuracy.accuracy)
    axes.hlines(range(len(accuracy)), accuracy.lower, accuracy.upper, color="black", linewidth=1)
    axes.axvline(accuracy.majority.iloc[0], color=ORANGE, linestyle=":")
    return figure


def plot_oncoplot(calls: pd.DataFrame, genes: Sequence[str], tumors: pd.DataFrame) -> Figure:
    """Plot variant classes by gene and tumor, with tumors sorted by subtype and then by mutation status.

    Args:
        calls: The table `oncoplot`.
        genes: The genes, from top to bottom.
        tumors: `sample_id` and `subtype`, which is 0 or NaN for a tumor without one.
    """
    variant_classes = list(calls.variant_class.value_counts().index[: len(_VARIANT_CLASS_COLORS)])
    code_by_class = {variant_class: code for code, variant_class in enumerate(variant_classes, 1)}
    codes = calls.variant_class.map(code_by_class).fillna(len(variant_classes) + 1)
    code_table = calls.assign(code=codes).pivot(index="gene", columns="sample_id", values="code")
    code_matrix = code_table.reindex(index=genes, columns=tumors.sample_id).fillna(0).to_numpy()
    subtypes = tumors.subtype.fillna(0).to_numpy(int)
    tumor_order = np.lexsort((*(code_matrix == 0)[::-1], np.where(subtypes > 0, subtypes, np.inf)))

    figure = create_figure(10.5, 1.4 + 0.17 * len(genes))
    annotation_axes, axes = figure.subplots(2, sharex=True, height_ratios=[1, len(genes)])
    draw_subtype_annotation(annotation_axes, subtypes[tumor_order])
    colors = [_WILD_TYPE_COLOR, *_VARIANT_CLASS_COLORS[: len(variant_classes)], GRAY]
    axes.imshow(
        code_matrix[:, tumor_order],
        aspect="auto",
        interpolation="nearest",
        cmap=ListedColormap(colors),
        vmin=-0.5,
        vmax=len(colors) - 0.5,
    )
    axes.hlines(np.arange(len(genes)) + 0.5, -0.5, len(tumors) - 0.5, color="white", linewidth=1.5)
    axes.set_yticks(range(len(genes)), genes, fontsize=8)
    axes.set(xticks=[], xlabel=f"{len(tumors):,} tumors")
    axes.spines[:].set_visible(False)
    labels = [*variant_classes, "other"][: int(codes.max())]
    handles = [Patch(color=colors[code], label=label.replace("_", " ")) for code, label in enumerate(labels, 1)]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles), fontsize=8)
    return figure


def plot_stability(stability: pd.DataFrame, shuffles: pd.DataFrame) -> Figure:
    """Plot the observed and null stability by k, from the tables `stability` and `shuffles`."""
    figure, axes = create_axes("Number of subtypes, k", "Agreement between runs (adjusted Rand index)")
    if len(shuffles):
        label = f"{shuffles.shuffle.nunique()} shuffled cohorts"
        draw_points(axes, shuffles.k, shuffles.stability, color=GRAY, label=label)
    axes.plot(stability.k, stability.stability, "o-", color=BLUE, label="this cohort")
    _mark_selected_k(axes, stability, "stability")
    return figure


def plot_cophenetic_correlation(stability: pd.DataFrame) -> Figure:
    """Plot the cophenetic correlation and mean silhouette width by k, from the table `stability`."""
    figure, axes = create_axes("Number of subtypes, k")
    axes.plot(stability.k, stability.cophenetic, "o-", color=BLUE, label="cophenetic correlation")
    axes.plot(stability.k, stability.silhouette, "s--", color=GRAY, label="mean silhouette")
    _mark_selected_k(axes, stability, "cophenetic")
    return figure


def plot_cv_errors(cv_errors: pd.DataFrame) -> Figure:
    """Plot the cross-validated error along each alpha's path, from the table `elastic_net`."""
    figure, axes = create_axes("Penalty", "Cross-validated error on core tumors")
    for alpha, path in cv_errors.groupby("alpha"):
        sorted_path = path.sort_values("penalty")
        axes.plot(sorted_path.penalty, sorted_path.error, label=f"alpha = {alpha:g}")
    selected = cv_errors[cv_errors.chosen]
    axes.plot(selected.penalty, selected.error, "o", color="black", fillstyle="none", markersize=10, label="chosen")
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.legend(fontsize=8)
    return figure


def plot_marker_overlap(markers: pd.DataFrame) -> Figure:
    """Plot the number of genes in `markers` per combination of subtypes: a Venn diagram's counts, as bars."""
    figure, axes = create_axes("Marker genes")
    subtypes_by_gene = markers.groupby("gene").subtype.agg(lambda subtypes: tuple(sorted(subtypes)))
    gene_counts = subtypes_by_gene.value_counts().head(_MAX_OVERLAP_BARS)
    labels, colors = [], []
    for subtypes in gene_counts.index:
        is_specific = len(subtypes) == 1
        labels.append(f"subtype {subtypes[0]} only" if is_specific else f"subtypes {', '.join(map(str, subtypes))}")
        colors.append(get_numbered_color(subtypes[0]) if is_specific else GRAY)
    draw_bars(axes, labels, gene_counts.to_numpy(), colors)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def _mark_selected_k(axes: Axes, stability: pd.DataFrame, column: str) -> None:
    selected = stability[stability.chosen]
    if len(selected):
        axes.plot(selected.k, selected[column], "o", color=ORANGE, fillstyle="none", markersize=13, label="chosen")
    axes.set(xticks=stability.k, ylim=(min(0, axes.get_ylim()[0]), 1.06))
    axes.legend(fontsize=8)
