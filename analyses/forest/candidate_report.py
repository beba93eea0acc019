"""The report section on a forest's candidates: survival, expression, and their position among the loaded regions."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import spearmanr

from methylhouse.analyses.figures.basic import draw_points
from methylhouse.analyses.figures.style import BLUE, FULL_WIDTH_INCHES, GRAY, ORANGE, create_figure, create_panels
from methylhouse.analyses.figures.survival import plot_survival_panels
from methylhouse.analyses.forest.params import ForestParams
from methylhouse.analyses.framework.loaded_values import read_loaded_betas, read_loaded_expression
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.stats.multiple_testing import compute_q_values
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.warehouse.runs import StoredRun

_MAX_SURVIVAL_PANELS = 20
_MAX_EXPRESSION_PANELS = 8
_MIN_CORRELATED_TUMORS = 10
_MAX_LOCI = 6
_MAX_TRACKS = 4
_FLANK_BP = 1_000_000  # Partially methylated domains span several hundred kb to a few Mb.
_BP_PER_MB = 1e6


def build_candidate_section(
    run: StoredRun, predictions: pd.DataFrame, differential: pd.DataFrame, params: ForestParams
) -> Section:
    """Build the section from the result tables `predictions` and `differential`, and the current references."""
    candidates = run.read_table("candidates").dropna(axis=1, how="all")
    criterion = f"within {params.window:,} bp of a TSS and has a Gini importance above {params.min_gini:g}"
    if run.verdict == "confounded":
        return Section("Candidate genes", "None is listed, because the run is confounded.")
    if candidates.empty:
        return Section("Candidate genes", f"No CpG lies {criterion}.")
    candidates = candidates.merge(_read_annotation(run, candidates.probe_id), how="left")
    items = [
        DataTable("Candidates", candidates.dropna(axis=1, how="all")),
        # Among pooled cohorts, these two would show differences between the cohorts.
        *(() if run.requested_cohorts else _build_survival_charts(run, candidates, predictions)),
        *(() if run.requested_cohorts else _build_expression_items(run, candidates, predictions.sample_id)),
        *_build_track_charts(run, candidates.dropna(subset="pos").drop_duplicates("gene"), differential),
    ]
    text = f"A candidate's CpG lies {criterion}. Test one in other patients with `methylhouse run marker`."
    return Section("Candidate genes", text, items)


def _read_annotation(run: StoredRun, probe_ids: pd.Series) -> pd.DataFrame:
    return run.connection.fetch_frame(
        """SELECT probe_id, chrom, pos, regions FROM main.probes LEFT JOIN (
               SELECT probe_id,
                      string_agg(concat_ws(': ', nullif(collection, region_set), region_set), '; '
                                 ORDER BY collection, region_set) AS regions
               FROM main.probe_regions WHERE probe_id IN (SELECT unnest($probes)) GROUP BY 1
           ) USING (probe_id) WHERE probe_id IN (SELECT unnest($probes))""",
        {"probes": list(probe_ids)},
    )


def _build_survival_charts(run: StoredRun, candidates: pd.DataFrame, predictions: pd.DataFrame) -> Iterator[Chart]:
    followed = run.read_table("betas").merge(predictions.dropna(subset=["days", "event"]), on="sample_id")
    panels = {}
    for candidate in candidates.head(_MAX_SURVIVAL_PANELS).itertuples():
        rows = followed[followed.probe_id == candidate.probe_id]
        if rows.event.any():
            levels = np.where(rows.beta > rows.beta.median(), "high", "low")
            panels[f"{candidate.probe_id} ({candidate.gene})"] = levels, Outcome.from_arrays(rows.days, rows.event)
    if panels:
        caption = "Each candidate at its median, in the discovery set that chose it (optimistic)"
        yield Chart(caption, plot_survival_panels(panels))


def _build_expression_items(
    run: StoredRun, candidates: pd.DataFrame, sample_ids: pd.Series
) -> Iterator[Chart | DataTable]:
    expression = read_loaded_expression(run, candidates.gene).reindex(sample_ids)
    measured = candidates[candidates.gene.isin(expression.columns)]
    betas = read_loaded_betas(run, measured.probe_id).reindex(index=sample_ids, columns=measured.probe_id.unique())
    tests, value_pairs = [], []
    for probe_id, gene in zip(measured.probe_id, measured.gene, strict=True):
        pairs = pd.DataFrame({"beta": betas[probe_id], "expression": expression[gene]}).dropna()
        if len(pairs) >= _MIN_CORRELATED_TUMORS and (pairs.nunique() > 1).all():
            tests.append((probe_id, gene, len(pairs), *spearmanr(pairs.beta, pairs.expression)))
            value_pairs.append(pairs)
    if not tests:
        return
    table = pd.DataFrame(tests, columns=["probe_id", "gene", "n", "rho", "p"])
    table = table.assign(q=compute_q_values(table.p.to_numpy())).sort_values("p", kind="stable")
    figure, panels = create_panels(min(len(table), _MAX_EXPRESSION_PANELS), columns=4)
    for axes, row in zip(panels, table.itertuples(), strict=False):
        draw_points(axes, value_pairs[row.Index].beta, value_pairs[row.Index].expression, color=BLUE, markersize=3)
        axes.set(title=f"{row.gene}, rho = {row.rho:.2f}", xlabel=f"Beta of {row.probe_id}", ylabel="Log2 expression")
    yield Chart("Candidates against their genes' expression, the strongest first", figure)
    yield DataTable("Spearman's correlation with expression as loaded, not adjusted for purity or batch", table)


def _build_track_charts(run: StoredRun, candidates: pd.DataFrame, differential: pd.DataFrame) -> Iterator[Chart]:
    """Yield the loci of the first `candidates`, with a track for each of the region sets with the longest intervals."""
    loci = candidates.head(_MAX_LOCI)
    windows = "SELECT unnest($chroms::VARCHAR[]) AS chrom, unnest($centers::BIGINT[]) AS center"
    parameters = {"chroms": list(loci.chrom), "centers": list(map(int, loci.pos)), "flank": _FLANK_BP}
    regions = run.connection.fetch_frame(
        f"""SELECT DISTINCT concat_ws(': ', nullif(collection, region_set), region_set) AS track, chrom, first_pos,
                   last_pos
            FROM main.regions JOIN ({windows}) USING (chrom)
            WHERE last_pos >= center - $flank AND first_pos <= center + $flank""",
        parameters,
    )
    if regions.empty:
        return
    probes = run.connection.fetch_frame(
        f"""SELECT DISTINCT probe_id, chrom, pos FROM main.probes JOIN ({windows}) USING (chrom)
            WHERE abs(pos - center) <= $flank""",
        parameters,
    )
    median_lengths = (regions.last_pos - regions.first_pos).groupby(regions.track).median()
    figure = _plot_loci(loci, probes.merge(differential), regions, list(median_lengths.nlargest(_MAX_TRACKS).index))
    yield Chart("Tracks around the first candidates: differential CpGs in orange, and the loaded regions", figure)


def _plot_loci(loci: pd.DataFrame, probes: pd.DataFrame, regions: pd.DataFrame, tracks: list[str]) -> Figure:
    figure = create_figure(FULL_WIDTH_INCHES, (1.5 + 0.15 * len(tracks)) * len(loci))
    grid = figure.subplots(2 * len(loci), height_ratios=[6, len(tracks)] * len(loci)).reshape(-1, 2)
    for (axes, track_axes), locus in zip(grid, loci.itertuples(), strict=True):
        for is_selected, rows in probes[probes.chrom == locus.chrom].groupby("selected"):
            color = ORANGE if is_selected else GRAY
            draw_points(axes, rows.pos / _BP_PER_MB, rows.mean_case - rows.mean_control, color=color)
        axes.axhline(0, color=GRAY, linewidth=0.6)
        axes.set(ylabel="Beta difference", xticks=[])
        axes.set_title(f"{locus.gene}, {locus.probe_id} on {locus.chrom} (Mb)", loc="left", fontsize=9)
        for row, track in enumerate(tracks):
            intervals = regions[(regions.track == track) & (regions.chrom == locus.chrom)]
            spans = np.c_[intervals.first_pos, intervals.last_pos - intervals.first_pos + 1] / _BP_PER_MB
            track_axes.broken_barh(spans.tolist(), (row - 0.35, 0.7), color=BLUE, linewidth=0.4)
        track_axes.set_yticks(range(len(tracks)), tracks, fontsize=7)
        track_axes.set_ylim(len(tracks) - 0.5, -0.5)
        for panel in (axes, track_axes):
            panel.axvline(locus.pos / _BP_PER_MB, color="black", linestyle=":", linewidth=0.8)
            panel.set_xlim(max(locus.pos - _FLANK_BP, 0) / _BP_PER_MB, (locus.pos + _FLANK_BP) / _BP_PER_MB)
    return figure
