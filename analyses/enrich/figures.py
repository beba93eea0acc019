"""The figures of an enrichment report."""

from textwrap import shorten

import numpy as np
import pandas as pd
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from methylhouse.analyses.enrich.finding import select_term_labels
from methylhouse.analyses.figures.basic import compute_negative_log10, draw_bars
from methylhouse.analyses.figures.network import draw_network
from methylhouse.analyses.figures.style import BLUE, DIVERGING, FULL_WIDTH_INCHES, GRAY, LIGHT_GRAY, create_axes

_MAX_TERMS = 12
_MAX_LINKED_TERMS = 5
_MAX_LINKED_GENES = 15
_MAX_LEGEND_LENGTH = 45
_MAX_REGION_SETS = 30
_MAX_CURVES = 8
_ISLAND_RELATION_ORDER = frozendict(Island=0, Shore=1, Shelf=2)


def plot_top_terms(terms: pd.DataFrame) -> Figure:
    """Plot -log10 p for the first gene sets of `terms`: one list's rows, sorted by p. Nonsignificant bars are gray."""
    top_terms = terms.head(_MAX_TERMS)
    figure, axes = create_axes("-log10 p", width=6.5, height=0.9 + 0.22 * max(len(top_terms), 5))
    colors = [BLUE if is_enriched else GRAY for is_enriched in top_terms.enriched]
    bars = draw_bars(axes, select_term_labels(top_terms).tolist(), compute_negative_log10(top_terms.p), colors)
    axes.bar_label(bars, [f" {term.hits}/{term.size}" for term in top_terms.itertuples()], fontsize=7)
    axes.margins(x=0.2)
    return figure


def plot_term_genes(terms: pd.DataFrame) -> Figure:
    """Plot the first five gene sets of `terms`, which all list their genes, as a network of sets and genes."""
    top_terms = terms.head(_MAX_LINKED_TERMS)
    labels = [f"set {number}" for number in range(1, len(top_terms) + 1)]
    edges = pd.DataFrame({"gene_a": labels, "gene_b": list(top_terms.genes.str.split(r",\s*"))}).explode("gene_b")
    # Genes that link several sets are drawn first.
    edges = edges.assign(set_count=edges.groupby("gene_b").gene_a.transform("size"))
    edges = edges.sort_values("set_count", ascending=False, kind="stable").groupby("gene_a").head(_MAX_LINKED_GENES)
    legend_labels = {
        label: f"{label}: {shorten(name, _MAX_LEGEND_LENGTH)} (q = {q:.2g})"
        for label, name, q in zip(labels, select_term_labels(top_terms).str.replace("_", " "), top_terms.q, strict=True)
    }
    figure, axes = create_axes(width=FULL_WIDTH_INCHES, height=5)
    draw_network(axes, edges, legend_labels, bold=set(labels))
    return figure


def plot_island_proportions(islands: pd.DataFrame) -> Figure:
    """Plot the island relations of each list and of the background, from the island rows of the table `regions`."""
    counts = islands.pivot(index="list", columns="region_set", values="hits")
    counts.loc["all tested"] = islands.groupby("region_set")["size"].max()
    relations = sorted(counts, key=lambda relation: _ISLAND_RELATION_ORDER.get(relation, len(_ISLAND_RELATION_ORDER)))
    counts = counts[relations].fillna(0)
    totals = counts.sum(axis=1)
    proportions = counts.div(totals, axis=0)
    left_edges = proportions.cumsum(axis=1) - proportions
    figure, axes = create_axes("Share of CpGs", height=1.3 + 0.4 * len(counts))
    labels = [f"{list_name}\nn = {total:,.0f}" for list_name, total in totals.items()]
    for relation in relations:
        axes.barh(labels, proportions[relation], left=left_edges[relation], label=relation)
    axes.invert_yaxis()
    figure.legend(loc="outside upper center", ncols=4)
    return figure


def plot_region_enrichment(regions: pd.DataFrame) -> Figure:
    """Plot the table `regions` as dots: color shows log2 fold, size -log10 q, and a black outline significance."""
    tests = regions.assign(label=regions.collection + ": " + regions.region_set).sort_values("p")
    tests = tests[tests.label.isin(tests.label.unique()[:_MAX_REGION_SETS])]
    x, list_names = pd.factorize(tests.list, sort=True)
    y, set_labels = pd.factorize(tests.label, sort=True)
    figure, axes = create_axes(height=1.6 + 0.22 * len(set_labels))
    dots = axes.scatter(
        x,
        y,
        s=20 + 14 * np.minimum(compute_negative_log10(tests.q), 10),
        c=np.log2(tests.fold.clip(lower=1 / 8)),
        cmap=DIVERGING,
        norm=Normalize(-3, 3),
        edgecolors=["black" if is_significant else LIGHT_GRAY for is_significant in tests.significant],
    )
    axes.set_xticks(range(len(list_names)), list_names, rotation=30, ha="right", fontsize=8)
    axes.set_yticks(range(len(set_labels)), set_labels, fontsize=8)
    axes.set(xlim=(-0.5, len(list_names) - 0.5), ylim=(len(set_labels) - 0.3, -0.7))
    figure.colorbar(dots, label="log2 fold", shrink=0.7)
    return figure


def plot_distance_distributions(distances: pd.DataFrame) -> Figure:
    """Plot the empirical CDF of the table `distances` for each list and set of intervals."""
    figure, axes = create_axes("Distance to the nearest region (bp)", "Share of CpGs")
    grid_bp = np.r_[0, np.logspace(0, 8, 161)]
    for (list_name, region_set), rows in list(distances.groupby(["list", "region_set"]))[:_MAX_CURVES]:
        cumulative_counts = np.searchsorted(np.sort(rows.distance), grid_bp, side="right")
        axes.plot(grid_bp, cumulative_counts / len(rows), label=f"{list_name}: {region_set}")
    axes.set_xscale("symlog", linthresh=100, linscale=0.5)
    axes.set(xlim=(0, grid_bp[-1]), ylim=(0, 1.02))
    axes.legend(fontsize=8)
    return figure
