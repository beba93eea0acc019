"""Multinomial ridge logistic regression with balanced class weights, and its calibration."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from methylhouse.analyses.framework.arrays import FloatArray, IntArray
from methylhouse.analyses.stats.design import Design

_TOLERANCE = 1e-3
_MAX_ITERATIONS = 1000
_BASELINE_PENALTY = 1.0
_INVERSE_TEMPERATURE_BOUNDS = (1e-3, 50.0)


def fit_logistic_path(
    x: FloatArray, codes: IntArray, class_count: int, penalties: Sequence[float]
) -> Iterator[tuple[FloatArray, FloatArray]]:
    """Fit one model per penalty, each starting from the previous solution.

    Args:
        x: Shape (samples, features), standardized and complete.
        codes: The class of each sample, from 0. At least two classes must occur.
        class_count: The number of classes, including any that do not occur.
        penalties: The ridge penalties.

    Yields:
        Weights of shape (classes, features), and intercepts, which are negative infinity for an absent class.
    """
    estimator = LogisticRegression(class_weight="balanced", tol=_TOLERANCE, max_iter=_MAX_ITERATIONS, warm_start=True)
    for penalty in penalties:
        estimator.set_params(alpha=penalty).fit(x, codes)
        weights, intercepts = np.zeros((class_count, x.shape[1])), np.full(class_count, -np.inf)
        intercepts[estimator.classes_] = 0
        # A binary model has coefficients for its second class only.
        fitted_classes = estimator.classes_[-len(estimator.coef_) :]
        weights[fitted_classes], intercepts[fitted_classes] = estimator.coef_, estimator.intercept_
        yield weights, intercepts


def fit_temperature(logits: FloatArray, codes: IntArray, *, is_balanced: bool) -> tuple[float, float]:
    """Find the factor on held-out `logits` (samples x classes) that minimizes the log loss; return both.

    If `is_balanced`, all classes weigh the same. Otherwise all samples do, and the log class frequencies are added to
    the scaled logits. As in Platt's scaling, targets are smoothed, so that separable classes do not yield certainty.
    """
    sizes = np.bincount(codes, minlength=logits.shape[1])
    offsets = 0 if is_balanced else np.log(np.maximum(sizes, 1))
    sample_weights = 1 / sizes[codes] if is_balanced else None
    smoothing, is_finite = 1 / (len(codes) + 2), np.isfinite(logits)
    targets = (1 - smoothing) * np.eye(len(sizes))[codes] + smoothing / len(sizes)

    def compute_loss(log_factor: float) -> float:
        log_probabilities = np.where(is_finite, log_softmax(np.exp(log_factor) * logits + offsets, axis=1), 0)
        return -float(np.average((targets * log_probabilities).sum(axis=1), weights=sample_weights))

    solution = minimize_scalar(compute_loss, bounds=np.log(_INVERSE_TEMPERATURE_BOUNDS), options={"xatol": 1e-2})
    return float(np.exp(solution.x)), float(solution.fun)


def predict_from_covariates(covariates: pd.DataFrame, codes: IntArray, folds: IntArray) -> IntArray:
    """Return each sample's class under a logistic model of `covariates` that was fitted to the other `folds`."""
    predicted = np.empty_like(codes)
    for fold in np.unique(folds):
        is_training = folds != fold
        x = Design.from_frame(covariates[is_training]).build_matrix(covariates)
        x = np.c_[x, np.zeros(len(x))]  # A training set may have no term that varies.
        x = StandardScaler().fit(x[is_training]).transform(x)
        path = fit_logistic_path(x[is_training], codes[is_training], codes.max() + 1, [_BASELINE_PENALTY])
        weights, intercepts = next(path)
        predicted[~is_training] = (x[~is_training] @ weights.T + intercepts).argmax(axis=1)
    return predicted
