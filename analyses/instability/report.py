"""The report of an instability run."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from methylhouse.analyses.baseline.sections import build_baseline_section
from methylhouse.analyses.figures.basic import draw_volcano
from methylhouse.analyses.figures.heatmap import plot_heatmap
from methylhouse.analyses.figures.performance import plot_model_comparison
from methylhouse.analyses.figures.style import create_axes
from methylhouse.analyses.figures.survival import (
    draw_time_dependent_roc,
    format_duration,
    plot_hazard_ratios,
    plot_survival_curves,
    plot_survival_panels,
)
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.instability import figures
from methylhouse.analyses.instability.copy_number_report import build_copy_number_sections
from methylhouse.analyses.instability.params import InstabilityParams
from methylhouse.analyses.preprocessing import prepare
from methylhouse.analyses.stats.ranks import compute_kruskal_p
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.warehouse.runs import StoredRun

_MAX_HEATMAP_GENES = 300
_MAX_HEATMAP_SAMPLES = 1000
_MAX_SCATTER_GENES = 4
_MAX_FOREST_PLOT_ROWS = 15
_MAX_SUBGROUP_CHARTS = 6
_PART_LABELS = frozendict(train="training set", test="test set")


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield one section per step that `run` completed."""
    params = InstabilityParams.from_mapping(run.params)
    samples, genes = run.read_table("samples").set_index("sample_id"), run.read_table("genes")
    if len(tumors := samples[samples.tissue != "normal"].reset_index()):
        yield build_baseline_section(run, tumors, tumors.part)
    if len(regression := run.read_table("regression")):
        yield _build_gene_model_section(run, regression, genes)
    if samples.mfa.count():
        yield _build_mfa_section(run, samples, genes)
        yield from build_copy_number_sections(run)
        yield _build_related_gene_section(run, samples, genes.dropna(subset="r"))
    screen, markers = run.read_table("screen"), run.read_table("markers")
    if len(screen):
        yield _build_screen_section(screen, markers, params.horizon)
    if len(markers):
        top_gene = markers.gene.iloc[0]
        profiles = run.read_table("profiles").join(samples, on="sample_id")
        cutoff = screen.set_index("gene").cutoff[top_gene]
        yield _build_top_marker_section(run, profiles, markers[markers.gene == top_gene], cutoff, params.horizon)
        if len(other_profiles := profiles[profiles.gene != top_gene].dropna(subset=["days", "event"])):
            yield _build_other_marker_section(other_profiles, screen.set_index("gene").cutoff)
        if len(subgroups := run.read_table("subgroups")):
            yield _build_subgroup_section(run, subgroups, profiles[profiles.gene == top_gene], cutoff)


def _build_gene_model_section(run: StoredRun, regression: pd.DataFrame, genes: pd.DataFrame) -> Section:
    sam, terms = run.read_table("sam"), regression[regression.selected]
    items: list[Chart | DataTable] = []
    text = f"{len(terms):,} CpGs are related to the expression of their nearest gene, and give {len(genes):,} scores."
    if len(sam):
        figure, axes = create_axes("Mean beta, tumor minus normal")
        draw_volcano(axes, sam.delta.to_numpy(), sam.p.to_numpy(), sam.selected.to_numpy(bool))
        items.append(Chart("Paired SAM; differential CpGs are colored", figure))
        counts = genes.methylation.value_counts()
        text += f" {counts.get('hyper', 0):,} genes are hypermethylated, and {counts.get('hypo', 0):,} hypomethylated."
    else:
        text += " SAM was skipped because of too few matched normals, so no gene is labeled hyper- or hypomethylated."
    if len(terms):
        sql = "SELECT avg(score) AS score FROM instability.gene_scores WHERE run_id = ? GROUP BY gene ORDER BY gene"
        mean_scores = run.connection.fetch_frame(sql, [run.run_id]).score.to_numpy()
        items += [
            Chart("Each gene's mean score, beside a normal density", figures.plot_score_distribution(mean_scores)),
            Chart("Effects of the CpGs on expression", figures.plot_cpg_effects(regression)),
        ]
        columns = ["gene", "probe_id", "delta", "coefficient", "se", "p", "q"]
        items.append(DataTable("CpGs of the gene scores", terms.sort_values("p")[columns]))
    return Section("Gene models", text, items)


