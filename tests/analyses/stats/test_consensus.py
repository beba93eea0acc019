"""The consensus matrix, its partition, and the stability of runs."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_samples

from methylhouse.analyses.stats.consensus import (
    NOT_SAMPLED,
    compute_consensus_matrix,
    compute_stability,
    cut_consensus_tree,
)


def compute_rand_index_on_shared_tumors(first_labels, second_labels):
    is_shared = (first_labels != NOT_SAMPLED) & (second_labels != NOT_SAMPLED)
    return adjusted_rand_score(first_labels[is_shared], second_labels[is_shared])


def test_consensus_counts_only_runs_that_sampled_both_tumors():
    run_labels = np.array([[0, 0, 1], [0, 1, NOT_SAMPLED], [1, NOT_SAMPLED, 1]])
    assert compute_consensus_matrix(run_labels).tolist() == [[1, 0.5, 0.5], [0.5, 1, 0], [0.5, 0, 1]]


def test_stability_and_silhouettes_match_scikit_learn():
    rng = np.random.default_rng(0)
    true_labels = np.repeat([0, 1, 2], [15, 40, 25])
    run_labels = np.where(rng.random((12, 80)) < 0.15, rng.integers(3, size=(12, 80)), true_labels)
    run_labels[rng.random(run_labels.shape) < 0.2] = NOT_SAMPLED
    rand_indexes = [compute_rand_index_on_shared_tumors(*run_pair) for run_pair in combinations(run_labels, 2)]
    assert compute_stability(run_labels) == pytest.approx(np.mean(rand_indexes))

    solution = cut_consensus_tree(run_labels, 3)
    assert (solution.labels == np.array([2, 0, 1])[true_labels]).all()
    expected = silhouette_samples(1 - compute_consensus_matrix(run_labels), solution.labels, metric="precomputed")
    np.testing.assert_allclose(solution.silhouettes, expected)


def test_tied_merge_heights_still_yield_k_clusters():
    solution = cut_consensus_tree(np.zeros((4, 12), int), 3)
    assert len(set(solution.labels)) == 3
    assert np.isnan(solution.cophenetic)
