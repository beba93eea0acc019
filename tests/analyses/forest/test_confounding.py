import numpy as np
import pandas as pd
import pytest

from methylhouse.analyses.forest.t_stage import TStageTest
from methylhouse.analyses.forest.within_batch import compute_stratified_auc, estimate_stratified_auc
from tests.support.survival_cohort import load_cohort, simulate_cohort


def test_stratified_auc_ignores_pairs_across_strata():
    scores, is_case = np.array([1, 2, 3, 12, 11, np.nan]), np.array([0, 0, 1, 0, 1, 1], dtype=bool)
    assert compute_stratified_auc(scores, is_case, np.array([0, 0, 0, 1, 1, 1])) == pytest.approx(2 / 3)
    assert np.isnan(compute_stratified_auc(scores, is_case, is_case.astype(int)))


def test_perfect_auc_from_few_pairs_is_not_above_chance():
    is_case = np.arange(40) < 20
    strata = np.r_[0, np.full(19, 1), 0, 0, np.full(18, 2)]
    estimate = estimate_stratified_auc(is_case.astype(float), is_case, strata)
    assert estimate.value == 1
    assert estimate.lower < 0.5


def test_t_stage_test_passes_only_differences_beyond_t_stage():
    rng = np.random.default_rng(1)
    t_stages = np.repeat([1.0, 3.0], 100)
    contrast = np.r_[np.full(30, -1), np.zeros(140), np.full(30, 1)] / 30
    defined_by_stage = np.repeat([-0.01, 0.01], 100)
    values = rng.normal(size=(2, 200)) + 2 * t_stages
    values[1] += 30 * contrast
    test = TStageTest.from_stages(t_stages, np.array([contrast, defined_by_stage]), 0.005)
    assert test.find_significant(values).tolist() == [[False, True], [False, False]]


def test_calls_do_not_lean_to_the_larger_group(db):
    betas, patients = simulate_cohort(1, "P", 300)
    latent = betas.iloc[0].to_numpy() + np.random.default_rng(2).normal(0, 0.25, 300)
    load_cohort(db, "one", betas, patients.assign(arm=np.where(latent > np.quantile(latent, 0.85), "b", "a")))
    run = db.run("forest", cohort="one", by="arm", fdr=1, min_delta=0, max_cpgs=10, trees=100, splits=5)
    predictions = run.table("predictions")
    recalls = pd.Series(predictions.call == predictions.actual).groupby(predictions.actual).mean()
    assert run.table("groups").threshold.tolist() == [0.15, 0.15]
    assert recalls.min() > 0.5
    assert (predictions.vote[predictions.actual == "b"] > 0.5).mean() < 0.25
