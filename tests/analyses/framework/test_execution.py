import pandas as pd
import pytest

import methylhouse
from methylhouse.warehouse.runs import StoredRun

FAST_SILENCING_OPTIONS = {"cohort": "demo", "svm": False}


@pytest.mark.extended
def test_run_is_stale_only_after_its_inputs_change(demo_db, write_file):
    run = demo_db.run("silencing", **FAST_SILENCING_OPTIONS)
    demo_db.ingest("clinical", write_file("other.tsv", [("patient", "age"), ("Z", 50)]), cohort="other")
    demo_db.drop(reference="network")
    assert not run.stale
    demo_db.exclude("SIM-001", cohort="demo", reason="test")
    assert run.stale
    demo_db.include("SIM-001", cohort="demo")
    assert not run.stale
    demo_db.drop(reference="tss")
    assert run.stale


@pytest.mark.extended
def test_where_filters_tumors_and_latest_scores_are_current(demo_db):
    demo_db.run("silencing", **FAST_SILENCING_OPTIONS)
    latest = demo_db.run("silencing", where="purity > 0.7 AND plate != 'A'", **FAST_SILENCING_OPTIONS)
    expected = demo_db.sql(
        """SELECT sample_id FROM samples JOIN clinical USING (sample_id)
           WHERE purity > 0.7 AND attribute = 'plate' AND value != 'A'"""
    )
    assert set(latest.scores.sample_id) == set(expected.sample_id)
    assert "own normal" in set(latest.table("burden").baseline)
    assert set(demo_db.sql("FROM current_scores").run_id) == {latest.run_id}


@pytest.mark.extended
def test_result_is_independent_of_thread_count(demo_db):
    tables = []
    for thread_count in (1, 3):
        with methylhouse.connect(demo_db.path, threads=thread_count) as db:
            run = db.run("silencing", cohort="demo", permutations=9, outcomes="gleason", rerun=True)
            tables.append([run.table(name) for name in run.tables])
    for serial, parallel in zip(*tables, strict=True):
        pd.testing.assert_frame_equal(serial, parallel, check_exact=True)


@pytest.mark.extended
def test_run_lists_its_cohorts_primary_first(batch_db):
    batch_db.run("mask", cohort="lab", by="plate")
    run = batch_db.run("mask", cohort="other", against="lab")
    with batch_db._store.open_snapshot() as snapshot:
        assert StoredRun(snapshot, run.run_id).cohorts == ("other", "lab")
    rows = batch_db.sql("SELECT run_id, cohort, is_primary FROM run_cohorts ORDER BY ALL").to_numpy().tolist()
    assert rows == [[1, "lab", True], [2, "lab", False], [2, "other", True]]
    batch_db.exclude("TCGA-AA-0001", cohort="lab", reason="test")
    assert run.stale
