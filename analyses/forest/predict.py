"""Application of a stored forest to a cohort."""

import numpy as np
import pandas as pd

from methylhouse.analyses.forest.groups import assign_prognosis_groups
from methylhouse.analyses.forest.model import impute_missing
from methylhouse.analyses.forest.params import ForestParams
from methylhouse.analyses.forest.trees import Forest
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.prediction import ModelFeatures, Prediction, TargetColumn, read_features
from methylhouse.analyses.stats.design import Term
from methylhouse.analyses.stats.grouping import convert_to_groups
from methylhouse.warehouse.assays import METHYLATION
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.runs import StoredRun


def predict_cohort(run: StoredRun, inputs: Inputs) -> Prediction:
    """Score each tumor with the fraction of trees that vote for the case group.

    Args:
        run: The forest run that stores the model.
        inputs: The cohort to score.

    Raises:
        UsageError: `run` stopped before it grew a forest.
    """
    metadata, groups = run.read_table("features"), run.read_table("groups")
    if metadata.empty:
        raise UsageError(f"Run {run.run_id} stored no forest: it stopped at the step {run.stopped_at!r}.")
    feature_names = metadata.feature.to_numpy()
    is_probe = metadata.source_column.isna().to_numpy()
    samples = inputs.read_samples(METHYLATION.name, columns=list(metadata.source_column.dropna().unique()))
    betas = read_features(inputs.open_matrix(METHYLATION.name, samples.sample_id), feature_names[is_probe])
    terms = [Term(row.source_column, row.level, row.fill) for row in metadata[~is_probe].itertuples()]
    values = np.vstack([betas, *(term.encode_column(samples) for term in terms)], dtype=np.float32)
    votes = Forest.from_frame(run.read_table("trees"), feature_names).predict_votes(impute_missing(values, metadata))
    control, case = groups.label
    target = class_difference = None
    if run.params["by"]:
        target = TargetColumn(run.params["by"], control, case)
        class_means = run.read_table("importance").set_index("feature").reindex(feature_names)
        class_difference = (class_means.mean_case - class_means.mean_control).fillna(0).to_numpy()
    threshold = groups.threshold.fillna(0.5)[0]  # NULL in runs of release 0.1.0
    actual = _read_groups(inputs, ForestParams.from_mapping(run.params), groups.endpoint[0], samples.sample_id)
    is_case = actual.map({control: False, case: True}).astype("boolean")
    return Prediction(
        samples=samples.sample_id.to_numpy(),
        value=votes,
        label=np.where(votes > threshold, case, control),
        model_features=ModelFeatures(
            features=feature_names,
            values=values,
            training_mean=metadata["mean"],
            training_sd=metadata.sd,
            class_difference=class_difference,
        ),
        training_patients=set(run.read_table("splits").patient_id),
        endpoint=groups.endpoint[0],
        target=target,
        group_membership=samples[["sample_id"]].assign(called_case=votes > threshold, is_case=is_case),
    )


def _read_groups(inputs: Inputs, params: ForestParams, endpoint: str, sample_ids: pd.Series) -> pd.Series:
    """Label `sample_ids` by the training definition of the groups. All are missing if the cohort lacks its inputs."""
    try:
        if params.by:
            samples = inputs.read_sample_columns(METHYLATION.name, list(sample_ids), [params.by])
            return convert_to_groups(samples[params.by]).astype(object)
        samples = inputs.read_samples_with_outcome(endpoint, METHYLATION.name)
    except UsageError:
        return pd.Series(None, sample_ids.index, dtype=object)
    return assign_prognosis_groups(inputs, samples, endpoint, params).labels