def _build_mfa_section(run: StoredRun, samples: pd.DataFrame, genes: pd.DataFrame) -> Section:
    tumors = samples.dropna(subset="mfa")
    cytobands = genes.cytoband.dropna().drop_duplicates()
    t_statistics = _read_submatrix(run, "bands", "cytoband", "t", cytobands, _subsample_for_heatmap(tumors))
    tertile_indexes = (3 * (tumors.mfa.rank() - 1) // len(tumors)).astype(int)
    tertiles = pd.Series(np.array(["low", "middle", "high"])[tertile_indexes], tumors.index)
    heatmap = plot_heatmap(
        t_statistics.to_numpy(),
        "t",
        rows=list(t_statistics.index),
        groups=tertiles[t_statistics.columns],
        centered=True,
    )
    charts = [
        Chart("Each cytoband's t statistic in each tumor, under its third of MFA", heatmap),
        Chart("MFA of each tumor", figures.plot_mfa_histogram(tumors)),
    ]
    if len(staged_tumors := tumors.dropna(subset="stage")):
        p = compute_kruskal_p(staged_tumors.mfa.to_numpy(), staged_tumors.stage.to_numpy())
        charts.append(Chart("MFA by stage", figures.plot_by_stage(staged_tumors.mfa, staged_tumors.stage, "MFA", p)))
    text = (
        "MFA sums how far each band's gene scores lie from the rest. It is a statistic of methylation, not of "
        "aneuploidy, and its size and direction depend on the gene models: compare it only within one model."
    )
    return Section("Instability", text, charts)


def _build_related_gene_section(run: StoredRun, samples: pd.DataFrame, genes: pd.DataFrame) -> Section:
    related = genes[genes.related].sort_values("r", key=np.abs, ascending=False)
    text = f"{len(related):,} of {len(genes):,} genes correlate with MFA in the training tumors."
    items: list[Chart | DataTable] = [Chart("Genes against MFA", figures.plot_correlation_histogram(genes))]
    if len(related):
        top_genes = related.gene[:_MAX_HEATMAP_GENES]
        scores = _read_submatrix(run, "gene_scores", "gene", "score", top_genes, _subsample_for_heatmap(samples))
        plotted_samples = samples.loc[scores.columns]
        z_scores = scores.sub(scores.mean(axis=1), axis=0).div(scores.std(axis=1), axis=0)
        scatter_plots = figures.plot_scores_against_mfa(
            scores, related[:_MAX_SCATTER_GENES], plotted_samples.mfa.dropna()
        )
        heatmap = plot_heatmap(
            z_scores.to_numpy(), "z score", rows=list(z_scores.index), groups=plotted_samples.tissue, centered=True
        )
        items += [
            Chart("The strongest of them", scatter_plots),
            Chart(f"Scores of the {len(z_scores):,} strongest genes, clustered over tumors and normals", heatmap),
            DataTable("Genes that follow MFA", related.drop(columns="related")),
        ]
    return Section("Genes that follow MFA", text, items)


def _build_screen_section(screen: pd.DataFrame, markers: pd.DataFrame, horizon_days: int) -> Section:
    text = f"{screen.selected.sum():,} of {len(screen):,} genes passed both screens in the training set."
    items: list[Chart | DataTable] = []
    for part, part_markers in markers.dropna(subset="hazard_ratio").groupby("part", sort=False):
        top_markers = part_markers[:_MAX_FOREST_PLOT_ROWS]
        forest_plot = plot_hazard_ratios(list(top_markers.gene), top_markers)
        items.append(Chart(f"Hazard ratios per SD of risk, {_PART_LABELS[part]}", forest_plot))
    if len(markers):
        text += " Their training estimates are optimistic, as they were selected on those tumors."
        items.append(DataTable(f"Markers, with survival and AUC at {format_duration(horizon_days)}", markers))
    columns = ["gene", "logrank_p", "logrank_q", "hazard_ratio", "lower", "upper", "p", "q", "selected"]
    items.append(DataTable("Every gene screened", screen.sort_values("p")[columns]))
    return Section("Survival screens", text, items)


def _build_top_marker_section(
    run: StoredRun, profiles: pd.DataFrame, marker_rows: pd.DataFrame, cutoff: float, horizon_days: int
) -> Section:
    """Interleave the training and test charts of one gene, whose rows of the table `markers` are `marker_rows`."""
    gene = marker_rows.gene.iloc[0]
    charts_by_part = [_build_marker_charts(profiles, row, cutoff, horizon_days) for row in marker_rows.itertuples()]
    charts = [chart for chart_pair in zip_longest(*charts_by_part) for chart in chart_pair if chart]
    test_metrics = run.metrics[run.metrics.part == "test"]
    if test_metrics.model.nunique() > 1:
        charts.append(Chart("Beside the clinical model, test set", plot_model_comparison(test_metrics)))
    verdict = "confirms" if marker_rows.confirmed.any() else "does not confirm"
    text = f"{gene} has the smallest p in training, and gives the score risk. The test set {verdict} it."
    return Section(f"The first marker: {gene}", text, charts)


def _build_marker_charts(profiles: pd.DataFrame, marker_row: Any, cutoff: float, horizon_days: int) -> Iterator[Chart]:
    """Yield the charts of `marker_row`, a named tuple of the table `markers`: one gene in one part."""
    part_label = _PART_LABELS[marker_row.part]
    part_profiles = profiles[profiles.part == marker_row.part].dropna(subset=["days", "event"])
    tumors = part_profiles[part_profiles.gene == marker_row.gene]
    outcome = Outcome.from_arrays(tumors.days, tumors.event)
    yield Chart(
        f"Kaplan-Meier curves by risk, {part_label}", plot_survival_curves(_label_risk(tumors, cutoff), outcome)
    )
    yield Chart(f"Risk against methylation and expression, {part_label}", figures.plot_risk_profile(tumors, cutoff))
    if tumors.stage.count():
        figure = figures.plot_by_stage(tumors.risk, tumors.stage, "Risk", marker_row.stage_p)
        yield Chart(f"Risk by stage, {part_label}", figure)
    if outcome.event_count:
        figure, axes = create_axes()
        draw_time_dependent_roc(axes, tumors.risk.to_numpy(), outcome)
        yield Chart(f"ROC over time, {part_label}", figure)
    if not np.isnan(marker_row.auc):
        risk_by_gene = {gene: rows.risk.to_numpy() for gene, rows in part_profiles.groupby("gene", sort=False)}
        caption = f"ROC of the first markers at {format_duration(horizon_days)}, {part_label}"
        yield Chart(caption, figures.plot_marker_roc_curves(risk_by_gene, outcome, horizon_days))


def _build_other_marker_section(profiles: pd.DataFrame, cutoffs: pd.Series) -> Section:
    """Plot the markers after the first, from their rows of the table `profiles` that have follow-up."""
    panels = {
        f"{gene}, {_PART_LABELS[part]}": (_label_risk(rows, cutoffs[gene]), Outcome.from_arrays(rows.days, rows.event))
        for (gene, part), rows in profiles.groupby(["gene", "part"], sort=False)
    }
    charts = [Chart("Kaplan-Meier curves of the next markers", plot_survival_panels(panels))]
    part = "test" if (profiles.part == "test").any() else "train"
    for gene, rows in profiles[profiles.part == part].groupby("gene", sort=False):
        caption = f"Risk of {gene} against methylation and expression, {_PART_LABELS[part]}"
        charts.append(Chart(caption, figures.plot_risk_profile(rows, cutoffs[gene])))
    return Section("The next markers", "Curves are unadjusted, and those of the training set are optimistic.", charts)


def _build_subgroup_section(
    run: StoredRun, subgroups: pd.DataFrame, marker_profile: pd.DataFrame, cutoff: float
) -> Section:
    tumors_by_subgroup = run.read_table("subgroup_members").merge(marker_profile).groupby(["variable", "level"])
    tests = subgroups[subgroups.gene == marker_profile.gene.iloc[0]].dropna(subset="logrank_p")
    items: list[Chart | DataTable] = []
    for row in tests.nlargest(_MAX_SUBGROUP_CHARTS, "events").sort_index().itertuples():
        tumors = tumors_by_subgroup.get_group((row.variable, row.level))
        figure = plot_survival_curves(_label_risk(tumors, cutoff), Outcome.from_arrays(tumors.days, tumors.event))
        items.append(Chart(f"{row.gene} in the test tumors of {row.variable} {row.level} (q = {row.q:.2g})", figure))
    text = "High against low risk within subgroups of the test set. q corrects for every marker and subgroup."
    return Section("Subgroups", text, [*items, DataTable("Each marker in each subgroup", subgroups)])


def _read_submatrix(
    run: StoredRun, table: str, row_column: str, value_column: str, row_names: pd.Series, sample_ids: pd.Index
) -> pd.DataFrame:
    """Read selected cells of a long-format `table` that is too large to read whole, pivoted to (rows, samples)."""
    sql = f"""SELECT {row_column}, sample_id, {value_column} FROM instability.{table}
              WHERE run_id = ? AND {row_column} IN (SELECT unnest(?)) AND sample_id IN (SELECT unnest(?))"""
    cells = run.connection.fetch_frame(sql, [run.run_id, list(row_names), list(sample_ids)])
    return cells.pivot(index=row_column, columns="sample_id", values=value_column)


def _subsample_for_heatmap(samples: pd.DataFrame) -> pd.Index:
    """Return at most `_MAX_HEATMAP_SAMPLES` evenly spaced sample IDs."""
    stride = 1 + (len(samples) - 1) // _MAX_HEATMAP_SAMPLES
    return samples.index[::stride]


def _label_risk(tumors: pd.DataFrame, cutoff: float) -> pd.Series:
    return (tumors.risk > cutoff).map({True: "high", False: "low"})


def describe_methods(run: StoredRun) -> str:
    """Return the methods paragraph for the parameters of `run`."""
    params = InstabilityParams.from_mapping(run.params)

    def format_threshold(step: str, threshold: float) -> str:
        return f"{'Benjamini-Hochberg q' if step in params.correct else 'uncorrected p'} < {threshold:g}"

    builtin_splits = {"paired": "Tumors with a matched normal", None: "All tumors"}
    training_source = builtin_splits.get(params.split, f"The split {params.split}")
    adjustment = f", adjusted for {', '.join(params.adjust)}" if params.adjust else ""
    band_exclusion = "" if params.own_band else " computed without their own band"
    confirming_test = "Cox model" if params.confirm_by == "cox" else "log-rank test"
    survival_threshold = format_threshold("survival", params.survival_p)
    if len(run.read_table("sam")):
        cpg_selection = (
            f"CpGs were compared with the matched normals by paired SAM ({params.sam_permutations} sign flips; "
            f"q < {params.fdr:g} and a change in beta above {params.min_delta:g})."
        )
    else:
        cpg_selection = (
            f"With fewer than {params.min_pairs} pairs SAM was skipped, and CpGs with an SD above {params.min_sd:g} "
            "were used."
        )
    sentences = [
        f"{training_source} gave the training set. {prepare.describe_preprocessing(run.params)}",
        f"Probes and genes with at most {params.max_missing:.0%} missing values there were kept, and missing values "
        "were imputed with the training median.",
        cpg_selection,
        "Each gene's log2 expression was regressed on the CpGs whose nearest TSS is its own, and its score is the sum "
        f"of coefficient times beta over those with {format_threshold('regression', params.regression_p)}.",
        f"In each tumor, each cytoband with at least {params.min_band} scored genes was compared with all other genes "
        "by Welch's t, and MFA is the sum of |t|.",
        f"Gene scores were correlated with MFA{band_exclusion}{adjustment} ({params.permutations:,} permutations, "
        f"{format_threshold('mfa', params.mfa_p)}).",
        f"Given {params.min_events} or more events for {params.endpoint or 'os'}, those genes were screened by the "
        f"log-rank test at the median (p < {params.survival_p:g}) and by Cox regression{adjustment} "
        f"({survival_threshold}).",
        "Risk is the Cox coefficient times the score, cut at the training median. A marker was confirmed if the "
        f"{confirming_test} in the test set had the same direction, with {survival_threshold}.",
    ]
    corrected_assays = run.steps.step.str.extract(r"^Batches of (\w+) adjusted by ComBat")[0].dropna()
    if len(corrected_assays) and not params.batch:
        sentences.insert(1, f"The plate was removed from {' and '.join(corrected_assays)} with parametric ComBat.")
    if run.params.get("purity", "ignore") != "ignore" or run.params.get("technical"):
        sentences.append(
            "Correlations and Cox models were also adjusted for purity and batch, as the diagnostics state."
        )
    return " ".join(sentences)
