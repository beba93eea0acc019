"""One gene in several cohorts, side by side."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from methylhouse.analyses.figures.style import FULL_WIDTH_INCHES, assign_group_colors, create_axes
from methylhouse.analyses.figures.survival import plot_hazard_ratios
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.stats.correlation import compute_pearson
from methylhouse.report.gene import MEASURE_LABELS, fit_survival_models
from methylhouse.report.gene_inputs import (
    BETA_COLUMN,
    EXPRESSION_COLUMN,
    MEASURE_COLUMNS,
    MUTATED_COLUMN,
    GenePageInputs,
)
from methylhouse.report.page import PageContent
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.errors import UsageError

_TISSUES = ("tumor", "normal")


def build_cohorts_page(
    connection: Connection,
    symbol: str,
    cohorts: Sequence[str],
    endpoint: str | None,
    where: str | None,
    probes: Sequence[str] = (),
) -> PageContent:
    """Return the page of the gene `symbol`. A warning names each cohort without `endpoint` or a match of `where`."""
    genes, warnings = [], []
    for cohort in cohorts:
        try:
            genes.append(GenePageInputs.from_snapshot(connection, cohort, symbol, endpoint, where, probes))
        except UsageError as error:
            warnings.append(f"{cohort} is left out. {error}")
    return PageContent(
        title=f"{symbol} in {len(cohorts)} cohorts",
        subtitle=" · ".join(["Gene", *(genes[0].descriptors if genes else [])]),
        finding="Each cohort is analyzed alone. Cohorts differ in platform and processing, so compare within them.",
        warnings=warnings,
        sections=_build_sections(genes),
    )


def _build_sections(genes: Sequence[GenePageInputs]) -> list[Section]:
    """Return a summary row, box plots and hazard ratios for each of `genes`, which are one gene in several cohorts."""
    if not genes:
        return []
    summary = pd.DataFrame(map(_summarize_cohort, genes)).dropna(axis=1, how="all")
    charts = [
        Chart(f"{MEASURE_LABELS[measure]} by cohort and tissue", _plot_cohorts(genes, measure))
        for measure in MEASURE_COLUMNS
        if measure != MUTATED_COLUMN and any(gene.samples[measure].notna().any() for gene in genes)
    ]
    sections = [Section("Cohorts", items=[DataTable("Means and fractions by cohort", summary), *charts])]
    estimates = [
        model.estimate.assign(cohort=gene.cohort, endpoint=gene.endpoint)
        for gene in genes
        for model in fit_survival_models(gene)
    ]
    if estimates:
        rows = pd.concat(estimates).sort_values("term", kind="stable")
        labels = [f"{row.cohort} ({row.endpoint}): {row.term}" for row in rows.itertuples()]
        chart = Chart("Hazard ratios by cohort", plot_hazard_ratios(labels, rows, width=FULL_WIDTH_INCHES))
        text = "Each model has one variable. No p value is adjusted for clinical factors or for the number of models."
        sections.append(Section("Survival", text, [chart, DataTable("Hazard ratios, with 95% limits", rows)]))
    return sections


def _summarize_cohort(gene: GenePageInputs) -> dict[str, object]:
    tumors = gene.select_samples(BETA_COLUMN, EXPRESSION_COLUMN)
    means = {
        f"{measure}_{tissue}": gene.select_samples(measure, tissue=tissue)[measure].mean()
        for measure in MEASURE_COLUMNS
        for tissue in (("tumor",) if measure == MUTATED_COLUMN else _TISSUES)
    }
    calls = gene.select_samples("call")["call"]
    means |= {"copy_loss_tumor": (calls < 0).mean(), "copy_gain_tumor": (calls > 0).mean()}
    correlation = float(compute_pearson(tumors.beta.to_numpy(), tumors.expression.to_numpy()).r)
    return {"cohort": gene.cohort, "samples": len(gene.samples), **means, "r_beta_expression": correlation}


def _plot_cohorts(genes: Sequence[GenePageInputs], measure: str) -> Figure:
    figure, axes = create_axes(y_label=MEASURE_LABELS[measure], width=FULL_WIDTH_INCHES, height=3.2)
    for offset, (tissue, color) in zip((-0.17, 0.17), assign_group_colors(_TISSUES).items(), strict=True):
        values = [gene.select_samples(measure, tissue=tissue)[measure] for gene in genes]
        if any(map(len, values)):
            axes.boxplot(
                values,
                positions=np.arange(len(genes)) + offset,
                widths=0.28,
                label=tissue,
                patch_artist=True,
                boxprops={"facecolor": color, "alpha": 0.6},
                medianprops={"color": "black"},
                flierprops={"markersize": 2},
            )
    axes.set_xticks(range(len(genes)), [gene.cohort for gene in genes], rotation=45 if len(genes) > 10 else 0)
    figure.legend(loc="outside upper center", ncols=2)
    return figure
