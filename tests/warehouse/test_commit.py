"""Concurrency guarantees: writes are atomic and serialized, and readers neither wait for one nor make it fail."""

import errno
import os
import threading

import duckdb
import pytest
from filelock import FileLock

import methylhouse
from methylhouse.analyses.mask import run as mask
from methylhouse.ingest.formats import methylation
from methylhouse.warehouse import commit, connection
from methylhouse.warehouse.errors import StoreError
from tests.support import lab
from tests.support.processes import CommandProcess

WRITE_COMMANDS = {
    "ingest": ["ingest", "methylation", "new.tsv", "--cohort", "lab"],
    "reference": ["reference", "load", "mask", "snps.tsv"],
    "sync": ["sync", "new.toml"],
    "run": ["run", "mask", "--cohort", "lab", "--by", "site"],
    "exclude": ["exclude", lab.format_patient_id(1), "--cohort", "lab", "--reason", "test"],
    "split": ["split", "create", "mine", "--cohort", "lab"],
    "drop": ["drop", "--cohort", "lab", "--yes"],
    "compact": ["compact"],
}
CHECKSUM_QUERY = "SELECT count(*), sum(beta) FROM methylation"


@pytest.fixture(autouse=True)
def input_files(lab_directory, monkeypatch):
    (lab_directory / "new.tsv").write_text(lab.format_betas(range(10, 14)))
    (lab_directory / "snps.tsv").write_text("probe_id\ncg00000001\n")
    (lab_directory / "new.toml").write_text('[[cohorts.lab.sources]]\nkind = "methylation"\npath = "new.tsv"\n')
    monkeypatch.chdir(lab_directory)


def exclude_patient(db):
    db.exclude(lab.format_patient_id(1), cohort="lab", reason="test")


