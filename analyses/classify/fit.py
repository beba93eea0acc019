"""Nested cross-validation of the classifier, on arrays."""

from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from methylhouse.analyses.classify.logistic import fit_logistic_path, fit_temperature
from methylhouse.analyses.classify.model import Calls, ClassGeometry, Classifier, Distances
from methylhouse.analyses.classify.params import ClassifyParams
from methylhouse.analyses.classify.screen import ScreenResult, screen_features
from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray, StringArray
from methylhouse.analyses.framework.blocks import Matrix
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.tasks import map_tasks
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option

_BETA_SD_FLOOR = 0.02
_EXPRESSION_SD_FLOOR = 0.1  # log2 units
# The share of `no_call_rate` that goes to the residual, which detects only gross outliers.
_RESIDUAL_SHARE = 0.1
# A mean over many features varies little, so its quantile alone would reject every sample of a noisier platform.
_MIN_RESIDUAL_RATIO = 1.5
# The median distance of all classes counts as this many samples in that of one class.
_POOLED_SAMPLE_COUNT = 5
_MIN_LIMIT = 1e-9


class ClassifyFit(NamedTuple):
    """The result of `fit_classifier`.

    Attributes:
        classifier: The model of all samples.
        tuning: The result table `tuning` of that model.
        held_out: Each sample's prediction by the model of the other outer folds.
    """

    classifier: Classifier
    tuning: pd.DataFrame
    held_out: Calls


class _TrainingSetFit(NamedTuple):
    """The models of one training set, one per candidate setting, applied to all samples.

    Attributes:
        features: The selected features, by rank.
        geometry: The classes' geometry on them.
        weights: Shape (settings, classes, features).
        intercepts: Shape (settings, classes).
        logits: Shape (settings, samples, classes).
        distances: Those of all samples.
    """

    features: StringArray
    geometry: ClassGeometry
    weights: FloatArray
    intercepts: FloatArray
    logits: FloatArray
    distances: Distances


def draw_patient_folds(random_streams: RandomStreams, patients: pd.Series, codes: IntArray, count: int) -> IntArray:
    """Assign each sample one of `count` folds by its patient, stratified by the set of the patient's classes."""
    patient_codes, patient_ids = pd.factorize(patients)
    has_class = np.zeros((len(patient_ids), codes.max() + 1), dtype=bool)
    has_class[patient_codes, codes] = True
    strata = np.unique(has_class, axis=0, return_inverse=True)[1]
    return np.asarray(random_streams.draw_folds("folds", len(patient_ids), count, strata)[patient_codes])


def fit_classifier(
    matrix: Matrix, codes: IntArray, outer_folds: IntArray, inner_folds: IntArray, params: ClassifyParams
) -> ClassifyFit:
    """Select, tune, calibrate and fit a model without each outer fold, and one on all samples.

    Args:
        matrix: Shape (features, samples).
        codes: The class of each sample, from 0.
        outer_folds: The fold in which each sample is held out for evaluation.
        inner_folds: The fold in which it is held out for tuning and calibration. With three or more outer folds, pass
            `outer_folds` again: two outer folds then share each inner model, which halves the work.
        params: The tuning grid and the rejection rate.

    Raises:
        UsageError: A training set has fewer than two classes, or no feature that varies.
    """
    outer_masks = [*(outer_folds != fold for fold in np.unique(outer_folds)), np.ones(len(codes), dtype=bool)]
    inner_masks = [[mask & (inner_folds != fold) for fold in np.unique(inner_folds[mask])] for mask in outer_masks]
    masks = np.unique([*outer_masks, *(mask for group in inner_masks for mask in group)], axis=0)
    if any(len(np.unique(codes[mask])) < 2 for mask in masks):
        raise UsageError(
            t"A training fold has fewer than two classes of {params.target}. Use more patients, or more "
            t"{Option('folds')}."
        )
    screen = screen_features(
        matrix,
        codes,
        masks,
        feature_count=max(params.feature_counts),
        max_missing=params.max_missing,
        sd_floor=_get_sd_floor(params),
    )
    if not all(map(len, screen.rankings)):
        raise UsageError(
            t"None of the {len(matrix):,} features both varies and is missing in at most {params.max_missing:.0%} of "
            t"the samples. Raise {Option('max_missing')}, or exclude sparse samples with {Option('where')}."
        )
    fits = map_tasks(partial(_fit_training_set, screen, codes, params), zip(masks, screen.rankings, strict=True))
    index_by_mask = {mask.tobytes(): index for index, mask in enumerate(masks)}

    sample_count = len(codes)
    held_out = Calls(np.empty_like(codes), np.empty((sample_count, codes.max() + 1)), np.empty(sample_count))
    for mask, group in zip(outer_masks, inner_masks, strict=True):
        index = index_by_mask[mask.tobytes()]
        inner_fits = [(mask & ~inner_mask, fits[index_by_mask[inner_mask.tobytes()]]) for inner_mask in group]
        classifier, tuning = _tune_classifier(fits[index], inner_fits, codes, params)
        calls = classifier.predict_classes(screen.values[np.ix_(screen.rankings[index], ~mask)].T)
        for destination, source in zip(held_out, calls, strict=True):
            destination[~mask] = source
    return ClassifyFit(classifier, tuning, held_out)  # The last mask selects all samples.


