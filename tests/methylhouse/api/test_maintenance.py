"""Backups and compaction."""

import pytest

from methylhouse.warehouse.errors import UsageError
from tests.support import lab


def test_backup_copies_last_commit_and_rejects_existing_target(loaded_db, tmp_path):
    loaded_db.path.chmod(0o600)
    with loaded_db._store.begin_commit() as writer, writer.begin_transaction():
        writer.delete_rows("_store.exclusion_rules", "true")
        backup_path = loaded_db.backup(tmp_path)
    assert (lab.fetch_rows(backup_path, "SELECT count(*) FROM patients"), backup_path.stat().st_mode & 0o777) == (
        [(29,)],
        0o600,
    )
    with pytest.raises(UsageError, match="exists"):
        loaded_db.backup(backup_path)
    with pytest.raises(UsageError, match="warehouse itself"):
        loaded_db.backup(loaded_db.path, replace=True)


def test_backup_replaces_only_earlier_backup_of_same_warehouse(loaded_db, tmp_path):
    backup_path = loaded_db.backup(tmp_path / "backup.duckdb")
    loaded_db.drop(cohort="lab")
    loaded_db.backup(backup_path, replace=True)
    assert lab.fetch_rows(backup_path, "FROM patients") == []
    with lab.connect_plain_client(backup_path, "READ_WRITE") as client:
        client.execute("UPDATE _store.lineage SET warehouse_id = uuid()")
    with lab.connect_plain_client(tmp_path / "thesis.duckdb", "READ_WRITE") as client:
        client.execute("CREATE TABLE notes AS SELECT 1")
    for unrelated_path in (backup_path, tmp_path / "thesis.duckdb"):
        original_identity = lab.get_file_identity(unrelated_path)
        with pytest.raises(UsageError, match="not a backup of this warehouse"):
            loaded_db.backup(unrelated_path, replace=True)
        assert lab.get_file_identity(unrelated_path) == original_identity


def test_backup_without_warehouse_id_is_recognized_by_its_loads(loaded_db, tmp_path):
    backup_path = loaded_db.backup(tmp_path / "backup.duckdb")
    with lab.connect_plain_client(backup_path, "READ_WRITE") as client:
        client.execute("DROP TABLE _store.lineage")
    loaded_db.backup(backup_path, replace=True)
    assert lab.fetch_rows(backup_path, "SELECT count(*) FROM _store.lineage") == [(1,)]


@pytest.mark.extended
def test_compaction_merges_batches_and_changes_no_view(loaded_db, write_file):
    loaded_db.ingest("methylation", write_file("b.tsv", lab.format_betas([0, 11], seed=1)), cohort="lab", replace=True)
    for name, genes in {"a": "AB", "b": "AB", "c": "AC"}.items():
        counts = [("gene", f"{name}1", f"{name}2"), *((gene, ord(name), ord(gene)) for gene in genes)]
        loaded_db.ingest("expression", write_file(f"{name}.tsv", counts), cohort="other", unit="counts")
    with lab.connect_plain_client(loaded_db.path, "READ_WRITE") as client:
        client.execute("CREATE TABLE notes AS SELECT 1 AS x; CREATE VIEW mine AS FROM notes")
    comments_query = "SELECT table_name, column_name, comment FROM duckdb_columns() WHERE comment NOT NULL ORDER BY ALL"
    before = lab.digest_views(loaded_db.path), lab.fetch_rows(loaded_db.path, comments_query)
    size_bytes = loaded_db.path.stat().st_size
    bytes_before, bytes_after = loaded_db.compact()
    assert (bytes_before, bytes_after) == (size_bytes, loaded_db.path.stat().st_size)
    assert (lab.digest_views(loaded_db.path), lab.fetch_rows(loaded_db.path, comments_query)) == before
    assert lab.fetch_rows(loaded_db.path, "SELECT max(width) FROM _store.batches") == [(24,)]
    assert loaded_db.check().damage == []


USER_OBJECTS_SQL = """
    CREATE SCHEMA mine; CREATE TYPE grade AS ENUM ('low', 'high'); CREATE SEQUENCE ids;
    CREATE MACRO double_value(x) AS 2 * x; CREATE MACRO mine.negate(x) AS -x;
    CREATE TABLE slides (
        id INTEGER PRIMARY KEY DEFAULT nextval('ids'), doubled INTEGER AS (double_value(id)), grade grade,
        parent INTEGER REFERENCES slides (id));
    INSERT INTO slides (grade) VALUES ('low');
    INSERT INTO slides (grade, parent) VALUES ('high', 1);
    INSERT INTO slides (parent) VALUES (2);
    CREATE TABLE annotations (slide INTEGER REFERENCES slides (id)); INSERT INTO annotations VALUES (3);
    CREATE TABLE mine.audit (entry INTEGER DEFAULT mine.negate(1)); CREATE INDEX by_entry ON mine.audit (entry);
    INSERT INTO mine.audit DEFAULT VALUES"""


def test_compaction_preserves_user_objects(loaded_db):
    with lab.connect_plain_client(loaded_db.path, "READ_WRITE") as client:
        client.execute(USER_OBJECTS_SQL)
    loaded_db.compact()
    with lab.connect_plain_client(loaded_db.path, "READ_WRITE") as client:
        client.execute("INSERT INTO slides (parent) VALUES (3)")
        slides = client.execute("FROM slides ORDER BY id").fetchall()
        assert slides == [(1, 2, "low", None), (2, 4, "high", 1), (3, 6, None, 2), (4, 8, None, 3)]
        others = client.execute("SELECT slide, entry, index_name FROM annotations, mine.audit, duckdb_indexes()")
        assert others.fetchall() == [(3, -1, "by_entry")]
