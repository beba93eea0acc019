import numpy as np
import pandas as pd
import pytest

from methylhouse.analyses.forest.params import ForestParams
from methylhouse.analyses.forest.splits import SplitResults, draw_training_masks
from methylhouse.analyses.framework.random_streams import RandomStreams

T_QUANTILE_3_DF = 3.182446  # the 97.5% quantile


@pytest.fixture
def split_results():
    """Four splits with a test-to-training ratio of 1/4, for 20 cases and 30 controls."""
    return SplitResults(np.arange(50) < 20, np.tile(np.arange(5) > 0, (4, 1)), None, None, None, None)


def test_stratified_splits_are_balanced_and_grouped_by_patient():
    patient_ids, is_case = np.repeat(np.arange(30), 2), np.repeat(np.arange(30) < 10, 2)
    training_masks = draw_training_masks(is_case, patient_ids, ForestParams(), RandomStreams(1))
    assert set((~training_masks).sum(axis=0)) == {4}
    assert set((~training_masks & is_case).sum(axis=1)) == {4}
    assert np.array_equal(training_masks[:, ::2], training_masks[:, 1::2])


def test_interval_is_corrected_for_overlapping_splits(split_results):
    half_width = T_QUANTILE_3_DF * np.sqrt(0.01 / 6 * (1 / 4 + 1 / 4))
    estimate = split_results.estimate_mean(pd.Series([0.65, 0.7, 0.7, 0.75]))
    assert estimate == pytest.approx((0.7, 0.7 - half_width, 0.7 + half_width))


def test_auc_variance_is_at_least_twice_hanley_mcneil(split_results):
    # At an AUC of 0.5, Hanley and McNeil's variance is that of the Mann-Whitney statistic.
    half_width = T_QUANTILE_3_DF * np.sqrt(2 * 51 / (12 * 20 * 30))
    assert split_results.estimate_mean_auc(pd.Series([0.49, 0.5, 0.5, 0.51])).upper == pytest.approx(0.5 + half_width)
