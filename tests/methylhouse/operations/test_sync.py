"""`sync` of local sources."""

import json
import shutil

import pytest

import methylhouse
from methylhouse.ingest.formats import clinical, methylation
from methylhouse.operations.results import RunOutcome
from tests.support import lab

RULES_TOML = """
[[cohorts.lab.exclusions]]
ids = ["TCGA-AA-0003"]
reason = "withdrew"

[[cohorts.lab.splits]]
name = "mine"
fraction = 0.5
"""


def list_step_states(report):
    return [(step.subject.split(",")[0], step.state) for step in report.steps if step.state != "unchanged"]


@pytest.fixture
def parsed_files(monkeypatch):
    """The names of the files that were parsed."""
    names = []
    for module, reader in ((clinical, "read_clinical"), (methylation, "read_methylation")):
        original_reader = getattr(module, reader)
        monkeypatch.setattr(
            module,
            reader,
            lambda request, read=original_reader: names.append(request.path.name) or read(request),
        )
    return names


def test_unchanged_sync_writes_only_the_journal(synced_db, run_sync, lab_directory, parsed_files):
    (lab_directory / "patients.tsv").touch()
    before = {path: lab.get_file_identity(path) for path in lab_directory.iterdir()}
    assert str(run_sync()).endswith("nothing changed")
    changed = [path.name for path in lab_directory.iterdir() if lab.get_file_identity(path) != before.get(path)]
    assert (changed, parsed_files) == (["methylhouse.duckdb.sync.jsonl"], [])


def test_new_files_are_parsed_once_and_reassign_no_patient(empty_db, run_sync, lab_directory, parsed_files):
    lab.write_config(lab_directory, RULES_TOML)
    run_sync()
    for month, numbers in {"february": range(10, 20), "march": range(20, 30), "april": range(30, 40)}.items():
        before = lab.fetch_rows(empty_db.path, "FROM splits")
        (lab_directory / "drops" / f"{month}.tsv").write_text(lab.format_betas(numbers))
        parsed_files.clear()
        assert list_step_states(run_sync()) == [("lab methylation", "changed")]
        assert parsed_files == [f"{month}.tsv"]
        after = lab.fetch_rows(empty_db.path, "FROM splits")
        assert {row for row in before if row[1] != "paired"} <= set(after)
    assert lab.count_rows(empty_db, "methylation") == 39 * 2 * 40
    assert lab.count_rows(empty_db, "splits WHERE split = 'mine'") == 39


def test_change_marks_runs_stale_and_reruns_only_declared_ones(empty_db, run_sync, lab_directory):
    lab.write_config(lab_directory, lab.ANALYSIS)
    assert list_step_states(run_sync())[-1] == ("lab mask", "changed")
    empty_db.run("mask", cohort="lab", by="site", seed=2)
    assert list_step_states(run_sync()) == []
    (lab_directory / "drops" / "february.tsv").write_text(lab.format_betas(range(10, 14)))

    before = lab.get_file_identity(empty_db.path), (lab_directory / "methylhouse.duckdb.sync.jsonl").read_bytes()
    assert list_step_states(run_sync(dry_run=True)) == [
        ("lab methylation", "planned"),
        ("runs", "stale"),
        ("lab mask", "planned"),
    ]
    assert (
        lab.get_file_identity(empty_db.path),
        (lab_directory / "methylhouse.duckdb.sync.jsonl").read_bytes(),
    ) == before

    report = run_sync()
    assert list_step_states(report) == [("lab methylation", "changed"), ("runs", "stale"), ("lab mask", "changed")]
    assert report.steps[-1].outcome == RunOutcome(stale_run_id=1, run_id=3, finding=empty_db.get_run(3).finding)
    assert report.steps[-1].detail.startswith("Run 3, as run 1 is stale.")
    assert lab.fetch_rows(empty_db.path, "SELECT seed, stale FROM runs ORDER BY run_id") == [
        (1, True),
        (2, True),
        (1, False),
    ]


def test_pinned_run_is_neither_refitted_nor_redeclared(empty_db, run_sync, lab_directory):
    lab.write_config(lab_directory, lab.ANALYSIS + 'name = "first"\n')
    run_sync()
    (lab_directory / "drops" / "february.tsv").write_text(lab.format_betas(range(10, 14)))
    assert list_step_states(run_sync()) == [("lab methylation", "changed"), ("runs", "stale")]
    lab.write_config(lab_directory, "seed = 5\n")
    [failure] = run_sync().failures
    assert "never refitted" in failure.detail
    assert lab.count_rows(empty_db, "runs") == 1


