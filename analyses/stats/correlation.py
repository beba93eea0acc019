"""Pearson correlation and regression slopes over pairwise complete observations."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray

_ZERO_TOLERANCE = 1e-9


class Correlation(NamedTuple):
    """Pearson correlations.

    Attributes:
        n: The number of complete pairs.
        r: The coefficient. NaN without residual degrees of freedom, or for a constant vector.
        p: The two-sided p value of its t test.
    """

    n: IntArray
    r: FloatArray
    p: FloatArray


def compute_pearson(x: FloatArray, y: FloatArray, covariate: FloatArray | None = None) -> Correlation:
    """Correlate `x` and `y` along the last axis, over the pairs in which both are finite.

    Args:
        x: Shape (..., samples).
        y: Broadcastable with `x`.
        covariate: Shape (samples,), without missing values. If passed, the correlation is partial.
    """
    is_complete, x, y = _compute_residuals(x, y, covariate)
    pair_count = is_complete.sum(axis=-1)
    df = pair_count - (2 if covariate is None else 3)
    with np.errstate(invalid="ignore", divide="ignore"):
        r = (x * y).sum(axis=-1) / np.sqrt((x * x).sum(axis=-1) * (y * y).sum(axis=-1))
        r = np.where(df > 0, np.clip(r, -1, 1), np.nan)
        p = 2 * stdtr(df, -np.abs(r) * np.sqrt(df / (1 - r * r)))
    return Correlation(pair_count, r, p)


def compute_slope(x: FloatArray, y: FloatArray, covariate: FloatArray | None = None) -> FloatArray:
    """Compute the least-squares slope of `y` on `x`. The arguments are those of `compute_pearson`."""
    _, x, y = _compute_residuals(x, y, covariate)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray((x * y).sum(axis=-1) / (x * x).sum(axis=-1))


def _compute_residuals(
    x: FloatArray, y: FloatArray, covariate: FloatArray | None
) -> tuple[BoolArray, FloatArray, FloatArray]:
    """Return the mask of complete pairs, and the residuals of `x` and `y` on an intercept and `covariate`.

    Incomplete pairs have residuals of 0.
    """
    x, y = np.broadcast_arrays(np.asarray(x, dtype=float), np.asarray(y, dtype=float))
    is_complete = np.isfinite(x + y)
    pair_count = np.maximum(is_complete.sum(axis=-1, keepdims=True), 1)

    def subtract_mean(values: FloatArray) -> FloatArray:
        return np.where(is_complete, values - values.sum(axis=-1, where=is_complete, keepdims=True) / pair_count, 0)

    x, y = subtract_mean(x), subtract_mean(y)
    if covariate is None:
        return is_complete, x, y
    direction = subtract_mean(np.broadcast_to(covariate, is_complete.shape))
    norm = np.sqrt((direction * direction).sum(axis=-1, keepdims=True))
    direction /= np.where(norm > _ZERO_TOLERANCE, norm, np.inf)
    return is_complete, _remove_projection(x, direction), _remove_projection(y, direction)


def _remove_projection(values: FloatArray, unit_vector: FloatArray) -> FloatArray:
    residuals = values - unit_vector * (values * unit_vector).sum(axis=-1, keepdims=True)
    # Set residual vectors whose maximum absolute value is <= 1e-9 to zero, so that rounding error is not correlated.
    return np.where(np.abs(residuals).max(axis=-1, keepdims=True, initial=0) > _ZERO_TOLERANCE, residuals, 0)
