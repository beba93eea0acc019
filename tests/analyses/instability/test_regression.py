"""The batched gene regressions, against numpy's least squares."""

import numpy as np
import pytest
from scipy import stats

from methylhouse.analyses.instability.regression import fit_gene_regressions

pytestmark = pytest.mark.filterwarnings("error")


def test_regression_matches_lstsq_and_skips_collinear_cpgs():
    rng = np.random.default_rng(2)
    betas, expression = rng.random((9, 40)), rng.normal(size=(3, 30))
    betas[5], betas[8] = 1 - betas[3], 0.5
    gene_indexes = np.array([0, 1, 1, 2, 2, 2, 2, 2, 2])
    coefficients, se, p = fit_gene_regressions(betas, np.arange(9), expression, gene_indexes, np.arange(30))
    assert np.flatnonzero(np.isnan(coefficients)).tolist() == [5, 8]
    for gene_index, terms in enumerate([[0], [1, 2], [3, 4, 6, 7]]):
        design = np.column_stack([np.ones(30), betas[terms, :30].T])
        expected_coefficients, residual_sum_of_squares, *_ = np.linalg.lstsq(design, expression[gene_index])
        df = 30 - design.shape[1]
        expected_se = np.sqrt(np.diag(np.linalg.inv(design.T @ design)) * residual_sum_of_squares / df)
        np.testing.assert_allclose([coefficients[terms], se[terms]], [expected_coefficients[1:], expected_se[1:]])
        np.testing.assert_allclose(p[terms], 2 * stats.t.sf(np.abs(expected_coefficients / expected_se)[1:], df))
