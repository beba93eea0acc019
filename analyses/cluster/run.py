"""Reads a cohort and runs the cluster analysis."""

import pandas as pd

from methylhouse.analyses.cluster.features import select_variable_features
from methylhouse.analyses.cluster.fit import ClusterInputs, fit_clusters
from methylhouse.analyses.cluster.params import ClusterParams
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Result
from methylhouse.analyses.preprocessing.confounding import read_batch_candidates
from methylhouse.analyses.preprocessing.levels import ASSAY_BY_LEVEL, list_level_fields, prepare_level_matrix
from methylhouse.analyses.preprocessing.outcomes import list_clinical_fields, select_clinical_columns
from methylhouse.analyses.preprocessing.purity import PURITY_COLUMNS, read_independent_purities


def run_analysis(inputs: Inputs, params: ClusterParams, random_streams: RandomStreams) -> Result:
    """Read the cohort of `inputs`, pass it to `fit_clusters`, and record the diagnostics."""
    result, diagnostics = fit_clusters(read_cluster_inputs(inputs, params), params, random_streams)
    for diagnostic in diagnostics:
        inputs.record_diagnostic(diagnostic)
    return result


def read_cluster_inputs(inputs: Inputs, params: ClusterParams) -> ClusterInputs:
    """Read one sample per patient, with its most variable features and its clinical and technical variables."""
    assay, endpoint = ASSAY_BY_LEVEL[params.level], inputs.resolve_endpoint(params.endpoint, "os")
    annotations = list(dict.fromkeys(params.annotate or ()))
    samples = inputs.read_samples_with_outcome(
        endpoint,
        assay,
        columns=[*annotations, *(() if params.purity == "ignore" else PURITY_COLUMNS)],
        fields=[*list_level_fields(params.level, params), *list_clinical_fields(params.annotate)],
    )
    matrix = prepare_level_matrix(inputs, params.level, samples, params)
    clinical: pd.DataFrame = samples[annotations]
    if params.annotate is None:
        clinical = select_clinical_columns(samples, None, inputs.endpoints)
    return ClusterInputs(
        block=select_variable_features(matrix, params.top, params.max_missing),
        samples=samples[["sample_id", "patient_id", "days", "event"]],
        clinical=clinical,
        batches=read_batch_candidates(inputs, assay, matrix, params, ()),
        purities=read_independent_purities(inputs, samples, params.purity, has_betas=params.reads_betas),
        cohorts=inputs.read_cohort_labels(samples.sample_id),
    )


def list_assays(params: ClusterParams) -> list[str]:
    """Return the assay of `params.level`."""
    return [ASSAY_BY_LEVEL[params.level]]


def check_cohort(inputs: Inputs, params: ClusterParams) -> None:
    """Require a sample with the assay."""
    inputs.read_samples(*list_assays(params), fields=())