def raise_disk_full(_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize("name", WRITE_COMMANDS)
@pytest.mark.extended
def test_write_is_one_atomic_rename_invisible_to_open_readers(
    loaded_db, run_cli, connect_foreign_client, lab_directory, monkeypatch, name
):
    reader, before = connect_foreign_client(loaded_db.path), loaded_db.path.read_bytes()
    expected_checksum, original_inode = reader.fetch_rows(CHECKSUM_QUERY), loaded_db.path.stat().st_ino
    loaded_db.path.chmod(0o640)
    with monkeypatch.context() as patched:
        patched.setattr(commit, "flush_to_disk", raise_disk_full)
        result = run_cli(loaded_db, "--threads", 1, *WRITE_COMMANDS[name])
    assert (result.exit_code, loaded_db.path.read_bytes() == before) == (1, True)
    assert "No space left" in result.output

    flushes, flush_to_disk = [], commit.flush_to_disk

    def record_flush(path):
        flushes.append((path, loaded_db.path.stat().st_ino))
        flush_to_disk(path)

    monkeypatch.setattr(commit, "flush_to_disk", record_flush)
    assert run_cli(loaded_db, "--threads", 1, *WRITE_COMMANDS[name]).exit_code == 0
    *_, (_, inode_at_copy_flush), (last_flushed_path, inode_at_directory_flush) = flushes
    assert (inode_at_copy_flush, last_flushed_path) == (original_inode, lab_directory)
    assert inode_at_directory_flush != original_inode
    assert reader.fetch_rows(CHECKSUM_QUERY) == expected_checksum
    assert (loaded_db.path.stat().st_mode & 0o777, lab.list_temporary_files(lab_directory)) == (0o640, [])


def test_concurrent_syncs_and_analysis_all_commit(loaded_db, lab_directory):
    (lab_directory / "other.toml").write_text('[[cohorts.other.sources]]\nkind = "methylation"\npath = "drops"\n')
    commands = [
        CommandProcess(lab_directory, *arguments)
        for arguments in (WRITE_COMMANDS["sync"], ["sync", "other.toml"], WRITE_COMMANDS["run"])
    ]
    query_count = 0
    while any(command.process.is_alive() for command in commands):
        with methylhouse.connect(loaded_db.path, threads=1) as reader:
            assert lab.count_rows(reader, "methylation WHERE cohort = 'lab'") in (20 * 40, 28 * 40)
        query_count += 1
        commands[query_count % 3].process.join(0.1)
    assert [command.wait_for_exit()[0] for command in commands] == [0, 0, 0]
    assert [lab.count_rows(loaded_db, view) for view in ("profiles", "runs")] == [48, 1]


def test_writer_blocks_writers_but_not_readers(loaded_db, connect_foreign_client):
    second_writer = threading.Thread(target=lambda: exclude_patient(methylhouse.connect(loaded_db.path)))
    with loaded_db._store.begin_commit() as writer, writer.begin_transaction():
        writer.delete_rows("_store.exclusion_rules", "true")
        second_writer.start()
        assert connect_foreign_client(loaded_db.path).fetch_rows("SELECT count(*) FROM patients") == [(29,)]
        second_writer.join(0.3)
        assert second_writer.is_alive()
    second_writer.join()
    assert lab.fetch_rows(loaded_db.path, "SELECT patient_id FROM exclusions") == [(lab.format_patient_id(1),)]


@pytest.mark.parametrize(
    ("name", "module", "function"), [("ingest", methylation, "read_methylation"), ("run", mask, "fit_mask")]
)
def test_no_lock_is_held_while_parsing_or_fitting(
    loaded_db, run_cli, lab_directory, monkeypatch, name, module, function
):
    original, lock_acquisitions = getattr(module, function), []

    def check_lock_and_call(*arguments):
        with FileLock(lab_directory / ".methylhouse.duckdb.lock", timeout=0):
            lock_acquisitions.append(True)
        return original(*arguments)

    monkeypatch.setattr(module, function, check_lock_and_call)
    assert (run_cli(loaded_db, *WRITE_COMMANDS[name]).exit_code, lock_acquisitions) == (0, [True])


def test_symlink_is_preserved_and_shares_lock(loaded_db, tmp_path):
    link = tmp_path / "link.duckdb"
    link.symlink_to(loaded_db.path)
    exclude_patient(methylhouse.connect(link))
    assert (link.is_symlink(), lab.count_rows(loaded_db, "patients")) == (True, 28)
    assert not list(tmp_path.glob(".link*"))


def test_group_is_preserved(loaded_db):
    groups = {4242} if os.geteuid() == 0 else set(os.getgroups()) - {os.getegid()}
    if not groups:
        pytest.skip("this user has one group")
    os.chown(loaded_db.path, -1, min(groups))
    exclude_patient(loaded_db)
    loaded_db.compact()
    assert loaded_db.path.stat().st_gid == min(groups)


def test_wal_of_crashed_client_is_checkpointed(loaded_db, connect_foreign_client, lab_directory):
    client = connect_foreign_client(loaded_db.path, "READ_WRITE")
    client.fetch_rows("CREATE TABLE notes AS SELECT 'theirs' AS note")
    client.kill()
    assert lab.list_temporary_files(lab_directory) == ["methylhouse.duckdb.wal"]
    exclude_patient(loaded_db)
    assert (lab.list_temporary_files(lab_directory), lab.fetch_rows(loaded_db.path, "FROM notes")) == (
        [],
        [("theirs",)],
    )


def test_commit_aborts_if_wal_appears(loaded_db, lab_directory):
    before = lab.get_file_identity(loaded_db.path)
    with (
        pytest.raises(StoreError, match="Another program"),
        loaded_db._store.begin_commit() as writer,
        writer.begin_transaction(),
    ):
        (lab_directory / "methylhouse.duckdb.wal").touch()
    assert lab.get_file_identity(loaded_db.path) == before


def test_orphaned_wal_is_not_replayed_into_new_file(new_db, lab_directory):
    new_db.path.with_name("test.duckdb.wal").touch()
    with pytest.raises(StoreError, match="log of a missing file"):
        new_db.ingest("methylation", lab_directory / "new.tsv", cohort="lab")


def test_copies_left_by_crash_are_removed(loaded_db, lab_directory):
    for name in (".methylhouse.duckdb.copy-1", ".methylhouse.duckdb.copy-1.wal", ".other.duckdb.copy-1"):
        (lab_directory / name).touch()
    exclude_patient(loaded_db)
    assert lab.list_temporary_files(lab_directory) == [".other.duckdb.copy-1"]


def test_foreign_writer_is_locked_out_during_commit(loaded_db, connect_foreign_client):
    with loaded_db._store.begin_commit() as writer, writer.begin_transaction():
        assert "lock" in connect_foreign_client(loaded_db.path, "READ_WRITE").connect_error
    assert connect_foreign_client(loaded_db.path, "READ_WRITE").connect_error is None


def test_concurrent_foreign_write_is_not_lost(loaded_db, connect_foreign_client):
    with (
        pytest.raises(StoreError, match="Another program"),
        loaded_db._store.begin_commit() as writer,
        writer.begin_transaction(),
    ):
        loaded_db.path.open("rb").close()  # releases every lock that this process has on the file
        client = connect_foreign_client(loaded_db.path, "READ_WRITE")
        client.fetch_rows("CREATE TABLE notes AS SELECT 1")
        client.close()
    assert lab.fetch_rows(loaded_db.path, "FROM notes") == [(1,)]


def test_foreign_writer_is_awaited_and_named_on_timeout(loaded_db, connect_foreign_client, lab_directory, monkeypatch):
    client = connect_foreign_client(loaded_db.path, "READ_WRITE")
    with monkeypatch.context() as patched:
        patched.setattr(connection, "LOCK_TIMEOUT_SECONDS", 0.2)
        with pytest.raises(StoreError, match=f"PID {client.process.pid}"):
            loaded_db.ingest("methylation", lab_directory / "new.tsv", cohort="lab")
    threading.Timer(0.3, client.close).start()
    loaded_db.ingest("methylation", lab_directory / "new.tsv", cohort="lab")
    assert lab.count_rows(loaded_db, "profiles") == 28


def test_in_process_reader_keeps_its_snapshot(loaded_db):
    with duckdb.connect(loaded_db.path, read_only=True) as client:
        assert lab.count_rows(loaded_db, "patients") == 29
        exclude_patient(methylhouse.connect(loaded_db.path))
        assert lab.count_rows(loaded_db, "patients") == 28
        assert client.execute("SELECT count(*) FROM patients").fetchall() == [(29,)]


def test_in_process_writer_is_reported(loaded_db):
    with duckdb.connect(loaded_db.path), pytest.raises(StoreError, match="read_only=True"):
        exclude_patient(loaded_db)


@pytest.mark.parametrize("write_operation", [exclude_patient, lambda db: db.compact()], ids=["commit", "compact"])
def test_storage_version_stays_1_4(loaded_db, write_operation):
    write_operation(loaded_db)
    [(tags,)] = lab.fetch_rows(loaded_db.path, "SELECT tags FROM duckdb_databases() WHERE database_name = 'w'")
    assert tags["storage_version"].startswith("v1.4.0")


@pytest.mark.parametrize(
    ("name", "cause"), [("scan.duckdb", "cannot be called"), ("a\\b", "misreads"), ("a?b", "misreads")]
)
def test_path_that_duckdb_misreads_is_rejected(tmp_path, lab_directory, name, cause):
    with pytest.raises(StoreError, match=cause):
        methylhouse.connect(tmp_path / name).ingest("methylation", lab_directory / "new.tsv", cohort="lab")


@pytest.mark.parametrize("read_only_target", ["file", "directory"])
@pytest.mark.parametrize("name", WRITE_COMMANDS)
def test_write_without_write_bits_is_rejected(loaded_db, run_cli, lab_directory, name, read_only_target):
    original_identity = lab.get_file_identity(loaded_db.path)
    (loaded_db.path if read_only_target == "file" else lab_directory).chmod(0o555)
    result = run_cli(loaded_db, "--threads", 1, *WRITE_COMMANDS[name])
    assert (result.exit_code, "read-only" in result.output) == (1, True), result.output
    assert lab.get_file_identity(loaded_db.path) == original_identity
