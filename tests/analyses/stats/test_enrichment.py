import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import hypergeom, nchypergeom_fisher

from methylhouse.analyses.stats.enrichment import estimate_hit_probabilities, run_overlap_tests
from methylhouse.analyses.stats.multiple_testing import compute_q_values


def build_membership_pairs(item_sets):
    set_indexes = np.repeat(np.arange(len(item_sets)), [len(items) for items in item_sets])
    return set_indexes, np.concatenate(item_sets)


def test_unweighted_test_matches_hypergeometric_distribution():
    rng = np.random.default_rng(0)
    is_hit = rng.random(400) < 0.3
    item_sets = [rng.choice(400, size, replace=False) for size in (1, 7, 60, 390, 400)] + [np.flatnonzero(is_hit)]
    result = run_overlap_tests(*build_membership_pairs(item_sets), is_hit)
    null_distribution = hypergeom(400, result.size, is_hit.sum())
    assert result.hits.tolist() == [is_hit[items].sum() for items in item_sets]
    assert_allclose(result.p_enriched, null_distribution.sf(result.hits - 1), rtol=1e-9)
    assert_allclose(result.p_depleted, null_distribution.cdf(result.hits), rtol=1e-9)
    assert_allclose(result.expected, result.size * is_hit.mean())


def test_weighted_test_matches_noncentral_hypergeometric_distribution():
    probabilities = np.r_[np.full(50, 0.5), np.full(250, 0.2)]
    is_hit = np.random.default_rng(1).random(300) < probabilities
    result = run_overlap_tests(*build_membership_pairs([np.arange(50)]), is_hit, probabilities)
    assert result.p_enriched[0] == pytest.approx(nchypergeom_fisher(300, 50, is_hit.sum(), 4).sf(result.hits[0] - 1))


@pytest.mark.parametrize("exponent", [0, 0.5, 1])
def test_hit_probabilities_recover_probe_count_bias(exponent):
    rng = np.random.default_rng(2)
    probe_counts = rng.integers(1, 80, 20_000)
    expected = 1 - np.exp(-0.2 * (probe_counts / 40) ** exponent)
    is_hit = rng.random(len(expected)) < expected
    assert_allclose(estimate_hit_probabilities(is_hit, probe_counts), expected, atol=0.02)


@pytest.mark.parametrize("hit_probe_count", [1, 1000])
def test_hit_probabilities_sum_to_one_for_single_hit(hit_probe_count):
    probe_counts = np.arange(1, 1001)
    probabilities = estimate_hit_probabilities(probe_counts == hit_probe_count, probe_counts)
    assert probabilities.sum() == pytest.approx(1, rel=0.05)


def test_probe_count_correction_controls_false_positives():
    rng = np.random.default_rng(3)
    probe_counts = np.ceil(rng.lognormal(2.5, 0.9, 4000)).astype(int)
    gene_by_probe = np.repeat(np.arange(4000), probe_counts)
    gene_sets = [rng.choice(4000, 80, replace=False, p=probe_counts / probe_counts.sum()) for _ in range(100)]
    memberships = build_membership_pairs(gene_sets)

    def has_discovery(is_hit, probabilities):
        return compute_q_values(run_overlap_tests(*memberships, is_hit, probabilities).p_enriched).min() < 0.05

    null_hit_lists = [np.isin(np.arange(4000), rng.choice(gene_by_probe, 500)) for _ in range(100)]
    uncorrected = [has_discovery(is_hit, None) for is_hit in null_hit_lists]
    corrected = [has_discovery(is_hit, estimate_hit_probabilities(is_hit, probe_counts)) for is_hit in null_hit_lists]
    assert sum(uncorrected) >= 90
    assert sum(corrected) <= 10
