"""Copy number on the overview page and on a gene's page."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from methylhouse.analyses.figures.basic import draw_points
from methylhouse.analyses.figures.copy_number import CALL_COLORS, CALL_LABELS, plot_alteration_frequencies
from methylhouse.analyses.figures.style import BLACK, DIVERGING, FULL_WIDTH_INCHES, create_axes, create_panels
from methylhouse.analyses.framework.inputs import CANCER_TISSUES
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.report.gene_inputs import BETA_COLUMN, EXPRESSION_COLUMN, GenePageInputs
from methylhouse.warehouse.chromosomes import CHROMOSOMES
from methylhouse.warehouse.connection import Connection

_TRACK_FLANK_BP = 2_000_000
_TRACK_HEIGHT_POINTS = 190
_MAX_TRACK_LOG2_RATIO = 1.5
_BASIS_SENTENCES = frozendict(
    gene_span="A tumor's value is the one farthest from 0 among the segments that overlap the gene.",
    tss="No span of this gene is loaded, so values are those at its TSS, which misses deletions inside the gene.",
    gene_table="Values are those of a gene-level table.",
)
_TUMOR_SEGMENTS_SQL = """
    WITH tumors AS (
        SELECT arg_min(sample_id, (list_position($tissues, tissue), sample_id)) AS sample_id FROM samples
        WHERE cohort = $cohort AND coalesce(tissue IN $tissues, true)
          AND sample_id IN (SELECT sample_id FROM copy_number_segments WHERE cohort = $cohort)
        GROUP BY patient_id)
    SELECT sample_id, chrom, start, "end", _store.call_copy_number(log2_ratio) AS call
    FROM copy_number_segments SEMI JOIN tumors USING (sample_id) WHERE cohort = $cohort AND chrom IN $chromosomes"""
_LOCUS_SQL = """SELECT chrom, min(first_pos), max(last_pos) FROM _store.gene_loci
                WHERE gene = ? AND chrom IN ? GROUP BY chrom ORDER BY chrom LIMIT 1"""
_TRACK_SQL = """SELECT sample_id, start, "end", log2_ratio FROM copy_number_segments
                WHERE cohort = ? AND chrom = ? AND "end" >= ? AND start <= ? ORDER BY ALL"""


def build_frequency_charts(connection: Connection, cohort: str) -> list[Chart]:
    """Return the genome-wide plot of gains and losses in one tumor per patient, or nothing without segments."""
    parameters = {"cohort": cohort, "tissues": list(CANCER_TISSUES), "chromosomes": list(CHROMOSOMES)}
    segments = connection.fetch_frame(_TUMOR_SEGMENTS_SQL, parameters)
    if segments.empty:
        return []
    caption = f"Gains and losses (absolute log2 ratio above 0.2) in {segments.sample_id.nunique():,} tumors"
    return [Chart(caption, plot_alteration_frequencies(segments))]


def describe_copy_number(gene: GenePageInputs) -> str:
    """Return a sentence on the losses and gains of `gene`, or an empty string without copy number."""
    calls = gene.select_samples("call").call
    if calls.empty:
        return ""
    return (
        f"{gene.symbol} is lost in {(calls < 0).sum():,} of {len(calls):,} tumors (deep deletions: "
        f"{(calls == -2).sum():,}) and gained in {(calls > 0).sum():,} (amplifications: {(calls == 2).sum():,})."
    )


def build_copy_number_sections(gene: GenePageInputs) -> Iterator[Section]:
    """Yield one section if some tumor has the copy number of `gene`."""
    tumors = gene.select_samples("call").sort_values(["call", "log2_ratio"])
    if tumors.empty:
        return
    items: list[Chart | DataTable] = [*_build_track_charts(gene, tumors.index)]
    items.append(Chart("Copy number of each tumor, and against expression and methylation.", _plot_tumors(tumors)))
    items.append(DataTable("Copy number by tumor", tumors[["patient_id", "log2_ratio", "call"]].reset_index()))
    basis_sentences = [_BASIS_SENTENCES[basis] for basis in sorted(set(gene.copy_number.basis))]
    yield Section("Copy number", " ".join([describe_copy_number(gene), *basis_sentences]), items)


def _build_track_charts(gene: GenePageInputs, sample_ids: pd.Index) -> Iterator[Chart]:
    """Yield the segments around the gene, one row for each of `sample_ids`, if there are any."""
    for chrom, first_pos, last_pos in gene.connection.fetch_rows(_LOCUS_SQL, [gene.symbol, list(CHROMOSOMES)]):
        window_bp = max(first_pos - _TRACK_FLANK_BP, 0), last_pos + _TRACK_FLANK_BP
        segments = gene.connection.fetch_frame(_TRACK_SQL, [gene.cohort, chrom, *window_bp])
        segments = segments[segments.sample_id.isin(sample_ids)]
        if segments.empty:
            return
        shown_ids = sample_ids[sample_ids.isin(segments.sample_id)]
        rows = shown_ids.get_indexer(segments.sample_id) + 0.5
        figure, axes = create_axes(f"{chrom} (Mb)", "Tumors, by copy number", width=FULL_WIDTH_INCHES, height=3.2)
        lines = LineCollection(
            list(np.stack([np.c_[segments.start / 1e6, rows], np.c_[segments.end / 1e6, rows]], axis=1)),
            array=segments.log2_ratio,
            cmap=DIVERGING,
            norm=Normalize(-_MAX_TRACK_LOG2_RATIO, _MAX_TRACK_LOG2_RATIO),
            linewidths=max(_TRACK_HEIGHT_POINTS / len(shown_ids), 0.6),
            rasterized=True,
        )
        axes.add_collection(lines)
        axes.vlines([first_pos / 1e6, last_pos / 1e6], 0, len(shown_ids), color=BLACK, linewidth=0.7, zorder=3)
        axes.set(xlim=np.divide(window_bp, 1e6), ylim=(len(shown_ids), 0))
        figure.colorbar(lines, label="log2 ratio", extend="both")
        yield Chart(f"Segments around {gene.symbol}, which lies between the black lines.", figure)


def _plot_tumors(tumors: pd.DataFrame) -> Figure:
    """Plot the sorted copy numbers, and each other measure against them. Without log2 ratios, calls are plotted."""
    column, label = ("log2_ratio", "Copy number (log2 ratio)") if tumors.log2_ratio.count() else ("call", "Call")
    labels = {EXPRESSION_COLUMN: "Expression (log2)", BETA_COLUMN: "Promoter methylation (beta)"}
    measures = [measure for measure in labels if tumors[measure].count()]
    figure, (first_axes, *panels) = create_panels(1 + len(measures), height=3.5)
    _draw_by_call(first_axes, tumors.assign(rank=np.arange(len(tumors))), "rank", column)
    first_axes.set(xlabel="Tumors", ylabel=label)
    for axes, measure in zip(panels, measures, strict=True):
        _draw_by_call(axes, tumors, column, measure)
        axes.set(xlabel=label, ylabel=labels[measure])
    handles = [Patch(color=CALL_COLORS[call], label=CALL_LABELS[call]) for call in tumors.call.unique()]
    first_axes.legend(handles=handles, fontsize=8)
    return figure


def _draw_by_call(axes: Axes, tumors: pd.DataFrame, x_column: str, y_column: str) -> None:
    for call, color in CALL_COLORS.items():
        rows = tumors[tumors.call == call]
        draw_points(axes, rows[x_column], rows[y_column], color=color)
