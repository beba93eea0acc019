from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.preprocessing.lump import LUMP_PROBE_IDS
from methylhouse.analyses.preprocessing.purity import find_purity_adjustment

TUMOR_COUNT = 150
PURITY = np.random.default_rng(0).uniform(0.3, 0.95, TUMOR_COUNT)


def adjust_for_purity(changes, *, normal_count=0, loaded=np.nan, method="stated", probe_ids=None):
    """Add `changes` (probes x tumors) and noise to a beta of 0.05. Return the adjustment and its diagnostic."""
    betas = 0.05 + np.c_[changes, np.zeros((len(changes), normal_count))]
    betas += np.random.default_rng(1).normal(0, 0.015, betas.shape)
    sample_ids = [f"S{index}" for index in range(betas.shape[1])]
    features = np.array(probe_ids or [f"p{index:03}" for index in range(len(betas))], dtype=object)
    tumors = pd.DataFrame({"sample_id": sample_ids[:TUMOR_COUNT], "purity": loaded, "purity_method": method})
    inputs = Mock()
    adjustment = find_purity_adjustment(inputs, tumors, Matrix.from_block(Block(features, betas), sample_ids), "auto")
    return adjustment, inputs.record_diagnostic.call_args.args[0]


def simulate_cimp(probe_count):
    return np.tile(0.8 * PURITY * (np.arange(TUMOR_COUNT) % 5 == 0), (probe_count, 1))


@pytest.mark.parametrize("normal_count", [0, 10])
def test_estimate_follows_purity_beside_cimp(normal_count):
    changes = np.r_[np.tile(0.5 * PURITY, (60, 1)), simulate_cimp(100)]
    adjustment, diagnostic = adjust_for_purity(changes, normal_count=normal_count)
    assert np.corrcoef(adjustment.scores.value, PURITY)[0, 1] > 0.98
    assert diagnostic.outcome == "adjusted"


@pytest.mark.parametrize("changes", [simulate_cimp(100), np.zeros((300, TUMOR_COUNT))], ids=["cimp", "noise"])
def test_cimp_or_noise_gives_no_estimate(changes):
    adjustment, diagnostic = adjust_for_purity(changes)
    assert (adjustment.terms.shape[1], len(adjustment.scores), diagnostic.outcome) == (0, 0, "not_checked")


def test_lump_probes_give_published_formula():
    adjustment, _ = adjust_for_purity(np.tile(0.85 * PURITY - 0.05, (44, 1)), probe_ids=sorted(LUMP_PROBE_IDS))
    np.testing.assert_allclose(adjustment.scores.value, PURITY, atol=0.02)


def test_estimate_fills_missing_loaded_purity():
    loaded = np.where(np.arange(TUMOR_COUNT) < 90, PURITY, np.nan)
    adjustment, _ = adjust_for_purity(np.tile(0.5 * PURITY, (60, 1)), loaded=loaded)
    np.testing.assert_allclose(adjustment.scores.value, PURITY, atol=0.03)


@pytest.mark.parametrize(("method", "expected_score_count"), [("stated", 0), ("slide", TUMOR_COUNT)])
def test_axis_unrelated_to_loaded_purity_is_used_only_beside_visual_purity(method, expected_score_count):
    loaded = np.random.default_rng(5).uniform(0.3, 0.95, TUMOR_COUNT)
    loaded -= np.polyfit(PURITY, loaded, 1)[0] * (PURITY - PURITY.mean())
    adjustment, _ = adjust_for_purity(np.tile(0.5 * PURITY, (60, 1)), loaded=loaded, method=method)
    assert len(adjustment.scores) == expected_score_count
