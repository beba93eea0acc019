"""Scoring across batches and laboratories, and what a score is evaluated against."""

import numpy as np
import pytest
from scipy.special import expit, logit

from tests.support.survival_cohort import PLANTED, QUICK_PARAMS, get_metric, load_cohort, simulate_cohort

pytestmark = pytest.mark.slow


def shift_betas(betas, size):
    """Shift every probe, the planted ones in the direction of higher risk. `size` may differ by patient."""
    return expit(logit(betas) + np.resize([1, -1], len(betas))[:, None] * size).round(4)


def get_high_fraction(run, sample_ids=None):
    scores = run.scores if sample_ids is None else run.scores[run.scores.sample_id.isin(sample_ids)]
    return (scores.label == "high").mean()


@pytest.mark.extended
def test_laboratory_shift_moves_cutoff_and_keeps_risks(trained_db):
    betas, patients = simulate_cohort(5, "L", 200)
    load_cohort(trained_db, "lab", shift_betas(betas, 0.7), patients)
    centered, uncentered = (trained_db.score("sig", cohort="lab", shift=shift) for shift in ("center", "ignore"))
    assert get_high_fraction(uncentered) > 0.8
    assert 0.35 < get_high_fraction(centered) < 0.65
    assert centered.scores.value.tolist() == uncentered.scores.value.tolist()
    assert centered.diagnostics.set_index("name").outcome["laboratory_shift"] == "adjusted"


def test_high_risk_cohort_keeps_stored_cutoff(trained_db):
    betas, patients = simulate_cohort(6, "H", 200)
    betas.loc[PLANTED] = shift_betas(betas.loc[PLANTED], 0.7)
    load_cohort(trained_db, "sick", betas, patients)
    assert get_high_fraction(trained_db.score("sig", cohort="sick")) > 0.8


@pytest.mark.extended
def test_stored_batch_correction_applies_to_held_out_patients(db):
    betas, patients = simulate_cohort(7, "S", 400)
    is_north = np.arange(400) % 2 == 0
    patients["site"] = np.where(is_north, "north", "south")
    load_cohort(db, "sites", shift_betas(betas, np.where(is_north, 0.8, -0.8)), patients)
    db.run("signature", cohort="sites", batch="site", where="holdout = 'train'", name="corrected", **QUICK_PARAMS)
    run = db.score("corrected", cohort="sites", shift="ignore")
    for site in ("north", "south"):
        assert 0.3 < get_high_fraction(run, patients.patient[patients.site == site]) < 0.7
    assert set(run.scores.part) == set(run.metrics.part) == {"internal"}
    assert run.verdict == "signal"


@pytest.mark.extended
def test_classifier_is_evaluated_against_its_own_column(db):
    for cohort, seed in (("train", 8), ("test", 9)):
        betas, patients = simulate_cohort(seed, cohort, 80, null=True)
        is_mutant = np.arange(80) % (2 if cohort == "train" else 5) == 0
        patients["idh"] = np.where(is_mutant, "mutant", "wild type")
        betas.iloc[50:80] = shift_betas(betas.iloc[50:80], 2.5 * is_mutant)
        load_cohort(db, cohort, betas, patients)
    db.run("forest", cohort="train", by="idh", trees=100, splits=4, name="idh")
    run = db.score("idh", cohort="test")
    assert (run.verdict, get_metric(run, "accuracy").value) == ("signal", 1)


def test_protective_formula_is_a_signal(trained_db, write_file):
    terms = [("feature", "coefficient"), *zip(PLANTED, np.resize([-1, 1], len(PLANTED)), strict=True)]
    trained_db.load_reference("model", write_file("protective.tsv", terms))
    run = trained_db.score("protective", cohort="two")
    assert run.verdict == "signal"
    assert "protective, since" in run.finding.splitlines()[0]


def test_finding_reports_stale_model(trained_db):
    trained_db.exclude("A000", cohort="one", reason="withdrew")
    assert "The model is stale" in trained_db.score("sig", cohort="two").finding