@pytest.mark.extended
def test_pinned_model_scores_each_new_patient(empty_db, run_sync, lab_directory):
    forest_toml = (
        'analysis = "forest"\nname = "first"\nby = "tissue"\ngroups = ["tumor", "normal"]\ntrees = 20\nsplits = 2\n'
    )
    lab.write_config(lab_directory, "[[cohorts.lab.analyses]]\n" + forest_toml)
    assert not run_sync().failures
    for numbers in (range(10, 13), range(13, 15)):
        (lab_directory / "drops" / f"{numbers[0]}.tsv").write_text(lab.format_betas(numbers))
        assert list_step_states(run_sync())[-1] == ("lab score", "changed")
        scored = lab.fetch_rows(
            empty_db.path, "SELECT patient_id FROM current_scores WHERE analysis = 'score' ORDER BY 1"
        )
        # A classifier of tissues scores the tumor and the normal.
        assert scored == sorted(2 * [(lab.format_patient_id(number),) for number in range(10, numbers.stop)])
    assert (list_step_states(run_sync()), lab.count_rows(empty_db, "runs WHERE analysis = 'forest'")) == ([], 1)


def test_changed_model_file_is_scored_again(empty_db, run_sync, lab_directory):
    lab.write_config(
        lab_directory, '[[references]]\nkind = "model"\npath = "own.tsv"\n[[cohorts.lab.scores]]\nmodel = "own"\n'
    )
    means = []
    for coefficient in (1, 2):
        (lab_directory / "own.tsv").write_text(f"feature\tcoefficient\ncg00000001\t{coefficient}\n")
        assert list_step_states(run_sync())[-1] == ("lab score", "changed")
        means += lab.fetch_rows(empty_db.path, "SELECT avg(value) FROM current_scores")[0]
    assert (means, list_step_states(run_sync())) == (pytest.approx([means[0], 2 * means[0]]), [])


SOURCE_CORRUPTIONS = {
    "deleted directory": (shutil.rmtree, "no such file"),
    "empty directory": (lambda directory: (directory / "january.tsv").unlink(), "holds no methylation"),
    "empty file": (lambda directory: (directory / "january.tsv").write_text(""), "empty"),
    "header only": (
        lambda directory: (directory / "january.tsv").write_text(lab.format_betas(range(10), 0)),
        "january.tsv",
    ),
    "truncated": (
        lambda directory: (directory / "january.tsv").write_text(lab.format_betas(range(10))[:-30]),
        "line 41",
    ),
    "few samples": (
        lambda directory: (directory / "january.tsv").write_text(lab.format_betas(range(3))),
        "from 20 to 6",
    ),
    "few probes": (
        lambda directory: (directory / "january.tsv").write_text(lab.format_betas(range(10), 9)),
        "from 40 to 9",
    ),
}


def test_corrupt_source_deletes_no_data(synced_db, run_sync, lab_directory):
    before = lab.get_file_identity(synced_db.path)
    for name, (corrupt_source, expected_text) in SOURCE_CORRUPTIONS.items():
        (lab_directory / "drops").mkdir(exist_ok=True)
        (lab_directory / "drops" / "january.tsv").write_text(lab.format_betas(range(10)))
        corrupt_source(lab_directory / "drops")
        [failure] = run_sync(prune=True).failures
        assert (expected_text in failure.detail, lab.get_file_identity(synced_db.path)) == (True, before), name
    assert not run_sync(allow_shrink=True).failures
    assert (lab.count_rows(synced_db, "methylation"), "failed" in str(synced_db.status())) == (20 * 9, False)


def test_failed_source_sets_exit_code_and_status_while_others_load(synced_db, lab_directory, run_cli):
    (lab_directory / "drops" / "january.tsv").write_text(lab.format_betas(range(3)))
    (lab_directory / "patients.tsv").write_text(lab.format_patients(range(31)))
    assert run_cli(synced_db, "sync", lab_directory / "methylhouse.toml").exit_code == 1
    assert "drops shrank from 20 to 6 methylation samples" in str(synced_db.status())
    assert (lab.count_rows(synced_db, "profiles"), lab.count_rows(synced_db, "patients")) == (20, 31)


def test_lost_clinical_columns_count_as_shrinkage(synced_db, run_sync, lab_directory):
    lines = lab.format_patients(range(30)).splitlines()
    (lab_directory / "patients.tsv").write_text("".join("\t".join(line.split("\t")[:2]) + "\n" for line in lines))
    [failure] = run_sync().failures
    assert "filled clinical cells" in failure.detail
    assert lab.count_rows(synced_db, "survival") == 30


def test_duplicate_sample_requires_replace_key(synced_db, run_sync, lab_directory):
    (lab_directory / "drops" / "redone.tsv").write_text(lab.format_betas([0], seed=1))
    [failure] = run_sync().failures
    assert "replace = true" in failure.detail
    (lab_directory / "methylhouse.toml").write_text(lab.SOURCES.replace('"drops"', '"drops"\nreplace = true'))
    assert list_step_states(run_sync()) == [("lab methylation", "changed")]
    assert (
        lab.count_rows(synced_db, "profiles WHERE source LIKE '%redone.tsv'"),
        lab.count_rows(synced_db, "profiles"),
    ) == (
        2,
        20,
    )
    assert list_step_states(run_sync()) == []


def test_options_that_are_not_toml_keys_keep_the_callers_spelling(synced_db, run_sync, lab_directory, run_cli):
    (lab_directory / "drops" / "january.tsv").write_text(lab.format_betas(range(3)))
    [failure] = run_sync().failures
    assert (failure.outcome.count_before, failure.outcome.count_after) == (20, 6)
    assert "`allow_shrink=True`" in failure.detail
    assert "--allow-shrink" in run_cli(synced_db, "sync", lab_directory / "methylhouse.toml").stdout
    assert "--allow-shrink" in run_cli(synced_db, "status").stdout


