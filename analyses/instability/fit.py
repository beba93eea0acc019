"""The steps of the instability analysis."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import FloatArray, StringArray
from methylhouse.analyses.framework.blocks import Block
from methylhouse.analyses.framework.prediction import read_features
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Result, Step
from methylhouse.analyses.instability import model
from methylhouse.analyses.instability.bands import BandStatistics, correlate_with_mfa
from methylhouse.analyses.instability.cpgs import CandidateCpgs, select_candidate_cpgs
from methylhouse.analyses.instability.finding import build_claim, describe_finding
from methylhouse.analyses.instability.inputs import InstabilityInputs
from methylhouse.analyses.instability.params import InstabilityParams
from methylhouse.analyses.stats.design import Design
from methylhouse.analyses.stats.multiple_testing import compute_q_values
from methylhouse.warehouse.messages import Option, format_command_option, render_message
lazy from methylhouse.analyses.instability import markers  # its kernels are slow to import

_MAX_SAMPLE_MISSING_FRACTION = 0.5
_PROFILED_MARKER_COUNT = 4
_SAMPLE_COLUMNS = ["sample_id", "patient_id", "tissue", "part", "missing", "mfa", "days", "event", "stage"]


class _EarlyStop(Exception):
    """The step named `step` left no input for the next. `reason` becomes the finding's last sentence."""

    def __init__(self, step: str, reason: str) -> None:
        self.step, self.reason = step, reason


@dataclass
class _ResultBuilder:
    """Accumulates the outputs of the steps, so that the analysis can stop after any of them."""

    samples: pd.DataFrame
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    scores: list[pd.DataFrame] = field(default_factory=list)
    metrics: pd.DataFrame = field(default_factory=pd.DataFrame)

    def build_result(self, params: InstabilityParams, stop: _EarlyStop | None = None) -> Result:
        tables = self.tables | {"samples": self.samples[_SAMPLE_COLUMNS]}
        return Result(
            finding=describe_finding(tables, stop.reason if stop else None, params),
            claim=build_claim(tables, stop.step if stop else None),
            tables=tables,
            scores=pd.concat(self.scores, ignore_index=True) if self.scores else None,
            metrics=self.metrics,
            steps=self.steps,
            stopped_at=stop.step if stop else None,
        )


def fit_instability(inputs: InstabilityInputs, params: InstabilityParams, random_streams: RandomStreams) -> Result:
    """Score each tumor's methylation instability (MFA), and screen the genes that correlate with it for survival.

    Args:
        inputs: Betas, expression, annotation and outcomes. Only training samples affect models and thresholds.
        params: The settings of each step.
        random_streams: Supplies the sign flips, permutations and bootstrap resamples.

    Returns:
        The result, whose `stopped_at` names the step that selected nothing, if any.
    """
    builder = _ResultBuilder(inputs.samples.assign(missing=np.nan, mfa=np.nan))
    try:
        _require_training_tumors(inputs, params)
        tumors, gene_scores = _score_genes(builder, inputs, params, random_streams)
        _score_mfa(builder, tumors, gene_scores, params)
        related_scores = _select_related_genes(builder, inputs, tumors, gene_scores, params, random_streams)
        selected_markers = _screen_for_survival(builder, inputs, tumors, related_scores, params)
        _validate_markers(builder, inputs, tumors, related_scores, selected_markers, params, random_streams)
    except _EarlyStop as stop:
        return builder.build_result(params, stop)
    return builder.build_result(params)


def _require_training_tumors(inputs: InstabilityInputs, params: InstabilityParams) -> None:
    tumor_count, required_count = inputs.training_tumor_count, params.min_df + 2
    if tumor_count < required_count:
        reason = t"The training set has {tumor_count} tumors, and gene models need {required_count}."
        if params.split == "paired":
            reason += t" Only paired tumors train: try {Option('split', 'holdout')}."
        raise _EarlyStop("training set", render_message(reason, format_command_option))


def _select_cpgs(
    builder: _ResultBuilder, inputs: InstabilityInputs, params: InstabilityParams, random_streams: RandomStreams
) -> CandidateCpgs:
    candidates = select_candidate_cpgs(inputs, params, random_streams)
    builder.tables["sam"] = candidates.sam
    builder.steps += candidates.steps
    if candidates.cpgs.empty:
        criterion = (
            "differs between tumors and their normals" if len(candidates.sam) else "is measured and varies enough"
        )
        raise _EarlyStop("CpGs", f"No CpG {criterion}, so no gene was scored.")
    return candidates


