import numpy as np
import pandas as pd
import pytest

from methylhouse.analyses.preprocessing.combat import estimate_correction, summarize_block
from tests.support.paths import FIXTURE_DIRECTORY

COMBAT_DIRECTORY = FIXTURE_DIRECTORY / "combat"
SAMPLES = pd.read_csv(COMBAT_DIRECTORY / "samples.tsv", sep="\t")
BATCH_CODES = pd.factorize(SAMPLES.batch)[0]


def run_combat(values, columns=(), block_count=1):
    covariates = SAMPLES[list(columns)].to_numpy(float)
    summaries = [summarize_block(block, BATCH_CODES, covariates) for block in np.array_split(values, block_count)]
    correction = estimate_correction(summaries, np.bincount(BATCH_CODES))
    return correction.adjust_values(values, np.arange(len(values)), BATCH_CODES, covariates)


@pytest.mark.parametrize("block_count", [1, 7])
@pytest.mark.parametrize("case", ["complete_plain", "complete_covariates", "gaps_covariates"])
def test_combat_equals_sva(case, block_count):
    values = np.loadtxt(COMBAT_DIRECTORY / f"{case.split('_')[0]}.tsv")
    actual = run_combat(values, ["age", "tumor"] if case.endswith("covariates") else [], block_count)
    np.testing.assert_allclose(actual, np.loadtxt(COMBAT_DIRECTORY / f"{case}.tsv"), atol=1e-5, rtol=0)


@pytest.mark.filterwarnings("error")
def test_missing_values_unsupported_by_sva_do_not_propagate():
    values = np.loadtxt(COMBAT_DIRECTORY / "complete.tsv")
    values[0] = values[1, BATCH_CODES == 0] = values[2, 1:] = values[3, 1:5] = np.nan
    values[4, SAMPLES.tumor == 1] = np.nan
    np.testing.assert_array_equal(np.isnan(run_combat(values, ["age", "tumor"])), np.isnan(values))
