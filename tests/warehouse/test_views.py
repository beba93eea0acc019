import json
import re
import subprocess
import sys

import duckdb
import pytest

from tests.warehouse.query_plans import count_operator_rows

# For each view: the columns of its grain, then its other columns.
DOCUMENTED_COLUMNS = {
    "patients": "cohort patient_id | age sex stage t_stage n_stage m_stage grade histology gleason psa",
    "survival": "cohort patient_id endpoint | days event",
    "clinical": "cohort patient_id sample_id attribute source | value",
    "conflicts": "cohort patient_id sample_id attribute source | value",
    "samples": "cohort sample_id | patient_id tissue purity purity_method",
    "profiles": "cohort sample_id assay | platform unit aliquot source",
    "pairs": "cohort patient_id | tumor_id normal_id",
    "methylation": "cohort sample_id probe_id | beta",
    "expression": "cohort sample_id gene | value unit log2_value",
    "probes": "probe_id | chrom pos",
    "genes": "gene | chrom",
    "promoter_probes": "gene probe_id | tss_distance",
    "promoter_methylation": "cohort sample_id gene | beta n_probes",
    "splits": "cohort split patient_id | part",
    "cohorts": "cohort | patients",
    "run_cohorts": "run_id cohort | is_primary",
    "runs": "run_id | analysis cohort protocol params seed stale",
    "scores": "run_id sample_id score | analysis cohort patient_id value label part",
    "current_scores": "run_id sample_id score | analysis cohort patient_id value label part",
    "metrics": "run_id model horizon part metric | value lower upper",
    "silencing.genes": "run_id gene | classifier prevalence fc p q silenced",
}


def test_documented_columns_exist_and_grain_is_unique(demo_db):
    demo_db.run("silencing", cohort="demo", permutations=0, outcomes="gleason")
    for view, spec in DOCUMENTED_COLUMNS.items():
        key, other_columns = (", ".join(part.split()) for part in spec.split("|"))
        demo_db.sql(f"SELECT {key}, {other_columns} FROM {view} LIMIT 0")
        where_clause = (
            "WHERE probe_id < (SELECT quantile_disc(probe_id, 0.02) FROM probes)" if view == "methylation" else ""
        )
        row_count, distinct_count = demo_db.sql(
            f"SELECT count(*), count(DISTINCT row({key})) FROM {view} {where_clause}"
        ).iloc[0]
        assert row_count == distinct_count, view
        assert row_count or view == "conflicts", view


def test_every_view_and_column_has_comment(tiny_warehouse, fetch_sorted_rows):
    is_public = "database_name = current_database() AND schema_name != '_store' AND NOT internal"
    assert len(fetch_sorted_rows(f"SELECT view_name FROM duckdb_views() WHERE {is_public}")) > len(DOCUMENTED_COLUMNS)
    assert not fetch_sorted_rows(
        f"SELECT view_name FROM duckdb_views() WHERE {is_public} AND coalesce(comment, '') = ''"
    )
    assert not fetch_sorted_rows(
        f"SELECT table_name, column_name FROM duckdb_columns() WHERE {is_public} AND coalesce(comment, '') = ''"
    )


def test_promoter_beta_is_mean_of_distinct_island_probes_corrected_for_missing_ones(tiny_warehouse, fetch_sorted_rows):
    assert fetch_sorted_rows(
        "SELECT gene, sample_id, beta, n_probes FROM promoter_methylation WHERE sample_id IN ('A-T', 'B-T')"
    ) == [
        ("MINUS", "A-T", 0.25, 2),
        ("MINUS", "B-T", None, 0),
        ("PLUS", "A-T", 0.5, 2),
        ("PLUS", "B-T", pytest.approx(5 / 12), 1),
    ]


def test_promoter_window_is_strand_aware(tiny_warehouse, fetch_sorted_rows):
    assert fetch_sorted_rows("SELECT gene, probe_id, tss_distance FROM promoter_probes_within(1000, 0)") == [
        ("MINUS", "cg05", -1000),
        ("PLUS", "cg03", -200),
    ]
    assert fetch_sorted_rows(
        "SELECT beta FROM promoter_methylation_within(1000, 0) WHERE gene = 'MINUS' AND sample_id = 'A-T'"
    ) == [(0.5,)]
    assert fetch_sorted_rows("FROM promoter_methylation_within(1500, 1500)") == fetch_sorted_rows(
        "FROM promoter_methylation"
    )


def test_missing_beta_fails_comparisons(tiny_warehouse, fetch_sorted_rows):
    assert fetch_sorted_rows("SELECT sample_id FROM methylation WHERE probe_id = 'cg05' AND beta > 0.3") == [("A-T",)]


def test_built_in_splits(tiny_warehouse, fetch_sorted_rows):
    assert fetch_sorted_rows("SELECT split, patient_id, part FROM splits WHERE split != 'holdout'") == [
        ("paired", "A", "paired"),
        ("paired", "B", "unpaired"),
        ("paired", "C", "unpaired"),
        ("prognosis", "A", "good"),
        ("prognosis", "B", "poor"),
        ("stage", "A", "early"),
        ("stage", "B", "advanced"),
        ("stage", "C", "early"),
    ]
    assert fetch_sorted_rows("SELECT patient_id FROM prognosis_groups(good_days := 365) WHERE part = 'good'") == [
        ("A",),
        ("C",),
    ]


@pytest.mark.parametrize(
    ("view", "key"), [("methylation", "probe_id"), ("promoter_methylation", "gene"), ("expression", "gene")]
)
def test_filter_is_pushed_down_to_matrix(demo_db, view, key):
    name = demo_db.sql(f"SELECT min({key}) FROM promoter_probes").iloc[0, 0]
    with duckdb.connect(demo_db.path, read_only=True) as client:
        query = f"EXPLAIN (ANALYZE, FORMAT json) FROM {view} WHERE {key} = '{name}' AND cohort = 'demo'"
        plan = json.loads(client.execute(query).fetchall()[0][1])
    assert 340 <= count_operator_rows(plan, "UNNEST") <= 340 * 20


def test_plain_client_reads_every_view_during_load(tiny_warehouse, write_file):
    client_script = """
import duckdb, sys
client = duckdb.connect(sys.argv[1], read_only=True)
print("open", flush=True)
input()
views = client.execute("SELECT schema_name || '.' || view_name FROM duckdb_views() WHERE NOT internal").fetchall()
for (view,) in views:
    client.execute(f"FROM {view}").fetchall()
print(len(views) > 20, "methylhouse" in sys.modules, client.execute("SELECT cohort FROM cohorts").fetchall())
"""
    command_line = [sys.executable, "-I", "-c", client_script, tiny_warehouse.path]
    with subprocess.Popen(command_line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "open\n"
        tiny_warehouse.ingest("clinical", write_file("other.tsv", [("patient", "age"), ("Z", 50)]), cohort="d")
        assert process.communicate("\n")[0] == "True False [('c',)]\n"
    assert len(tiny_warehouse.sql("FROM cohorts")) == 2


def test_definitions_avoid_if_function_for_duckdb_1_4(tiny_warehouse, fetch_sorted_rows):
    stored_definitions = fetch_sorted_rows(
        """SELECT view_name, sql FROM duckdb_views() WHERE NOT internal
           UNION ALL SELECT function_name, macro_definition FROM duckdb_functions() WHERE NOT internal"""
    )
    assert len(stored_definitions) > len(DOCUMENTED_COLUMNS)
    assert [name for name, sql in stored_definitions if re.search(r'(?i)\bif"?\(', sql or "")] == []
