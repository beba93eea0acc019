import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from methylhouse.analyses.dmr import fit
from methylhouse.analyses.dmr.hits import list_hits
from methylhouse.analyses.dmr.regions import MAX_CANDIDATE_SIZE, combine_intervals, find_candidates
from validation.dmr import find_regions

IS_CASE = np.arange(60) < 30
PROBES = [f"cg{index:08d}" for index in np.random.default_rng(0).permutation(600)]
POSITIONS = pd.DataFrame({"feature": PROBES, "chrom": "chr1", "pos": [100 * n + 5000 * (n // 6) for n in range(600)]})


def simulate_betas(seed, effect=0.0):
    """Return clusters of six correlated CpGs, of which the first differs by `effect` logits."""
    rng = np.random.default_rng(seed)
    logits = np.repeat(rng.normal(0, 0.5, (100, 60)), 6, axis=0) + rng.normal(0, 0.4, (600, 60))
    logits[:6] += effect * IS_CASE
    return pd.DataFrame(expit(logits), PROBES)


def test_correlated_cpgs_rarely_give_a_region_and_a_planted_one_is_found():
    assert sum((find_regions(simulate_betas(seed), POSITIONS, IS_CASE).q < 0.05).any() for seed in range(20)) <= 3
    regions = find_regions(simulate_betas(0, 1.2), POSITIONS, IS_CASE).query("q < 0.05")
    assert len(regions) and (regions.end <= 500).all()


def test_result_does_not_depend_on_the_number_of_passes(monkeypatch):
    expected = find_regions(simulate_betas(1, 1), POSITIONS, IS_CASE, seed_p=0.5).sort_values("start")
    monkeypatch.setattr(fit, "_VALUES_PER_PASS", 3000)
    monkeypatch.setattr(fit, "_VALUES_PER_TASK", 500)
    regions = find_regions(simulate_betas(1, 1), POSITIONS, IS_CASE, seed_p=0.5).sort_values("start")
    assert list(regions.statistic) == pytest.approx(list(expected.statistic))


def test_candidates_end_at_a_gap_a_sign_change_a_chromosome_or_the_size_limit():
    positions, signs = np.array([1, 200, 400, 1000, 1100, 1200]), np.array([1, 0, 1, 1, -1, -1])
    first, last = find_candidates(np.array([0, 0, 0, 0, 0, 1]), positions, signs, 500)
    assert (list(first), list(last)) == ([0, 3, 4, 5], [2, 3, 4, 5])
    first, last = find_candidates(np.zeros(400), np.arange(400), np.ones(400), 500)
    assert (list(first), list(last)) == ([0, MAX_CANDIDATE_SIZE], [MAX_CANDIDATE_SIZE - 1, 399])
    assert not len(find_candidates(np.zeros(3), np.arange(3), np.zeros(3), 500).first)


def test_interval_estimate_is_generalized_least_squares():
    estimates, errors = np.array([9.0, 1.0, 1.4, 0.8]), np.array([1, 0.2, 0.3, 0.25])
    correlations = 0.6 + 0.4 * np.eye(4)
    weights = np.linalg.solve(((correlations + 0.05 * np.eye(4)) * np.outer(errors, errors))[1:, 1:], np.ones(3))
    combined, combined_errors = combine_intervals(estimates[None], errors[None], correlations[None])
    assert combined[0, 1, 3] == pytest.approx(weights @ estimates[1:] / weights.sum())
    assert combined_errors[0, 1, 3] == pytest.approx(weights.sum() ** -0.5)


def test_region_is_annotated_plotted_and_exported(multiomic_db, fit_multiomic, tmp_path):
    run = multiomic_db.run("dmr", cohort="multi", by="mutation:TP53")
    assert run.verdict == "signal"
    assert run.table("regions").query("significant")[["genes", "islands"]].values.tolist() == [["MLH1", "Island"]]
    multiomic_db.export("dmr.regions", tmp_path / "regions.bed", where="significant")
    assert (tmp_path / "regions.bed").read_text() == "chr3\t999\t1400\tMLH1\n"
    [hits] = list_hits(run._read_stored_run())
    assert (len(hits.selected), len(hits.tested)) == (5, 60)
    assert any(caption.startswith("Region 1") for caption in run.figures())
    assert [fit_multiomic("dmr", by=name)[0] for name in ("age", "arm")] == ["no_signal", "no_signal"]
    assert fit_multiomic("dmr", by="age", seed_p=0)[1].tables["regions"].empty
