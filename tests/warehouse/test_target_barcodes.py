"""TARGET barcodes: parsed in new cohorts, and kept as typed in the cohorts of a released warehouse."""

import lzma

import duckdb
import pytest

import methylhouse
from methylhouse.ingest.options import Source
from tests.ingest.reading import expand_table, fetch_sorted_rows
from tests.support.paths import FIXTURE_DIRECTORY

pytestmark = pytest.mark.slow

PATIENT = "TARGET-20-PAAAAA"
ID_COLUMNS_QUERY = """
    SELECT table_name, column_name FROM duckdb_columns() SEMI JOIN duckdb_tables() USING (table_oid)
    WHERE schema_name = '_store' AND data_type = 'VARCHAR'
      AND column_name IN ('patient', 'sample', 'aliquot', 'name', 'id', 'rule', 'patient_id', 'sample_id')"""


def test_barcodes_give_patient_sample_and_tissue(db, write_file):
    tables = {
        "methylation": f"probe|{PATIENT}-09A-01D|{PATIENT}-14A-01D\ncg01|0.25|0.5",
        "expression": "gene|TARGET.20.PAAAAA.09A.01R\nAR|500",
        "clinical": f"TARGET USI|age\n{PATIENT}|9",
    }
    db.load([Source(kind, write_file(f"{kind}.tsv", expand_table(text)), "c") for kind, text in tables.items()])
    assert fetch_sorted_rows(db, "SELECT sample_id, patient_id, tissue, age FROM samples NATURAL JOIN patients") == [
        (f"{PATIENT}-09", PATIENT, "tumor", 9),
        (f"{PATIENT}-14", PATIENT, "normal", 9),
    ]


def test_released_cohort_keeps_ids_exclusions_splits_and_scores(tmp_path):
    path = tmp_path / "released.duckdb"
    path.write_bytes(lzma.decompress((FIXTURE_DIRECTORY / "versions/0.1.0/warehouse.duckdb.xz").read_bytes()))
    views = ("samples", "exclusions", "scores", "splits")
    queries = [f"SELECT COLUMNS('^(cohort|sample_id|patient_id|part|label)$') FROM {view}" for view in views]
    queries[-1] += " WHERE split = 'half'"
    with duckdb.connect(path) as client:
        for table, column in client.sql(ID_COLUMNS_QUERY).fetchall():
            renamed = rf"""regexp_replace("{column}", '^SIM-(\d+)', 'TARGET-20-PAA\1')"""
            renamed = f"regexp_replace(regexp_replace({renamed}, '^(TARGET.*)-T$', '\\1-01A'), '-N$', '-11A')"
            client.execute(f'UPDATE _store.{table} SET "{column}" = {renamed}')
        expected = [client.sql(f"{query} ORDER BY ALL").fetchall() for query in queries]
    assert ("simulated", "TARGET-20-PAA000-01A", "TARGET-20-PAA000") in expected[0]
    assert all(expected)
    with methylhouse.connect(path, threads=1) as db:
        assert [fetch_sorted_rows(db, query) for query in queries] == expected