def _fit_gene_models(
    builder: _ResultBuilder, inputs: InstabilityInputs, candidates: CandidateCpgs, params: InstabilityParams
) -> tuple[pd.DataFrame, FloatArray]:
    """Return the selected rows of the table `regression`, and their betas of shape (terms, samples)."""
    regression = model.build_regression_table(inputs, candidates, params)
    terms = regression[regression.selected]
    note = f"of {len(regression):,} near an expressed gene"
    builder.steps.append(Step("CpGs related to expression", len(terms), note))
    if terms.empty:
        builder.tables["regression"] = regression.assign(median=np.nan, mean=np.nan, sd=np.nan)
        raise _EarlyStop("regression", "No CpG is related to its gene's expression, so no gene was scored.")
    betas = read_features(candidates.betas, terms.probe_id.to_numpy())
    terms = model.add_training_statistics(terms, betas, inputs)
    builder.tables["regression"] = regression.join(terms[["median", "mean", "sd"]])
    return terms, betas


def _score_genes(
    builder: _ResultBuilder, inputs: InstabilityInputs, params: InstabilityParams, random_streams: RandomStreams
) -> tuple[pd.DataFrame, Block]:
    """Select CpGs and fit the gene models. Return the tumors that can be scored, and their gene scores."""
    candidates = _select_cpgs(builder, inputs, params, random_streams)
    terms, betas = _fit_gene_models(builder, inputs, candidates, params)

    builder.samples["missing"] = np.isnan(betas).mean(axis=0)
    is_scored = (builder.samples.missing <= _MAX_SAMPLE_MISSING_FRACTION).to_numpy()
    if not is_scored.all():
        builder.steps.append(Step("Samples that lack most of those CpGs left out", int((~is_scored).sum())))
    samples = builder.samples[is_scored]
    genes, scores = model.compute_gene_scores(terms, betas.compress(is_scored, axis=1))
    builder.tables["gene_scores"] = _melt_matrix(scores.astype(np.float32), genes, samples.sample_id, "gene", "score")
    gene_table = model.build_gene_table(terms, inputs.cytobands)
    builder.tables["genes"] = gene_table.assign(r=np.nan, p=np.nan, q=np.nan, related=False)
    builder.steps.append(Step("Genes scored", len(genes)))
    is_tumor = (samples.tissue != "normal").to_numpy()
    return samples[is_tumor], Block(genes, scores.compress(is_tumor, axis=1))


def _score_mfa(builder: _ResultBuilder, tumors: pd.DataFrame, gene_scores: Block, params: InstabilityParams) -> None:
    bands = BandStatistics.from_scores(gene_scores.values, builder.tables["genes"].cytoband, params.min_band)
    builder.steps.append(Step("Cytobands with enough scored genes", int(bands.is_tested.sum())))
    if not bands.is_tested.any():
        raise _EarlyStop("bands", f"No cytoband holds {params.min_band} scored genes, so there is no MFA.")
    tested_bands = bands.names[bands.is_tested]
    builder.tables["bands"] = _melt_matrix(
        bands.compute_t_statistics(), tested_bands, tumors.sample_id, "cytoband", "t"
    )
    mfa = bands.compute_mfa()
    builder.samples.loc[tumors.index, "mfa"] = mfa
    builder.scores.append(tumors[["sample_id", "part"]].assign(score="mfa", value=mfa))


def _select_related_genes(
    builder: _ResultBuilder,
    inputs: InstabilityInputs,
    tumors: pd.DataFrame,
    gene_scores: Block,
    params: InstabilityParams,
    random_streams: RandomStreams,
) -> Block:
    """Return the rows of `gene_scores` that correlate with MFA in the training tumors."""
    genes = builder.tables["genes"]
    training_tumors = tumors[tumors.part == "train"]
    training_scores = gene_scores.values[:, : len(training_tumors)]
    design = Design.from_frame(training_tumors[list(dict.fromkeys(params.adjust))])
    confounder_terms = np.c_[
        inputs.purity_terms.loc[training_tumors.index], inputs.batch_terms.loc[training_tumors.index]
    ]
    r, p = correlate_with_mfa(
        training_scores,
        BandStatistics.from_scores(training_scores, genes.cytoband, params.min_band),
        random_streams.draw_permutations("mfa_shuffles", len(training_tumors), params.permutations),
        np.c_[design.build_matrix(training_tumors), confounder_terms],
        own_band=params.own_band,
    )
    genes = genes.assign(r=r, p=p, q=compute_q_values(p))
    is_related = (genes["q" if "mfa" in params.correct else "p"] < params.mfa_p).to_numpy()
    builder.tables["genes"] = genes.assign(related=is_related)
    unused_covariates = sorted(set(params.adjust) - {term.column for term in design.terms})
    note = f"not adjusted for {', '.join(unused_covariates)}: unknown or constant" if unused_covariates else None
    builder.steps.append(Step("Genes that follow MFA", int(is_related.sum()), note))
    if not is_related.any():
        raise _EarlyStop("MFA", "So none was screened for survival.")
    return Block(gene_scores.features[is_related], gene_scores.values[is_related])


