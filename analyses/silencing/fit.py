"""The steps of the silencing analysis, on arrays."""

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Result, Step
from methylhouse.analyses.silencing.calls import (
    MIXTURE_CLASSIFIER,
    THRESHOLD_CLASSIFIER,
    MethylationCalls,
    call_methylation,
    list_baselines,
)
from methylhouse.analyses.silencing.deletions import check_deletions
from methylhouse.analyses.silencing.expression import compare_expression, correlate_with_expression
from methylhouse.analyses.silencing.finding import (
    build_discovery_claim,
    build_validation_claim,
    describe_external_validation,
    describe_no_silenced_genes,
    describe_silenced_genes,
)
from methylhouse.analyses.silencing.inputs import SilencingInputs
from methylhouse.analyses.silencing.params import SilencingParams
from methylhouse.analyses.silencing.prediction import predict_outcomes
from methylhouse.analyses.stats.correlation import compute_pearson


def fit_silencing(inputs: SilencingInputs, params: SilencingParams, random_streams: RandomStreams) -> Result:
    """Find genes whose methylated tumors have lower expression, validate them, and predict outcomes from them.

    Args:
        inputs: The promoter betas, log2 expression and outcomes.
        params: The thresholds of the protocol.
        random_streams: The source of the folds, permutations and resamples of the outcome prediction.

    Returns:
        The result, with `stopped_at` set if no gene is silenced.
    """
    tumors = inputs.tumors[inputs.tumors.is_discovery]
    calls = call_methylation(inputs, tumors, params)
    covariates = _build_covariates(inputs, calls.methylated)
    genes = compare_expression(inputs, calls, covariates, params)
    genes, deletion_tables, deletion_sentences = check_deletions(inputs, genes, calls.methylated, covariates, params)
    testable_count = int(inputs.expression.match_features(inputs.promoter_betas.index).sum())
    claim = build_discovery_claim(genes, testable_count)
    silenced_genes = genes.index[genes.silenced].sort_values()
    tables = {
        "mixtures": calls.mixtures.reset_index(names="gene"),
        "calls": _build_call_table(inputs, calls),
        "genes": genes.reset_index(names="gene"),
        **deletion_tables,
    }
    steps = [
        Step("Genes with a measured promoter and expression", testable_count),
        Step("Genes split by the mixture", int((calls.mixtures.classifier == MIXTURE_CLASSIFIER).sum())),
        Step("Genes split by the thresholds", int((calls.mixtures.classifier == THRESHOLD_CLASSIFIER).sum())),
        Step("Split genes with expression", len(genes)),
        Step("Silenced genes", len(silenced_genes)),
        Step("Activated genes", int(genes.activated.sum())),
    ]
    if silenced_genes.empty:
        stopped_at = "expression test" if len(genes) else "classifiers"
        summary = describe_no_silenced_genes(genes, testable_count, len(tumors), params)
        finding = " ".join(["No gene is silenced.", *deletion_sentences]) if deletion_sentences else summary
        return Result(finding=finding, claim=claim, tables=tables, steps=steps, stopped_at=stopped_at)

    burden = tumors[["sample_id", "psa"]].assign(
        baseline=list_baselines(tumors, inputs.normals), burden=calls.methylated.loc[silenced_genes].sum().to_numpy(int)
    )
    training_genes = _find_genes_without_held_out_tumors(inputs, silenced_genes, covariates, params)
    correlations = _correlate_in_other_samples(inputs, training_genes, silenced_genes, covariates, "test")
    tables |= {
        "burden": burden,
        "burden_psa": _correlate_burden_with_psa(burden),
        "correlations": correlations,
        **predict_outcomes(inputs, silenced_genes, covariates, params, random_streams),
    }
    return Result(
        finding=" ".join([describe_silenced_genes(genes, len(tumors), tables, params), *deletion_sentences]),
        claim=claim,
        tables=tables,
        scores=pd.DataFrame({"sample_id": burden.sample_id, "score": "burden", "value": burden.burden, "part": "all"}),
        metrics=_build_metric_table(tables.get("svm")),
        steps=steps,
    )


