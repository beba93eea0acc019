"""Reuse of identical runs, and drops of obsolete ones."""

import json

import pytest

from methylhouse.warehouse import run_history, runs, schema
from methylhouse.warehouse.errors import UnknownNameError
from methylhouse.warehouse.input_files import compute_file_digest
from tests.support import lab

REQUEST = {"analysis": "scan", "cohort": "lab", "cohorts": None, "params": "{}", "version": "1", "name": None}


@pytest.fixture
def writer(loaded_db):
    with loaded_db._store.begin_commit(dry_run=True) as writer:
        yield writer


def store_run(writer, *, inputs=("exclusions",), is_stale=False, score=None, file_path=None, **columns):
    """Store a run without results that has read the keys `inputs` and `file_path`, and return its ID."""
    row = REQUEST | {"protocol": "sound", "seed": 1, "finding": "", "is_repeatable": True} | columns
    file_digests = {f"file:{file_path}": compute_file_digest(file_path)} if file_path else {}
    tables = runs.fetch_provenance(writer, [("lab", key) for key in inputs], file_digests)
    run_id = runs.save_run(writer, runs.NewRun(row, tables))
    if is_stale:
        writer.execute("INSERT INTO _store.run_inputs VALUES (?, 'lab', 'clinical', 'outdated')", [run_id])
    if score:
        writer.insert_rows("_store.scores", [{"run_id": run_id, "patient_id": "P", "sample_id": "S", "score": score}])
    return run_id


def test_identical_run_is_returned_without_commit_and_several_are_dropped(loaded_db, run_cli):
    command = ["run", "mask", "--cohort", "lab", "--by", "site"]
    assert not loaded_db.run("mask", cohort="lab", by="site").is_reused
    original_identity = lab.get_file_identity(loaded_db.path)
    assert "Run 1: " in (output := run_cli(loaded_db, *command).stdout) and "Pass --rerun" in output
    assert lab.get_file_identity(loaded_db.path) == original_identity
    assert loaded_db.run("mask", cohort="lab", by="site", draws={"unused": [1]}).run_id == 2
    assert "Run 3: " in run_cli(loaded_db, *command, "--rerun").stdout
    with pytest.raises(UnknownNameError):
        loaded_db.drop(run=[2, 9])
    assert run_cli(loaded_db, "drop", "--cohort", "lab", "--superseded").stdout == "Dropped run 1.\n"
    assert run_cli(loaded_db, "drop", "--run", "2,3").stdout == "Dropped 2 runs: 2, 3.\n"
    assert str(loaded_db.drop(cohort="lab", run=[])) == "No run to drop."
    assert lab.count_rows(loaded_db, "patients") == 29


def test_only_current_run_of_same_request_is_identical(writer):
    run_id = store_run(writer)
    store_run(writer, is_stale=True)
    store_run(writer, is_repeatable=False)
    assert run_history.find_identical_run(writer, REQUEST) == run_id
    for key, value in {"analysis": "diff", "cohort": "b", "params": '{"seed": 2}', "version": "2", "name": "a"}.items():
        assert run_history.find_identical_run(writer, REQUEST | {key: value}) is None
    pinned_id = store_run(writer, name="model")
    assert run_history.find_identical_run(writer, REQUEST | {"name": "model"}) == pinned_id
    store_run(writer, analysis="score", inputs=[f"run:{run_id + 1}"])
    assert run_history.find_identical_run(writer, REQUEST | {"analysis": "score"}) is None


def test_stored_runs_leave_derived_tables_as_rebuilt(writer):
    store_run(writer, inputs=["subjects", "field:age"])
    store_run(writer, inputs=["subjects", "attribute:site"])
    derived_tables = [definition.name for definition in writer.definitions if definition.kind == "TABLE"]
    digests = [writer.fetch_rows(lab.build_digest_query(table)) for table in derived_tables]
    schema.rebuild_dependent_tables(writer, writer.definitions, {"_store.run_inputs"})
    assert [writer.fetch_rows(lab.build_digest_query(table)) for table in derived_tables] == digests
    assert writer.fetch_value("SELECT count(*) FROM _store.subject_digests") == 3


def test_run_with_hidden_scores_is_not_reused(writer):
    run_id = store_run(writer, score="risk")
    store_run(writer, analysis="silencing", score="burden")
    assert run_history.find_identical_run(writer, REQUEST) == run_id
    store_run(writer, analysis="signature", score="risk")
    assert run_history.find_identical_run(writer, REQUEST) is None


def test_list_file_must_be_same_and_unchanged(writer, write_file, monkeypatch, tmp_path):
    list_path, request = write_file("genes.txt", "MLH1\n"), REQUEST | {"params": json.dumps({"file": "genes.txt"})}
    run_id = store_run(writer, params=request["params"], file_path=list_path)
    monkeypatch.chdir(tmp_path / "lab")
    assert run_history.find_identical_run(writer, request) is None
    monkeypatch.chdir(list_path.parent)
    assert run_history.find_identical_run(writer, request) == run_id
    list_path.write_text("BRCA1\n")
    assert run_history.find_identical_run(writer, request) is None


def test_obsolete_runs_exclude_pinned_runs_and_dependencies(writer):
    repeated_id, _ = store_run(writer), store_run(writer)
    stale_id = store_run(writer, is_stale=True)
    store_run(writer, params='{"seed": 2}')
    store_run(writer, analysis="forest", name="model", is_stale=True)
    dependency_id = store_run(writer, analysis="diff", is_stale=True)
    store_run(writer, analysis="enrich", inputs=[f"run:{dependency_id}"])
    assert run_history.find_obsolete_runs(writer, None, stale=True, superseded=False) == [stale_id]
    assert run_history.find_obsolete_runs(writer, "lab", stale=False, superseded=True) == [repeated_id]
    assert run_history.find_obsolete_runs(writer, "other", stale=True, superseded=True) == []
