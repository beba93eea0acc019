"""The report of a comparison."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from methylhouse.analyses.figures.basic import draw_boxes, draw_points, draw_volcano
from methylhouse.analyses.figures.genome import plot_manhattan, plot_qq
from methylhouse.analyses.figures.heatmap import plot_heatmap
from methylhouse.analyses.figures.style import create_axes, create_panels
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.preprocessing import prepare
from methylhouse.analyses.preprocessing.levels import PLURAL_BY_LEVEL, read_located_tests
from methylhouse.warehouse.runs import StoredRun

_MAX_TABLE_ROWS = 200
_MAX_BOX_PLOTS = 4
_TABLE_COLUMNS = (
    *("feature", "gene", "chrom", "pos", "island_relation"),
    *("effect", "case_mean", "control_mean", "p", "q", "significant"),
)


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield the genome-wide results, those of each contrast, and the values of the top features."""
    if run.stopped_at:
        return
    tested, samples = _read_tests(run, "features"), run.read_table("samples")
    unit = "log2 expression" if run.params["level"] == "gene" else "beta"
    contrasts = _read_tests(run, "contrasts")
    effect_label = f"Difference in {unit}, cases less controls"
    if len(contrasts):
        effect_label = f"Range of the groups' mean {unit}"
    elif samples.value.notna().any():
        effect_label = f"Change in {unit} per unit of {run.params['by']}"
    yield _build_tests_section(tested, effect_label)
    if len(contrasts):
        yield _build_contrasts_section(contrasts, unit)
    yield _build_top_features_section(run, tested, samples, unit)


def describe_methods(run: StoredRun) -> str:
    """Return the methods paragraph of `run`."""
    params = run.params
    text = describe_site_tests(params, params["level"])
    if len(run.read_table("samples").query("is_case.isna() and value.isna()")):
        text += " All groups were compared by an F test, and pairs of groups by contrasts of the same model."
    text += " p values were corrected by Benjamini and Hochberg's method."
    return text if params["level"] == "gene" else f"{text} {prepare.describe_preprocessing(params)}"


def describe_site_tests(params: Mapping[str, Any], level: str) -> str:
    """Describe the test of each feature of `level`, given the stored `params` of a comparison."""
    scale = "log2 expression" if level == "gene" else "M values"
    pairing = " within patients" if params["paired"] else ""
    test = "limma's moderated t" if params["test"] == "moderated" else "the ordinary F test"
    adjustment = f", adjusted for {', '.join(params['covariates'])}" if params["covariates"] else ""
    text = (
        f"The {scale} of the {PLURAL_BY_LEVEL[level]} were compared{pairing} by {test}{adjustment}. "
        f"Features missing in more than {params['max_missing']:.0%} of the samples were skipped, and the others "
        "fitted on the samples that had them."
    )
    if params.get("robust") and not params["paired"]:
        text += (
            " Each p value was raised to the larger of a gamma approximation with the skewness of the residuals and a "
            "moderated Welch test."
        )
    if params.get("technical"):
        text += " Technical variables that the diagnostics adjusted for were terms of each model."
    return text


def _read_tests(run: StoredRun, table: str) -> pd.DataFrame:
    return read_located_tests(run, table).dropna(subset="p").sort_values("significant", ascending=False, kind="stable")


def _plot_volcano(tested: pd.DataFrame, effect_label: str) -> Figure:
    figure, axes = create_axes(effect_label)
    labels = list(tested.gene.fillna(tested.feature))
    draw_volcano(axes, tested.effect.to_numpy(), tested.p.to_numpy(), tested.significant.to_numpy(), labels)
    return figure


def _build_contrasts_section(contrasts: pd.DataFrame, unit: str) -> Section:
    items: list[Chart | DataTable] = [
        Chart(name, _plot_volcano(rows, f"Difference in {unit}, {name}"))
        for name, rows in contrasts.groupby("contrast")
    ]
    best_rows = contrasts.groupby("contrast").head(_MAX_TABLE_ROWS // len(items))
    items.append(DataTable("The best features of each contrast", best_rows[["contrast", *_TABLE_COLUMNS]]))
    return Section("Each contrast", items=items)


def _build_tests_section(tested: pd.DataFrame, effect_label: str) -> Section:
    charts = [
        Chart("Effect against evidence; orange is significant", _plot_volcano(tested, effect_label)),
        Chart("p values against those of no difference", plot_qq(tested.p.to_numpy())),
    ]
    if manhattan := plot_manhattan(tested):
        charts.append(Chart("Each test along the genome", manhattan))
    table = DataTable("The best features", tested[list(_TABLE_COLUMNS)].head(_MAX_TABLE_ROWS).dropna(axis=1, how="all"))
    return Section("The tests", items=[*charts, table])


def _build_top_features_section(run: StoredRun, tested: pd.DataFrame, samples: pd.DataFrame, unit: str) -> Section:
    samples = samples.sort_values("value", kind="stable")
    top = run.read_table("top").pivot(index="feature", columns="sample_id", values="value")[samples.sample_id]
    top = top.loc[tested.feature[tested.feature.isin(top.index)]]
    box_plots, panels = create_panels(min(_MAX_BOX_PLOTS, len(top)), columns=_MAX_BOX_PLOTS)
    for axes, (feature, values) in zip(panels, top.iterrows(), strict=False):
        if samples.value.notna().any():
            draw_points(axes, samples.value, values)
            axes.set_xlabel(run.params["by"])
        else:
            draw_boxes(axes, values, samples.is_case.map({True: "cases", False: "controls"}).fillna(samples.label))
        axes.set(title=str(feature), ylabel=unit)
    heatmap = plot_heatmap(top.to_numpy(dtype=float), unit, rows=list(top.index), groups=samples.label, cluster=False)
    text = "These were chosen for their difference, so they separate the groups better than they would in new samples."
    return Section("The best features", text, [Chart("In each group", box_plots), Chart("In each sample", heatmap)])
