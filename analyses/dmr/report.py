"""The report of `dmr`."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from methylhouse.analyses.diff.report import describe_site_tests
from methylhouse.analyses.figures.genome import plot_manhattan
from methylhouse.analyses.figures.style import LIGHT_GRAY, assign_group_colors, create_axes
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.preprocessing.prepare import describe_preprocessing
from methylhouse.warehouse.runs import StoredRun

_MAX_TABLE_ROWS = 200
_TABLE_COLUMNS = (
    *("region", "contrast", "chrom", "start", "end", "n_probes"),
    *("genes", "islands", "effect", "p", "q", "significant"),
)


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield the regions along the genome, and a plot of each top region."""
    regions = run.read_table("regions").sort_values("region").set_index("region", drop=False)
    if regions.empty:
        return
    items: list[Chart | DataTable] = []
    if manhattan := plot_manhattan(regions.assign(pos=regions.start, p=regions.robust_p)):
        items.append(Chart("Each region along the genome; orange is significant", manhattan))
    items.append(DataTable("The strongest regions", regions[list(_TABLE_COLUMNS)].head(_MAX_TABLE_ROWS)))
    yield Section("The regions", items=items)
    charts = []
    for number, profile in run.read_table("profiles").groupby("region"):
        region = regions.loc[number]
        charts.append(Chart(f"Region {number}: {region.contrast}, q = {region.q:.2g}", _plot_region(region, profile)))
    text = "Lines are medians of the unadjusted betas, and bands their quartiles. The region is shaded."
    yield Section("The top regions", text, charts)


def describe_methods(run: StoredRun) -> str:
    """Return the methods paragraph of `run`."""
    params = run.params
    return (
        f"{describe_site_tests(params, 'cpg')} Regions were found by the method of dmrff (Suderman et al. 2018). Runs "
        f"of CpGs with p < {params['seed_p']:g}, the same direction and gaps of at most {params['max_gap']:,} bp were "
        "divided into the sub-regions with the strongest combined evidence, allowing for the correlation of their "
        "CpGs. p values were Bonferroni-corrected for all CpGs and sub-regions tested. "
        f"{describe_preprocessing(params)}"
    )


def _plot_region(region: pd.Series, profile: pd.DataFrame) -> Figure:
    figure, axes = create_axes(f"bp from {region.chrom}:{region.start:,}", "Beta", height=3)
    axes.axvspan(-10, region.end - region.start + 10, color=LIGHT_GRAY, alpha=0.5, linewidth=0)
    for label, color in assign_group_colors(sorted(profile.label.unique())).items():
        rows = profile[profile.label == label].sort_values("pos")
        axes.plot(rows.pos - region.start, rows["median"], "o-", color=color, markersize=3, label=label)
        axes.fill_between(rows.pos - region.start, rows.q1, rows.q3, color=color, alpha=0.2, linewidth=0)
    axes.set(title="" if pd.isna(region.genes) else region.genes, ylim=(0, 1))
    figure.legend(loc="outside right upper", fontsize=8)
    return figure
