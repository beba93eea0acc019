"""A small, deterministic sample of a matrix's features, for diagnostics that need not read all of it."""

import numpy as np

from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.analyses.framework.blocks import Matrix
from methylhouse.analyses.preprocessing.values import fill_with_medians

# DuckDB decompresses 2,048 adjacent rows at a time, so a few runs of rows are far cheaper than scattered rows.
_RUN_COUNT = 8
_RUN_LENGTH = 1024
_MAX_MISSING_FRACTION = 0.2


def load_feature_sample(matrix: Matrix) -> FloatArray:
    """Read up to 8,192 features in evenly spaced runs.

    Returns:
        Shape (features, samples). Constant features and those with over 20% missing are dropped, and other missing
        values take the feature's median.
    """
    stride = max(_RUN_LENGTH, -(-len(matrix) // _RUN_COUNT))
    values = matrix.filter_features(np.arange(len(matrix)) % stride < _RUN_LENGTH).load_values().values
    values = fill_with_medians(values[np.isnan(values).mean(axis=1) <= _MAX_MISSING_FRACTION])
    return np.asarray(values[np.ptp(values, axis=1) > 0])
