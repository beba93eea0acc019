"""The rank correlation of MFA with the fraction altered."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from methylhouse.analyses.instability.copy_number import correlate_ranks


def test_unadjusted_correlation_equals_scipy():
    x, noise = np.random.default_rng(1).normal(size=(2, 60)).round(1)
    estimate, expected = correlate_ranks(pd.Series(x), pd.Series(x + noise), np.empty((60, 0))), spearmanr(x, x + noise)
    assert (estimate["rho"], estimate["p"]) == pytest.approx((expected.statistic, expected.pvalue))
    assert estimate["lower"] < estimate["rho"] < estimate["upper"]


def test_shared_purity_is_removed():
    purity, *noise = np.random.default_rng(1).normal(size=(3, 300))
    x, y = (pd.Series(purity + values) for values in noise)
    assert correlate_ranks(x, y, np.empty((300, 0)))["lower"] > 0
    adjusted = correlate_ranks(x, y, purity[:, None])
    assert adjusted["lower"] < 0 < adjusted["upper"]


def test_constant_burden_has_no_estimate():
    assert np.isnan(correlate_ranks(pd.Series(range(20)), pd.Series([0.0] * 20), np.empty((20, 0)))["rho"])
