"""`classify` and `score` on one simulated warehouse."""

import numpy as np
import pandas as pd
import pytest

import methylhouse
from methylhouse.ingest.options import Source
from methylhouse.warehouse.errors import UsageError
from validation.confounded.simulation import build_beta_table, list_aliquot_ids, list_patient_ids

pytestmark = pytest.mark.slow

FAST_OPTIONS = {"cohort": "train", "folds": 3, "feature_counts": "200", "penalties": "10"}


@pytest.fixture(scope="module")
def classes_db(tmp_path_factory):
    """`train` has three classes and two duplicated patients. `other` is shifted, and lacks a tenth of the probes."""
    directory, rng = tmp_path_factory.mktemp("classify"), np.random.default_rng(0)
    codes, patient_ids = np.arange(180) % 3, np.array(list_patient_ids(180))
    logits = rng.normal(0, 0.5, (400, 180)) + 1.5 * (np.arange(400)[:, None] // 20 == codes)
    logits[:, 90:92] = logits[:, :2]
    logits[:, 120:] += rng.normal(0, 0.4, (400, 1))
    clinical = pd.DataFrame({"patient_id": patient_ids, "subtype": np.array(["a", "b", "c"])[codes], "batch": codes})
    clinical = clinical.assign(age=rng.integers(30, 80, 180), os_days=rng.integers(1, 900, 180), os_event=1)
    sources = []
    for cohort, columns in {"train": slice(120), "other": slice(120, None)}.items():
        betas = build_beta_table(logits[:, columns], list_aliquot_ids(list(patient_ids[columns])))
        tables = {"methylation": betas[(betas.index % 10 > 0) | (cohort == "train")], "clinical": clinical[columns]}
        for kind, table in tables.items():
            table.to_csv(path := directory / f"{cohort}_{kind}.tsv", sep="\t", index=False)
            sources.append(Source(kind, path, cohort))
    with methylhouse.connect(directory / "classes.duckdb") as db:
        db.load(sources)
        yield db


@pytest.fixture(scope="module")
def model_run(classes_db):
    return classes_db.run("classify", target="subtype", technical="none", name="subtypes", **FAST_OPTIONS)


def test_run_stores_verdict_scores_and_clinical_model(model_run):
    accuracies = model_run.metrics.query("metric == 'balanced_accuracy'").set_index("model").value
    assert model_run.verdict == "signal"
    assert accuracies["molecular"] > 0.95
    assert accuracies["clinical"] < 0.5
    assert set(model_run.scores.score) == {"class"}
    assert model_run.table("confusion").n.sum() == 118  # without the duplicated patients
    assert "Confusion matrix" in model_run.figures()


def test_score_applies_the_model_to_a_shifted_sparser_cohort(classes_db, model_run):
    run = classes_db.run("score", cohort="other", model="subtypes")
    metrics = run.metrics.set_index("metric").value
    assert run.verdict == "signal"
    assert min(metrics["accuracy"], metrics["balanced_accuracy"]) > 0.95
    assert metrics["call_rate"] > 0.8
    assert "Confusion matrix" in run.figures()


def test_score_compares_survival_between_the_classes(classes_db, model_run):
    run = classes_db.run("score", cohort="other", model="subtypes", endpoint="os", resamples=20)
    assert set(run.metrics.query("model == 'molecular'").metric) == {"logrank_p"}


def test_target_that_is_a_batch_is_confounded(classes_db):
    run = classes_db.run("classify", target="subtype", shared_with="other", **FAST_OPTIONS)
    assert run.verdict == "confounded"
    assert not run.table("features").feature.str.endswith("0").any()


@pytest.mark.parametrize(("target", "message"), [("age", "is a number with"), ("os_event", "needs two classes")])
def test_unusable_target_is_rejected(classes_db, target, message):
    with pytest.raises(UsageError, match=message):
        classes_db.run("classify", target=target, **FAST_OPTIONS)
