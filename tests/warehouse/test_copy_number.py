"""The copy number views, and the life cycle of a copy number source."""

import json

import pytest

from methylhouse.ingest.options import Options, Source
from methylhouse.warehouse.errors import InputError, UsageError
from tests.ingest.reading import expand_table, fetch_sorted_rows
from tests.warehouse.query_plans import count_operator_rows

SEGMENTS = """sample|chrom|start|end|segment_mean
A|1|1|1500|0.1
A|1|1501|1600|-1.5
A|1|1601|10000|0.2
B|1|1|10000|0.5
B|2|1|10000|0"""
FILES = {
    "a.seg": ("copy_number", "lab", SEGMENTS),
    "calls.tsv": ("copy_number", "lab", "gene|B\nINNER|2\nOTHER|-1"),
    "gistic.tsv": ("copy_number", "tables", "gene|A|B\nINNER|-1|-2\nOTHER|2.0|0.5"),
    "spans.tsv": (
        "gene-spans",
        None,
        "gene|chrom|start|end\nINNER|1|1000|1400\nINNER|1|1200|2000\nTWICE|1|1|9\nTWICE|1|5000|5009",
    ),
    "tss.tsv": ("tss", None, "gene|chrom|tss|strand\nINNER|1|1000|+\nPOINT|1|1550|+"),
}


def load_files(db, directory):
    sources = []
    for name, (kind, cohort, text) in FILES.items():
        (directory / name).write_text(expand_table(text))
        sources.append(Source(kind, directory / name, cohort, Options(genome="hg19" if cohort is None else None)))
    db.load(sources)


@pytest.fixture
def db(copy_warehouse):
    return copy_warehouse("copy_number", load_files)


def test_gene_values_combine_segments_and_tables(db):
    query = "SELECT sample_id, gene, log2_ratio, call, basis FROM copy_number WHERE cohort = 'lab'"
    assert fetch_sorted_rows(db, query) == [
        ("A", "INNER", -1.5, -2, "gene_span"),
        ("A", "POINT", -1.5, -2, "tss"),
        ("A", "TWICE", 0.2, 0, "gene_span"),
        ("B", "INNER", 0.5, 2, "gene_span"),
        ("B", "OTHER", None, -1, "gene_table"),
        ("B", "POINT", 0.5, 1, "tss"),
        ("B", "TWICE", 0.5, 1, "gene_span"),
    ]
    query = "SELECT round(log2_ratio, 2), call FROM copy_number WHERE cohort = 'tables'"
    assert fetch_sorted_rows(db, query) == [(-5, -2), (-1, -1), (0.32, 1), (1, 1)]
    query = "SELECT sample_id, fraction_altered FROM copy_number_burden"
    assert fetch_sorted_rows(db, query) == [("A", 0.01), ("B", 0.5)]
    assert fetch_sorted_rows(db, "SELECT sample_id FROM profiles WHERE cohort = 'lab'") == [("A",), ("B",)]


def test_gene_filter_reaches_the_matrix(db):
    def count_unnested_rows(condition):
        plan = db.arrow(f"EXPLAIN (ANALYZE, FORMAT json) FROM copy_number WHERE {condition}")[1][0].as_py()
        return count_operator_rows(json.loads(plan), "UNNEST")

    assert count_unnested_rows("gene = 'OTHER'") == count_unnested_rows("true") / 2 == 3


def test_variable_selects_samples_to_exclude(db):
    with pytest.raises(UsageError, match="Did you mean INNER"):
        db.exclude(cohort="lab", where='"copy_number:INER" < -1', reason="deleted")
    db.exclude(cohort="lab", where='"copy_number:inner" < -1', reason="deleted")
    for view in ("copy_number", "copy_number_segments", "copy_number_burden"):
        assert fetch_sorted_rows(db, f"SELECT DISTINCT sample_id FROM {view} WHERE cohort = 'lab'") == [("B",)]


def test_second_segments_need_the_same_build_and_replace(db, tmp_path):
    path = tmp_path / "new.seg"
    path.write_text(expand_table("sample|chrom|start|end|segment_mean\nB|1|1|10000|-0.5"))
    with pytest.raises(InputError, match="is on hg38, but this warehouse is on hg19"):
        db.ingest("copy-number", path, cohort="lab", genome="hg38")
    with pytest.raises(InputError, match="already has copy_number"):
        db.ingest("copy-number", path, cohort="lab")
    query = "SELECT log2_ratio, call FROM copy_number WHERE cohort = 'lab' AND sample_id = 'B' AND gene = 'INNER'"
    db.ingest("copy-number", path, cohort="lab", replace=True)
    assert fetch_sorted_rows(db, query) == [(-0.5, 2)]
    db.drop(source=str(path), cohort="lab")
    assert fetch_sorted_rows(db, query) == [(0.5, 2)]
