"""`export --run`, and workbooks."""

import duckdb
import openpyxl
import pandas as pd
import pytest

from methylhouse import UsageError
from methylhouse.operations import workbooks


def read_sheets(path):
    return {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(path)}


def test_workbook_stores_text_as_text(tmp_path):
    texts = ["007", "MARCH1", "=1+1", "{=A1}", "1e5", "http://example.org", " a ", "<r><t>x</t></r>", "<r>&</r>"]
    relation = duckdb.connect().sql('SELECT unnest(?) AS "=id"', params=[texts])
    workbooks.write_workbook({"ids": relation}, tmp_path / "ids.xlsx")
    [cells] = openpyxl.load_workbook(tmp_path / "ids.xlsx")["ids"].columns
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in ["=id", *texts]]


def test_workbook_keeps_types_and_non_finite_numbers(tmp_path):
    relation = duckdb.connect().sql("SELECT 1e-300::DOUBLE, 'inf'::DOUBLE, NULL, true, ['a', 'b'], 12345678901234567")
    workbooks.write_workbook({"values": relation}, tmp_path / "values.xlsx")
    assert read_sheets(tmp_path / "values.xlsx")["values"][1] == (
        (1e-300, "inf", None, True, '["a", "b"]', "12345678901234567")
    )


@pytest.mark.parametrize(("row_count", "sheet_count"), [(0, 1), (3, 1), (4, 2), (7, 3)])
def test_rows_beyond_the_limit_continue_on_further_sheets(tmp_path, monkeypatch, row_count, sheet_count):
    monkeypatch.setattr(workbooks, "MAX_SHEET_ROWS", 4)
    workbooks.write_workbook({"n": duckdb.connect().sql(f"FROM range({row_count})")}, tmp_path / "n.xlsx")
    sheets = read_sheets(tmp_path / "n.xlsx")
    assert list(sheets) == ["n", "n (2)", "n (3)"][:sheet_count]
    assert [value for rows in sheets.values() for (value,) in rows[1:]] == list(range(row_count))


def test_overlong_text_is_an_error(tmp_path):
    with pytest.raises(UsageError, match="40,000 characters"):
        workbooks.write_workbook({"n": duckdb.connect().sql("SELECT repeat('a', 40000)")}, tmp_path / "n.xlsx")


@pytest.mark.extended
def test_export_writes_every_table_of_the_run(trained_db, run_cli, tmp_path):
    run = trained_db.get_run("sig")
    directory, workbook = tmp_path / "new" / "tables", tmp_path / "tables.xlsx"
    assert run_cli(trained_db, "export", "--run", "sig", "-o", directory).exit_code == 0
    assert trained_db.export_run(run, workbook) == workbook
    sheets = read_sheets(workbook)
    assert set(sheets) == {path.stem for path in directory.iterdir()} >= {*run.tables, "runs", "scores", "columns"}
    for name in run.tables:
        assert len(sheets[name]) - 1 == len(pd.read_csv(directory / f"{name}.tsv", sep="\t")) == len(run.table(name))
    header, *rows = sheets["scores"]
    assert sorted(row[header.index("value")] for row in rows) == pytest.approx(sorted(run.scores.value))

    trained_db.export("metrics", workbook, run="sig")
    assert len(read_sheets(workbook)["metrics"]) - 1 == len(run.metrics)
    for arguments, message in {
        ("--run", "sig", "-o", tmp_path / "all.tsv"): "several tables",
        ("--run", "sig", "-o", trained_db.path): "Cannot create the directory",
        ("patients", "--run", "sig", "-o", tmp_path / "patients.tsv"): "belongs to no run",
        (): "Name a view",
    }.items():
        assert message in run_cli(trained_db, "export", *arguments).stderr
