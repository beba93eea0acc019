"""The connections of a `Warehouse`, and the resource limits that apply to them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from methylhouse.analyses.framework.spec import list_analyses
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.input_files import flag_changed_files
from methylhouse.warehouse.resources import Resources
from methylhouse.warehouse.store import Store
from methylhouse.warehouse.writer import Writer


class ConnectionManager:
    """Opens snapshots and commits of one file, and caches one snapshot for short queries.

    Attributes:
        store: The warehouse file.
        resources: The thread, memory and scheduler settings.
    """

    def __init__(self, path: Path, threads: int | None, memory: str | None, scheduler: str | None) -> None:
        self.store = Store(path, {name: analysis.tables for name, analysis in list_analyses().items()})
        self.resources = Resources.from_options(threads, memory, scheduler)
        self._snapshot: Connection | None = None
        self._file_identity: tuple[int, int] | None = None

    def close(self) -> None:
        """Close the cached snapshot, if there is one."""
        if self._snapshot:
            self._snapshot.close()
            self._snapshot = None

    def get_snapshot(self) -> Connection:
        """Return the cached snapshot, reopened if a commit has changed the file. The caller must not close it."""
        self.store.require_file()
        stat = self.store.path.stat()
        file_identity = (stat.st_ino, stat.st_mtime_ns)
        if self._snapshot is None or self._file_identity != file_identity:
            self.close()
            self._snapshot, self._file_identity = self.open_snapshot(), file_identity
        elif self._snapshot.has_input_files:
            with self.resources.apply_limits():
                flag_changed_files(self._snapshot)
        return self._snapshot

    def open_snapshot(self) -> Connection:
        """Open the latest commit on a new connection, which the caller must close."""
        with self.resources.apply_limits():
            return self.store.open_snapshot(wait=False)

    @contextmanager
    def open_streaming_snapshot(self) -> Iterator[Connection]:
        """Open the latest commit with a small buffer cache, for one pass over a matrix."""
        with self.resources.apply_limits(), self.store.open_snapshot(streaming=True, wait=False) as connection:
            yield connection

    @contextmanager
    def acquire_store(self) -> Iterator[Store]:
        """Yield the store for an operation that may write, with the cached snapshot closed and the limits applied."""
        self.close()
        with self.resources.apply_limits():
            yield self.store

    @contextmanager
    def begin_transaction(self) -> Iterator[Writer]:
        """Make one commit, of one transaction, to a warehouse that already exists."""
        self.store.require_file()
        with self.acquire_store() as store, store.begin_commit() as writer, writer.begin_transaction():
            yield writer
