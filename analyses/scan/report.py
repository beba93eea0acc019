"""The report of a scan."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from methylhouse.analyses.figures.genome import plot_manhattan, plot_qq
from methylhouse.analyses.figures.survival import plot_hazard_ratios, plot_survival_curves
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.preprocessing import prepare
from methylhouse.analyses.preprocessing.levels import PLURAL_BY_LEVEL, read_located_tests
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.warehouse.runs import StoredRun

_MAX_TABLE_ROWS = 200
_MAX_PLOTTED_FEATURES = 15


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield the genome-wide results and the survival curves of the top features."""
    if not run.stopped_at:
        yield _build_scan_section(read_located_tests(run))
        yield _build_curves_section(run.read_table("top"))


def describe_methods(run: StoredRun) -> str:
    """Return the methods paragraph of `run`."""
    params = run.params
    adjustment = f", adjusted for {', '.join(params['clinical'])} on complete cases" if params["clinical"] else ""
    text = (
        f"A Cox model of {params['endpoint']} with Efron ties was fitted for each of the "
        f"{PLURAL_BY_LEVEL[params['level']]}{adjustment}. Features missing in more than {params['max_missing']:.0%} of "
        "the patients were skipped, and other missing values were imputed with the median. Wald p values were "
        "corrected by Benjamini and Hochberg's method."
    )
    if params["clip"]:
        text += f" A significant feature also had to pass after winsorizing {params['clip']:.1%} at each end."
    if params.get("technical"):
        text += (
            " If the diagnostics adjusted for technical variables, the models were stratified by the strongest, and "
            "any others were regressed out of the features."
        )
    return text if params["level"] == "gene" else f"{text} {prepare.describe_preprocessing(params)}"


def _build_scan_section(features: pd.DataFrame) -> Section:
    tested = features[features.converged].sort_values("significant", ascending=False, kind="stable")
    charts = []
    if manhattan := plot_manhattan(tested):
        charts.append(Chart("Each test along the genome; orange is significant", manhattan))
    charts.append(Chart("p values against those of no association", plot_qq(tested.p.to_numpy())))
    top = tested.head(_MAX_PLOTTED_FEATURES)
    genes = top.gene.where(top.gene != top.feature).fillna("")
    labels = [f"{feature} {gene}".strip() for feature, gene in zip(top.feature, genes, strict=True)]
    charts.append(Chart("The best features, per standard deviation", plot_hazard_ratios(labels, top)))
    columns = [
        "feature",
        "gene",
        "chrom",
        "pos",
        "island_relation",
        "hazard_ratio",
        "lower",
        "upper",
        "p",
        "q",
        "significant",
    ]
    return Section("The scan", items=[*charts, DataTable("The best features", tested[columns].head(_MAX_TABLE_ROWS))])


def _build_curves_section(top_values: pd.DataFrame) -> Section:
    charts = []
    for feature, rows in top_values.dropna(subset="value").groupby("feature"):
        groups = np.where(rows.value > rows.value.median(), "high", "low")
        figure = plot_survival_curves(groups, Outcome.from_arrays(rows.days, rows.event))
        charts.append(Chart(f"{feature}, split at its median", figure))
    text = "These were chosen on the same patients, so their curves and hazard ratios overstate them."
    return Section("The best features' curves", text, charts)
