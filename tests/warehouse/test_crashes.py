"""SIGKILL and full disks, with real processes. validation/crashes.py runs many more trials, on larger files."""

import signal
import time
from typing import NamedTuple

import pytest

from tests.support import lab
from tests.support.processes import CommandProcess

MAX_KILL_ATTEMPTS = 5


class WriteCommand(NamedTuple):
    """A command, and the row counts of `view` before and after it."""

    arguments: list[str]
    view: str
    row_counts: tuple[int, int]


WRITE_COMMANDS = {
    "ingest": WriteCommand(["ingest", "methylation", "new.tsv", "--cohort", "new"], "methylation", (800, 1120)),
    "sync": WriteCommand(["sync", "new.toml"], "loads", (2, 4)),
    "run": WriteCommand(["run", "mask", "--cohort", "lab", "--by", "site"], "runs", (0, 1)),
    "compact": WriteCommand(["compact"], "methylation", (800, 800)),
}


@pytest.fixture(autouse=True)
def input_files(lab_directory, monkeypatch):
    (lab_directory / "new.tsv").write_text(lab.format_betas(range(10, 14)))
    (lab_directory / "new.toml").write_text(lab.SOURCES.replace("cohorts.lab", "cohorts.new"))
    monkeypatch.chdir(lab_directory)


def kill_during_commit(warehouse_path, arguments):
    """Run a command, and send SIGKILL once DuckDB has begun to write the commit's copy.

    A command that finishes its commit first is undone and retried. The test fails if that happens every time.
    """
    directory, original_bytes = warehouse_path.parent, warehouse_path.read_bytes()
    for _ in range(MAX_KILL_ATTEMPTS):
        command = CommandProcess(directory, *arguments)
        while command.process.is_alive() and not any(directory.glob(".*.copy-*/*.wal")):
            time.sleep(0.001)
        command.process.kill()
        exit_code, output = command.wait_for_exit()
        if exit_code == -signal.SIGKILL and lab.list_temporary_files(directory):
            return
        warehouse_path.write_bytes(original_bytes)
    pytest.fail(f"No process was killed during its commit. The last exited with {exit_code}: {output}")


@pytest.mark.parametrize("name", WRITE_COMMANDS)
def test_kill_during_commit_keeps_last_commit_and_next_command_succeeds(loaded_db, lab_directory, run_cli, name):
    arguments, view, (count_before, count_after) = WRITE_COMMANDS[name]
    original_bytes = loaded_db.path.read_bytes()
    kill_during_commit(loaded_db.path, arguments)
    assert loaded_db.path.read_bytes() == original_bytes
    assert (lab.count_rows(loaded_db, view), loaded_db.check().damage) == (count_before, [])
    assert run_cli(loaded_db, "--threads", 1, *arguments).exit_code == 0
    assert lab.count_rows(loaded_db, view) == count_after
    assert lab.list_temporary_files(lab_directory) == []


@pytest.mark.parametrize(
    ("name", "size_ratio"), [("ingest", 0), ("ingest", 1), ("sync", 0.5), ("run", 1), ("compact", 0.5)]
)
def test_full_disk_leaves_file_unchanged(loaded_db, lab_directory, name, size_ratio):
    """A file size limit simulates the full disk: no space at all, none for the copy, or none for the copy to grow."""
    original_bytes = loaded_db.path.read_bytes()
    max_file_bytes = int(size_ratio * len(original_bytes))
    command = CommandProcess(lab_directory, *WRITE_COMMANDS[name].arguments, max_file_bytes=max_file_bytes)
    exit_code, output = command.wait_for_exit()
    assert (exit_code, "Traceback" in output, "Error: " in output) == (1, False, True), output
    assert loaded_db.path.read_bytes() == original_bytes
    assert lab.list_temporary_files(lab_directory) == []


def test_query_succeeds_on_full_disk(loaded_db, lab_directory):
    command = CommandProcess(lab_directory, "sql", "SELECT count(*) + 1000 FROM samples", max_file_bytes=0)
    exit_code, output = command.wait_for_exit()
    assert (exit_code, "1020" in output.replace(",", "")) == (0, True), output
