"""Application of a stored classifier to a cohort."""

from dataclasses import replace

import numpy as np

from methylhouse.analyses.classify.model import Classifier
from methylhouse.analyses.classify.params import ClassifyParams
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.prediction import NO_CALL, ClassTarget, ModelFeatures, Prediction, read_features
from methylhouse.analyses.preprocessing.levels import ASSAY_BY_LEVEL, list_level_fields, prepare_level_matrix
from methylhouse.warehouse.runs import StoredRun
from methylhouse.warehouse.variable_names import list_source_names

# If a larger fraction of a cohort fits one class best, its offset from training may be a class that the model lacks.
_MAX_CENTERED_CLASS_FRACTION = 0.8


def predict_cohort(run: StoredRun, inputs: Inputs) -> Prediction:
    """Assign each sample of `inputs` a class of `run` with its probability, or no call."""
    params = ClassifyParams.from_mapping(run.params)
    classifier, labels = Classifier.from_tables(run.read_table)
    if "tissue" in map(str.lower, list_source_names(params.target)):
        inputs.select_all_tissues()
    assay = ASSAY_BY_LEVEL[params.level]
    samples = inputs.read_samples(assay, fields=list_level_fields(params.level, params))
    if params.level == "promoter":
        matrix = prepare_level_matrix(inputs, params.level, samples, replace(params, batch=None, batch_keep=()))
    else:
        matrix = inputs.open_matrix(assay, samples.sample_id, shared=False)
    values = read_features(matrix, classifier.features)
    calls, geometry = classifier.predict_classes(values.T), classifier.geometry
    is_mixed = np.bincount(calls.best).max() <= _MAX_CENTERED_CLASS_FRACTION * len(samples)
    is_other_study = run.used_cohorts != [inputs.cohort] or params.batch is not None
    return Prediction(
        samples=samples.sample_id.to_numpy(),
        score="class",
        value=calls.probabilities[np.arange(len(samples)), calls.best],
        label=np.where(calls.novelty <= 1, labels[calls.best], NO_CALL),
        extra_scores={"novelty": calls.novelty},
        model_features=ModelFeatures(
            features=classifier.features,
            values=values,
            training_mean=geometry.mean,
            training_sd=geometry.scale,
            class_difference=((geometry.centroids[1:] - geometry.centroids[0]) * geometry.scale).T,
        ),
        training_patients=set(run.read_table("predictions").patient_id),
        assay=assay,
        class_target=ClassTarget(params.target, labels, labels[calls.best]),
        allows_centering=params.level == "cpg" and is_other_study and bool(is_mixed),
    )
