import numpy as np
import pytest
from numpy.testing import assert_allclose

from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.stats.concordance import (
    compute_c_index,
    compute_complete_case_gain,
    compute_survival_metrics,
    compute_time_dependent_auc,
    compute_time_dependent_roc,
)
from methylhouse.analyses.stats.survival import Outcome
from tests.fixtures.survival.frozen import BETAS, OUTCOME, read_fixture


def test_c_index_matches_r_concordance():
    assert_allclose([compute_c_index(row, OUTCOME) for row in BETAS], read_fixture("screen").c_index, rtol=1e-8)


def test_metrics_are_nan_without_comparable_pairs():
    assert np.isnan(compute_c_index(BETAS[0], Outcome.from_arrays(OUTCOME.days, np.zeros(80))))
    assert np.isnan(compute_time_dependent_auc(BETAS[0], OUTCOME, 1000))


def test_time_dependent_auc_uses_inverse_censoring_weights():
    # The censoring on day 2 follows that day's event and leaves 3 of 4 at risk, so the event on day 3 has weight 4/3.
    outcome = Outcome.from_arrays([1, 2, 2, 3, 9, 9], [1, 1, 0, 1, 0, 1])
    risk = np.array([9.0, 5, 0, 2, 1, 5])
    expected = (1 + 0.75 + 0.5 * 4 / 3) / (2 + 4 / 3)
    assert compute_time_dependent_auc(risk, outcome, 3) == pytest.approx(expected)
    false_positive_rate, true_positive_rate = compute_time_dependent_roc(risk, outcome, 3)
    assert np.trapezoid(true_positive_rate, false_positive_rate) == pytest.approx(expected)


def test_intervals_match_explicit_bootstrap():
    resamples = RandomStreams(1).draw_resamples("bootstrap", 80, 60)
    risks = {"clinical": BETAS[2], "combined": BETAS[0]}
    metrics = compute_survival_metrics(risks, OUTCOME, part="cv", resamples=resamples, horizons=[12, 999])
    intervals = metrics.set_index(["model", "metric"])[["lower", "upper"]]
    gains = [
        compute_c_index(BETAS[0, rows], OUTCOME[rows]) - compute_c_index(BETAS[2, rows], OUTCOME[rows])
        for rows in resamples
    ]
    aucs = [compute_time_dependent_auc(BETAS[0, rows], OUTCOME[rows], 12) for rows in resamples]
    assert_allclose(intervals.loc["combined", "c_index_gain"], np.quantile(gains, [0.025, 0.975]))
    assert_allclose(intervals.loc["combined", "auc"], np.quantile(aucs, [0.025, 0.975]))
    assert len(intervals) == 6


def test_c_index_within_batch_matches_r_stratified_concordance():
    resamples = RandomStreams(1).draw_resamples("bootstrap", 80, 20)
    risks = {"clinical": BETAS[2], "combined": BETAS[0]}
    strata = read_fixture("patients").group.to_numpy()
    metrics = compute_survival_metrics(risks, OUTCOME, part="cv", resamples=resamples, horizons=(), strata=strata)
    values = metrics.set_index(["model", "metric"]).value
    expected = read_fixture("stratified_concordance").c_index
    assert values["combined", "c_index"] == pytest.approx(compute_c_index(BETAS[0], OUTCOME))
    assert values["combined", "c_index_within_batch"] == pytest.approx(expected[0])
    assert values["combined", "c_index_within_batch_gain"] == pytest.approx(expected[0] - expected[2])


def test_complete_case_gain_ignores_incomplete_patients():
    resamples = RandomStreams(1).draw_resamples("bootstrap", 80, 20)
    is_complete = np.arange(80) < 50
    risks = {"clinical": BETAS[2], "combined": BETAS[0]}
    metrics = compute_complete_case_gain(risks, OUTCOME, is_complete, part="cv", resamples=resamples)
    expected_gain = compute_c_index(BETAS[0, :50], OUTCOME[is_complete]) - compute_c_index(
        BETAS[2, :50], OUTCOME[is_complete]
    )
    assert dict(zip(metrics.metric, metrics.value, strict=True)) == pytest.approx(
        {"complete_cases": 50, "c_index_complete_gain": expected_gain}
    )
