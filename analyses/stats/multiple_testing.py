"""Multiple testing correction, and the combination of tests."""

from collections.abc import Iterable

import numpy as np
from scipy.special import chdtrc

from methylhouse.analyses.framework.arrays import FloatArray


def compute_q_values(p_values: FloatArray) -> FloatArray:
    """Adjust a vector of `p_values` by the Benjamini-Hochberg procedure. NaN stays NaN and does not count as a test."""
    p_values = np.asarray(p_values, dtype=float)
    tested_indexes = np.flatnonzero(~np.isnan(p_values))
    test_count = len(tested_indexes)
    descending = tested_indexes[np.argsort(-p_values[tested_indexes])]
    q_values = np.full(len(p_values), np.nan)
    q_values[descending] = np.minimum.accumulate(p_values[descending] * test_count / np.arange(test_count, 0, -1))
    return q_values


def combine_p_values(p_values: Iterable[float]) -> float:
    """Combine independent `p_values` by Fisher's method. NaN is ignored, and is the result if there is no other."""
    tested = np.array([p for p in p_values if not np.isnan(p)])
    if not len(tested):
        return np.nan
    return float(chdtrc(2 * len(tested), -2 * np.log(np.maximum(tested, np.finfo(float).tiny)).sum()))
