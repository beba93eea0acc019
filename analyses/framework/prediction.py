"""The result of applying a stored model, which `score` evaluates.

An analysis that stores a model implements `spec.Predictor`. It reads the model from the run's tables and applies it to
one tumor per patient, without fitting anything to them. It imputes absent features as the model prescribes and reports
them, and raises `UsageError` if the run stored no model. `score` then rejects a cohort with too many missing values,
excludes the training patients, and evaluates the rest.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from methylhouse.analyses.framework.arrays import FloatArray, StringArray
from methylhouse.analyses.framework.blocks import Matrix
from methylhouse.warehouse.assays import METHYLATION

NO_CALL = "no call"  # the label of a sample that is unlike every class


@dataclass(frozen=True, kw_only=True)
class ModelFeatures:
    """A model's features as measured in the scored cohort.

    Attributes:
        features: The feature names.
        values: Shape (features, samples), with NaN for a missing value or an absent feature.
        training_mean: The mean of each feature in the training data, or NaN if unknown.
        training_sd: Its standard deviation in the training data, or NaN if unknown.
        class_difference: For a classifier, each feature's training mean in the cases minus that in the controls.
            With more classes, one column per further class.
    """

    features: Sequence[str] | StringArray
    values: FloatArray
    training_mean: ArrayLike = np.nan
    training_sd: ArrayLike = np.nan
    class_difference: FloatArray | None = None


class TargetColumn(NamedTuple):
    """The column that a classifier predicts, and its two classes."""

    column: str
    control: str
    case: str


class ClassTarget(NamedTuple):
    """The variable that a classifier with a rejection rule predicts.

    Attributes:
        variable: Its name.
        classes: The classes of the model.
        best_classes: The class that fits each sample best, even if its label is `NO_CALL`.
    """

    variable: str
    classes: StringArray
    best_classes: StringArray


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """One score per sample: a `value`, a `label`, or both.

    Attributes:
        samples: The sample IDs.
        score: The name under which the score is stored.
        value: Shape (samples,). A higher value is a worse prognosis.
        label: The group of each sample.
        extra_scores: Further scores by name, which are stored but not evaluated.
        model_features: The model's inputs, for the checks of missing values and of distribution shift.
        training_patients: The IDs of all patients who influenced the model, even if only through feature selection.
        assay: The assay that the model reads.
        endpoint: The endpoint that the model predicts, which is the default for its evaluation.
        target: The column that the model predicts, if it is a classifier.
        class_target: The same for a classifier of any number of classes, whose `value` is its label's probability.
        allows_centering: Whether this cohort's offset from the training means may be removed as a laboratory shift.
        training_site_codes: The TCGA sites that a published model was fitted to.
        is_log_hazard: Whether `value` is a Cox model's linear predictor, which has a calibration slope.
        nomogram: The rows of the table `score.nomogram`, if the model has a nomogram and the cohort its factors.
        group_membership: For a model of two groups, `sample_id`, `called_case`, and `is_case`, which is missing for a
            sample in neither group.
        notes: Sentences to append to the finding.
    """

    samples: Sequence[str] | StringArray
    score: str = "risk"
    value: FloatArray | None = None
    label: ArrayLike | None = None
    extra_scores: Mapping[str, FloatArray] = field(default_factory=dict)
    model_features: ModelFeatures | None = None
    training_patients: Collection[str] = ()
    assay: str = METHYLATION.name
    endpoint: str | None = None
    target: TargetColumn | None = None
    class_target: ClassTarget | None = None
    allows_centering: bool = True
    training_site_codes: Collection[str] = ()
    is_log_hazard: bool = False
    nomogram: pd.DataFrame | None = None
    group_membership: pd.DataFrame | None = None
    notes: Sequence[str] = ()


def read_features(matrix: Matrix, features: Sequence[str] | StringArray) -> FloatArray:
    """Read an array of shape (features, samples) in the order of `features`. A feature that `matrix` lacks is NaN."""
    block = matrix.select_subset(features=features).load_values()
    rows = pd.Index(block.features, dtype=object).get_indexer(pd.Index(features, dtype=object))
    values = np.full((len(rows), len(matrix.samples)), np.nan, np.float32)
    values[rows >= 0] = block.values[rows[rows >= 0]]
    return values


def compute_feature_shifts(model_features: ModelFeatures) -> pd.DataFrame:
    """Compare each feature with the training data.

    Returns:
        One row per feature. `missing` is the fraction of samples without a value, and `shift` is the difference from
        the training mean in training standard deviations.
    """
    table = pd.DataFrame({"feature": model_features.features}).assign(training_mean=model_features.training_mean)
    values = pd.DataFrame(model_features.values.T, dtype=float)
    table = table.assign(
        training_sd=model_features.training_sd, missing=values.isna().mean(), mean=values.mean(), sd=values.std()
    )
    return table.assign(shift=(table["mean"] - table.training_mean) / table.training_sd.where(table.training_sd > 0))
