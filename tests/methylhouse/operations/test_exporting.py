"""`export`."""

import csv

import pyarrow.parquet as pq
import pytest

from methylhouse.warehouse.errors import UsageError
from tests.support import lab


def test_matrix_export_equals_loaded_file(loaded_db, tmp_path):
    loaded_db.export("methylation", tmp_path / "betas.tsv", cohort="lab", matrix=True)
    expected, actual = (
        [line.split("\t") for line in text.splitlines()]
        for text in (lab.format_betas(range(10)), (tmp_path / "betas.tsv").read_text())
    )
    assert (actual[0][1:], [row[0] for row in actual[1:]]) == (expected[0][1:], [row[0] for row in expected[1:]])
    assert [list(map(float, row[1:])) for row in actual[1:]] == [list(map(float, row[1:])) for row in expected[1:]]
    loaded_db.export(
        "methylation", tmp_path / "a.parquet", cohort="lab", matrix=True, where="tissue = 'tumor' AND age < 52"
    )
    assert pq.read_table(tmp_path / "a.parquet").column_names == ["probe_id", "TCGA-AA-0000-01", "TCGA-AA-0001-01"]


def test_view_export_filters_by_cohort_and_condition(loaded_db, tmp_path):
    loaded_db.export("survival", tmp_path / "dead.parquet", cohort="lab", where="event = 1")
    assert pq.read_table(tmp_path / "dead.parquet").num_rows == 19
    with pytest.raises(UsageError, match="Did you mean survival"):
        loaded_db.export("survivl", tmp_path / "a.tsv")


def test_text_modes_escape_spreadsheet_formulas(loaded_db, write_file, tmp_path):
    cells = ["=1+1", "@SUM(A1)", "-2+3", "+cmd", "007", "MARCH1", "-1.5"]
    notes = write_file(
        "notes.tsv",
        [("patient_id", "note"), *((lab.format_patient_id(index), cell) for index, cell in enumerate(cells))],
    )
    loaded_db.ingest("clinical", notes, cohort="lab")

    def export_values(text_mode):
        loaded_db.export("clinical", tmp_path / "notes.csv", where="attribute = 'note'", text=text_mode)
        rows = list(csv.reader((tmp_path / "notes.csv").read_text().splitlines()))
        column = next(index for index, name in enumerate(rows[0]) if "value" in name)
        return [row[column] for row in sorted(rows[1:])]

    assert export_values("guarded") == [f"'{cell}" for cell in cells[:4]] + cells[4:]
    assert export_values("spreadsheet") == [f'="{cell}"' for cell in cells]
    assert export_values("raw") == cells


def test_export_rejects_loaded_file_and_keeps_target_on_failure(synced_db, lab_directory, write_file):
    with pytest.raises(UsageError, match="was loaded from"):
        synced_db.export("patients", lab_directory / "patients.tsv")
    target = write_file("out/old.tsv", "old")
    target.chmod(0o600)
    with pytest.raises(UsageError, match="Cannot export"):
        synced_db.export("patients", target, where="patient_id::INTEGER > 0")
    assert [path.read_text() for path in target.parent.iterdir()] == ["old"]
    synced_db.export("patients", target)
    assert target.stat().st_mode & 0o777 == 0o600
