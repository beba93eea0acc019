"""Element-wise and row-wise transforms of a (features, samples) array."""

import numpy as np

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray

_BETA_EPSILON = 1e-6


def convert_beta_to_m(beta: FloatArray) -> FloatArray:
    """Return log2(beta / (1 - beta)) as float64, with `beta` clipped to [1e-6, 1 - 1e-6]."""
    odds = np.clip(beta, _BETA_EPSILON, 1 - _BETA_EPSILON, dtype=np.float64)
    odds /= 1 - odds
    return np.asarray(np.log2(odds, out=odds))


def convert_m_to_beta(m: FloatArray) -> FloatArray:
    """Invert `convert_beta_to_m`."""
    return np.asarray(1 / (1 + np.exp2(-m)))


def compute_row_medians(values: FloatArray) -> FloatArray:
    """Return the median of each row, ignoring NaN; NaN for a row without values. Much faster than `np.nanmedian`."""
    sorted_values = np.sort(values, axis=1)
    counts = values.shape[1] - np.isnan(sorted_values).sum(axis=1)
    rows = np.arange(len(values))
    lower, upper = sorted_values[rows, (counts - 1) // 2], sorted_values[rows, counts // 2]
    return np.asarray((lower.astype(np.float64) + upper) / 2)


def fill_with_medians(values: FloatArray, reference: BoolArray | IntArray | slice = slice(None)) -> FloatArray:
    """Return a copy of `values` in which each NaN is its row's median over the `reference` columns."""
    filled = values.copy()
    is_missing = np.isnan(values)
    rows = np.flatnonzero(is_missing.any(axis=1))
    filled[is_missing] = np.repeat(compute_row_medians(values[rows][:, reference]), is_missing[rows].sum(axis=1))
    return filled