def validate_genes(
    inputs: SilencingInputs, genes: pd.Index, params: SilencingParams, random_streams: RandomStreams
) -> Result:
    """Compute the correlations and the outcome predictions for the silenced genes of another run.

    Args:
        inputs: The validation cohort.
        genes: The silenced genes of the run `params.genes_from`.
        params: The run's parameters.
        random_streams: The source of the folds, permutations and resamples of the outcome prediction.
    """
    covariates = _build_covariates(inputs, inputs.promoter_betas.reindex(genes))
    tables = {
        "correlations": _correlate_in_other_samples(inputs, genes, genes, covariates, "external"),
        **predict_outcomes(inputs, genes, covariates, params, random_streams),
    }
    measured_count = int(inputs.expression.match_features(genes).sum())
    step = Step(f"Silenced genes of run {params.genes_from}", len(genes), f"{measured_count:,} have expression here")
    return Result(
        finding=describe_external_validation(len(genes), measured_count, tables, params),
        claim=build_validation_claim(tables, params),
        tables=tables,
        metrics=_build_metric_table(tables.get("svm")),
        steps=[step],
        stopped_at=None if any(len(table) for table in tables.values()) else "correlations",
    )


def _build_covariates(inputs: SilencingInputs, methylation: pd.DataFrame) -> pd.DataFrame:
    """Return the covariates of all tumors, given the calls or betas of the tested genes, of shape (genes, samples)."""
    expression = inputs.read_expression(methylation.index)[inputs.tumors.sample_id]
    return inputs.build_covariates(methylation.reindex_like(expression).to_numpy(float), expression.to_numpy())


def _correlate_in_other_samples(
    inputs: SilencingInputs, tumor_genes: pd.Index, normal_genes: pd.Index, covariates: pd.DataFrame, tumor_part: str
) -> pd.DataFrame:
    """Build the table `correlations`: adjusted for `covariates` in the held-out tumors, and unadjusted in normals."""
    tumor_covariates = covariates.loc[inputs.held_out_tumors.sample_id]
    return pd.concat(
        [
            correlate_with_expression(inputs, tumor_genes, tumor_covariates, tumor_part),
            correlate_with_expression(inputs, normal_genes, pd.DataFrame(index=inputs.normals.sample_id), "normal"),
        ]
    )


def _find_genes_without_held_out_tumors(
    inputs: SilencingInputs, silenced_genes: pd.Index, covariates: pd.DataFrame, params: SilencingParams
) -> pd.Index:
    """Return those of `silenced_genes` that are also found without the held-out tumors."""
    training_tumors = inputs.tumors[inputs.tumors.is_discovery & ~inputs.tumors.is_held_out]
    if len(training_tumors) == inputs.tumors.is_discovery.sum():
        return silenced_genes
    if len(training_tumors) < 2 * params.min_group:
        return silenced_genes[:0]
    calls = call_methylation(inputs, training_tumors, params)
    genes = compare_expression(inputs, calls, covariates, params)
    return silenced_genes.intersection(genes.index[genes.silenced])


def _correlate_burden_with_psa(burden: pd.DataFrame) -> pd.DataFrame:
    psa_rows = burden[burden.psa.astype(float) > 0]
    correlation = compute_pearson(psa_rows.burden.to_numpy(float)[None], np.log(psa_rows.psa.to_numpy(float))[None])
    return pd.DataFrame(correlation._asdict()).dropna()


def _build_call_table(inputs: SilencingInputs, calls: MethylationCalls) -> pd.DataFrame:
    """Convert the calls to long format, with one row per gene and tumor that has an index."""
    genes, sample_ids = calls.methylation_index.index, calls.methylation_index.columns
    has_index = calls.methylation_index.notna().to_numpy()
    gene_codes, sample_codes = np.nonzero(has_index)
    return pd.DataFrame(
        {
            "gene": pd.Categorical.from_codes(gene_codes, genes),
            "sample_id": pd.Categorical.from_codes(sample_codes, sample_ids),
            "beta": inputs.promoter_betas.loc[genes, sample_ids].to_numpy()[has_index],
            "methylation_index": calls.methylation_index.to_numpy()[has_index],
            "methylated": calls.methylated.to_numpy()[has_index] == 1,
        }
    )


def _build_metric_table(svm: pd.DataFrame | None) -> pd.DataFrame:
    """Convert the table `svm` to metrics. A model is named PROFILE:OUTCOME, such as expression:gleason."""
    if svm is None:
        return pd.DataFrame()
    metrics = svm.assign(model=svm.profile + ":" + svm.outcome, part="cv", metric="auc", value=svm.auc)
    return metrics[["model", "horizon", "part", "metric", "value", "lower", "upper"]].astype({"horizon": float})
