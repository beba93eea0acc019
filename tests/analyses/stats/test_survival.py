import numpy as np
import pytest
from numpy.testing import assert_allclose

from methylhouse.analyses.stats.survival import Outcome, fit_kaplan_meier, run_log_rank_by_row, run_log_rank_test
from tests.fixtures.survival.frozen import BETAS, OUTCOME, PATIENTS, read_fixture


def test_kaplan_meier_matches_survfit():
    expected = read_fixture("curve")
    curve = fit_kaplan_meier(OUTCOME).evaluate_at(expected.days)
    assert_allclose(np.transpose(curve), expected[["days", "survival", "lower", "upper"]], rtol=1e-8)
    assert list(OUTCOME.count_at_risk(expected.days)) == list(expected.at_risk)
    assert_allclose([OUTCOME.estimate_survival(day) for day in expected.days], expected.survival, rtol=1e-8)


def test_three_group_log_rank_matches_survdiff():
    result = run_log_rank_test(PATIENTS.group, OUTCOME)
    assert (result.statistic, result.df) == (pytest.approx(read_fixture("curve").three_groups[0]), 2)


def test_rowwise_log_rank_matches_survdiff():
    is_above_median = np.median(BETAS, axis=1, keepdims=True) < BETAS
    z, p = run_log_rank_by_row(is_above_median, OUTCOME)
    assert_allclose(z**2, read_fixture("screen").log_rank, rtol=1e-8)
    assert z[0] > 0 > z[1]
    assert p[0] == pytest.approx(run_log_rank_test(is_above_median[0], OUTCOME).p)


def test_log_rank_p_is_nan_for_one_group_or_no_events():
    assert np.isnan(run_log_rank_test(np.zeros(80), OUTCOME).p)
    assert np.isnan(run_log_rank_test(PATIENTS.group, Outcome.from_arrays(OUTCOME.days, np.zeros(80))).p)
    assert np.isnan(run_log_rank_by_row(np.ones((1, 80), dtype=bool), OUTCOME)[1]).all()
