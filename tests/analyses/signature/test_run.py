import numpy as np
import pandas as pd
import pytest

from methylhouse.analyses.stats.concordance import compute_c_index
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.warehouse.errors import UsageError
from tests.support.survival_cohort import PLANTED, QUICK_PARAMS, get_metric, load_cohort, simulate_cohort


def test_planted_signature_is_recovered_and_improves_clinical_model(trained_db):
    run = trained_db.get_run("sig")
    assert run.table("terms").feature.isin(PLANTED).mean() > 0.7
    assert get_metric(run).lower > 0.65
    assert "better than chance" in run.finding
    assert get_metric(run, "c_index_gain", "combined").lower > 0
    assert set(run.scores.part) == {"cv"}
    assert len(run.scores) == 300
    captions = " ".join(run.figures())
    for keyword in ("The nomogram", "Betas by risk", "curves within subgroups", "Importance", "time of the nomogram"):
        assert keyword in captions
    patients = run.table("patients")
    nomogram_c_index = compute_c_index(patients.nomogram.to_numpy(), Outcome.from_arrays(patients.days, patients.event))
    assert nomogram_c_index == pytest.approx(get_metric(run, model="nomogram").value)


def test_score_applies_stored_nomogram(trained_db):
    source_run, run = trained_db.get_run("sig"), trained_db.score("sig", cohort="two", resamples=20)
    patients = trained_db.sql("FROM patients WHERE cohort = 'two'").merge(run.scores[["patient_id", "value"]])
    patients = patients.rename(columns={"value": "risk"}).set_index("patient_id")
    log_hazard = sum(
        term.coefficient
        * ((patients[term.factor] if pd.isna(term.level) else patients[term.factor] == term.level) - term.mean)
        for term in source_run.table("nomogram").itertuples()
    )
    predictions = run.table("nomogram").query("horizon == 1096")
    baseline_survival = source_run.table("baseline").set_index("horizon").survival[1096]
    expected_survival = baseline_survival ** np.exp(log_hazard[predictions.sample_id].to_numpy(float))
    np.testing.assert_allclose(predictions.survival, expected_survival)
    assert len(predictions) == len(run.scores) == 150
    assert get_metric(run, model="nomogram").value > 0.7
    assert "Calibration of the nomogram, in thirds by risk" in run.figures()


def test_noise_shows_signal_only_under_paper_protocol(db):
    betas, patients = simulate_cohort(5, "P", null=True)
    noise = np.random.default_rng(5).uniform(size=(2000, len(patients))).round(3)
    probe_ids = pd.Index([f"cg{index:08d}" for index in range(2000)], name="probe")
    load_cohort(db, "noise", pd.DataFrame(noise, probe_ids, betas.columns), patients.drop(columns="stage"))
    run = db.run("signature", cohort="noise", compare_paper=True, **QUICK_PARAMS)
    assert get_metric(run).lower < 0.5
    assert "better than chance" not in run.finding
    assert get_metric(run, model="paper_optimistic", part="test").value > 0.6
    assert "The same cohort under both" in run.figures()


def test_stored_split_without_clinical_columns(db):
    betas, patients = simulate_cohort(6, "P")
    load_cohort(db, "minimal", betas, patients[["patient", "os_days", "os_event"]])
    run = db.run("signature", cohort="minimal", split="holdout", **QUICK_PARAMS)
    assert "clinical" not in set(run.metrics.model)
    expected_parts = db.sql("SELECT part FROM splits WHERE split = 'holdout' ORDER BY patient_id").part
    assert list(run.scores.part) == list(expected_parts)
    scores = db.score(run.run_id, cohort="minimal", resamples=20).scores
    np.testing.assert_allclose(scores.value, run.scores.value[run.scores.part == "test"], atol=1e-9)


def test_empty_screen_stores_run_without_model(trained_db):
    run = trained_db.run("signature", cohort="one", cox_p=0, **QUICK_PARAMS)
    assert run.stopped_at == "Cox screen"
    assert get_metric(run).value == 0.5
    with pytest.raises(UsageError, match="stored no signature"):
        trained_db.score(run.run_id, cohort="two")


@pytest.mark.extended
def test_network_step_notes_loaded_scores_above_min_score(demo_db):
    run = demo_db.run("signature", cohort="demo", split="random", max_screened=100, **QUICK_PARAMS)
    assert "above the 400 asked for" in " ".join(run.steps.note.dropna())
    assert run.table("hubs").degree.sum() == 2 * len(run.table("edges")) > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "age > 82"}, "events among"),
        ({"screen_on": "all"}, "requires `protocol='paper'`"),
        ({"split": "stage"}, "train and a test part"),
        ({"split": "holdot"}, "Did you mean holdout"),
        ({"clinical": "age,os_days"}, "is an outcome"),
    ],
)
def test_invalid_options_are_rejected(trained_db, options, message):
    with pytest.raises(UsageError, match=message):
        trained_db.run("signature", cohort="one", **options)
