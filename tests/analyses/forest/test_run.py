import numpy as np
import pandas as pd
import pytest

import methylhouse
from methylhouse.warehouse.errors import UsageError

SMALL_FOREST_OPTIONS = {"trees": 100, "splits": 5}


def get_cross_validated_auc(run):
    return run.metrics.query(
        "model == 'molecular' and part == 'cv' and metric == 'auc' and horizon.isna()"
    ).value.item()


@pytest.fixture
def load_noise_cohort(db, write_file):
    """Return a function that loads 60 tumors with random betas. The column `index` is correlated with `arm`."""

    def load_cohort(cohort, seed, probe_count=2000):
        rng = np.random.default_rng(seed)
        sample_ids = [f"{cohort}{index:02d}" for index in range(60)]
        betas = rng.beta(4, 4, (probe_count, 60)).round(3)
        beta_rows = [[f"cg{index:08d}", *row] for index, row in enumerate(betas)]
        db.ingest("methylation", write_file(f"{cohort}/betas.tsv", [["probe", *sample_ids], *beta_rows]), cohort=cohort)
        header = ["sample", "patient", "tissue", "arm", "index"]
        sample_rows = [
            [sample_id, sample_id, "tumor", "ab"[index % 2], round(index % 2 + rng.normal(0, 0.3), 3)]
            for index, sample_id in enumerate(sample_ids)
        ]
        db.ingest("samples", write_file(f"{cohort}/samples.tsv", [header, *sample_rows]), cohort=cohort)

    return load_cohort


def test_simulated_prognosis_is_recovered_stored_and_reported(demo_db):
    run = demo_db.run("forest", cohort="demo", **SMALL_FOREST_OPTIONS)
    assert get_cross_validated_auc(run) > 0.95
    assert "tells poor from good" in run.finding
    assert "left out as defining the groups: stage, t_stage" in " ".join(run.steps.note.dropna())
    assert {"clinical", "combined"} < set(run.metrics.model)
    assert get_cross_validated_auc(run) == pytest.approx(run.table("models").test_auc.mean())

    expected_groups = demo_db.sql("SELECT patient_id, part AS actual FROM splits WHERE split = 'prognosis'")
    predictions = run.table("predictions")
    held_out = predictions[predictions.part == "cv"].set_index("sample_id")
    assert len(held_out) == len(held_out.merge(expected_groups)) == len(expected_groups)
    assert run.table("splits").groupby("sample_id").vote.mean().to_numpy() == pytest.approx(held_out.vote)

    candidates = run.table("candidates")
    assert 0 < candidates.gene.nunique() <= 20
    assert (candidates.tss_distance.abs() <= 2000).all()
    assert (candidates.gini > 0.1).all()
    assert run.table("cox").query("part == 'all'").term.tolist() == ["called poor", "gleason"]
    assert run.table("panels").query("panel == 'prolaris'").auc.item() > 0.7

    scores = demo_db.score(run.run_id, cohort="demo", resamples=20).scores.set_index("sample_id").value
    validation_votes = predictions[predictions.part == "validation"].set_index("sample_id").vote
    assert scores.to_dict() == validation_votes.to_dict()

    captions = " ".join(run.figures())
    for keyword in ("Mean methylation", "clustered", "CpG islands", "region sets", "nearest region", "important"):
        assert keyword in captions
    for keyword in ("Out-of-bag", "ROC", "Kaplan-Meier", "Cox", "genes' expression", "Tracks", "linked to their genes"):
        assert keyword in captions


@pytest.mark.extended
def test_score_assigns_prognosis_groups_as_in_training(demo_db):
    source_run = demo_db.run("forest", cohort="demo", per_group=15, panels=(), trees=20, splits=2)
    run = demo_db.score(source_run.run_id, cohort="demo", resamples=20)
    predictions = source_run.table("predictions").query("part == 'validation'").dropna(subset="actual")
    groups = run.table("groups").dropna(subset="is_case").set_index("sample_id")
    assert predictions.actual.nunique() == 2
    assert groups.is_case.to_dict() == (predictions.set_index("sample_id").actual == "poor").to_dict()
    assert "ROC curves in this cohort; the dot is the stored cut-off" in run.figures()


@pytest.mark.extended
def test_paper_protocol_keeps_best_split_for_any_thread_count(demo_db):
    table_names = ("models", "importance", "predictions", "trees", "mtry")
    tables_by_thread_count = {}
    for thread_count in (1, 3):
        with methylhouse.connect(demo_db.path, threads=thread_count) as warehouse:
            run = warehouse.run("forest", cohort="demo", protocol="paper", trees=600, splits=3, panels=(), rerun=True)
            tables_by_thread_count[thread_count] = {name: run.table(name) for name in table_names}
            assert "optimistic" in run.finding
    tables = tables_by_thread_count[1]
    for name in table_names:
        pd.testing.assert_frame_equal(tables[name], tables_by_thread_count[3][name], check_exact=True)
    assert tables["predictions"].part.value_counts().to_dict() == {"validation": 230, "train": 56, "test": 14}
    assert tables["models"].query("best").test_error.item() == tables["models"].test_error.min()
    assert tables["mtry"].mtry.tolist() == [19, 10, 38]


