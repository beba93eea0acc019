"""Loads into a warehouse: summaries, replacement of files, and atomicity."""

import gzip
import tracemalloc
from collections import Counter

import pyarrow as pa
import pytest

from methylhouse import MethylhouseError
from methylhouse.ingest.changes import find_changes
from methylhouse.ingest.options import Source
from methylhouse.ingest.staging import ParsedFiles
from methylhouse.ingest.summary import FILTERED_ROWS_REASON, LoadedData
from methylhouse.warehouse.messages import format_command_option, render_message
from methylhouse.warehouse.resources import Resources

VALID_BETAS = "probe,A,B\ncg01,0.25,0.5\ncg02,0.75,NA\n"


def fetch_betas(db):
    return {
        tuple(row[:2]): row[2] for row in db.sql("SELECT sample_id, probe_id, beta FROM methylation").dropna().values
    }


def test_invalid_file_gives_one_error_and_no_change(db, write_file, run_cli):
    db.ingest("methylation", write_file("betas.csv", VALID_BETAS), cohort="c")
    original_bytes = db.path.read_bytes()
    for content, cause in [
        (VALID_BETAS + "cg03,0.5,1.2\n", "line 4: 1.2 in column B is outside 0 to 1"),
        (VALID_BETAS + "cg03,0.5\n", "line 4: 2 cells where the table has 3 columns"),
        (gzip.compress(VALID_BETAS.encode())[:-9], "cut off"),
        ("probe,A,B\n", "no rows"),  # an empty refresh must not delete the file's previous data
    ]:
        path = write_file("betas.csv", content)
        result = run_cli(
            db, "ingest", "methylation", write_file("fine.csv", "probe,C\ncg01,1\n"), path, "--cohort", "c"
        )
        assert (result.exit_code, result.stdout) == (1, "")
        [line] = result.stderr.splitlines()
        assert line.startswith(f"Error: {path}")
        assert cause in line
        assert db.path.read_bytes() == original_bytes


@pytest.mark.extended
def test_directory_is_reloaded_file_by_file(new_db, write_file, run_cli):
    paths = [write_file(f"arrays/S{i}.txt", f"cg02\t0.{i}\ncg01\t0.5\n") for i in range(5)]
    directory, completed_fractions = paths[0].parent, Counter()
    assert "Would load" in run_cli(new_db, "ingest", "methylation", directory, "--cohort", "c", "--dry-run").stdout
    assert not new_db.path.exists()
    summary = new_db.ingest(
        "methylation",
        directory,
        cohort="c",
        progress=lambda stage, fraction: completed_fractions.update({stage: fraction}),
    )
    assert "2 probes of 5 samples from 5 files" in str(summary)
    assert "5 samples of unknown tissue" in str(summary)
    assert completed_fractions == pytest.approx({"Reading methylation": 1, "Storing methylation": 1})
    assert not new_db.ingest("methylation", directory, cohort="c").changed
    paths[0].unlink()
    paths[1].write_text("cg01\t1\ncg03\t0\n")
    summary = new_db.ingest("methylation", directory, cohort="c")
    assert (summary.files_read, summary.files_unchanged, summary.files_removed) == (1, 3, 1)
    unchanged_betas = {(f"S{i}", probe): beta for i in (2, 3, 4) for probe, beta in (("cg01", 0.5), ("cg02", i / 10))}
    assert fetch_betas(new_db) == pytest.approx({("S1", "cg01"): 1, ("S1", "cg03"): 0, **unchanged_betas})
    for path in paths[1:]:
        path.unlink()
    with pytest.raises(MethylhouseError, match="holds no methylation files"):
        new_db.ingest("methylation", directory, cohort="c")
    overlapping_path = write_file("other.csv", "probe,S2,S9\ncg01,0.125,0.125\n")
    with pytest.raises(MethylhouseError, match=r"sample S2 .*replace=True"):
        new_db.ingest("methylation", overlapping_path, cohort="c")
    assert "Replaced 1 profile" in str(new_db.ingest("methylation", overlapping_path, cohort="c", replace=True))
    assert {key: beta for key, beta in fetch_betas(new_db).items() if key[0] == "S2"} == {("S2", "cg01"): 0.125}


def test_memory_does_not_grow_with_file_count(write_file, tmp_path):
    text = "".join(f"cg{i:08}\t0.5\n" for i in range(50_000))
    paths = [write_file(f"S{i}.txt", text) for i in range(40)]

    def measure_peak_bytes(selected_paths):
        changes = find_changes(None, [Source("methylation", path, "c") for path in selected_paths])
        tracemalloc.start()
        with Resources(threads=1).apply_limits():
            parsed = ParsedFiles(changes.to_read, tmp_path, lambda stage, fraction: None)
        peak_bytes = tracemalloc.get_traced_memory()[1] + pa.total_allocated_bytes()
        tracemalloc.stop()
        parsed.close()
        return peak_bytes

    measure_peak_bytes(paths[:1])  # import the reader before measuring
    assert (
        measure_peak_bytes(paths) - measure_peak_bytes(paths[:4]) < 36 * 50_000
    )  # a quarter of what the values alone would take


def test_summary_holds_data_and_renders_for_each_interface(db, write_file):
    betas_path = write_file("betas.csv", VALID_BETAS).resolve()
    summary = db.ingest("methylation", betas_path, cohort="c")
    assert summary.loaded == [
        LoadedData(
            kind="methylation",
            cohort="c",
            paths=(betas_path,),
            row_count=2,
            sample_count=2,
            labels=("beta matrix", "beta"),
        )
    ]
    assert str(summary).startswith(
        "Loaded methylation into c: 2 probes of 2 samples from betas.csv (beta matrix, beta)."
    )
    assert "`ingest samples` or `tissue`." in str(summary)
    assert "`ingest samples` or --tissue." in render_message(summary, format_command_option)

    paths = [write_file(f"{name}.csv", f"patient,age\n{name}1,60\n{name}2,70\n") for name in "PQ"]
    summary = db.ingest("clinical", paths, cohort="d", where="age = 60")
    assert summary.set_aside[FILTERED_ROWS_REASON] == 2
    assert "Set aside 2 rows outside --where." in render_message(summary, format_command_option)


def test_input_error_has_path_and_line(db, write_file):
    path = write_file("betas.csv", VALID_BETAS + "cg03,0.5,1.2\n").resolve()
    with pytest.raises(MethylhouseError) as error:
        db.ingest("methylation", path, cohort="c")
    assert (error.value.path, error.value.line) == (path, 4)
