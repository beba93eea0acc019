"""Commits without a copy. The size threshold is lowered, so that the small test warehouse takes that path."""

import os
import signal
import sys
import threading

import pytest

import methylhouse
from methylhouse.warehouse import commit, connection, in_place, undo_journal
from methylhouse.warehouse.errors import StoreError
from tests.support import lab
from tests.support.processes import CommandProcess

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems always copy")

CHECKSUM_QUERY = "SELECT count(*), sum(beta) FROM methylation"
EXCLUDE_COMMAND = ["exclude", lab.format_patient_id(1), "--cohort", "lab", "--reason", "test"]
CREATE_LARGE_TABLE = "CREATE TABLE notes AS SELECT hash(range) AS note FROM range(200000)"


@pytest.fixture(autouse=True)
def lower_thresholds(monkeypatch):
    monkeypatch.setattr(in_place, "MIN_FILE_BYTES", 0)
    monkeypatch.setattr(in_place, "READER_TIMEOUT_SECONDS", 0)


def exclude_patient(db):
    db.exclude(lab.format_patient_id(1), cohort="lab", reason="test")


def test_writes_keep_inode_and_copy_nothing(loaded_db, lab_directory, monkeypatch):
    monkeypatch.delattr(commit, "copy_file")
    inode = loaded_db.path.stat().st_ino
    (lab_directory / "new.tsv").write_text(lab.format_betas(range(10, 14)))
    exclude_patient(loaded_db)
    loaded_db.create_split("mine", cohort="lab")
    loaded_db.run("mask", cohort="lab", by="site")
    loaded_db.ingest("methylation", lab_directory / "new.tsv", cohort="new")
    views = ["patients WHERE cohort = 'lab'", "splits WHERE split = 'mine'", "runs", "profiles WHERE cohort = 'new'"]
    assert [lab.count_rows(loaded_db, view) for view in views] == [28, 28, 1, 8]
    assert (loaded_db.path.stat().st_ino, loaded_db.path.stat().st_nlink) == (inode, 1)
    assert (lab.list_temporary_files(lab_directory), loaded_db.check().damage) == ([], [])


def test_failure_after_successful_transaction_commits_nothing(loaded_db):
    original_size, expected_checksum = loaded_db.path.stat().st_size, lab.fetch_rows(loaded_db.path, CHECKSUM_QUERY)
    with pytest.raises(ZeroDivisionError), loaded_db._store.begin_commit() as writer:
        with writer.begin_transaction():
            writer.execute("DROP TABLE _store.matrix")
        with writer.begin_transaction():
            writer.execute(CREATE_LARGE_TABLE)
        assert loaded_db.path.stat().st_size > original_size
        raise ZeroDivisionError
    assert lab.fetch_rows(loaded_db.path, CHECKSUM_QUERY) == expected_checksum
    assert loaded_db.path.stat().st_size == original_size


@pytest.mark.parametrize("arrives_during_write", [False, True])
def test_foreign_reader_keeps_its_commit(loaded_db, connect_foreign_client, lab_directory, arrives_during_write):
    expected_checksum = lab.fetch_rows(loaded_db.path, CHECKSUM_QUERY)
    loaded_db.path.chmod(0o640)
    reader = None if arrives_during_write else connect_foreign_client(loaded_db.path)
    with loaded_db._store.begin_commit() as writer, writer.begin_transaction():
        writer.execute(f"DELETE FROM _store.matrix; {CREATE_LARGE_TABLE}")
        reader = reader or connect_foreign_client(loaded_db.path)
    assert reader.fetch_rows(CHECKSUM_QUERY) == expected_checksum
    assert [lab.count_rows(loaded_db, view) for view in ("methylation", "notes WHERE note > 0")] == [0, 199_999]
    assert (loaded_db.path.stat().st_mode & 0o777, lab.list_temporary_files(lab_directory)) == (0o640, [])


def test_reader_without_lock_keeps_its_commit(loaded_db):
    original_bytes = loaded_db.path.read_bytes()
    with loaded_db.path.open("rb") as file:
        exclude_patient(loaded_db)
        assert file.read() == original_bytes
    assert lab.count_rows(loaded_db, "patients") == 28


def test_hard_link_keeps_its_commit(loaded_db, lab_directory):
    (lab_directory / "backup.duckdb").hardlink_to(loaded_db.path)
    exclude_patient(loaded_db)
    assert lab.fetch_rows(lab_directory / "backup.duckdb", "SELECT count(*) FROM patients") == [(29,)]


