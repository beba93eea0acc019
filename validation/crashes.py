"""Kills each kind of write at seeded moments, and runs each on a disk that fills. Linux only.

    unshare --map-root-user --mount python -m validation.crashes [copy] [in-place]

The namespace lets it mount a small tmpfs. After each failure the warehouse must be undamaged and equal, in every
table, to one of the write's commits, and the next command must complete the write. Readers run
throughout. For the in-place path the size threshold is lowered, and readers of every kind come and go, so that
some commits fall back to a copy.
"""

import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import methylhouse
from methylhouse.warehouse.connection import get_journal_path
from tests.support import lab
from tests.support.processes import ClientProcess, CommandProcess

KILL_COUNT = 50
PROBE_COUNT = 4_000
FREE_SPACE_RATIOS = (0, 0.5, 1.02, 1.2, 2)  # free bytes / warehouse bytes
WRITE_COMMANDS = {
    "ingest": ["ingest", "methylation", "drops", "--cohort", "lab"],
    "sync": ["sync"],
    "write-back": ["run", "mask", "--cohort", "lab", "--by", "site"],
    "exclude": ["exclude", lab.format_patient_id(1), "--cohort", "lab", "--reason", "trial"],
    "compact": ["compact"],
}
COMMANDS = WRITE_COMMANDS | {"no-op": ["drop", "--superseded"]}
WRITE_PATHS = {"copy": False, "in-place": True}
READER_QUERY = "SELECT count(*), sum(hash(sample_id, probe_id, beta))::VARCHAR FROM methylation"


def digest_tables(path: Path) -> list[tuple[object, ...]]:
    """Return the row count and hash of every table. Reading them verifies the checksum of every block in use."""
    with lab.connect_plain_client(path) as client:
        tables = client.execute("SELECT schema_name || '.' || table_name FROM duckdb_tables() ORDER BY 1").fetchall()
        return [client.execute(lab.build_digest_query(table)).fetchone() for (table,) in tables]


class CrashTrial:
    """A warehouse with unloaded files beside it, and the table digests of each commit of an undisturbed write."""

    def __init__(self, directory: Path, initial_path: Path, *, in_place: bool) -> None:
        self.in_place = in_place
        # Compaction always writes a new file.
        self.command_names = [name for name in WRITE_COMMANDS if not (in_place and name == "compact")]
        self.reader_counts = Counter[str]()
        self.directory, self.initial_path = lab.create_project(directory), initial_path
        self.path = directory / "methylhouse.duckdb"
        (directory / "drops" / "january.tsv").write_text(lab.format_betas(range(20), PROBE_COUNT))
        self.run_to_completion("sync")
        shutil.copy(self.path, initial_path)
        initial_digests = digest_tables(self.path)
        (directory / "drops" / "february.tsv").write_text(lab.format_betas(range(20, 35), PROBE_COUNT))
        (directory / "patients.tsv").write_text(lab.format_patients(range(35)))
        self.run_to_completion("sync")
        self.commit_digests = {name: [initial_digests] for name in WRITE_COMMANDS} | {
            "sync": [initial_digests, digest_tables(self.path)]
        }
        lab.write_config(directory, lab.ANALYSIS)
        self.phase_seconds = {}
        self.reset_warehouse()
        self.reader_answers = lab.fetch_rows(self.path, READER_QUERY)
        for name in self.command_names:
            self.reset_warehouse()
            command, start_time = self.start_write(name), time.monotonic()
            self.wait_until(command, self.is_copying)
            copy_start_time = time.monotonic()
            assert command.wait_for_exit()[0] == 0
            self.phase_seconds[name] = copy_start_time - start_time, time.monotonic() - copy_start_time
            self.commit_digests[name].append(digest_tables(self.path))
            self.reader_answers += lab.fetch_rows(self.path, READER_QUERY)

    def reset_warehouse(self) -> None:
        shutil.copy(self.initial_path, self.path)

    def start_write(self, name: str) -> CommandProcess:
        return CommandProcess(self.directory, *COMMANDS[name], in_place=self.in_place)

    @contextmanager
    def run_readers(self, *, keeps_client: bool) -> Iterator[None]:
        """Query in a loop during the block, and require each answer to be that of a commit.

        Args:
            keeps_client: Also connect a plain client once the commit has begun, and keep it until the block ends.
        """
        is_done, answers = threading.Event(), []

        def query_repeatedly() -> None:
            while not is_done.wait(0.4):
                with methylhouse.connect(self.path, threads=1) as db, db.relation(READER_QUERY) as relation:
                    answers.extend(relation.fetchall())

        def keep_client() -> None:
            while not (self.is_copying() or is_done.wait(0.01)):
                pass
            while (client := ClientProcess(self.path, "READ_ONLY")).connect_error:
                assert self.in_place and "lock" in client.connect_error, client.connect_error
                self.reader_counts["refused plain connections"] += 1
            is_done.wait()
            answers.extend(client.fetch_rows(READER_QUERY))
            self.reader_counts["plain clients"] += 1
            client.close()

        with ThreadPoolExecutor() as executor:
            readers = [executor.submit(reader) for reader in [query_repeatedly, keep_client][: 1 + keeps_client]]
            try:
                yield
            finally:
                is_done.set()
            for reader in readers:
                reader.result()
        assert set(answers) <= set(self.reader_answers)
        self.reader_counts["correct answers"] += len(answers)

    def run_to_completion(self, name: str) -> None:
        status, output = self.start_write(name).wait_for_exit()
        assert status == 0, output

    def is_copying(self) -> bool:
        return bool(lab.list_temporary_files(self.directory))

    def wait_until(self, command: CommandProcess, condition: Callable[[], bool]) -> None:
        while command.process.is_alive() and not condition():
            time.sleep(0.002)

    def verify_recovery(self, name: str) -> int:
        """Return how many of the write's commits were made. Any other state of the warehouse raises an error."""
        with methylhouse.connect(self.path) as db:
            db.status()  # applies an undo journal
        commit_count = self.commit_digests[name].index(digest_tables(self.path))
        is_complete = commit_count == len(self.commit_digests[name]) - 1
        self.run_to_completion("no-op" if is_complete else name)
        assert digest_tables(self.path) == self.commit_digests[name][-1]
        assert not lab.list_temporary_files(self.directory)
        return commit_count


