import numpy as np
import pytest
from numpy.testing import assert_allclose

from methylhouse.analyses.stats.cox import compute_baseline_survival, fit_cox, select_by_stepwise_aic
from methylhouse.analyses.stats.survival import Outcome
from tests.fixtures.survival.frozen import BETAS, OUTCOME, PATIENTS, read_fixture

pytestmark = pytest.mark.filterwarnings("error")
X = BETAS.T.astype(float)


def test_estimates_and_predicted_survival_match_coxph():
    x, expected = np.c_[X[:, :3], PATIENTS.age], read_fixture("cox")
    fit = fit_cox(x, OUTCOME)
    assert_allclose([fit.coefficient, fit.se], [expected.coefficient, expected.se], rtol=1e-6)
    assert fit.loglik == pytest.approx(expected.loglik[0])
    risk = fit.predict(x)
    baseline = compute_baseline_survival(risk, OUTCOME, [2, 10, 20, 40])
    assert_allclose(baseline ** np.exp(risk[0]), expected.first_patient, rtol=1e-6)


def test_constant_and_collinear_terms_have_no_estimate():
    fit = fit_cox(np.c_[X[:, 0], np.full(80, 0.1), 2 * X[:, 0] + 1], OUTCOME)
    assert fit.coefficient == pytest.approx([read_fixture("screen").coefficient[0], 0, 0])
    assert list(fit.to_table("abc").p.isna()) == [False, True, True]


def test_monotone_likelihood_does_not_converge():
    outcome = Outcome.from_arrays(np.arange(1, 81), np.ones(80))
    assert not fit_cox(np.arange(80) < 20, outcome).converged


def test_stepwise_selection_matches_r_step():
    assert list(select_by_stepwise_aic(X[:, :10], OUTCOME)) == list(read_fixture("stepwise").kept)
