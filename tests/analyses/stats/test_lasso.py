import numpy as np
import pytest
from numpy.testing import assert_allclose

from methylhouse.analyses.stats.lasso import cross_validate, fit_lasso_path
from tests.fixtures.survival.frozen import BETAS, OUTCOME, PATIENTS, read_fixture

pytestmark = pytest.mark.filterwarnings("error")
X = BETAS.T.astype(float)


def test_path_and_cross_validation_match_glmnet():
    expected, path = read_fixture("lasso"), fit_lasso_path(X, OUTCOME)
    assert_allclose(path.penalties, expected.penalty, rtol=1e-7)
    assert_allclose(path.coefficients, expected.filter(like="cg"), rtol=1e-5, atol=1e-5)

    fold_masks = [(PATIENTS.fold == fold).to_numpy() for fold in range(5)]
    fold_paths = [fit_lasso_path(X[~mask], OUTCOME[~mask]) for mask in fold_masks]
    predictors = [X @ fold_path.interpolate_coefficients(path.penalties).T for fold_path in fold_paths]
    selection = cross_validate(predictors, fold_masks, OUTCOME)
    assert_allclose([selection.deviance, selection.se], [expected.deviance, expected.se], rtol=1e-5)
    assert (selection.best_index, selection.one_se_index) == (expected.best.argmax(), expected.simplest.argmax())


def test_path_is_finite_for_wide_matrix_with_duplicate_columns():
    x = np.c_[X, X, np.ones(80)][:20]
    assert np.isfinite(fit_lasso_path(x, OUTCOME[np.arange(20)]).coefficients).all()


def test_path_stops_at_max_terms():
    assert np.count_nonzero(fit_lasso_path(X, OUTCOME, max_terms=3).coefficients, axis=1).max() == 3