def kill_write(trial: CrashTrial, name: str, rng: random.Random) -> str | None:
    """Return the phase in which SIGKILL arrived, or None if the process had exited. Most kills target the commit."""
    phase = rng.choices(["work", "commit", "switch"], [1, 3, 2])[0]
    trial.reset_warehouse()
    inode, (work_seconds, commit_seconds) = trial.path.stat().st_ino, trial.phase_seconds[name]
    is_switching = get_journal_path(trial.path).exists if trial.in_place else lambda: trial.path.stat().st_ino != inode
    with trial.run_readers(keeps_client=rng.random() < 0.3):
        command = trial.start_write(name)
        if phase != "work":
            trial.wait_until(command, trial.is_copying if phase == "commit" else is_switching)
        time.sleep(rng.uniform(0, {"work": work_seconds, "commit": commit_seconds, "switch": 0.03}[phase]))
        command.process.kill()
        has_journal = get_journal_path(trial.path).exists()
        if command.wait_for_exit()[0] != -signal.SIGKILL:
            return None
    if has_journal:
        return "around the checkpoint"
    return "during the write" if trial.is_copying() else "outside the write"


def write_to_full_disk(trial: CrashTrial, name: str, free_ratio: float) -> str:
    trial.reset_warehouse()
    with (trial.directory / "filler").open("wb") as filler:
        filler_bytes = shutil.disk_usage(trial.directory).free - int(free_ratio * trial.path.stat().st_size)
        os.posix_fallocate(filler.fileno(), 0, filler_bytes)
    with trial.run_readers(keeps_client=free_ratio > 1):
        status, output = trial.start_write(name).wait_for_exit()
    assert "Traceback" not in output and (status == 0 or "No space left" in output), output
    assert not lab.list_temporary_files(trial.directory)
    (trial.directory / "filler").unlink()
    trial.verify_recovery(name)
    return "failed with its cause" if status else "had enough space"


def run_trials(trial: CrashTrial) -> None:
    rng, kills_by_phase = random.Random(1), Counter[str]()
    while kills_by_phase.total() < KILL_COUNT:
        name = trial.command_names[kills_by_phase.total() % len(trial.command_names)]
        if phase := kill_write(trial, name, rng):
            kills_by_phase[phase] += 1
            commit_count = trial.verify_recovery(name)
            print(f"Kill {kills_by_phase.total()}, {name}, {phase}: {commit_count} of its commits made", flush=True)
    print(f"{KILL_COUNT} kills, and the warehouse undamaged after each:", dict(kills_by_phase))
    for name in trial.command_names:
        outcomes = Counter(write_to_full_disk(trial, name, free_ratio) for free_ratio in FREE_SPACE_RATIOS)
        print(f"Full disk, {name}:", dict(outcomes), flush=True)
    print("Readers:", dict(trial.reader_counts))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch_directory:
        mount_point = Path(scratch_directory, "disk")
        mount_point.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "small", mount_point], check=True)
        os.environ["TMPDIR"] = str(mount_point)
        for write_path in sys.argv[1:] or WRITE_PATHS:
            print(f"Write path: {write_path}")
            initial_path = Path(scratch_directory, "start.duckdb")
            run_trials(CrashTrial(mount_point / write_path, initial_path, in_place=WRITE_PATHS[write_path]))
        subprocess.run(["umount", "--lazy", mount_point], check=True)


if __name__ == "__main__":
    main()