def test_undeclared_data_is_kept_until_pruned(empty_db, run_sync, lab_directory):
    lab.write_config(lab_directory, RULES_TOML)
    run_sync()
    (lab_directory / "methylhouse.toml").write_text(
        '[[cohorts.lab.sources]]\nkind = "methylation"\npath = "drops/*.tsv"\n'
    )
    assert list_step_states(run_sync()) == [
        (f"lab {subject}", "undeclared") for subject in ("exclusion", "split", "clinical")
    ]
    assert lab.count_rows(empty_db, "patients") == 29
    run_sync(prune=True)
    assert [
        lab.count_rows(empty_db, relation) for relation in ("patients", "survival", "splits WHERE split = 'mine'")
    ] == [
        10,
        0,
        0,
    ]


def test_sync_neither_adopts_nor_prunes_manual_data(loaded_db, lab_directory):
    patient_id, config_path = lab.format_patient_id(29), lab_directory / "methylhouse.toml"
    loaded_db.create_split("mine", cohort="lab", fraction=0.5)
    (lab_directory / "sites.tsv").write_text(f"patient_id\tward\n{patient_id}\t3\n")
    source = '[[cohorts.lab.sources]]\nkind = "clinical"\npath = "sites.tsv"\n'
    config_path.write_text(
        f'{source}[[cohorts.lab.exclusions]]\nids = ["{patient_id.lower()}"]\nreason = "other"\n'
        '[[cohorts.lab.splits]]\nname = "mine"\nfraction = 0.9\n'
    )
    views = ["methylation", "exclusions", "splits"]
    before = lab.digest_views(loaded_db.path, views)
    [failure] = loaded_db.sync(config_path).failures
    assert "created manually" in failure.detail
    config_path.write_text(source)
    report = loaded_db.sync(config_path, prune=True)
    assert [step.state for step in report.steps] == ["unchanged", *["undeclared"] * 4]
    assert lab.digest_views(loaded_db.path, views) == before


def test_moved_project_is_reloaded_from_new_directory(synced_db, lab_directory):
    before = lab.digest_views(synced_db.path, ["methylation", "patients"])
    moved = lab_directory.rename(lab_directory.with_name("moved"))
    with methylhouse.connect(moved / "methylhouse.duckdb", threads=1) as db:
        assert not db.sync(moved / "methylhouse.toml", prune=True).failures
        assert lab.digest_views(db.path, ["methylation", "patients"]) == before
        assert lab.count_rows(db, "loads WHERE path LIKE '%/moved/%'") == lab.count_rows(db, "loads") == 2


def test_failed_exclusion_blocks_analyses_of_cohort(empty_db, run_sync, lab_directory):
    lab.write_config(lab_directory, RULES_TOML.replace("0003", "0300") + lab.ANALYSIS)
    assert [step.subject for step in run_sync().failures] == ["lab exclusion, withdrew", "lab mask"]
    assert (lab.count_rows(empty_db, "runs"), lab.count_rows(empty_db, "profiles")) == (0, 20)


def test_reader_exception_does_not_stop_other_sources(empty_db, run_sync, monkeypatch):
    monkeypatch.setattr(clinical, "read_clinical", lambda request: 1 / 0)
    assert list_step_states(run_sync()) == [("lab methylation", "changed"), ("lab clinical", "failed")]


def test_journal_copies_warehouse_mode_and_survives_truncated_line(synced_db, run_sync, lab_directory):
    journal_path = lab_directory / "methylhouse.duckdb.sync.jsonl"
    journal_path.write_bytes(journal_path.read_bytes()[:-20])
    synced_db.path.chmod(0o600)
    run_sync()
    assert journal_path.stat().st_mode & 0o777 == 0o600
    assert str(synced_db.status()).endswith("nothing changed")


def test_journal_line_format_is_stable(new_db):
    step = {"subject": "lab clinical, a.tsv", "state": "failed", "detail": "first line\nsecond line"}
    entry = {"title": "Sync of /lab/methylhouse.toml", "steps": [step], "started": "2027-01-01 03:00:00 UTC"}
    new_db.path.with_name(f"{new_db.path.name}.sync.jsonl").write_text(json.dumps(entry) + "\n")
    assert str(new_db.status()).splitlines()[1:] == [
        "Sync of /lab/methylhouse.toml, 2027-01-01 03:00:00 UTC: 0 changed, 1 failed",
        "failed     lab clinical, a.tsv",
        "    first line",
        "    second line",
    ]


def test_sync_writes_the_reports_of_its_runs(run_sync, lab_directory):
    lab.write_config(lab_directory, '[reports]\ndirectory = "pages"\n[[cohorts.lab.analyses]]\nanalysis = "baseline"\n')
    assert list_step_states(run_sync())[-1] == ("report of run 1", "changed")
    assert "<h1>" in (lab_directory / "pages" / "run-1-baseline.html").read_text()
    assert not run_sync(reports=lab_directory / "other").changes