def _get_sd_floor(params: ClassifyParams) -> float:
    return _BETA_SD_FLOOR if params.reads_betas else _EXPRESSION_SD_FLOOR


def _fit_training_set(
    screen: ScreenResult, codes: IntArray, params: ClassifyParams, training_set: tuple[BoolArray, IntArray]
) -> _TrainingSetFit:
    """Fit every setting of the grid to the samples of a mask, on the features of its ranking."""
    mask, ranking = training_set
    values, class_count = np.ascontiguousarray(screen.values[ranking].T), int(codes.max()) + 1
    geometry = ClassGeometry.from_samples(values[mask], codes[mask], class_count, _get_sd_floor(params))
    z_scores, distances = geometry.measure_samples(values)
    weights, intercepts = [], []
    for feature_count in params.feature_counts:
        x = z_scores[mask, :feature_count].astype(np.float32)
        for weight, intercept in fit_logistic_path(x, codes[mask], class_count, params.penalties):
            weights.append(np.pad(weight, ((0, 0), (0, len(ranking) - x.shape[1]))))
            intercepts.append(intercept)
    logits = np.array([z_scores @ weight.T + intercept for weight, intercept in zip(weights, intercepts, strict=True)])
    return _TrainingSetFit(
        screen.features[ranking], geometry, np.array(weights), np.array(intercepts), logits, distances
    )


def _tune_classifier(
    fit: _TrainingSetFit, inner_fits: list[tuple[BoolArray, _TrainingSetFit]], codes: IntArray, params: ClassifyParams
) -> tuple[Classifier, pd.DataFrame]:
    """Choose the setting, temperature and limits of `fit`. Each inner fit has a mask of its held-out samples."""
    inner_codes = np.concatenate([codes[mask] for mask, _ in inner_fits])
    logits = np.concatenate([inner.logits[:, mask] for mask, inner in inner_fits], axis=1)
    mahalanobis = np.concatenate([inner.distances.mahalanobis[mask] for mask, inner in inner_fits])
    residuals = np.concatenate([inner.distances.residual[mask] for mask, inner in inner_fits])

    tuning = pd.DataFrame(product(params.feature_counts, params.penalties), columns=["feature_count", "penalty"])
    tuning["log_loss"] = [fit_temperature(candidate, inner_codes, is_balanced=True)[1] for candidate in logits]
    chosen = int(tuning.log_loss.argmin())
    distance_limits, residual_limit = np.full(logits.shape[2], np.inf), np.inf
    if params.no_call_rate:
        distance_rate = (1 - _RESIDUAL_SHARE) * params.no_call_rate
        distance_limits = _find_distance_limits(mahalanobis, logits[chosen].argmax(axis=1), distance_rate)
        residual_quantile = _find_upper_quantile(residuals, _RESIDUAL_SHARE * params.no_call_rate)
        residual_limit = max(residual_quantile, _MIN_RESIDUAL_RATIO * float(np.median(residuals)))
    classifier = Classifier(
        features=fit.features,
        geometry=fit.geometry,
        weights=fit.weights[chosen],
        intercepts=fit.intercepts[chosen],
        class_sizes=np.bincount(inner_codes, minlength=logits.shape[2]),
        inverse_temperature=fit_temperature(logits[chosen], inner_codes, is_balanced=False)[0],
        distance_limits=distance_limits,
        residual_limit=residual_limit,
    )
    return classifier, tuning.assign(chosen=tuning.index == chosen)


def _find_distance_limits(mahalanobis: FloatArray, best: IntArray, rate: float) -> FloatArray:
    """Return the multiple of each class's median held-out distance that a fraction `rate` of all samples exceeds."""
    distances = np.maximum(mahalanobis[np.arange(len(best)), best], _MIN_LIMIT)
    pooled = np.full(_POOLED_SAMPLE_COUNT, np.median(distances))
    medians = np.array([np.median(np.r_[distances[best == code], pooled]) for code in range(mahalanobis.shape[1])])
    return np.asarray(medians * _find_upper_quantile(distances / medians[best], rate))


def _find_upper_quantile(values: FloatArray, rate: float) -> float:
    """Return the limit that a new value exceeds with probability `rate`; at most the maximum of `values`."""
    return max(float(np.quantile(values, 1 - rate, method="weibull")), _MIN_LIMIT)
