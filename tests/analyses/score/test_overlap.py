import pandas as pd

from tests.support.survival_cohort import load_cohort, simulate_cohort


def test_training_cohort_stops_at_overlap(trained_db):
    run = trained_db.score("sig", cohort="one")
    assert run.stopped_at == "overlap"
    assert run.finding.endswith("pass --shared-ids different.")


def test_training_patients_are_excluded_by_id_and_by_profile(trained_db):
    training_betas, training_patients = simulate_cohort(1, "A", 300)
    new_betas, new_patients = simulate_cohort(7, "C", 40)
    renamed_betas = training_betas.iloc[:, 5:8].round(3).add_prefix("X")
    betas = pd.concat([new_betas, training_betas.iloc[:, :5], renamed_betas], axis=1)
    load_cohort(trained_db, "mixed", betas, pd.concat([new_patients, training_patients[:5]]))
    run = trained_db.score("sig", cohort="mixed", resamples=20)
    assert set(run.scores.patient_id) == set(new_betas.columns)
    reason_counts = run.table("left_out").reason.value_counts().to_dict()
    assert reason_counts == {"training patient": 5, "copy of a training sample": 3}


def test_different_patients_with_colliding_ids_are_scored(trained_db):
    load_cohort(trained_db, "colliding_ids", *simulate_cohort(8, "A", 40))
    assert len(trained_db.score("sig", cohort="colliding_ids", resamples=20).scores) == 40
    assert trained_db.score("sig", cohort="colliding_ids", shared_ids="same").scores.empty
