"""A gene, a CpG or a region, in one cohort or in all."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from methylhouse.analyses.figures.basic import draw_boxes
from methylhouse.analyses.figures.style import FULL_WIDTH_INCHES, assign_group_colors, create_axes
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.api.exploration.search import Region
from methylhouse.api.exploration.view import View, format_call, format_command
from methylhouse.report.gene import build_gene_page
from methylhouse.report.gene_cohorts import build_cohorts_page
from methylhouse.report.gene_inputs import GenePageInputs
from methylhouse.report.overview import build_nonempty_tables
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.quoting import quote_literal
from methylhouse.warehouse.subjects import Subjects

_MAX_REGION_PROBES = 300


def describe_gene(connection: Connection, symbol: str, cohort: str, endpoint: str | None, where: str | None) -> View:
    """Return the page of `methylhouse gene`."""
    content = build_gene_page(GenePageInputs.from_snapshot(connection, cohort, symbol, endpoint, where, ()))
    return View(
        title=content.title,
        subtitle=content.subtitle,
        finding=content.finding,
        sections=list(content.sections),
        cohort=cohort,
        command=format_command("gene", symbol, cohort=cohort, endpoint=endpoint, where=where),
    )


def describe_gene_in_cohorts(
    connection: Connection, symbol: str, cohorts: Sequence[str], endpoint: str | None, where: str | None
) -> View:
    """Set the gene's values side by side. A cohort that lacks `endpoint` or a match of `where` is reported."""
    content = build_cohorts_page(connection, symbol, cohorts, endpoint, where)
    return View(
        title=f"{symbol} in all cohorts",
        subtitle=content.subtitle,
        finding=content.finding,
        warnings=list(content.warnings),
        sections=list(content.sections),
        python=format_call("describe_gene", symbol, endpoint=endpoint, where=where),
    )


def _build_betas_query(
    connection: Connection, probe_ids: Sequence[str], cohorts: Sequence[str], where: str | None
) -> str:
    """Build the query of cohort, sample_id, tissue, probe_id and beta for the samples that match `where`."""
    conditions = [
        f"cohort = {quote_literal(cohort)}"
        + (
            f" AND sample_id IN (SELECT sample_id FROM ({Subjects(connection, cohort).build_query(where=where)}))"
            if where
            else ""
        )
        for cohort in cohorts
    ]
    return (
        "SELECT cohort, sample_id, coalesce(tissue, 'unknown') AS tissue, probe_id, beta\n"
        "FROM methylation JOIN samples USING (cohort, sample_id)\n"
        f"WHERE probe_id IN ({', '.join(map(quote_literal, probe_ids)) or 'NULL'}) AND beta IS NOT NULL\n"
        f"  AND ({' OR '.join(conditions) or 'false'})"
    )


def describe_probe(connection: Connection, probe_id: str, cohorts: Sequence[str], where: str | None) -> View:
    """Return the position, the nearby genes and the betas of one CpG."""
    sql = _build_betas_query(connection, [probe_id], cohorts, where)
    betas = connection.fetch_frame(f"{sql} ORDER BY ALL").drop(columns="probe_id")
    locations = connection.fetch_rows("SELECT chrom, pos, island_relation FROM probes WHERE probe_id = ?", [probe_id])
    genes = connection.fetch_frame(
        "SELECT gene, tss_distance, nearest FROM probe_genes WHERE probe_id = ? ORDER BY abs(tss_distance)", [probe_id]
    )
    masks = connection.fetch_column("SELECT mask FROM masks WHERE probe_id = ? ORDER BY 1", [probe_id])
    charts = []
    for cohort, rows in betas.groupby("cohort"):
        figure, axes = create_axes(y_label=f"Beta of {probe_id}")
        draw_boxes(axes, rows.beta, rows.tissue)
        axes.set_ylim(0, 1)
        charts.append(Chart(f"By tissue, in {cohort}", figure))
    descriptors = [part for chrom, pos, island in locations if pos for part in (f"{chrom}:{pos:,}", island) if part]
    finding = f"It is measured in {len(betas):,} samples." if len(betas) else "No selected sample has a value for it."
    return View(
        title=probe_id,
        subtitle=" · ".join(["CpG", *descriptors]),
        finding=finding if len(betas) else f"{finding} Check the ID, or remove a filter.",
        warnings=[f"Analyses omit this probe, because it is in the mask {', '.join(masks)}."] if masks else [],
        sections=[
            Section("Methylation", items=[*charts, *build_nonempty_tables({"Nearby genes": genes, "Betas": betas})])
        ],
        sql=sql,
    )


def describe_region(connection: Connection, region: Region, cohorts: Sequence[str], where: str | None) -> View:
    """Return the genes that start in `region`, and the median betas of its first 300 probes."""
    probes = connection.fetch_frame(
        """SELECT probe_id, pos, island_relation, gene, tss_distance
           FROM probes LEFT JOIN (FROM probe_genes WHERE nearest) USING (probe_id)
           WHERE chrom = ? AND pos BETWEEN ? AND ? ORDER BY pos, probe_id""",
        list(region),
    )
    genes = connection.fetch_frame(
        "SELECT gene, min(tss) AS tss, min(strand) AS strand FROM tss WHERE chrom = ? AND tss BETWEEN ? AND ? "
        "GROUP BY gene ORDER BY 2, 1",
        list(region),
    )
    betas_sql = _build_betas_query(connection, probes.probe_id.head(_MAX_REGION_PROBES).tolist(), cohorts, where)
    sql = f"SELECT cohort, tissue, probe_id, median(beta) AS beta FROM (\n{betas_sql}\n) GROUP BY ALL ORDER BY ALL"
    medians = connection.fetch_frame(sql).merge(probes[["probe_id", "pos"]]).sort_values("pos", kind="stable")
    items: list[Chart | DataTable] = [
        Chart(f"Median beta along the region, in {cohort}", _plot_region(region, rows))
        for cohort, rows in medians.groupby("cohort")
    ]
    for (cohort, tissue), rows in medians.groupby(["cohort", "tissue"]):
        name = f"median_{tissue}" if len(cohorts) == 1 else f"median_{tissue}_{cohort}"
        probes[name] = probes.probe_id.map(rows.set_index("probe_id").beta)
    finding = f"Probes: {len(probes):,}, of which {medians.probe_id.nunique():,} are shown. Genes: {len(genes):,}."
    if probes.empty and genes.empty:
        finding = (
            "No probe or gene is here. Widen the region, or load the annotation with `methylhouse reference fetch`."
        )
    is_truncated = len(probes) > _MAX_REGION_PROBES
    return View(
        title=str(region),
        subtitle="Region",
        finding=finding,
        warnings=[f"Betas cover the first {_MAX_REGION_PROBES} probes. Narrow the region."] if is_truncated else [],
        sections=[
            Section("Probes and genes", items=[*items, *build_nonempty_tables({"Genes": genes, "Probes": probes})])
        ],
        sql=sql,
    )


def _plot_region(region: Region, medians: pd.DataFrame) -> Figure:
    figure, axes = create_axes(f"Position on {region.chrom}", "Median beta", width=FULL_WIDTH_INCHES, height=3.2)
    colors = assign_group_colors(np.unique(medians.tissue))
    for tissue, rows in medians.groupby("tissue"):
        axes.plot(rows.pos, rows.beta, "o-", color=colors[tissue], markersize=3, linewidth=0.5, label=tissue)
    axes.set_ylim(0, 1)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    figure.legend(loc="outside upper center", ncols=6)
    return figure
