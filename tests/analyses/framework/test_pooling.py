"""The analyses that pool cohorts, on simulated cohorts that differ in betas and outcome, and number patients alike."""

import numpy as np
import pandas as pd
import pytest

import methylhouse
from methylhouse.analyses.framework.blocks import Block, Matrix
from validation.pooled_cohorts import QUICK_PARAMS, simulate_cohorts, write_sources

pytestmark = pytest.mark.slow

COHORTS = ["a", "b", "c"]


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    """`a`, `b` and `c` share an effect on `os` and `subtype`, and none on `pfs` and `arm`.

    `copy` has ten patients of `c`, and `renamed` has the arrays of `b` under other IDs. `plain` has no assay.
    """
    directory = tmp_path_factory.mktemp("pooling")
    cohorts = dict(zip(COHORTS, simulate_cohorts(0, 3, 80), strict=True))
    cohorts["copy"] = cohorts["c"][0].iloc[:, :10], cohorts["c"][1][:10]
    cohorts["renamed"] = (
        cohorts["b"][0].add_prefix("X"),
        cohorts["b"][1].assign(patient=lambda rows: "X" + rows.patient),
    )
    cohorts["plain"] = None, cohorts["a"][1].assign(patient=lambda rows: "Y" + rows.patient)
    with methylhouse.connect(directory / "pooling.duckdb") as db:
        db.load(write_sources(directory, cohorts))
        yield db


@pytest.fixture(scope="module")
def cluster_run(db):
    return db.run("cluster", all_cohorts=True, **QUICK_PARAMS["cluster"])


def get_estimates(run, metric):
    rows = run.metrics[(run.metrics.model == "molecular") & (run.metrics.metric == metric)]
    return rows[rows.horizon.isna()].set_index(rows.run_cohort[rows.horizon.isna()].fillna("overall"))


@pytest.mark.parametrize(("shared", "features"), [(True, ["b"]), (False, ["a", "b", "c"])])
def test_parts_are_joined_by_feature_and_column(shared, features):
    left = Matrix.from_block(Block(np.array(["a", "b"], object), np.array([[1.0, 2], [3, 4]])), ["x", "z"])
    right = Matrix.from_block(Block(np.array(["b", "c"], object), np.array([[5.0], [6]])), ["y"])
    matrix = Matrix.from_parts([(left, np.array([0, 2])), (right, np.array([1]))], ["x", "y", "z"], shared=shared)
    expected = pd.DataFrame([[2, np.nan, 1], [4, 5, 3], [np.nan, 6, np.nan]], ["a", "b", "c"]).loc[features]
    block = matrix.select_subset(samples=["z", "y", "x"]).load_values()
    assert list(block.features) == features
    np.testing.assert_array_equal(block.values, expected)


@pytest.mark.extended
def test_clusters_that_are_the_cohorts_are_confounded(cluster_run):
    assert cluster_run.verdict == "confounded"
    assert cluster_run.diagnostics.query("outcome == 'failed'").variable.iloc[0] == "cohort"
    assert not (cluster_run.table("associations").query("kind == 'clinical'").q < 0.05).any()


def test_each_person_counts_once_under_the_real_id(db, cluster_run):
    samples = cluster_run.table("samples")
    assert samples.groupby("run_cohort").size().to_dict() == dict.fromkeys(COHORTS, 80)
    assert samples.sample_id.nunique() == samples.patient_id.nunique() == 80
    skipped = db.sql(f"SELECT cohort FROM run_cohorts WHERE run_id = {cluster_run.run_id} AND skipped ORDER BY 1")
    assert list(skipped.cohort) == ["copy", "plain", "renamed"]


@pytest.mark.parametrize(
    ("analysis", "params", "metric"),
    [
        ("classify", {"target": "subtype"}, "balanced_accuracy"),
        ("signature", {"endpoint": "os"}, "c_index"),
        ("forest", {"by": "subtype"}, "auc"),
    ],
)
def test_shared_effect_is_found_in_each_held_out_cohort(db, analysis, params, metric):
    run = db.run(analysis, cohort=COHORTS, name=analysis, **params, **QUICK_PARAMS[analysis])
    estimates = get_estimates(run, metric)
    assert run.verdict == "signal"
    assert list(estimates.index) == ["overall", *COHORTS]
    assert (estimates.value > 0.6).all()
    assert run.scores.groupby("cohort").size().to_dict() == dict.fromkeys(COHORTS, 80)


@pytest.mark.parametrize(
    ("analysis", "params", "metric"),
    [
        ("classify", {"target": "arm"}, "balanced_accuracy"),
        ("signature", {"endpoint": "pfs", "cox_p": 0.2}, "c_index"),
        ("forest", {"by": "arm", "fdr": 1}, "auc"),
    ],
)
def test_difference_between_cohorts_is_no_skill(db, analysis, params, metric):
    run = db.run(analysis, cohort=COHORTS, technical="none", **params, **QUICK_PARAMS[analysis])
    assert run.verdict == "no_signal"
    assert get_estimates(run, metric).lower["overall"] <= 0.5


def test_classes_that_are_the_cohorts_are_confounded(db):
    assert db.run("classify", cohort=COHORTS, target="cohort", **QUICK_PARAMS["classify"]).verdict == "confounded"


@pytest.mark.extended
def test_score_recognizes_the_training_patients_of_every_cohort(db):
    run = db.run("classify", cohort=["b", "c"], target="subtype", **QUICK_PARAMS["classify"])
    scored = db.run("score", cohort=["a", "c", "copy", "renamed"], model=str(run.run_id))
    assert scored.scores.query("score == 'class'").groupby("cohort").size().to_dict() == {"a": 80}


def test_baseline_compares_the_cohorts(db):
    summary = db.run("baseline", cohort=["a", "c", "copy"]).table("summary")
    assert dict(zip(summary.group_name.fillna("all"), summary.group_size, strict=True)) == {
        "all": 160,
        "a": 80,
        "c": 80,
    }


def test_exclusion_hides_the_rows_of_its_own_cohort_only(db, cluster_run):
    db.exclude("P000", cohort="b", reason="withdrawn")
    rows = db.sql(f"FROM cluster.samples WHERE run_id = {cluster_run.run_id} AND patient_id = 'P000'")
    assert sorted(rows.run_cohort) == ["a", "c"]
    assert db.sql(f"SELECT stale FROM runs WHERE run_id = {cluster_run.run_id}").stale[0]
