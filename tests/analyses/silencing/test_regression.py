import numpy as np
import pytest
from scipy import stats

from methylhouse.analyses.silencing.regression import regress_rows


def test_partial_regression_matches_least_squares_with_missing_values():
    rng = np.random.default_rng(1)
    x, y, covariates = rng.normal(size=(6, 50)), rng.normal(size=(6, 50)), rng.normal(size=(50, 3))
    x[0, :5], y[1, 7] = np.nan, np.nan
    slopes, correlation = regress_rows(x, y, np.c_[covariates, covariates[:, 0]])
    for row in range(6):
        is_complete = ~np.isnan(x[row] + y[row])
        design, response = np.c_[x[row], np.ones(50), covariates][is_complete], y[row, is_complete]
        weights, df = np.linalg.pinv(design), len(design) - 5
        errors = response - design @ weights @ response
        variances = weights[0] ** 2 @ errors**2 * len(design) / df, (weights[0] ** 2).sum() * (errors**2).sum() / df
        assert slopes[row] == pytest.approx(weights[0] @ response)
        assert correlation.p[row] == pytest.approx(2 * stats.t.sf(abs(slopes[row]) / np.sqrt(max(variances)), df))
