import numpy as np
from numpy.testing import assert_allclose

from methylhouse.analyses.stats.proportional_hazards import check_proportional_hazards, run_proportional_hazards_test
from methylhouse.analyses.stats.survival import Outcome
from tests.fixtures.survival.frozen import BETAS, OUTCOME, read_fixture


def test_statistics_match_r_cox_zph():
    result = run_proportional_hazards_test(np.c_[BETAS[:3].T, read_fixture("patients").age], OUTCOME)
    expected = read_fixture("proportional_hazards")
    assert_allclose(result.statistic, expected.chisq, rtol=1e-5)
    assert_allclose(result.p, expected.p, rtol=1e-5)


def test_crossing_hazards_fail_without_confounding_the_run():
    rng = np.random.default_rng(1)
    group = np.arange(200) % 2
    outcome = Outcome.from_arrays(rng.weibull(np.where(group, 3, 0.7)), np.ones(200))
    diagnostic = check_proportional_hazards(group, outcome, "group", rng.normal(size=(200, 2)))
    assert (diagnostic.outcome, diagnostic.is_confounder) == ("failed", False)


def test_proportional_score_passes_and_constant_score_is_not_checked():
    assert check_proportional_hazards(BETAS[5], OUTCOME, "risk").outcome == "passed"
    assert check_proportional_hazards(np.ones(80), OUTCOME, "risk").outcome == "not_checked"
