"""Regression of one matrix's rows on another's, adjusted for covariates, over pairwise complete samples."""

import numpy as np
from scipy.linalg import orth
from scipy.special import stdtr

from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.analyses.stats.correlation import Correlation, compute_pearson, compute_slope

_ZERO_TOLERANCE = 1e-9


def regress_rows(x: FloatArray, y: FloatArray, covariates: FloatArray) -> tuple[FloatArray, Correlation]:
    """Return the partial slope of each row of `y` on that of `x`, and their partial correlation.

    With covariates, p uses the larger of the classical and the heteroscedasticity-consistent (HC1) standard error.
    Where covariates nearly determine `x`, few samples carry the test, and their variance need not be the average one.

    Args:
        x: Shape (rows, samples), with NaN for missing values.
        y: The same shape.
        covariates: Shape (samples, terms), without missing values. There may be no terms, or dependent ones.
    """
    if not covariates.size:
        return compute_slope(x, y), compute_pearson(x, y)
    is_complete = ~np.isnan(x + y)
    residuals, term_counts = np.full((2, *x.shape), np.nan), np.zeros(len(x))
    rows_by_pattern: dict[bytes, list[int]] = {}
    for row in np.flatnonzero(is_complete.any(axis=1)).tolist():
        rows_by_pattern.setdefault(is_complete[row].tobytes(), []).append(row)
    for rows in rows_by_pattern.values():
        cells = np.ix_(rows, is_complete[rows[0]])
        basis = build_basis(covariates[is_complete[rows[0]]])
        term_counts[rows] = basis.shape[1]
        for target, values in zip(residuals, (x[cells], y[cells]), strict=True):
            row_residuals = values - values @ basis @ basis.T
            # A row within the span of the covariates becomes zero, so that rounding error is not correlated.
            target[cells] = row_residuals * (np.abs(row_residuals).max(axis=1, keepdims=True) > _ZERO_TOLERANCE)
    pair_counts, r, _ = compute_pearson(residuals[0], residuals[1])
    df = pair_counts - term_counts - 1
    r = np.where(df > 0, r, np.nan)
    slopes = compute_slope(residuals[0], residuals[1])
    x_squares, error_squares = residuals[0] ** 2, (residuals[1] - slopes[:, None] * residuals[0]) ** 2
    with np.errstate(invalid="ignore", divide="ignore"):
        classical_variance = np.nansum(x_squares, axis=1) * np.nansum(error_squares, axis=1) / pair_counts
        variance_ratio = np.fmax(np.nansum(x_squares * error_squares, axis=1) / classical_variance, 1)
        p = 2 * stdtr(df, -np.abs(r) * np.sqrt(df / (1 - r * r) / variance_ratio))
    return slopes, Correlation(pair_counts, r, p)


def build_basis(covariates: FloatArray) -> FloatArray:
    """Return orthonormal columns that span an intercept and `covariates`, of shape (samples, terms)."""
    return np.asarray(orth(np.c_[np.ones(len(covariates)), covariates], rcond=_ZERO_TOLERANCE))
