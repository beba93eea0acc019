"""The multinomial elastic net along a regularization path, with glmnet's objective, and its cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.analyses.framework.tasks import map_tasks
from methylhouse.analyses.stats.elastic_net_kernels import solve_path

_FOLD_TOLERANCE = 1e-7  # glmnet's default bound on curvature * change^2, relative to the null deviance per sample
_MODEL_TOLERANCE = 1e-11  # tighter, because these coefficients are reported
_SIMD_PADDING = 32  # the sample axis is padded to a multiple of this, so that vectorized loops have no scalar remainder


@dataclass(frozen=True)
class ElasticNetPath:
    """Elastic-net models at a sequence of penalties.

    Attributes:
        alpha: The L1 fraction of the penalty.
        penalties: The values of glmnet's lambda, in descending order.
        coefficients: Shape (penalties, classes, features + 1), on the scale of the data, with the intercept last.
    """

    alpha: float
    penalties: FloatArray
    coefficients: FloatArray

    def predict_classes(self, x: FloatArray) -> IntArray:
        """Predict the most probable class of each row of `x` at each penalty, with shape (penalties, samples)."""
        return np.asarray((self.coefficients[..., :-1] @ x.T + self.coefficients[..., -1:]).argmax(axis=1))


class _StandardizedProblem:
    """A training set in the padded layout that `elastic_net_kernels` documents."""

    def __init__(self, x: FloatArray, y: IntArray, class_count: int) -> None:
        sample_count = len(y)
        padding = -sample_count % _SIMD_PADDING
        self.mean = x.mean(axis=0, dtype=np.float64)
        standardized = x - self.mean
        sd = np.sqrt(np.einsum("ij,ij->j", standardized, standardized) / sample_count)
        self.inverse_sd = 1 / np.where(sd > 1e-12 * np.abs(self.mean), sd, np.inf)
        standardized *= self.inverse_sd
        self.x = np.zeros((x.shape[1] + 1, sample_count + padding), np.float32)
        self.x[:-1, :sample_count] = standardized.T
        self.x[-1, :sample_count] = 1
        self.y = np.pad(y.astype(np.int64), (0, padding), constant_values=-1)
        self.class_frequencies = np.bincount(y, minlength=class_count) / sample_count
        self.null_loss = float(-np.log(self.class_frequencies[y]).mean())

    def fit_path(self, alpha: float, penalties: FloatArray, tolerance: float, *, stop_early: bool) -> ElasticNetPath:
        # With two classes the coefficient vectors are negatives of each other, so only their difference is fitted.
        class_count = len(self.class_frequencies)
        is_binary = class_count == 2
        coefficients = np.zeros((len(penalties), 1 if is_binary else class_count, len(self.x)))
        fitted_count = solve_path(
            self.x,
            self.y,
            coefficients,
            penalties * alpha,
            penalties * (1 - alpha) / (2 if is_binary else 1),
            tolerance * 2 * self.null_loss,
            self.null_loss if stop_early else 0.0,
        )
        coefficients = coefficients[:fitted_count]
        if is_binary:
            coefficients = np.concatenate([coefficients / 2, -coefficients / 2], axis=1)
        coefficients[..., :-1] *= self.inverse_sd
        coefficients[..., -1] -= coefficients[..., :-1] @ self.mean
        coefficients[..., -1] -= coefficients[..., -1].mean(axis=1, keepdims=True)
        return ElasticNetPath(alpha, penalties[:fitted_count], coefficients)


def fit_elastic_net_path(x: FloatArray, y: IntArray, alpha: float, penalty_count: int = 50) -> ElasticNetPath:
    """Fit a geometric sequence of penalties, descending from the smallest at which all coefficients are zero.

    The path ends early once over 99.9% of the deviance is explained, or that fraction grows by less than 1e-5.

    Args:
        x: Shape (samples, features), without missing values.
        y: The class index of each sample. Every class from 0 to the largest must occur.
        alpha: The L1 fraction of the penalty.
        penalty_count: The maximum number of penalties.
    """
    class_count = int(y.max()) + 1
    problem = _StandardizedProblem(x, y, class_count)
    null_residuals = (problem.y[:, None] == np.arange(class_count)) - problem.class_frequencies
    max_penalty = np.abs(problem.x[:-1] @ null_residuals).max() / len(y) / max(alpha, 1e-3)
    min_penalty_ratio = 0.01 if len(x) < x.shape[1] else 1e-4
    penalties = max_penalty * np.geomspace(1, min_penalty_ratio, penalty_count)
    path = problem.fit_path(alpha, penalties, _MODEL_TOLERANCE, stop_early=True)
    path.coefficients[0, :, :-1] = 0  # rounding can make a coefficient nonzero at `max_penalty`
    return path


def predict_held_out_classes(
    x: FloatArray, y: IntArray, folds: IntArray, paths: Sequence[ElasticNetPath]
) -> list[IntArray]:
    """Cross-validate each path.

    Args:
        x: Shape (samples, features), without missing values.
        y: The class index of each sample.
        folds: The fold index of each sample.
        paths: Fits to all samples, which supply the alphas and penalties.

    Returns:
        For each path, the out-of-fold class predictions, of shape (penalties, samples).
    """
    fold_ids = np.unique(folds)
    fold_results = map_tasks(lambda fold: predict_fold_classes(x, y, folds == fold, paths), fold_ids)
    predictions: list[IntArray] = [np.empty((len(path.penalties), len(y)), np.int64) for path in paths]
    for fold, fold_predictions in zip(fold_ids, fold_results, strict=True):
        for path_predictions, fold_classes in zip(predictions, fold_predictions, strict=True):
            path_predictions[:, folds == fold] = fold_classes
    return predictions


def predict_fold_classes(
    x: FloatArray, y: IntArray, is_held_out: BoolArray, paths: Sequence[ElasticNetPath]
) -> list[IntArray]:
    """Refit each path without the held-out samples, and classify those samples.

    The coefficients of `paths` are not used as warm starts. They depend on the held-out labels, and a solver that
    stops at a tolerance would leak that dependence into the predictions.

    Args:
        x: Shape (samples, features), without missing values.
        y: The class index of each sample.
        is_held_out: The mask of the fold.
        paths: Fits to all samples, which supply the alphas and penalties.

    Returns:
        For each path, the class predictions, of shape (penalties, held-out samples).
    """
    problem = _StandardizedProblem(x[~is_held_out], y[~is_held_out], class_count=paths[0].coefficients.shape[1])
    return [
        problem.fit_path(path.alpha, path.penalties, _FOLD_TOLERANCE, stop_early=False).predict_classes(x[is_held_out])
        for path in paths
    ]
