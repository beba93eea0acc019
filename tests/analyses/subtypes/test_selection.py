"""The selection of k."""

import numpy as np
import pytest

from methylhouse.analyses.stats.consensus import ConsensusSolution
from methylhouse.analyses.subtypes.selection import compute_max_t_p_values, select_by_stability


def create_solution(subtype_sizes):
    labels = np.repeat(np.arange(len(subtype_sizes)), subtype_sizes)
    return ConsensusSolution(len(subtype_sizes), labels, np.ones(len(labels)), 1.0)


def test_max_t_controls_family_wise_error_rate(seeded_rng):
    experiments = seeded_rng.normal(size=(2000, 20, 8)) * np.arange(1, 9)
    rejections = [compute_max_t_p_values(cohorts[0], cohorts[1:]).min() <= 0.05 for cohorts in experiments]
    assert np.mean(rejections) == pytest.approx(0.05, abs=0.015)
    assert compute_max_t_p_values(np.r_[50, np.zeros(7)], experiments[0, 1:])[0] == 0.05


def test_largest_stable_k_without_small_subtype_is_selected():
    solutions = [create_solution(sizes) for sizes in ([60, 40], [40, 30, 30], [40, 30, 29, 1], [20] * 5)]
    stability = np.array([1.0, 0.98, 0.97, 0.6])
    assert select_by_stability(solutions, stability, np.ones(4, bool), 8).k == 3
    assert select_by_stability(solutions, stability, np.array([False, False, True, False]), 8) is None
    solutions[1].silhouettes[70:] = 0.6  # as if one subtype were split at random
    assert select_by_stability(solutions, stability, np.ones(4, bool), 8).k == 2