def test_foreign_writer_stays_locked_out_after_descriptor_is_closed(loaded_db, connect_foreign_client):
    with loaded_db._store.begin_commit() as writer, writer.begin_transaction():
        loaded_db.path.open("rb").close()
        assert "lock" in connect_foreign_client(loaded_db.path, "READ_WRITE").connect_error
    assert connect_foreign_client(loaded_db.path, "READ_WRITE").connect_error is None


def test_own_reader_retries_through_checkpoint(loaded_db, connect_foreign_client, monkeypatch):
    acquire_lock, counts, errors = in_place.InPlaceCommit._acquire_exclusive_lock, [], []
    reader_db = methylhouse.connect(loaded_db.path)
    reader = threading.Thread(target=lambda: counts.append(lab.count_rows(reader_db, "patients")))

    def lock_and_start_readers(pending):
        acquire_lock(pending)
        errors.append(connect_foreign_client(loaded_db.path).connect_error)
        reader.start()
        reader.join(0.2)

    monkeypatch.setattr(in_place.InPlaceCommit, "_acquire_exclusive_lock", lock_and_start_readers)
    exclude_patient(loaded_db)
    reader.join()
    reader_db.close()
    assert (counts, "Could not set lock" in errors[0]) == ([28], True)


@pytest.mark.parametrize("is_header_written", [False, True])
def test_crash_in_checkpoint_is_recovered(loaded_db, lab_directory, monkeypatch, is_header_written):
    """Every block that the checkpoint overwrote is left half written, unless the header, written last, is there."""
    exclude_patient(loaded_db)
    original_bytes = loaded_db.path.read_bytes()
    [(block_bytes,)] = lab.fetch_rows(loaded_db.path, "SELECT max(block_size) FROM pragma_database_size()")
    with monkeypatch.context() as patched:
        patched.setattr(undo_journal, "apply_journal", lambda *_: None)
        patched.setattr(commit, "_clean_up_commits", lambda _: None)
        loaded_db.include(lab.format_patient_id(1), cohort="lab")
    if not is_header_written:
        new_bytes = loaded_db.path.read_bytes()
        with loaded_db.path.open("r+b") as file:
            header_bytes = len(undo_journal.read_header(file.fileno()))
            file.write(original_bytes[:header_bytes])
            for offset in range(header_bytes, len(original_bytes), block_bytes):
                block = original_bytes[offset : offset + block_bytes]
                new_block = new_bytes[offset : offset + block_bytes]
                if block != new_block:  # a block that is missing was truncated, which follows the header
                    file.seek(offset)
                    file.write(new_block[:8] + block[8:] if new_block else block)
        with pytest.raises(Exception, match="checksum"):
            lab.digest_views(loaded_db.path)
    assert connection.get_journal_path(loaded_db.path).exists()
    assert lab.count_rows(loaded_db, "patients") == (29 if is_header_written else 28)
    assert (lab.list_temporary_files(lab_directory), loaded_db.check().damage) == ([], [])


def test_kill_keeps_last_commit_and_next_write_cleans_up(loaded_db, lab_directory):
    command = CommandProcess(lab_directory, *EXCLUDE_COMMAND, in_place=True)
    while command.process.is_alive() and not connection.get_in_place_directory(loaded_db.path).exists():
        os.sched_yield()
    command.process.kill()
    assert command.wait_for_exit()[0] == -signal.SIGKILL
    assert lab.fetch_rows(loaded_db.path, "SELECT count(*) FROM patients") == [(29,)]
    inode = loaded_db.path.stat().st_ino
    exclude_patient(loaded_db)
    assert (loaded_db.path.stat().st_ino, lab.list_temporary_files(lab_directory)) == (inode, [])


def test_full_disk_keeps_last_commit(loaded_db, lab_directory):
    original_size = loaded_db.path.stat().st_size
    command = CommandProcess(lab_directory, *EXCLUDE_COMMAND, in_place=True, max_file_bytes=original_size)
    exit_code, output = command.wait_for_exit()
    assert (exit_code, "Traceback" in output, "unchanged" in output) == (1, False, True), output
    assert (lab.count_rows(loaded_db, "patients"), loaded_db.check().damage) == (29, [])
    assert (loaded_db.path.stat().st_size, lab.list_temporary_files(lab_directory)) == (original_size, [])


def test_commit_aborts_if_file_is_replaced(loaded_db, lab_directory):
    backup_path = loaded_db.backup(lab_directory / "backup.duckdb")
    with (
        pytest.raises(StoreError, match="Another program"),
        loaded_db._store.begin_commit() as writer,
        writer.begin_transaction(),
    ):
        backup_path.replace(loaded_db.path)
    assert lab.count_rows(loaded_db, "patients") == 29
