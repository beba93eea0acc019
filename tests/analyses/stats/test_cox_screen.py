import numpy as np
import pytest
from numpy.testing import assert_allclose

from methylhouse.analyses.stats.cox import fit_cox
from methylhouse.analyses.stats.cox_screen import fit_cox_screen
from methylhouse.analyses.stats.survival import Outcome
from tests.fixtures.survival.frozen import BETAS, OUTCOME, PATIENTS, read_fixture

pytestmark = pytest.mark.filterwarnings("error")


def test_unadjusted_screen_matches_coxph():
    expected, screen = read_fixture("screen"), fit_cox_screen(BETAS, OUTCOME)
    assert_allclose([screen.coefficient, screen.se, screen.p], expected[["coefficient", "se", "p"]].T, rtol=1e-5)


def test_adjusted_screen_matches_coxph():
    expected = read_fixture("screen")
    screen = fit_cox_screen(BETAS, OUTCOME, PATIENTS[["age", "group"]].to_numpy(float))
    assert_allclose([screen.coefficient, screen.se], [expected.adjusted, expected.adjusted_se], rtol=1e-5)


def test_stratified_screen_matches_coxph():
    screen = fit_cox_screen(BETAS, OUTCOME, PATIENTS[["age"]].to_numpy(float), PATIENTS.group.to_numpy())
    assert_allclose([screen.coefficient, screen.se], read_fixture("screen_strata").T, rtol=1e-5)


def test_screen_matches_single_fits_on_heavy_tailed_features():
    values = np.random.default_rng(3).lognormal(0, 3, (300, 80))
    screen, fits = fit_cox_screen(values, OUTCOME), [fit_cox(row, OUTCOME) for row in values]
    expected_z = np.concatenate([fit.coefficient / fit.se for fit in fits])
    assert screen.converged.mean() > 0.97
    assert_allclose(screen.z[screen.converged], expected_z[screen.converged], rtol=0, atol=1e-4)


def test_separating_and_constant_features_do_not_converge():
    outcome = Outcome.from_arrays(np.arange(1, 81), np.ones(80))
    values = np.array([np.arange(80) < 20, np.arange(80), np.full(80, 0.3), BETAS[0]])
    assert list(fit_cox_screen(values, outcome).converged) == [False, False, False, True]


def test_feature_collinear_with_covariate_does_not_converge():
    assert not fit_cox_screen(BETAS[:1], OUTCOME, BETAS[:1].T.astype(float)).converged.any()
