"""Variables by group: their table, and the score test of association given covariates."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from methylhouse.analyses.framework.arrays import FloatArray, IntArray

_MIN_SINGULAR_VALUE = 1e-6


def compute_partial_score_p(scores: FloatArray, labels: IntArray, covariates: FloatArray) -> float:
    """Run the score test of association between groups and scores, after regressing the covariates out of both.

    Without covariates, rank scores give the Kruskal-Wallis test, and indicator scores the Mantel-Haenszel chi-square.

    Args:
        scores: Shape (samples, score columns).
        labels: The group of each sample.
        covariates: Shape (samples, terms), without an intercept.

    Returns:
        The p value, or NaN if there are too few samples or no degrees of freedom.
    """
    sample_count = len(labels)
    if sample_count <= covariates.shape[1] + 2:
        return np.nan
    covariate_basis = _compute_orthonormal_basis(np.column_stack([np.ones(sample_count), covariates]))
    score_basis, group_basis = (
        _compute_orthonormal_basis(matrix - covariate_basis @ (covariate_basis.T @ matrix))
        for matrix in (scores, encode_one_hot(labels))
    )
    df = score_basis.shape[1] * group_basis.shape[1]
    if not df:
        return np.nan
    statistic = (sample_count - covariate_basis.shape[1]) * np.sum((score_basis.T @ group_basis) ** 2)
    return float(chdtrc(df, statistic))


def melt_variables(variables: pd.DataFrame, sample_ids: pd.Series) -> pd.DataFrame:
    """Convert `variables` (samples x variables) to rows of `sample_id`, `variable`, and `value` or `label`."""
    rows = []
    for name, column in variables.items():
        is_numeric = pd.api.types.is_numeric_dtype(column)
        for sample_id, value in column.set_axis(sample_ids).dropna().items():
            rows.append((sample_id, name, float(value) if is_numeric else np.nan, None if is_numeric else str(value)))
    return pd.DataFrame(rows, columns=["sample_id", "variable", "value", "label"])


def encode_one_hot(labels: IntArray) -> FloatArray:
    """Return one indicator column per distinct value of `labels`, as shape (samples, labels)."""
    return np.asarray(labels[:, None] == np.unique(labels), float)


def _compute_orthonormal_basis(matrix: FloatArray) -> FloatArray:
    left_vectors, singular_values, _ = np.linalg.svd(matrix, full_matrices=False)
    return np.asarray(left_vectors[:, singular_values > _MIN_SINGULAR_VALUE])
