"""The SVM and the expression tests of `silencing`, against the outputs of tests/fixtures/silencing/make.R."""

import numpy as np
import pandas as pd
import pytest

from methylhouse.analyses.stats.correlation import compute_pearson, compute_slope
from methylhouse.analyses.stats.ranks import compute_mann_whitney_p
from methylhouse.analyses.stats.svm import predict_held_out_decisions
from tests.support.paths import FIXTURE_DIRECTORY

SAMPLES = pd.read_csv(FIXTURE_DIRECTORY / "silencing" / "samples.tsv", sep="\t")
EXPECTED_STATISTICS = pd.read_csv(FIXTURE_DIRECTORY / "silencing" / "tests.tsv", sep="\t")
FEATURES = SAMPLES.filter(regex=r"^x").to_numpy()
LABELS = SAMPLES.positive.to_numpy()
PURITY = SAMPLES.purity.to_numpy()


def test_leave_one_out_decisions_match_e1071_within_solver_tolerance():
    decisions = predict_held_out_decisions(FEATURES, LABELS[None], np.arange(len(FEATURES)))[0]
    np.testing.assert_allclose(decisions, SAMPLES.decision, rtol=0.02, atol=0.005)


def test_expression_statistics_match_r():
    np.testing.assert_allclose(compute_slope(LABELS, FEATURES.T, PURITY), EXPECTED_STATISTICS.slope)
    np.testing.assert_allclose(compute_pearson(LABELS, FEATURES.T, PURITY).p, EXPECTED_STATISTICS.adjusted_p)
    rank_p_values = [compute_mann_whitney_p(values[LABELS], values[~LABELS]) for values in FEATURES.T]
    np.testing.assert_allclose(rank_p_values, EXPECTED_STATISTICS.rank_p)


def test_adjusted_correlation_excludes_sample_with_missing_value():
    values = np.r_[np.nan, FEATURES[1:, 0]]
    expected_p = compute_pearson(LABELS[1:], values[1:], PURITY[1:]).p
    assert compute_pearson(LABELS, values, PURITY).p == pytest.approx(expected_p)
