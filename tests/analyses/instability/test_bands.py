"""Cytoband statistics, MFA, and the correlation of gene scores with MFA."""

import numpy as np
import pytest
from scipy import stats

from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.instability.bands import BandStatistics, correlate_with_mfa

pytestmark = pytest.mark.filterwarnings("error")

CYTOBANDS = np.array(["1p1"] * 6 + ["2q1"] * 9 + [""] * 5 + ["3p2"] * 2 + ["4p1"] * 5, dtype=object)
MIN_GENES = 5


def create_equal_cytobands(band_count, genes_per_band):
    return np.repeat(np.arange(band_count), genes_per_band).astype(str).astype(object)


def test_band_statistic_matches_welch_t():
    scores = np.random.default_rng(3).normal(size=(len(CYTOBANDS), 8))
    bands = BandStatistics.from_scores(scores, CYTOBANDS, MIN_GENES)
    assert bands.names[bands.is_tested].tolist() == ["1p1", "2q1", "4p1"]
    for name, t_statistics in zip(bands.names[bands.is_tested], bands.compute_t_statistics(), strict=True):
        expected = stats.ttest_ind(scores[name == CYTOBANDS], scores[name != CYTOBANDS], equal_var=False).statistic
        np.testing.assert_allclose(t_statistics, expected)


def test_excluding_band_matches_removing_its_genes():
    scores = np.random.default_rng(4).normal(size=(len(CYTOBANDS), 8))
    bands = BandStatistics.from_scores(scores, CYTOBANDS, MIN_GENES)
    for band_index, name in enumerate(bands.names):
        is_kept = name != CYTOBANDS
        expected = BandStatistics.from_scores(scores[is_kept], CYTOBANDS[is_kept], MIN_GENES).compute_mfa()
        np.testing.assert_allclose(bands.compute_mfa(excluded_band=band_index), expected)


def test_independent_genes_correlate_with_mfa_only_through_own_band():
    rng = np.random.default_rng(5)
    scores = rng.normal(size=(50, 2000)) * 0.3 + np.repeat(rng.normal(size=10), 5)[:, None]
    bands = BandStatistics.from_scores(scores, create_equal_cytobands(10, 5), MIN_GENES)
    permutations, no_covariates = RandomStreams(1).draw_permutations("shuffles", 2000, 99), np.empty((2000, 0))
    _, p_with_own_band = correlate_with_mfa(scores, bands, permutations, no_covariates, own_band=True)
    _, p_without_own_band = correlate_with_mfa(scores, bands, permutations, no_covariates, own_band=False)
    assert (p_with_own_band <= 0.05).mean() > 0.25
    assert (p_without_own_band <= 0.05).mean() <= 0.12


def test_adjustment_removes_correlation_confounded_by_age():
    rng = np.random.default_rng(6)
    age = rng.normal(size=300)
    scores = rng.normal(size=(60, 300)) * 0.5
    scores[:6] += 6 + age
    scores[-1] += age
    bands = BandStatistics.from_scores(scores, create_equal_cytobands(10, 6), MIN_GENES)
    permutations = RandomStreams(1).draw_permutations("shuffles", 300, 199)
    unadjusted_r, _ = correlate_with_mfa(scores, bands, permutations, np.empty((300, 0)), own_band=False)
    adjusted_r, _ = correlate_with_mfa(scores, bands, permutations, age[:, None], own_band=False)
    assert abs(unadjusted_r[-1]) > 0.3
    assert abs(adjusted_r[-1]) < 0.2