def test_noise_stops_at_cpg_selection(db, load_noise_cohort):
    load_noise_cohort("noise", seed=0)
    run = db.run("forest", cohort="noise", by="arm", **SMALL_FOREST_OPTIONS)
    assert run.stopped_at == "Differential CpGs"
    assert run.finding.startswith("No signal")
    assert len(run.figures()) == 2
    with pytest.raises(UsageError, match="stored no forest"):
        db.score(run.run_id, cohort="noise")


@pytest.mark.extended
def test_selection_on_all_samples_inflates_auc_of_noise(db, load_noise_cohort):
    load_noise_cohort("noise", seed=0)
    options = {"cohort": "noise", "by": "arm", "fdr": 1, "min_delta": 0, "max_cpgs": 60, "trees": 100}
    nested_run, leaky_run = db.run("forest", **options), db.run("forest", select_on="all", **options)
    assert nested_run.finding.startswith("No signal")
    assert get_cross_validated_auc(nested_run) < 0.65
    assert "optimistic" in leaky_run.finding
    assert get_cross_validated_auc(leaky_run) > 0.9


@pytest.mark.extended
def test_sample_column_is_used_as_feature_in_training_and_scoring(db, load_noise_cohort):
    load_noise_cohort("first", seed=1, probe_count=30)
    load_noise_cohort("second", seed=2, probe_count=30)
    options = {"by": "arm", "groups": "b,a", "features": "index", "fdr": 1, "min_delta": 0}
    run = db.run("forest", cohort="first", name="custom", **options, **SMALL_FOREST_OPTIONS)
    assert run.table("importance").feature[0] == "index"
    assert get_cross_validated_auc(run) > 0.85
    labels = db.score("custom", cohort="second").scores.sort_values("sample_id").label
    assert (labels.to_numpy() == list("ab" * 30)).mean() > 0.8
    with pytest.raises(UsageError, match="trained on the outcomes of tumors in the discovery set"):
        db.run("forest", cohort="first", by="arm", features="score:custom:risk")


def test_tissue_groups_are_split_by_patient(demo_db):
    run = demo_db.run("forest", cohort="demo", by="tissue", covariates=(), max_cpgs=50, **SMALL_FOREST_OPTIONS)
    assert run.table("groups")[["label", "n"]].to_numpy().tolist() == [["normal", 40], ["tumor", 300]]
    assert get_cross_validated_auc(run) > 0.95
    assert (run.table("splits").groupby(["split", "patient_id"]).training.nunique() == 1).all()


@pytest.mark.extended
def test_cell_fractions_adjust_differential_test(demo_db):
    demo_db.run("composition", cohort="demo")
    unadjusted_t, adjusted_t = (
        demo_db.run("forest", cohort="demo", by="split:stage", covariates=covariates, fdr=0).table("differential").t
        for covariates in ((), "score:immune,score:fibroblast")
    )
    assert 0.9 < unadjusted_t.corr(adjusted_t) < 0.9999


def test_cutoffs_define_prognosis_groups(demo_db):
    cutoffs = {"endpoint": "os", "good_days": 1000, "poor_days": 500, "good_t": "none", "poor_t": "none"}
    run = demo_db.run("forest", cohort="demo", late_events=True, fdr=0, **cutoffs)
    query = "SELECT sum((days > 1000)::INT), sum((days <= 500 AND event = 1)::INT) FROM survival WHERE endpoint = 'os'"
    assert run.table("groups").n.tolist() == demo_db.sql(query).iloc[0].tolist()


def test_small_group_stops_run_without_error(demo_db):
    run = demo_db.run("forest", cohort="demo", poor_days=2)
    assert run.stopped_at == "Discovery set"
    assert run.finding.endswith("each needs 5. Try other cut-offs or another --endpoint.")
    assert not run.figures()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"endpoint": "dss"}, "No endpoint"),
        ({"by": "psa"}, "is continuous"),
        ({"by": "stage"}, "has 4 values"),
        ({"by": "sex", "groups": "male,other"}, "No value of sex"),
        ({"by": "tissue", "endpoint": "os"}, "`by='tissue'` cannot be combined with `endpoint`"),
        ({"groups": "a,b"}, "two different values"),
        ({"late_events": True, "poor_days": 2000}, "`poor_days=2000` must not exceed `good_days=1826`"),
        ({"features": "t_stage"}, "defines the groups"),
        ({"features": "os_days"}, "is an outcome"),
        ({"panels": "prolarys"}, "Did you mean prolaris"),
    ],
)
def test_invalid_options_raise_usage_error(demo_db, options, message):
    with pytest.raises(UsageError, match=message):
        demo_db.run("forest", cohort="demo", **options)
