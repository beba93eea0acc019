"""Paired SAM, against a direct computation."""

import numpy as np
import pytest
from scipy import stats

from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.instability.sam import estimate_fudge_factor, run_paired_sam

pytestmark = pytest.mark.filterwarnings("error")


def test_p_values_match_pooled_null():
    rng = np.random.default_rng(0)
    differences = rng.normal(size=(800, 12)) * rng.uniform(0.01, 0.1, (800, 1))
    differences[:50] += 0.1
    differences = differences.astype(np.float32)
    signs = RandomStreams(1).draw_signs("signs", 12, 40)
    result = run_paired_sam(differences, signs)

    def compute_d(values):
        return values.mean(axis=1) / (stats.sem(values, axis=1) + result.s0)

    null_statistics = np.abs([compute_d(differences * sign_row) for sign_row in signs]).ravel()
    expected_p = [min(1, (1 + (null_statistics >= abs(d)).sum() / 40) / 800) for d in result.d]
    np.testing.assert_allclose(result.d, compute_d(differences.astype(float)))
    np.testing.assert_allclose(result.p, expected_p, atol=1e-4)


def test_fudge_factor_equalizes_dispersion():
    rng = np.random.default_rng(1)
    se = rng.uniform(0.01, 1, 20_000)
    assert estimate_fudge_factor(rng.normal(0, se), se) == se.min()
    assert estimate_fudge_factor(rng.normal(0, se + 0.5), se) == pytest.approx(0.5, abs=0.11)


def test_zero_differences_have_p_of_one():
    signs = RandomStreams(1).draw_signs("signs", 10, 20)
    assert (run_paired_sam(np.zeros((600, 10), np.float32), signs).p == 1).all()
