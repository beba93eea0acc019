import numpy as np
import pandas as pd
import pytest

from methylhouse.analyses.forest.params import ForestParams
from methylhouse.analyses.forest.selection import find_fdr_discoveries, select_cpgs
from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.preprocessing.confounding import BatchAdjustment
from methylhouse.analyses.preprocessing.values import convert_beta_to_m, fill_with_medians
from methylhouse.analyses.stats.linear import TTestResult, compute_moderated_t, fit_least_squares
from methylhouse.analyses.stats.multiple_testing import compute_q_values


def test_joint_selection_matches_separate_fit_of_each_subset():
    rng = np.random.default_rng(0)
    is_case, covariates = np.arange(40) % 2 == 1, np.c_[rng.normal(size=40), np.arange(40) == 0]
    effects = np.where(np.arange(600) % 5 == 0, np.linspace(-1.5, 1.5, 600), 0)
    logits = rng.normal(size=(600, 40)) + np.outer(effects, is_case)
    betas = (1 / (1 + np.exp(-logits))).astype(np.float32)
    betas[0, :5], betas[5, :4], betas[7] = np.nan, np.nan, 0.5  # only probe 0 exceeds `max_missing`
    probes = np.array([f"cg{index:03d}" for index in range(600)], dtype=object)
    training_masks = np.array([np.arange(40) >= 8, np.arange(40) < 32])  # covariate 1 is constant in training set 0
    matrix = Matrix.from_block(Block(probes, betas), [f"s{index}" for index in range(40)])
    options = {
        "is_discovery": np.ones_like(is_case),
        "batch": BatchAdjustment(pd.DataFrame(index=range(len(is_case)))),
        "t_stages": None,
    }
    selection = select_cpgs(matrix, is_case, covariates, training_masks, ForestParams(), **options)

    probes, betas = probes[1:], fill_with_medians(betas[1:])
    assert list(selection.table.probe_id) == list(probes)
    subset_masks = [np.full(40, True), *training_masks]
    for mask, selected_probes in zip(subset_masks, [selection.probes, *selection.probes_by_split], strict=True):
        fit = fit_least_squares(convert_beta_to_m(betas[:, mask]), is_case[mask].astype(float), covariates[mask])
        expected = compute_moderated_t(fit)
        delta = betas[:, mask & is_case].mean(axis=1) - betas[:, mask & ~is_case].mean(axis=1)
        expected_probes = probes[(compute_q_values(expected.p) < 0.2) & (np.abs(delta) > 0.1)]
        assert list(selected_probes) == list(expected_probes) != []
        if mask.all():
            assert selection.table.t.to_numpy() == pytest.approx(expected.t, abs=1e-9)

    capped_selection = select_cpgs(matrix, is_case, covariates, training_masks, ForestParams(max_cpgs=3), **options)
    assert set(capped_selection.probes) == set(selection.table.query("selected").nsmallest(3, "p").probe_id)


@pytest.mark.parametrize("fdr", [0, 0.05, 0.2, 1])
@pytest.mark.parametrize("shift", [0, 3])
def test_fdr_discoveries_match_benjamini_hochberg(fdr, shift):
    t = np.random.default_rng(1).standard_t(20, 2000)
    t[:200] += shift
    t[5] = np.nan
    result = TTestResult(t, np.full(2000, 20.0))
    assert np.array_equal(find_fdr_discoveries(result, fdr), compute_q_values(result.p) < fdr)


def test_training_set_whose_groups_equal_its_batches_selects_nothing():
    is_case = np.arange(40) >= 20
    plates = np.where(np.arange(40) >= 16, "A", "B")  # only samples 16 to 19 separate group from plate
    betas = np.random.default_rng(1).uniform(0.2, 0.3, (50, 40)).astype(np.float32)
    betas[0] += 0.4 * is_case
    betas[1] += 0.4 * (plates == "A")
    probes = np.array([f"cg{index:02}" for index in range(50)], dtype=object)
    selection = select_cpgs(
        Matrix.from_block(Block(probes, betas), [f"S{index}" for index in range(40)]),
        is_case,
        np.empty((40, 0)),
        np.array([is_case == (plates == "A")]),
        ForestParams(),
        is_discovery=np.ones(40, dtype=bool),
        batch=BatchAdjustment(pd.DataFrame({"plate": plates})),
        t_stages=None,
    )
    assert list(selection.probes) == ["cg00"]
    assert len(selection.probes_by_split[0]) == 0
