import re

import pytest

from methylhouse.warehouse.errors import UnknownNameError
from tests.methylhouse.report.page_text import read_page_text


def test_overview_shows_conflicts_and_deleted_files(db, write_file, tmp_path):
    deleted_path = write_file("a.tsv", [["patient", "age"], ["A", 50], ["B", 60]])
    db.ingest("clinical", [deleted_path, write_file("b.tsv", [["patient", "age"], ["A", 55]])], cohort="x")
    db.ingest(
        "methylation", write_file("one.tsv", [["probe", "S"], ["cg00000001", 0.5], ["cg00000002", 0.1]]), cohort="y"
    )
    deleted_path.unlink()
    text = read_page_text(db.report(output=tmp_path / "overview.html"))
    assert "2 cohorts, with 3 patients" in text
    assert "by field: age (1)" in text
    assert re.search(r"a\.tsv.*gone", text)
    assert "Cohort x" not in read_page_text(db.report(output=tmp_path / "overview.html", cohort="y"))


def test_overview_without_cohorts(db, write_file, tmp_path):
    db.load_reference("mask", write_file("mask.tsv", [["probe_id"], ["cg00000001"]]))
    assert "No cohort is loaded" in read_page_text(db.report(output=tmp_path / "overview.html"))
    with pytest.raises(UnknownNameError, match="No cohort named 'x'"):
        db.report(output=tmp_path / "overview.html", cohort="x")


def test_output_cannot_overwrite_warehouse(demo_db, run_cli):
    assert "is the warehouse itself" in run_cli(demo_db, "report", "--output", demo_db.path).stderr
    assert len(demo_db.sql("FROM cohorts")) == 1
