"""The page of one gene in one cohort: its probes, expression, mutations, copy number and survival."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from methylhouse.analyses.figures.basic import draw_bars, draw_boxes, draw_scatter
from methylhouse.analyses.figures.style import FULL_WIDTH_INCHES, GREEN, assign_group_colors, create_axes, create_panels
from methylhouse.analyses.figures.survival import plot_survival_curves
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.stats.correlation import compute_pearson
from methylhouse.analyses.stats.cox_model import fit_cox_model
from methylhouse.analyses.stats.ranks import compute_mann_whitney_p
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.report.copy_number import build_copy_number_sections, describe_copy_number
from methylhouse.report.gene_inputs import (
    BETA_COLUMN,
    EXPRESSION_COLUMN,
    MEASURE_COLUMNS,
    MUTATED_COLUMN,
    PROMOTER_WINDOW_BP,
    GenePageInputs,
)
from methylhouse.report.page import PageContent
from methylhouse.warehouse.messages import Option, format_command_option

_MAX_PLOTTED_PROBES = 60
_METHYLATED_BETA_THRESHOLD = 0.3
_SIGNIFICANCE_LEVEL = 0.05
_MIN_SAMPLES_PER_TISSUE = 3
_MIN_EVENTS = 10
_MIN_PATIENTS_PER_CURVE = 5
MEASURE_LABELS = {BETA_COLUMN: "Promoter methylation", EXPRESSION_COLUMN: "Expression", MUTATED_COLUMN: "Mutation"}
_MUTATION_CAPTIONS = frozendict(variant_class="Calls by class.", protein_change="The most common changes.")


def build_gene_page(gene: GenePageInputs) -> PageContent:
    """Return the content of the page of `gene`. Its sections are built lazily, so the snapshot must stay open."""
    subtitle_parts = ["Gene", *gene.descriptors]
    if gene.where:
        subtitle_parts.append(f"only {gene.where}")
    finding = (
        _join_sentences(
            _describe_tissue_means(gene, BETA_COLUMN),
            _describe_correlation(gene, "it"),
            _describe_mutation_rate(gene),
            describe_copy_number(gene),
        )
        or _describe_tissue_means(gene, EXPRESSION_COLUMN)
        or f"Cohort {gene.cohort} has no promoter methylation, expression or sequencing of {gene.symbol} in tumors."
    )
    return PageContent(
        f"{gene.symbol} in {gene.cohort}", " · ".join(subtitle_parts), finding, [], _build_sections(gene)
    )


def _join_sentences(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def _describe_tissue_means(gene: GenePageInputs, measure: str) -> str:
    tumors, normals = (gene.select_samples(measure, tissue=tissue)[measure] for tissue in ("tumor", "normal"))
    if tumors.empty:
        return ""
    text = f"{MEASURE_LABELS[measure]} of {gene.symbol} averages {tumors.mean():.2f} in {len(tumors):,} tumors"
    if min(len(tumors), len(normals)) >= _MIN_SAMPLES_PER_TISSUE:
        p_value = compute_mann_whitney_p(tumors.to_numpy(), normals.to_numpy())
        text += f" and {normals.mean():.2f} in {len(normals):,} normal samples (p = {p_value:.2g})"
    if measure == BETA_COLUMN:
        methylated_fraction = (tumors > _METHYLATED_BETA_THRESHOLD).mean()
        text += f"; {methylated_fraction:.0%} of the tumors are above {_METHYLATED_BETA_THRESHOLD}"
    return f"{text}."


def _describe_correlation(gene: GenePageInputs, methylation_noun: str) -> str:
    tumors = gene.select_samples(BETA_COLUMN, EXPRESSION_COLUMN)
    pair_count, r, p_value = compute_pearson(tumors.beta.to_numpy(), tumors.expression.to_numpy())
    if np.isnan(r):
        return ""
    if p_value >= _SIGNIFICANCE_LEVEL:
        trend = f"does not clearly follow {methylation_noun}"
    else:
        trend = f"{'falls' if r < 0 else 'rises'} as {methylation_noun} rises"
    return f"Expression {trend} (r = {r:.2f} in {pair_count:,} tumors, p = {p_value:.2g})."


def _describe_mutation_rate(gene: GenePageInputs) -> str:
    is_mutated = gene.select_samples(MUTATED_COLUMN).mutated
    if is_mutated.empty:
        return ""
    return (
        f"{gene.symbol} is mutated in {is_mutated.sum():,.0f} of {len(is_mutated):,} sequenced tumors "
        f"({is_mutated.mean():.1%})."
    )


def _describe_probe_selection(gene: GenePageInputs) -> str:
    used_probes = gene.probes[gene.probes.used]
    if gene.requested_probes:
        return f"Methylation is the mean beta of the chosen probes: {', '.join(used_probes.index)}."
    if used_probes.empty:
        return f"No measured probe lies within {PROMOTER_WINDOW_BP:,} bp of a transcription start site."
    probe_type = "CpG-island probes" if used_probes.promoter.any() else "probes, none of them in a CpG island,"
    return (
        f"Promoter methylation is the mean beta of the {probe_type} within {PROMOTER_WINDOW_BP:,} bp of a "
        f"transcription start site: {len(used_probes)} of the {len(gene.probes)} measured near {gene.symbol}. "
        f"`methylhouse gene {format_command_option(Option('probes'))}` chooses others."
    )


def _build_sections(gene: GenePageInputs) -> Iterator[Section]:
    yield _build_probes_section(gene)
    yield _build_expression_section(gene)
    yield _build_mutations_section(gene)
    yield from build_copy_number_sections(gene)
    yield _build_survival_section(gene)
    yield _build_methods_section(gene)


def _build_probes_section(gene: GenePageInputs) -> Section:
    if gene.probes.empty:
        return Section("Probes", "No measured probe lies near this gene, or the references probes and tss are missing.")
    probes = gene.probes.drop(columns="promoter")
    for tissue, tissue_betas in gene.betas.groupby(gene.subjects.tissue):
        probes[f"mean_{tissue}"] = tissue_betas.mean()
    tumors = gene.select_samples(EXPRESSION_COLUMN)
    tumor_betas = gene.betas.loc[tumors.index, probes.index].to_numpy().T
    probes["r_expression"] = compute_pearson(tumor_betas, tumors.expression).r
    caption = "Median beta of each probe, with the 10th to 90th percentile. Shaded probes make the gene's value."
    table = DataTable("Probes, with their correlation to expression", probes.dropna(axis=1, how="all").reset_index())
    return Section("Probes", _describe_probe_selection(gene), [Chart(caption, _plot_probe_track(gene)), table])


def _plot_probe_track(gene: GenePageInputs) -> Figure:
    nearest_probe_ids = gene.probes.tss_distance.abs().fillna(0).nsmallest(_MAX_PLOTTED_PROBES).index
    probes = gene.probes[gene.probes.index.isin(nearest_probe_ids)]
    figure, axes = create_axes(
        "Probes along the chromosome, with bp from the nearest start site", "Beta", width=FULL_WIDTH_INCHES, height=4
    )
    positions = np.arange(len(probes))
    for position in positions[probes.used]:
        axes.axvspan(position - 0.5, position + 0.5, color=GREEN, alpha=0.1, linewidth=0)
    betas_by_tissue = dict(list(gene.betas[probes.index].dropna(how="all").groupby(gene.subjects.tissue)))
    colors = assign_group_colors(betas_by_tissue)
    for index, (tissue, betas) in enumerate(betas_by_tissue.items()):
        lower, median, upper = betas.quantile([0.1, 0.5, 0.9]).to_numpy()
        x, color = positions + 0.2 * (index - (len(betas_by_tissue) - 1) / 2), colors[tissue]
        axes.vlines(x, lower, upper, color=color, alpha=0.6)
        axes.plot(x, median, "o-", color=color, markersize=4, linewidth=0.6, label=f"{tissue} (n = {len(betas)})")
    labels = [
        probe_id if np.isnan(distance_bp) else f"{probe_id} ({distance_bp:+,.0f})"
        for probe_id, distance_bp in probes.tss_distance.items()
    ]
    axes.set_xticks(positions, labels, rotation=50, ha="right", rotation_mode="anchor", fontsize=7)
    axes.set(xlim=(-0.6, len(probes) - 0.4), ylim=(0, 1))
    if betas_by_tissue:
        figure.legend(loc="outside upper center", ncols=6)
    return figure


def _build_expression_section(gene: GenePageInputs) -> Section:
    text = _join_sentences(_describe_tissue_means(gene, EXPRESSION_COLUMN), _describe_correlation(gene, "methylation"))
    chart = _build_tissue_chart(gene)
    return Section(
        "Methylation and expression",
        text or "The cohort has no expression of this gene in tumors.",
        [chart] if chart else [],
    )


def _build_tissue_chart(gene: GenePageInputs) -> Chart | None:
    """Plot methylation and expression by tissue, and against each other. Return None if neither is measured."""
    unit = next(iter(gene.expression.unit), "log2")
    axis_labels = {
        BETA_COLUMN: "Promoter methylation (beta)",
        EXPRESSION_COLUMN: "Expression (log2)" if unit == "log2" else f"Expression (log2, from {unit})",
    }
    measures = [measure for measure in axis_labels if gene.samples[measure].notna().any()]
    if not measures:
        return None
    complete_samples = gene.samples.dropna(subset=list(axis_labels))
    figure, panels = create_panels(len(measures) if complete_samples.empty else len(measures) + 1, height=3.5)
    for axes, measure in zip(panels, measures, strict=False):
        draw_boxes(axes, gene.samples[measure], gene.samples.tissue)
        axes.set_ylabel(axis_labels[measure])
    if complete_samples.empty:
        return Chart("By tissue.", figure)
    draw_scatter(panels[-1], complete_samples.beta, complete_samples.expression, complete_samples.tissue)
    panels[-1].set(xlabel=axis_labels[BETA_COLUMN], ylabel=axis_labels[EXPRESSION_COLUMN])
    return Chart("By tissue, and methylation against expression.", figure)


def _build_mutations_section(gene: GenePageInputs) -> Section:
    calls, rate_sentence = gene.mutation_calls, _describe_mutation_rate(gene)
    if calls.empty:
        return Section("Mutations", rate_sentence or "No tumor of this cohort was sequenced.")
    charts = [
        Chart(caption, _plot_call_counts(calls[column]))
        for column, caption in _MUTATION_CAPTIONS.items()
        if column in calls
    ]
    text = f"{rate_sentence} Silent and filtered calls are listed, but not counted."
    return Section("Mutations", text, [*charts, DataTable("Every call", calls)])


def _plot_call_counts(categories: pd.Series) -> Figure:
    counts = categories.value_counts().head(10)
    figure, axes = create_axes("Calls", height=0.9 + 0.25 * len(counts))
    draw_bars(axes, counts.index.tolist(), counts)
    axes.locator_params("x", integer=True)
    return figure


class SurvivalModel(NamedTuple):
    """A one-variable Cox model: the caption and groups of its curves, their follow-up, and its one-row estimate."""

    caption: str
    groups: np.ndarray
    outcome: Outcome
    estimate: pd.DataFrame


def fit_survival_models(gene: GenePageInputs) -> Iterator[SurvivalModel]:
    """Fit a model for each measure that has enough events and variation in the tumors."""
    for measure in MEASURE_COLUMNS if gene.endpoint else ():
        tumors = gene.select_samples(measure).query("days > 0")
        outcome, values = Outcome.from_arrays(tumors.days, tumors.event), tumors[measure]
        cutoff, caption = _select_survival_cutoff(measure, values)
        is_high = values > cutoff
        if outcome.event_count < _MIN_EVENTS or min(is_high.sum(), (~is_high).sum()) < _MIN_PATIENTS_PER_CURVE:
            continue
        term = MEASURE_LABELS[measure]
        if measure == MUTATED_COLUMN:
            groups = np.where(is_high, "mutated", "wild type")
        else:
            groups = np.where(is_high, "high", "low")
            values, term = values / values.std(), f"{term}, per standard deviation"
        estimate = fit_cox_model(values, outcome).to_table([term])[["term", "hazard_ratio", "lower", "upper", "p"]]
        yield SurvivalModel(caption, groups, outcome, estimate.assign(n=len(tumors), events=outcome.event_count))


def _build_survival_section(gene: GenePageInputs) -> Section:
    if gene.endpoint is None:
        return Section("Survival", "The cohort has no survival data.")
    charts, estimates = [], []
    for caption, groups, outcome, estimate in fit_survival_models(gene):
        charts.append(Chart(caption, plot_survival_curves(groups, outcome, endpoint=gene.endpoint)))
        estimates.append(estimate)
    if not estimates:
        return Section("Survival", f"Too few events ({gene.endpoint}) or too little variation to compare tumors.")
    text = (
        f"The endpoint is {gene.endpoint}; {format_command_option(Option('endpoint'))} takes any of "
        f"{', '.join(gene.available_endpoints)}."
    )
    return Section("Survival", text, [*charts, DataTable("Hazard ratios, with 95% limits", pd.concat(estimates))])


def _select_survival_cutoff(measure: str, values: pd.Series) -> tuple[float, str]:
    """Return the value that separates the two Kaplan-Meier groups, and the chart's caption."""
    label = MEASURE_LABELS[measure]
    if measure == MUTATED_COLUMN:
        return 0, f"{label}."
    # A promoter is often methylated in a minority of tumors, which a median split would not isolate.
    if measure == BETA_COLUMN and 0.1 <= (values > _METHYLATED_BETA_THRESHOLD).mean() <= 0.9:
        return _METHYLATED_BETA_THRESHOLD, f"{label}, split at {_METHYLATED_BETA_THRESHOLD}."
    return values.median(), f"{label}, split at the median."


def _build_methods_section(gene: GenePageInputs) -> Section:
    values = gene.samples[["patient_id", "tissue", *MEASURE_COLUMNS]]
    values = values.dropna(subset=list(MEASURE_COLUMNS), how="all").dropna(axis=1, how="all")
    return Section(
        "Methods",
        "Values are as loaded: no probe is masked and no batch is corrected. Tests take one sample per patient and "
        "tissue. Tumor and normal are compared by the Mann-Whitney test, unpaired; r is Pearson's. Survival curves "
        f"split the tumors at a beta of {_METHYLATED_BETA_THRESHOLD} if that leaves a tenth on each side, and else at "
        "the median; hazard ratios come from one-variable Cox models. No p value is adjusted for clinical factors, or "
        "for the number of genes that you look at: for that, use `methylhouse run scan`.",
        [DataTable("The values behind this page", values.reset_index())] if len(values) else [],
    )
