"""Assignment of new samples to the nearest centroid of a stored run."""

from dataclasses import replace

import numpy as np

from methylhouse.analyses.cluster.fit import SCORE_NAME, format_cluster_labels
from methylhouse.analyses.cluster.params import ClusterParams
from methylhouse.analyses.framework.arrays import FloatArray, IntArray
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.prediction import ModelFeatures, Prediction, read_features
from methylhouse.analyses.preprocessing.levels import ASSAY_BY_LEVEL, list_level_fields, prepare_level_matrix
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.runs import StoredRun


def predict_cohort(run: StoredRun, inputs: Inputs) -> Prediction:
    """Label each sample of `inputs` with the nearest cluster of `run`.

    Raises:
        UsageError: `run` found no clusters.
    """
    params = ClusterParams.from_mapping(run.params)
    if (centroid_rows := run.read_table("centroids")).empty:
        raise UsageError(
            t"Run {run.run_id} found no clusters (k = 1), so it has no model. To assign samples in spite of that, run "
            t"it with a single value, such as {Option('k', 2)}."
        )
    features = run.read_table("features")
    centroids = centroid_rows.pivot(index="feature", columns=["cluster", "part"], values="value")
    centroids = centroids.loc[features.feature]
    clusters = centroids.columns.get_level_values("cluster").to_numpy(int)
    assay = ASSAY_BY_LEVEL[params.level]
    samples = inputs.read_samples(assay, fields=list_level_fields(params.level, params))
    if params.level == "promoter":
        matrix = prepare_level_matrix(inputs, params.level, samples, replace(params, batch=None, batch_keep=()))
    else:
        matrix = inputs.open_matrix(assay, samples.sample_id, shared=False)
    values = read_features(matrix, features.feature.tolist())
    centers = centroids.to_numpy(float)
    # `score` removes a shift between laboratories from probes, so it gets no training means of promoters.
    training_mean = np.nan if params.level == "promoter" else features["mean"].to_numpy()
    notes = []
    if run.verdict == "no_signal":
        notes.append(f"The clusters of run {run.run_id} were not shown to be distinct.")
    if params.batch and params.level != "cpg":
        notes.append(f"The model was trained after correcting for {params.batch}, and these values are uncorrected.")
    return Prediction(
        samples=samples.sample_id.to_numpy(),
        score=SCORE_NAME,
        label=format_cluster_labels(clusters[find_nearest_centroids(values, centers)]),
        model_features=ModelFeatures(
            features=features.feature.tolist(),
            values=values,
            training_mean=training_mean,
            training_sd=features.sd.to_numpy(),
            class_difference=centers[:, 1:] - centers[:, :1],
        ),
        training_patients=set(run.read_table("samples").patient_id),
        assay=assay,
        endpoint=params.endpoint,
        notes=notes,
    )


def find_nearest_centroids(values: FloatArray, centroids: FloatArray) -> IntArray:
    """Return the index of each sample's nearest centroid, on the features that the sample has.

    Args:
        values: Shape (features, samples), with NaN for missing values.
        centroids: Shape (features, clusters).
    """
    distances = [np.nansum((values - centroid[:, None]) ** 2, axis=0) for centroid in centroids.T]
    return np.asarray(np.argmin(distances, axis=0))
