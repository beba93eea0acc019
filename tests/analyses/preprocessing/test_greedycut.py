from fractions import Fraction

import numpy as np
import pytest

from methylhouse.analyses.preprocessing.greedycut import run_greedycut


def pack_and_run_greedycut(is_failed):
    return run_greedycut(np.packbits(is_failed, axis=1), is_failed.shape[1])


def run_naive_greedycut(is_failed):
    rows, columns = np.ones(len(is_failed), bool), np.ones(is_failed.shape[1], bool)
    best_gain, best_masks = 0, (rows.copy(), columns.copy())
    while (remaining_failures := is_failed & rows[:, None] & columns).any():
        row_rates, column_rates = (
            remaining_failures.sum(axis=1) / columns.sum(),
            remaining_failures.sum(axis=0) / rows.sum(),
        )
        if row_rates.max() >= column_rates.max():
            rows[row_rates.argmax()] = False
        else:
            columns[column_rates.argmax()] = False
        kept = is_failed[rows][:, columns]
        gain = Fraction(int((~kept).sum()), int((~is_failed).sum())) - Fraction(int(kept.sum()), int(is_failed.sum()))
        if gain > best_gain:
            best_gain, best_masks = gain, (rows.copy(), columns.copy())
    return best_masks


@pytest.mark.parametrize("seed", range(6))
def test_greedycut_equals_naive_implementation(seed):
    rng = np.random.default_rng(seed)
    is_failed = rng.random((700, 21)) < rng.beta(0.3, 6, (700, 1)) + rng.beta(0.3, 4, 21)
    for actual, expected in zip(pack_and_run_greedycut(is_failed), run_naive_greedycut(is_failed), strict=True):
        np.testing.assert_array_equal(actual, expected)


def test_failed_array_does_not_remove_its_probes():
    is_failed = np.zeros((500, 30), bool)
    is_failed[:300, 4] = is_failed[490:, 10:] = True
    probes, samples = pack_and_run_greedycut(is_failed)
    assert np.flatnonzero(~samples).tolist() == [4]
    assert np.flatnonzero(~probes).tolist() == list(range(490, 500))


def test_complete_matrix_is_kept():
    assert all(is_kept.all() for is_kept in pack_and_run_greedycut(np.zeros((5, 3), bool)))
