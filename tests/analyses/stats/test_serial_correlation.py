import numpy as np
import pytest

from methylhouse.analyses.stats.enrichment import run_overlap_tests
from methylhouse.analyses.stats.serial_correlation import compute_clustered_tails, estimate_design_effects

ITEM_INDEXES = np.arange(20_000)
SET_INDEXES = np.random.default_rng(0).integers(10, size=400).repeat(50)


def test_design_effect_matches_variance_over_circular_shifts():
    is_hit = (np.random.default_rng(1).random(2500) < 0.1).repeat(8)
    counts = np.array([np.bincount(SET_INDEXES, np.roll(is_hit, shift)) for shift in range(0, 20_000, 7)])
    fractions = np.bincount(SET_INDEXES) / 20_000
    inflation = counts.var(axis=0) / (20_000 * is_hit.var() * fractions * (1 - fractions))
    assert estimate_design_effects(SET_INDEXES, ITEM_INDEXES, is_hit).mean() == pytest.approx(
        inflation.mean(), rel=0.15
    )


def test_scattered_hits_keep_exact_p_values():
    is_hit = np.random.default_rng(2).random(20_000) < 0.05
    overlaps = run_overlap_tests(SET_INDEXES, ITEM_INDEXES, is_hit)
    design_effects = estimate_design_effects(SET_INDEXES, ITEM_INDEXES, is_hit)
    assert (
        compute_clustered_tails(overlaps, design_effects, is_hit.sum()).p_enriched.tolist()
        == overlaps.p_enriched.tolist()
    )
