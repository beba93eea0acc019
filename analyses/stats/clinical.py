"""The baseline clinical model that every molecular predictor is compared with."""

import numpy as np
import pandas as pd
from scipy.special import expit

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.analyses.stats.cox import MAX_ITERATIONS, fit_cox
from methylhouse.analyses.stats.design import Design
from methylhouse.analyses.stats.survival import Outcome

# A standard normal prior on each effect per SD. It has little effect on a well-determined fit, and keeps the
# coefficient of a rare category finite.
RIDGE_PENALTY = 1.0
_INTERCEPT_PENALTY = 1e-6


def predict_clinical_risk(clinical: pd.DataFrame, outcome: Outcome | BoolArray, is_training: BoolArray) -> FloatArray:
    """Fit a ridge model to the training patients and score all patients.

    Args:
        clinical: Predictor columns, one row per patient. For a combined model, add the molecular score as a column;
            its values for training patients must be out-of-sample predictions.
        outcome: Follow-up for a Cox model, or binary labels for a logistic model.
        is_training: The mask of the training patients.

    Returns:
        The log hazard or log odds of each patient, relative to the mean training patient.
    """
    x = Design.from_frame(clinical[is_training]).build_matrix(clinical)
    if isinstance(outcome, Outcome):
        return fit_cox(x[is_training], outcome[is_training], ridge=RIDGE_PENALTY).predict(x)
    x = (x - x[is_training].mean(axis=0)) / np.maximum(x[is_training].std(axis=0), 1e-12)
    return np.asarray(x @ _fit_ridge_logistic(x[is_training], outcome[is_training]))


def predict_held_out_risk(clinical: pd.DataFrame, outcome: Outcome | BoolArray, folds: IntArray) -> FloatArray:
    """Score each patient with `predict_clinical_risk`, trained on the other folds.

    Args:
        clinical: Predictor columns, one row per patient.
        outcome: Follow-up for a Cox model, or binary labels for a logistic model.
        folds: The fold index of each patient.
    """
    risk = np.empty(len(folds))
    for fold in np.unique(folds):
        is_held_out = folds == fold
        risk[is_held_out] = predict_clinical_risk(clinical, outcome, ~is_held_out)[is_held_out]
    return risk


def _fit_ridge_logistic(x: FloatArray, is_positive: BoolArray) -> FloatArray:
    """Fit by damped Newton steps, and return the coefficients without the intercept."""
    design = np.c_[np.ones(len(x)), x]
    penalties = np.r_[_INTERCEPT_PENALTY, np.full(x.shape[1], RIDGE_PENALTY)]
    coefficients = np.zeros(len(penalties))
    for _ in range(MAX_ITERATIONS):
        probability = expit(design @ coefficients)
        information = design.T * (probability * (1 - probability)) @ design + np.diag(penalties)
        gradient = design.T @ (is_positive - probability) - penalties * coefficients
        step = np.linalg.solve(information, gradient)
        coefficients += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    return coefficients[1:]
