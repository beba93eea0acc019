import numpy as np
import pytest

from methylhouse.warehouse.errors import UsageError
from tests.support.survival_cohort import PLANTED, PROBES, QUICK_PARAMS, get_metric, load_cohort, simulate_cohort


def test_stored_model_scores_external_cohort_with_training_cutoff(trained_db, run_cli):
    result = run_cli(trained_db, "score", "sig", "--cohort", "two", "--resamples", "100")
    assert result.exit_code == 0
    assert "calibration slope" in result.output
    run, signature_run = trained_db.get_run(2), trained_db.get_run("sig")
    terms, model = signature_run.table("terms"), signature_run.table("model").iloc[0]
    betas, _ = simulate_cohort(2, "B")
    expected_risk = terms.coefficient.to_numpy() @ betas.loc[terms.feature].to_numpy() + model.intercept
    np.testing.assert_allclose(run.scores.value, expected_risk, atol=1e-5)
    assert list(run.scores.label == "high") == list(expected_risk > model.cutoff)
    assert get_metric(run, part="external").lower > 0.65
    assert 0.6 < get_metric(run, "calibration_slope").value < 1.6
    assert "The largest shifts" in run.figures()


def test_missing_features_are_imputed_up_to_max_missing(trained_db):
    absent_probe, shifted_probe = trained_db.get_run("sig").table("terms").feature[:2]
    betas, patients = simulate_cohort(2, "B")
    betas.loc[shifted_probe] = (betas.loc[shifted_probe] + 1) / 2
    betas.loc[PLANTED, "B000"] = np.nan
    load_cohort(trained_db, "incomplete", betas.drop(absent_probe), patients[["patient", "age"]])
    run = trained_db.score("sig", cohort="incomplete")
    features = run.table("features").set_index("feature")
    assert features.missing[absent_probe] == 1
    assert features["shift"][shifted_probe] > 1
    assert list(run.table("left_out").sample_id) == ["B000"]
    assert "not evaluated" in run.finding
    assert "training mean" in run.finding
    assert run.scores.value.notna().all()
    with pytest.raises(UsageError, match=f"such as {absent_probe}.*`max_missing`"):
        trained_db.score("sig", cohort="incomplete", max_missing=0.01)


def test_normalized_model_reproduces_test_risks_and_requires_its_probe_set(trained_db):
    run = trained_db.run("signature", cohort="one", protocol="paper", screen_on="train", stage_p=0.1, **QUICK_PARAMS)
    scores = trained_db.score(run.run_id, cohort="one", resamples=20).scores
    np.testing.assert_allclose(scores.value, run.scores.value[run.scores.part == "test"], atol=1e-9)
    betas, patients = simulate_cohort(9, "D", 20)
    load_cohort(trained_db, "few_probes", betas[:50], patients)
    with pytest.raises(UsageError, match=r"quantile normalized.*`normalize=False`"):
        trained_db.score(run.run_id, cohort="few_probes")


def test_loaded_formula_is_compared_with_stored_model(trained_db, write_file):
    rows = [("feature", "coefficient"), (PROBES[0], 2), (PROBES[1], -1.5)]
    trained_db.load_reference("model", write_file("custom.tsv", rows))
    run = trained_db.score("custom", cohort="two", compare="sig", resamples=20)
    betas, _ = simulate_cohort(2, "B")
    np.testing.assert_allclose(run.scores.value, np.array([2, -1.5]) @ betas[:2], atol=1e-6)
    assert get_metric(run, model="sig").value > get_metric(run).value > 0.6
    with pytest.raises(UsageError, match="Did you mean custom"):
        trained_db.score("cusotm", cohort="two")
    with pytest.raises(UsageError, match="stores no model"):
        trained_db.score(run.run_id, cohort="two")