def _screen_for_survival(
    builder: _ResultBuilder,
    inputs: InstabilityInputs,
    tumors: pd.DataFrame,
    gene_scores: Block,
    params: InstabilityParams,
) -> pd.DataFrame:
    """Return the selected rows of the table `screen`, sorted by p. Their index refers to the rows of `gene_scores`."""
    train = markers.SurvivalData.from_part(tumors, gene_scores.values, inputs, "train")
    if train.outcome.event_count < params.min_events:
        events = f"{train.outcome.event_count} events for {params.endpoint or 'os'}"
        reason = f"No marker was sought: the training set has {events}, and a screen needs {params.min_events}."
        raise _EarlyStop("events", reason)
    screen = markers.build_screen_table(gene_scores.features, train, params)
    selected_markers = screen[screen.selected].sort_values("p", kind="stable")
    builder.tables["screen"] = screen
    builder.steps += [
        Step("Genes that pass the log-rank screen", int((screen.logrank_p < params.survival_p).sum())),
        Step("Genes that pass the Cox screen too", len(selected_markers)),
    ]
    if selected_markers.empty:
        raise _EarlyStop("survival screen", "None passes the survival screens, so there is no marker.")
    return selected_markers


def _validate_markers(
    builder: _ResultBuilder,
    inputs: InstabilityInputs,
    tumors: pd.DataFrame,
    gene_scores: Block,
    selected_markers: pd.DataFrame,
    params: InstabilityParams,
    random_streams: RandomStreams,
) -> None:
    """Evaluate the markers on the test set and its subgroups, and record the first marker's risk as a score."""
    risks = markers.compute_risks(selected_markers, gene_scores.values[selected_markers.index])
    train, test = (markers.SurvivalData.from_part(tumors, risks, inputs, part) for part in ("train", "test"))
    marker_table = markers.build_marker_table(selected_markers, train, test, params)
    builder.tables["markers"] = marker_table
    for diagnostic in markers.check_marker_hazards(marker_table, train, params):
        inputs.record_diagnostic(diagnostic)
    builder.tables |= markers.build_subgroup_tables(selected_markers, test, params)
    profiled_genes = selected_markers.gene[:_PROFILED_MARKER_COUNT]
    builder.tables["profiles"] = _build_profile_table(
        inputs, tumors, profiled_genes, risks, builder.tables["regression"]
    )
    builder.metrics = markers.compute_metrics(train, test, inputs.clinical_columns, params, random_streams)
    builder.steps.append(Step("Markers confirmed in the test set", marker_table.gene[marker_table.confirmed].nunique()))
    labels = np.where(markers.is_high_risk(selected_markers, risks)[0], "high", "low")
    builder.scores.append(tumors[["sample_id", "part"]].assign(score="risk", value=risks[0], label=labels))


def _build_profile_table(
    inputs: InstabilityInputs, tumors: pd.DataFrame, genes: pd.Series, risks: FloatArray, regression: pd.DataFrame
) -> pd.DataFrame:
    """Build the table `profiles` for `genes`, which correspond to the leading rows of `risks`."""
    sample_ids = tumors.sample_id.tolist()
    gene_by_probe = inputs.find_gene_probes(genes.to_numpy())
    beta_block = inputs.betas.select_subset(features=gene_by_probe.index, samples=sample_ids).load_values()
    expression_block = inputs.expression.select_subset(features=genes, samples=sample_ids).load_values()
    betas = pd.DataFrame(beta_block.values, beta_block.features, dtype=float)
    expression = pd.DataFrame(expression_block.values, expression_block.features, dtype=float)

    profiles = []
    for gene, risk in zip(genes, risks, strict=False):
        gene_terms = regression[regression.selected & (regression.gene == gene)]
        top_probe_id = gene_terms.probe_id[(gene_terms.coefficient.abs() * gene_terms.sd).idxmax()]
        mean_beta = betas[betas.index.map(gene_by_probe) == gene].mean()
        profile = pd.DataFrame(
            {"beta": betas.loc[top_probe_id], "mean_beta": mean_beta, "expression": expression.loc[gene]}
        )
        profiles.append(profile.assign(gene=gene, sample_id=sample_ids, risk=risk, probe_id=top_probe_id))
    return pd.concat(profiles)


def _melt_matrix(
    values: FloatArray, row_names: StringArray, sample_ids: pd.Series, row_column: str, value_column: str
) -> pd.DataFrame:
    """Convert `values` of shape (rows, samples) to long format. Categoricals avoid millions of repeated strings."""
    row_count, sample_count = values.shape
    columns = {
        row_column: pd.Categorical.from_codes(np.arange(row_count, dtype=np.int32).repeat(sample_count), row_names),
        "sample_id": pd.Categorical.from_codes(np.tile(np.arange(sample_count, dtype=np.int32), row_count), sample_ids),
        value_column: values.ravel(),
    }
    return pd.DataFrame(columns, copy=False)
