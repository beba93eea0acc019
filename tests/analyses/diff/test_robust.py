import numpy as np
import pytest
from scipy.special import expit

from methylhouse.analyses.diff.design import DiffDesign
from methylhouse.analyses.diff.fit import fit_diff
from methylhouse.analyses.diff.params import DiffParams
from methylhouse.analyses.framework.blocks import Block, Matrix

pytestmark = pytest.mark.filterwarnings("error")


def find_significant(logits, case_count, **options):
    feature_count, sample_count = logits.shape
    matrix = Matrix.from_block(Block(np.arange(feature_count), expit(logits)), np.arange(sample_count))
    codes = (np.arange(sample_count) < case_count).astype(int)
    design = DiffDesign.from_groups(codes, ["controls", "cases"], np.empty((sample_count, 0)))
    return fit_diff(matrix, design, DiffParams(**options), np.random.default_rng(0)).contrasts[0].significant


def simulate_outliers(rng):
    return rng.normal(-3, 0.3, (1000, 150)) + 3 * (rng.random((1000, 150)) < 0.05)


def simulate_variable_cases(rng):
    logits = rng.normal(0, 0.5, (1000, 150))
    logits[::5, :12] *= 3
    return logits


def simulate_two_modes(rng):
    return rng.normal(0, 0.2, (1000, 10)) + rng.choice([-2, 2], (1000, 10)) * (rng.random((1000, 1)) < 0.4)


@pytest.mark.parametrize(
    ("simulate_logits", "case_count"), [(simulate_outliers, 12), (simulate_variable_cases, 12), (simulate_two_modes, 5)]
)
def test_equal_means_rarely_give_a_significant_feature(simulate_logits, case_count):
    cohorts = [simulate_logits(np.random.default_rng(seed)) for seed in range(20)]
    assert sum(find_significant(logits, case_count, robust=False).any() for logits in cohorts) >= 10
    assert sum(find_significant(logits, case_count).any() for logits in cohorts) <= 3


@pytest.mark.parametrize(("case_count", "sample_count", "shift"), [(12, 150, 1), (3, 150, 2), (3, 6, 3)])
def test_small_groups_keep_their_power(case_count, sample_count, shift):
    logits = np.random.default_rng(1).normal(0, 0.5, (1000, sample_count))
    logits[:50, :case_count] += shift
    assert find_significant(logits, case_count)[:50].mean() > 0.8


def test_constant_and_incomplete_features_are_handled():
    logits = np.random.default_rng(1).normal(0, 0.5, (200, 30))
    logits[:20, :2] += 4
    logits[20], logits[21, :2], logits[22, 0] = 0, np.nan, np.nan
    is_significant = find_significant(logits, 2)
    assert is_significant[:20].all() and not is_significant[20:23].any()
