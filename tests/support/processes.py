"""Child processes for tests of locks and crashes, started from a fork server that has preloaded the imports."""

import contextlib
import multiprocessing
import os
import resource
import signal

import duckdb

from methylhouse.cli.app import app
from methylhouse.warehouse import in_place as in_place_commits
from tests.support import lab

_FORK_SERVER = multiprocessing.get_context("forkserver")
_FORK_SERVER.set_forkserver_preload(
    [
        __name__,
        "typer._adapters",
        "methylhouse.analyses.framework.execution",
        "methylhouse.analyses.mask.run",
        "methylhouse.api",
        "methylhouse.ingest.formats.methylation",
        "methylhouse.ingest.staging",
        "methylhouse.operations.sync",
        "methylhouse.warehouse.commit",
        "pytest",
    ]
)
PROCESS_TIMEOUT_SECONDS = 300


class CommandProcess:
    """A methylhouse command in a child process.

    Args:
        directory: The working directory, which contains methylhouse.duckdb.
        *arguments: The command line, without the program name.
        max_file_bytes: The RLIMIT_FSIZE of the process: a write beyond this offset fails.
        in_place: Treat the warehouse as large enough for commits without a copy.
    """

    def __init__(self, directory, *arguments, max_file_bytes=None, in_place=False):
        self._output_reader, output_writer = _FORK_SERVER.Pipe(duplex=False)
        self.process = _FORK_SERVER.Process(
            target=_run_command, args=(directory, arguments, max_file_bytes, in_place, output_writer), daemon=True
        )
        self.process.start()
        output_writer.close()

    def wait_for_exit(self):
        """Return the exit code, and the combined standard output and standard error."""
        self.process.join(PROCESS_TIMEOUT_SECONDS)
        return self.process.exitcode, os.read(self._output_reader.fileno(), 65536).decode()


def _run_command(directory, arguments, max_file_bytes, in_place, output_writer):
    os.chdir(directory)
    if in_place:
        in_place_commits.MIN_FILE_BYTES = 0
    signal.signal(signal.SIGINT, signal.default_int_handler)  # as in a terminal, even if pytest runs in the background
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    if max_file_bytes is not None:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, max_file_bytes))
    for descriptor in (1, 2):
        os.dup2(output_writer.fileno(), descriptor)
    app(["--db", "methylhouse.duckdb", "--threads", "1", *map(str, arguments)])


class ClientProcess:
    """A plain DuckDB client that keeps `path` attached in a child process, in the access mode `mode`.

    Attributes:
        connect_error: DuckDB's message if the attach failed, otherwise None.
    """

    def __init__(self, path, mode):
        self._pipe, child_pipe = _FORK_SERVER.Pipe()
        self.process = _FORK_SERVER.Process(target=_serve_statements, args=(path, mode, child_pipe), daemon=True)
        self.process.start()
        child_pipe.close()
        self.connect_error = self._pipe.recv()

    def fetch_rows(self, statement):
        """Execute `statement` in the child, and return its rows."""
        self._pipe.send(statement)
        return self._pipe.recv()

    def close(self):
        """Make the child close its connection, and wait for it to exit."""
        self._pipe.close()
        self.process.join(PROCESS_TIMEOUT_SECONDS)

    def kill(self):
        """Send SIGKILL to the child, and wait for it to exit."""
        self.process.kill()
        self.process.join(PROCESS_TIMEOUT_SECONDS)


def _serve_statements(path, mode, pipe):
    try:
        client = lab.connect_plain_client(path, mode)
    except duckdb.Error as error:
        pipe.send(str(error))
        return
    pipe.send(None)
    with client, contextlib.suppress(EOFError):
        while True:
            pipe.send(client.execute(pipe.recv()).fetchall())
