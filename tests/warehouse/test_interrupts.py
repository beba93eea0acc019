"""Signals during a query that does not terminate."""

import os
import signal
import threading
import time

import pytest

from methylhouse.operations import source_loader
from tests.support import lab
from tests.support.processes import CommandProcess

ENDLESS_QUERY = "SELECT sum(hash(i)) FROM range(9000000000000000000) t(i)"


@pytest.fixture(autouse=True)
def default_sigint_handler():
    """Install Python's default handler, because a shell starts a background job with SIGINT ignored."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)


def schedule_sigint():
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()


def test_interrupt_cancels_query_and_connection_stays_usable(loaded_db):
    with pytest.raises(KeyboardInterrupt), loaded_db.relation(ENDLESS_QUERY) as relation:
        schedule_sigint()
        relation.fetchall()
    assert lab.count_rows(loaded_db, "methylation") == 800
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_interrupted_command_exits_silently_without_partial_output(loaded_db, lab_directory):
    command = CommandProcess(lab_directory, "sql", ENDLESS_QUERY, "--output", "out.csv", "--threads", 2)
    while command.process.is_alive() and not list(lab_directory.glob(".*out.csv")):
        time.sleep(0.01)
    os.kill(command.process.pid, signal.SIGINT)
    try:
        assert command.wait_for_exit() == (130, "")
    finally:
        command.process.kill()
    assert not list(lab_directory.glob("*out.csv"))


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP])
def test_termination_during_commit_leaves_no_copy(loaded_db, lab_directory, signal_number):
    before = lab.get_file_identity(loaded_db.path)
    query = f"SELECT 'P1' AS patient_id, ({ENDLESS_QUERY}) AS part"
    command = CommandProcess(lab_directory, "split", "create", "half", "--cohort", "lab", "--query", query)
    while command.process.is_alive() and not lab.list_temporary_files(lab_directory):
        time.sleep(0.01)
    time.sleep(0.2)
    os.kill(command.process.pid, signal_number)
    try:
        assert command.wait_for_exit() == (128 + signal_number, "")
    finally:
        command.process.kill()
    assert (lab.get_file_identity(loaded_db.path), lab.list_temporary_files(lab_directory)) == (before, [])


def test_interrupt_aborts_sync(empty_db, run_sync, lab_directory, monkeypatch):
    def run_endless_query(source, store, snapshot, *_):
        monkeypatch.undo()
        schedule_sigint()
        snapshot.execute(ENDLESS_QUERY)

    before = empty_db.path.read_bytes()
    monkeypatch.setattr(source_loader, "_stage_source", run_endless_query)
    with pytest.raises(KeyboardInterrupt):
        run_sync()
    assert (empty_db.path.read_bytes() == before, lab.list_temporary_files(lab_directory)) == (True, [])
