"""The report sections of runs that combine cohorts."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from methylhouse.analyses.figures.genome import plot_manhattan, plot_qq
from methylhouse.analyses.figures.style import BLUE, GRAY, ORANGE, SEQUENTIAL, create_axes
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.preprocessing.levels import read_located_tests
from methylhouse.analyses.stats.survival import Z95
from methylhouse.warehouse.runs import StoredRun

META_METHODS = (
    "Each cohort was fitted alone, so no difference between cohorts entered an estimate. The estimates were combined "
    "by a random-effects model, with the variance between cohorts from restricted maximum likelihood."
)

_MAX_TABLE_ROWS = 200
_MAX_FOREST_PLOTS = 8
_MIN_QQ_TESTS = 100
_MAX_PLOTTED_GENES = 40


def build_meta_sections(run: StoredRun, effect_label: str) -> Iterator[Section]:
    """Yield the combined estimates of `run`, and forest plots by cohort whose axis is `effect_label`."""
    meta = read_located_tests(run, "meta").sort_values("q", kind="stable")
    if meta.empty:
        return
    items: list[Chart | DataTable] = []
    if "pos" in meta and (manhattan := plot_manhattan(meta)):
        items.append(Chart("Each combined test along the genome; orange is significant", manhattan))
    if "pos" in meta and len(meta) >= _MIN_QQ_TESTS:
        items.append(Chart("Combined p values against those of no effect", plot_qq(meta.p.to_numpy())))
    items.append(DataTable("Combined estimates", meta.head(_MAX_TABLE_ROWS).dropna(axis=1, how="all")))
    yield Section("Across cohorts", items=items)
    effects = run.read_table("cohort_effects").fillna({"contrast": ""})
    charts = []
    for _, row in meta.fillna({"contrast": ""}).head(_MAX_FOREST_PLOTS).iterrows():
        title = " ".join(filter(None, [row.feature, row.contrast]))
        if len(rows := effects[(effects.feature == row.feature) & (effects.contrast == row.contrast)]):
            charts.append(Chart(f"{title}, by cohort", plot_cohort_effects(rows, row, title, effect_label)))
    yield Section("By cohort", "Lines are 95% intervals, and the diamond is the combined estimate.", charts)


def plot_cohort_effects(cohorts: pd.DataFrame, combined: pd.Series, title: str, effect_label: str) -> Figure:
    """Draw a forest plot of the `cohort`, `effect` and `se` of `cohorts`, above `combined`, a row of `meta`."""
    figure, axes = create_axes(effect_label, height=1.4 + 0.22 * len(cohorts))
    rows = np.arange(len(cohorts))
    axes.errorbar(cohorts.effect, rows, xerr=Z95 * cohorts.se, fmt="s", color=BLUE, markersize=4, linewidth=1)
    corners = [combined["lower"], combined.effect, combined["upper"], combined.effect]
    axes.fill(corners, len(rows) + np.array([0, 0.35, 0, -0.35]), color=ORANGE)
    axes.axvline(0, color=GRAY, linestyle=":")
    heterogeneity = "" if np.isnan(combined.i2) else f", I² = {combined.i2:.0f}%"
    axes.set_yticks([*rows, len(rows)], [*cohorts.cohort, f"Combined{heterogeneity}"], fontsize=8)
    axes.set(title=title, ylim=(len(rows) + 0.7, -0.7))
    return figure


def build_gene_section(by_cohort: pd.DataFrame, value: str, label: str, flag: str | None = None) -> Iterator[Section]:
    """Yield a gene-by-cohort map and table, unless `by_cohort` is empty.

    Args:
        by_cohort: One row per gene and cohort.
        value: The column that colors the map.
        label: What that column is.
        flag: The Boolean column that is marked with a dot, and that ranks the genes.
    """
    if by_cohort.empty:
        return
    totals = by_cohort.assign(size=by_cohort[value].abs()).groupby("gene")[[*filter(None, [flag]), "size"]].sum()
    genes = totals.sort_values(list(totals), ascending=False).index[:_MAX_PLOTTED_GENES]
    values = by_cohort.pivot(index="gene", columns="cohort", values=value).loc[genes]
    figure, axes = create_axes(width=2.8 + 0.3 * max(values.shape[1], 6), height=1.6 + 0.18 * len(genes))
    figure.colorbar(axes.imshow(values.to_numpy(float), cmap=SEQUENTIAL, aspect="auto"), label=label, shrink=0.7)
    if flag:
        flagged = by_cohort[by_cohort[flag] & by_cohort.gene.isin(genes)]
        x, y = values.columns.get_indexer(flagged.cohort), genes.get_indexer(flagged.gene)
        axes.plot(x, y, "o", color="white", markeredgecolor="black", markersize=4)
    axes.set_xticks(range(values.shape[1]), values.columns, rotation=90, fontsize=8)
    axes.set_yticks(range(len(genes)), genes, fontsize=8)
    caption = f"{label} by gene and cohort" + (f"; a dot is {flag}" if flag else "")
    table = DataTable("The same genes", by_cohort.set_index("gene").loc[genes].reset_index())
    yield Section("Genes by cohort", items=[Chart(caption, figure), table])
