"""The runner of `silencing`: reads the tumors, normals, promoter betas and expression, and fits."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Claim, Result
from methylhouse.analyses.preprocessing import prepare
from methylhouse.analyses.preprocessing.confounding import find_featurewise_adjustment
from methylhouse.analyses.preprocessing.copy_number import read_gene_copy_number
from methylhouse.analyses.preprocessing.promoters import compute_promoter_levels
from methylhouse.analyses.preprocessing.purity import PURITY_COLUMNS, find_purity_adjustment
from methylhouse.analyses.preprocessing.values import fill_with_medians
from methylhouse.analyses.score.overlap import find_training_overlap
from methylhouse.analyses.score.training import TrainingComparison
from methylhouse.analyses.silencing.calls import list_baselines
from methylhouse.analyses.silencing.fit import fit_silencing, validate_genes
from methylhouse.analyses.silencing.inputs import SilencingInputs
from methylhouse.analyses.silencing.outcomes import build_outcomes, list_required_columns
from methylhouse.analyses.silencing.params import SilencingParams
from methylhouse.warehouse.assays import COPY_NUMBER, EXPRESSION, METHYLATION
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option

_HOLDOUT_COLUMN = "split:holdout"


def run_analysis(inputs: Inputs, params: SilencingParams, random_streams: RandomStreams) -> Result:
    """Find the silenced genes of a cohort or, with `genes_from`, validate those of another run on it.

    Args:
        inputs: The cohort and the references.
        params: The run's parameters.
        random_streams: The source of the folds, permutations and resamples of the outcome prediction.

    Raises:
        UsageError: An outcome is not binary, or `genes_from` is not a silencing run with silenced genes.
    """
    columns = [
        *list_required_columns(params, inputs.endpoints),
        _HOLDOUT_COLUMN,
        *PURITY_COLUMNS,
        "psa",
        *params.filter_fields,
    ]
    # `where` selects tumors. A condition such as purity > 0.6 must not exclude their normals.
    normals = inputs.read_samples(
        METHYLATION.name, tissue="normal", fields=params.filter_fields, apply_run_filter=False, required=False
    )
    if params.genes_from:
        return _run_validation(inputs, columns, normals, params, random_streams)
    return _run_discovery(inputs, columns, normals, params, random_streams)


def _run_discovery(
    inputs: Inputs, columns: list[str], normals: pd.DataFrame, params: SilencingParams, random_streams: RandomStreams
) -> Result:
    tumors = inputs.read_samples(METHYLATION.name, EXPRESSION.name, columns=columns, fields=())
    tumors = tumors.assign(normal_id=tumors.patient_id.map(normals.set_index("patient_id").sample_id))
    has_purity = tumors.purity.astype(float) > 0
    inputs.record_step("Tumors with methylation and expression", len(tumors), f"{has_purity.sum():,} with a purity")
    if params.discovery == "paired":
        is_paired = tumors.normal_id.notna() & has_purity
        tumors = tumors.assign(is_discovery=is_paired, is_held_out=~is_paired)
        normals = normals[normals.sample_id.isin(tumors.normal_id[is_paired])]
    else:
        tumors = tumors.assign(is_discovery=True, is_held_out=tumors[_HOLDOUT_COLUMN] == "test")
    discovery_tumors = tumors[tumors.is_discovery]
    for baseline, tumor_count in sorted(Counter(list_baselines(discovery_tumors, normals)).items()):
        inputs.record_step(f"Tumors compared with {baseline}", tumor_count)
    if len(discovery_tumors) < 2 * params.min_group:
        requirement = "a purity and their own normal" if params.discovery == "paired" else "methylation and expression"
        finding = (
            f"No gene was sought: {len(discovery_tumors)} tumors have {requirement}, and two groups take at least "
            f"{2 * params.min_group}."
        )
        return Result(finding=finding, claim=Claim(False, "too few tumors to test any gene."), stopped_at="tumors")
    silencing_inputs, purity_scores = _read_silencing_inputs(inputs, tumors, normals, params, has_methylation=True)
    if params.copy_number != "ignore" and inputs.list_profiled_samples(COPY_NUMBER.name):
        silencing_inputs = replace(silencing_inputs, read_copy_number=partial(read_gene_copy_number, inputs))
    result = fit_silencing(silencing_inputs, params, random_streams)
    return replace(result, scores=pd.concat([result.scores, purity_scores], ignore_index=True))


def _run_validation(
    inputs: Inputs, columns: list[str], normals: pd.DataFrame, params: SilencingParams, random_streams: RandomStreams
) -> Result:
    source_run = inputs.read_run(str(params.genes_from))
    if source_run.analysis != "silencing":
        raise UsageError(
            t"{Option('genes_from')} requires a silencing run, but run {params.genes_from} is a "
            t"{source_run.analysis} run."
        )
    genes = pd.Index(sorted(source_run.read_table("genes").query("silenced").gene))
    if genes.empty:
        raise UsageError(f"Run {params.genes_from} found no silenced gene, so there is nothing to validate.")
    tumors = inputs.read_samples(METHYLATION.name, EXPRESSION.name, columns=columns, required=False)
    has_methylation = not tumors.empty
    if not has_methylation:
        tumors = inputs.read_samples(EXPRESSION.name, columns=columns)
    training = TrainingComparison(
        inputs=inputs,
        sample_ids=list(tumors.sample_id),
        assay=EXPRESSION.name,
        training_cohort=source_run.cohort,
        training_patient_ids=set(source_run.scores.query("score == 'burden'").patient_id),
    )
    is_overlapping = find_training_overlap(training, tumors, params.shared_ids).notna()
    note = None
    if is_overlapping.any():
        note = f"{is_overlapping.sum():,} helped to find the genes, and are left out of the correlations"
    step_name = "Tumors with methylation and expression" if has_methylation else "Tumors with expression"
    inputs.record_step(step_name, len(tumors), note)
    tumors = tumors.assign(is_discovery=False, is_held_out=~is_overlapping)
    silencing_inputs, purity_scores = _read_silencing_inputs(
        inputs, tumors, normals, params, has_methylation=has_methylation
    )
    return replace(validate_genes(silencing_inputs, genes, params, random_streams), scores=purity_scores)


def _read_silencing_inputs(
    inputs: Inputs, tumors: pd.DataFrame, normals: pd.DataFrame, params: SilencingParams, *, has_methylation: bool
) -> tuple[SilencingInputs, pd.DataFrame]:
    """Return the inputs of the fit, and the estimated purity as rows of `Result.scores`."""
    outcomes = build_outcomes(tumors, params, inputs.endpoints)
    for outcome in outcomes:
        if outcome.minority_class_size < params.min_class:
            note = f"{outcome.minority_class_size} tumors on one side, and it takes {params.min_class}"
            inputs.record_step(f"Outcome {outcome.name} not predicted", None, note)
    promoter_betas, probe_betas = pd.DataFrame(), None
    if has_methylation:
        samples = pd.concat([tumors, normals], ignore_index=True)
        probe_betas = prepare.prepare_betas(inputs, samples, params)
        block = compute_promoter_levels(
            inputs,
            probe_betas,
            samples,
            params,
            window=params.window,
            min_present=params.min_present,
            islands_only=params.islands_only,
        )
        promoter_betas = pd.DataFrame(block.values, block.features, probe_betas.samples, copy=False)
    expression_sample_ids = inputs.list_profiled_samples(EXPRESSION.name)
    controls = normals[normals.sample_id.isin(expression_sample_ids)]
    expression = prepare.prepare_expression(inputs, pd.concat([tumors, controls], ignore_index=True), params)
    is_adjusted = params.test == "adjusted"
    purity = find_purity_adjustment(inputs, tumors, probe_betas, params.purity if is_adjusted else "ignore")

    def build_covariates(methylation: FloatArray, log2_expression: FloatArray) -> pd.DataFrame:
        features, responses = (
            fill_with_medians(values[~np.isnan(values).all(axis=1)]) for values in (methylation, log2_expression)
        )
        batch = find_featurewise_adjustment(
            inputs,
            METHYLATION.name if has_methylation else EXPRESSION.name,
            expression.select_subset(samples=tumors.sample_id.tolist()),
            features if has_methylation else responses,
            responses if has_methylation else features,
            params if is_adjusted else replace(params, technical=()),
        )
        return pd.DataFrame(np.c_[purity.terms, batch.basis], tumors.sample_id)

    return SilencingInputs(tumors, normals, promoter_betas, expression, outcomes, build_covariates), purity.scores
