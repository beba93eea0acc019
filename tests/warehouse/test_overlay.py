"""Read-only files under a simulated later release."""

import gc
import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest

import methylhouse
from methylhouse.warehouse.definitions import Definitions
from methylhouse.warehouse.errors import StoreError
from methylhouse.warehouse.tables import TEXT, Column
from tests.support import lab
from tests.warehouse.query_plans import count_operator_rows

MIGRATIONS = {
    "other tables": """
        CREATE TABLE _store.batch_sums AS SELECT batch_id, sum(len(vals)) AS total FROM _store.matrix GROUP BY 1;
        ALTER TABLE _store.runs ADD COLUMN simulated VARCHAR;
        -- A comment is not a statement: UPDATE _store.matrix
        UPDATE _store.facts SET value = '99' WHERE field = 'age';""",
    "matrix": """
        ALTER TABLE _store.matrix ADD COLUMN simulated VARCHAR;
        UPDATE _store.matrix SET simulated = 'migrated';
        CREATE TABLE _store.batch_sums AS SELECT batch_id, sum(len(vals)) AS total FROM _store.matrix GROUP BY 1;
        ALTER TABLE _store.matrix RENAME COLUMN simulated TO renamed -- without a semicolon""",
}


def list_overlay_tables(db):
    """Return the names of the tables that the overlay stores, as opposed to reading them from the file."""
    return set(db.sql("SELECT table_name FROM duckdb_tables()").table_name)


def digest_views(db):
    views = db.sql(lab.PUBLIC_VIEWS_QUERY).iloc[:, 0]
    assert views.is_unique
    return {view: db.arrow(lab.build_digest_query(view)).to_pylist() for view in [*views, "_store.batch_sums"]}


def redefine_objects(db):
    """Change a view, a derived table and a result table in the definitions of `db`."""
    results = dict(db._store.definitions.results)
    results["mask"] = [replace(table, columns=(*table.columns, Column("added", TEXT))) for table in results["mask"]]
    definitions = db._store.definitions = Definitions(results)
    for name, old, new in [
        ("main.splits", "0.7", "0.2"),
        ("_store.all_patients", "::DOUBLE AS age", "::DOUBLE + 1 AS age"),
    ]:
        assert old in definitions.by_name[name].sql
        definitions.by_name[name] = replace(
            definitions.by_name[name], sql=definitions.by_name[name].sql.replace(old, new)
        )


@pytest.mark.parametrize("migration", MIGRATIONS)
@pytest.mark.extended
def test_overlay_equals_upgraded_file(loaded_db, add_migrations, tmp_path, migration):
    loaded_db.run("mask", cohort="lab", by="site")
    writable = methylhouse.connect(shutil.copy(loaded_db.path, tmp_path / "writable.duckdb"), threads=1)
    read_only = methylhouse.connect(loaded_db.path, threads=1)
    original_bytes = loaded_db.path.read_bytes()
    loaded_db.path.chmod(0o444)
    add_migrations(MIGRATIONS[migration])
    with writable, read_only:
        redefine_objects(writable)
        redefine_objects(read_only)
        assert digest_views(read_only) == digest_views(writable)
        assert read_only.sql("SELECT min(age) FROM patients").iloc[0, 0] == (51 if migration == "matrix" else 100)
        pd.testing.assert_frame_equal(*(db.matrix("methylation", cohort="lab") for db in (read_only, writable)))
        assert read_only.check().damage == []
        vals_columns = "duckdb_tables() JOIN duckdb_columns() USING (table_oid) WHERE column_name = 'vals'"
        assert lab.count_rows(read_only, vals_columns) == 0
    assert loaded_db.path.read_bytes() == original_bytes


def test_overlay_stores_only_modified_and_dependent_tables(loaded_db, add_migrations):
    loaded_db.path.chmod(0o444)
    add_migrations("UPDATE _store.facts SET value = '99' WHERE field = 'age'")
    overlay_tables = list_overlay_tables(loaded_db)
    derived_tables = {name.removeprefix("_store.") for name in loaded_db._store.definitions.table_digests}
    assert overlay_tables - derived_tables == {"migrations", "definitions", "facts"}
    assert {"ranked_facts", "all_patients"} <= overlay_tables
    assert overlay_tables.isdisjoint({"mentions", "probe_links", "promoter_rows", "gene_rows"})


@pytest.mark.parametrize("migration", MIGRATIONS)
@pytest.mark.parametrize(
    ("view", "key"), [("methylation", "probe_id"), ("promoter_methylation", "gene"), ("expression", "gene")]
)
@pytest.mark.extended
def test_filter_is_pushed_down_through_overlay(demo_db, add_migrations, migration, view, key):
    name = demo_db.sql(f"SELECT min({key}) FROM promoter_probes").iloc[0, 0]
    feature_count = lab.count_rows(demo_db, "_store.matrix")
    demo_db.close()
    demo_db.path.chmod(0o444)
    add_migrations(MIGRATIONS[migration])
    with demo_db._store.open_snapshot() as snapshot:
        [(_, plan)] = snapshot.fetch_rows(f"EXPLAIN (ANALYZE, FORMAT json) FROM {view} WHERE {key} = '{name}'")
    assert 340 <= count_operator_rows(json.loads(plan), "UNNEST") <= 340 * 20
    assert 0 < count_operator_rows(json.loads(plan), "TABLE_SCAN") < feature_count


def test_overlay_rejects_writes(loaded_db, add_migrations):
    loaded_db.path.chmod(0o444)
    add_migrations("DELETE FROM _store.facts WHERE false")
    for statement in ("CREATE TABLE notes AS SELECT 1", "DELETE FROM _store.facts"):
        with pytest.raises(methylhouse.UsageError, match="read-only"):
            loaded_db.sql(statement)


@pytest.mark.extended
def test_overlay_is_reused_until_file_changes_and_then_deleted(loaded_db, add_migrations, tmp_path):
    with methylhouse.connect(shutil.copy(loaded_db.path, tmp_path / "next.duckdb"), threads=1) as next_commit:
        next_commit.ingest("clinical", loaded_db.path.with_name("patients.tsv"), cohort="other")
    loaded_db.path.parent.chmod(0o555)
    add_migrations("DELETE FROM _store.facts WHERE false")
    assert lab.count_rows(loaded_db, "patients") == 29
    first_path = loaded_db._store._overlay.path
    loaded_db.close()
    assert (lab.count_rows(loaded_db, "patients"), loaded_db._store._overlay.path) == (29, first_path)

    loaded_db.path.parent.chmod(0o755)
    next_commit.path.replace(loaded_db.path)
    loaded_db.path.parent.chmod(0o555)
    assert lab.count_rows(loaded_db, "patients") == 59
    gc.collect()
    assert not first_path.parent.exists()


def test_migration_that_rewrites_matrix_values_is_reported(loaded_db, add_migrations):
    loaded_db.path.chmod(0o444)
    add_migrations("UPDATE _store.matrix SET vals = list_reverse(vals)")
    with pytest.raises(StoreError, match=r"read-only .* vals"):
        loaded_db.status()
