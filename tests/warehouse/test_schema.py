"""Upgrades of writable files."""

import gzip
import json
from dataclasses import replace

import pytest

import methylhouse
from methylhouse.warehouse import migrations
from methylhouse.warehouse.errors import StoreError
from tests.support import lab
from tests.support.paths import FIXTURE_DIRECTORY

VERSIONS_DIRECTORY = FIXTURE_DIRECTORY / "versions"
COLUMNS_QUERY = "SELECT schema_name, table_name, column_name, data_type FROM duckdb_columns() WHERE database_name = 'w'"
PAIRS_COMMENT_QUERY = "SELECT comment FROM duckdb_views() WHERE schema_name = 'main' AND view_name = 'pairs'"


@pytest.mark.parametrize("version", migrations.list_migrations())
def test_file_of_every_format_upgrades_without_loss(version, write_file, empty_db):
    path = write_file("old.duckdb", gzip.decompress((VERSIONS_DIRECTORY / f"{version:04}.duckdb.gz").read_bytes()))
    with methylhouse.connect(path, threads=1) as db:
        assert db.check().damage == []
        db.exclude(lab.format_patient_id(8), cohort="lab", reason="a write")
        db.include(lab.format_patient_id(8), cohort="lab")
    for query, expected_rows in json.loads((VERSIONS_DIRECTORY / f"{version:04}.json").read_text()).items():
        assert list(map(list, lab.fetch_rows(path, query))) == expected_rows, query
    assert lab.digest_views(path).keys() == lab.digest_views(empty_db.path).keys()
    missing_columns = set(lab.fetch_rows(empty_db.path, COLUMNS_QUERY)) - set(lab.fetch_rows(path, COLUMNS_QUERY))
    assert not missing_columns, "a table changed without a migration"


@pytest.mark.parametrize("version", migrations.list_migrations())
@pytest.mark.slow
def test_file_of_every_format_opens_read_only(version, write_file):
    path = write_file("old.duckdb", gzip.decompress((VERSIONS_DIRECTORY / f"{version:04}.duckdb.gz").read_bytes()))
    path.chmod(0o444)
    with methylhouse.connect(path, threads=1) as db:
        assert db.check().damage == []
        for query, expected_rows in json.loads((VERSIONS_DIRECTORY / f"{version:04}.json").read_text()).items():
            with db.relation(query) as relation:
                assert list(map(list, relation.fetchall())) == expected_rows, query


def test_migrated_file_is_rejected_by_earlier_release(
    loaded_db, add_migrations, monkeypatch, run_cli, connect_foreign_client
):
    reader, views = connect_foreign_client(loaded_db.path), ["methylation", "patients", "splits"]
    expected_digests = lab.digest_views(loaded_db.path, views)
    add_migrations("ALTER TABLE _store.facts ADD COLUMN note VARCHAR", "UPDATE _store.facts SET note = 'migrated'")
    assert (
        lab.count_rows(loaded_db, "_store.facts WHERE note = 'migrated'")
        == lab.count_rows(loaded_db, "_store.facts")
        > 0
    )
    assert lab.digest_views(loaded_db.path, views) == expected_digests
    assert reader.fetch_rows("SELECT count(*) FROM patients") == [(29,)]

    monkeypatch.undo()
    migrated_bytes = loaded_db.path.read_bytes()
    expected_message = f"has format {max(migrations.list_migrations()) + 2}"
    for arguments in (["status"], ["sql", "SELECT 1"], ["compact"], ["drop", "--cohort", "lab", "--yes"]):
        result = run_cli(loaded_db, *arguments)
        assert (result.exit_code, expected_message in result.stderr) == (1, True)
    assert loaded_db.path.read_bytes() == migrated_bytes


def test_failed_migration_leaves_file_unchanged(loaded_db, add_migrations):
    original_bytes = loaded_db.path.read_bytes()
    add_migrations("DELETE FROM _store.facts", "ALTER TABLE _store.missing ADD COLUMN x INTEGER")
    with pytest.raises(StoreError, match="failed, and the file is unchanged"):
        loaded_db.status()
    assert loaded_db.path.read_bytes() == original_bytes


@pytest.mark.parametrize("file_mode", [0o644, 0o444], ids=["writable", "read-only"])
def test_upgrade_drops_obsolete_definitions_and_keeps_user_objects(loaded_db, file_mode):
    with lab.connect_plain_client(loaded_db.path, "READ_WRITE") as client:
        client.execute(
            """CREATE VIEW user_view AS FROM patients; CREATE VIEW obsolete AS SELECT 1;
               CREATE TABLE sites (site VARCHAR PRIMARY KEY); INSERT INTO sites VALUES ('A'), ('B');
               CREATE TABLE notes (site VARCHAR REFERENCES sites); INSERT INTO notes VALUES ('A');
               DROP VIEW pairs; CREATE TABLE pairs (x INTEGER);
               DELETE FROM _store.definitions WHERE name = 'main.pairs';
               INSERT INTO _store.definitions VALUES ('main.obsolete', 'VIEW'), ('main.pairs', 'TABLE');
               COMMENT ON TABLE _store.migrations IS 'methylhouse definitions of an earlier release'"""
        )
    loaded_db.path.chmod(file_mode)
    expected_counts = {
        "user_view": 29,
        "sites": 2,
        "notes": 1,
        "pairs": 10,
        "duckdb_views WHERE view_name = 'obsolete'": 0,
    }
    assert {from_clause: lab.count_rows(loaded_db, from_clause) for from_clause in expected_counts} == expected_counts


@pytest.mark.parametrize(
    "write_operation",
    [lambda db: db.create_split("half", cohort="lab"), lambda db: db.compact()],
    ids=["commit", "compact"],
)
@pytest.mark.extended
def test_new_comment_is_stored_by_next_commit_only(loaded_db, write_operation):
    definitions = loaded_db._store.definitions.by_name
    definitions["main.pairs"] = replace(definitions["main.pairs"], comment="Reworded.")
    original_identity = lab.get_file_identity(loaded_db.path)
    assert lab.count_rows(loaded_db, "pairs") == 10
    with loaded_db._store.begin_commit():
        pass
    assert lab.get_file_identity(loaded_db.path) == original_identity
    write_operation(loaded_db)
    assert lab.fetch_rows(loaded_db.path, PAIRS_COMMENT_QUERY) == [("Reworded.",)]


@pytest.mark.parametrize("kind", ["database", "text", "empty"])
def test_non_warehouse_file_is_not_modified(new_db, lab_directory, kind):
    if kind == "database":
        with lab.connect_plain_client(new_db.path, "READ_WRITE") as client:
            client.execute("CREATE TABLE migrations (version INTEGER)")
    else:
        new_db.path.write_text("my notes" if kind == "text" else "")
    original_bytes = new_db.path.read_bytes()
    with pytest.raises(StoreError, match="warehouse"):
        new_db.ingest("clinical", lab_directory / "patients.tsv", cohort="lab")
    assert new_db.path.read_bytes() == original_bytes
