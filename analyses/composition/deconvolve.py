"""Estimators of one sample's cell fractions from a reference of pure cell types."""

import numpy as np
lazy from scipy.optimize import nnls

from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.analyses.stats.design import find_independent_columns

_HUBER_THRESHOLD_SDS = 1.345  # 95% efficiency under normal errors
_MAD_PER_SD = 0.6745
_MAX_ITERATIONS = 51
_RELATIVE_TOLERANCE = 1e-4
_SUM_CONSTRAINT_WEIGHT = 1e4


def fit_robust_fractions(reference: FloatArray, betas: FloatArray) -> FloatArray:
    """Estimate cell fractions by robust partial correlations.

    The coefficients of a Huber regression with an intercept are clipped at zero and scaled to sum to one. The Huber
    loss downweights the probes at which a tumor resembles no reference cell type.

    Args:
        reference: Betas of the pure cell types, of shape (probes, cell types).
        betas: The sample's betas, of shape (probes,), without missing values.

    Returns:
        Fractions of shape (cell types,). They are all NaN if no cell type has a positive coefficient.
    """
    cell_type_count = reference.shape[1]
    spans_intercept = not find_independent_columns(reference).all()
    design = reference if spans_intercept else np.c_[np.ones(len(betas)), reference]
    coefficients = np.maximum(_fit_huber_regression(design, betas)[-cell_type_count:], 0)
    total = coefficients.sum()
    return np.asarray(coefficients / total) if total > 1e-6 else np.full(cell_type_count, np.nan)


def _fit_huber_regression(design: FloatArray, response: FloatArray) -> FloatArray:
    """Return the coefficients by iteratively reweighted least squares, with the scale estimated by the MAD."""
    weights, previous_residuals = np.ones(len(response)), np.zeros(len(response))
    for _ in range(_MAX_ITERATIONS):
        weighted_design = design.T * weights
        coefficients = np.linalg.solve(weighted_design @ design, weighted_design @ response)
        residuals = response - design @ coefficients
        scale = np.median(np.abs(residuals)) / _MAD_PER_SD
        residual_change = np.linalg.norm(residuals - previous_residuals)
        if scale < 1e-9 or residual_change <= _RELATIVE_TOLERANCE * np.linalg.norm(previous_residuals):
            break
        threshold = _HUBER_THRESHOLD_SDS * scale
        weights, previous_residuals = threshold / np.maximum(np.abs(residuals), threshold), residuals
    return np.asarray(coefficients)


def fit_constrained_fractions(reference: FloatArray, betas: FloatArray) -> FloatArray:
    """Estimate cell fractions by constrained projection: least squares on the probability simplex.

    Args:
        reference: Betas of the pure cell types, of shape (probes, cell types).
        betas: The sample's betas, of shape (probes,), without missing values.

    Returns:
        Nonnegative fractions of shape (cell types,) that sum to one.
    """
    # An additional, heavily weighted observation enforces the sum constraint.
    constraint_row = np.full((1, reference.shape[1]), _SUM_CONSTRAINT_WEIGHT)
    fractions, _ = nnls(np.r_[reference, constraint_row], np.r_[betas, _SUM_CONSTRAINT_WEIGHT])
    return np.asarray(fractions / fractions.sum())
