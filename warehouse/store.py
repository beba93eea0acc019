"""A warehouse file: snapshots for reading, and commits for writing."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import duckdb

from methylhouse.warehouse import schema
from methylhouse.warehouse.connection import Connection, connect_with_retry, get_file_identity, get_journal_path
from methylhouse.warehouse.definitions import Definitions
from methylhouse.warehouse.errors import StoreError
from methylhouse.warehouse.input_files import flag_changed_files
from methylhouse.warehouse.permissions import is_writable
from methylhouse.warehouse.quoting import summarize_error
from methylhouse.warehouse.stamps import read_stamp
from methylhouse.warehouse.tables import Table
from methylhouse.warehouse.writer import Writer

# `commit` imports filelock and with it asyncio, which would slow the start of every reader.
lazy from methylhouse.warehouse import commit, in_place
lazy from methylhouse.warehouse.overlay import Overlay


class Store:
    """A warehouse file, which need not exist yet. No connection stays open between calls.

    Args:
        path: The file.
        results: The result tables that each analysis declares.

    Attributes:
        path: The absolute path, with symlinks resolved.
        definitions: This release's views, macros and derived tables.
    """

    def __init__(self, path: Path, results: Mapping[str, Sequence[Table]]) -> None:
        self.path = path.expanduser().resolve()
        self.definitions = Definitions(results)
        self._overlay: Overlay | None = None

    def exists(self) -> bool:
        """Return whether the file exists."""
        return self.path.exists()

    def require_file(self) -> None:
        """Raise `StoreError` unless the file exists."""
        if not self.exists():
            raise StoreError(f"There is no warehouse at {self.path}. Load data first, or choose another path.")

    def recover_file(self) -> None:
        """Require the file, and undo a checkpoint that a crash interrupted."""
        self.require_file()
        if get_journal_path(self.path).exists():
            with self._translate_write_errors():
                commit.recover_interrupted_commit(self.path)

    def check_writable(self) -> None:
        """Raise `StoreError` if no commit could create a file at this path, so that callers fail before parsing."""
        if not self.path.parent.is_dir() or not is_writable(self.path.parent):
            raise StoreError(f"Cannot write {self.path}: its directory does not exist or is read-only.")
        if {"\\", "?"} & set(str(self.path)):
            raise StoreError(f"DuckDB misreads a backslash or question mark, as in {self.path}. Choose another path.")
        stem = self.path.name.split(".")[0].lower()
        if not self.exists() and stem in {"_store", "main", "system", "temp", *self.definitions.results}:
            raise StoreError(
                f"A warehouse cannot be called {self.path.name}: in other clients its catalog name would be "
                f"ambiguous with the schema {stem}. Choose another name."
            )

    def open_snapshot(self, *, streaming: bool = False, wait: bool = True) -> Connection:
        """Open the latest commit read-only.

        A file of another release is upgraded first or, if it is read-only, opened through an overlay.

        Args:
            streaming: Limit DuckDB's block cache, for a pass over a matrix.
            wait: Retry while another program has the file open for writing. Interactive callers fail at once instead.
        """
        snapshot = self._open_current_catalog(streaming=streaming, wait=wait)
        flag_changed_files(snapshot)
        return snapshot

    def _open_current_catalog(self, *, streaming: bool, wait: bool) -> Connection:
        self.recover_file()
        file_identity = get_file_identity(self.path)
        connect = partial(connect_with_retry, self.path, streaming=streaming, wait=wait)
        with ExitStack() as exit_stack:
            connection = exit_stack.enter_context(connect())
            stamp = read_stamp(connection, self.path)
            if stamp.is_current(self.definitions):
                exit_stack.pop_all()
                return connection
            if not (is_writable(self.path) and is_writable(self.path.parent)):
                overlay = self._overlay
                if overlay is None or overlay.file_identity != file_identity:
                    with self._translate_overlay_errors():
                        plan = schema.plan_upgrade(connection, self.definitions, stamp)
                        overlay = self._overlay = Overlay(self.path, file_identity, self.definitions, plan)
                snapshot = connect(overlay_path=overlay.path)
                if get_file_identity(self.path) == file_identity:
                    return snapshot
                snapshot.close()  # a user with write access has committed since the plan was made
                return self._open_current_catalog(streaming=streaming, wait=wait)
        self._upgrade_file()
        return connect()

    @contextmanager
    def begin_commit(self, *, dry_run: bool = False) -> Iterator[Writer]:
        """Yield a writer whose successful transactions are committed atomically when the block exits.

        Args:
            dry_run: Write to a temporary copy, and discard it.
        """
        self.check_writable()
        with self._translate_write_errors():
            if dry_run:
                with tempfile.TemporaryDirectory(prefix="methylhouse-") as directory:
                    copy_path = Path(directory, "dry-run.duckdb")
                    if self.exists():
                        self.recover_file()
                        with connect_with_retry(self.path):  # its lock keeps checkpoints out
                            commit.copy_file(self.path, copy_path)
                        copy_path.chmod(0o600)
                    with self._open_writer(copy_path) as writer:
                        yield writer
                return
            with (
                commit.acquire_writer_lock(self.path),
                in_place.attach_in_place(self.path, self.definitions) as pending,
            ):
                if pending:
                    self._upgrade_catalog(pending.writer)
                    yield pending.writer
                    if pending.writer.has_changes:
                        pending.commit()
                else:
                    with commit.replace_atomically(self.path) as replacement:
                        with self._open_writer(replacement.path) as writer:
                            yield writer
                        replacement.should_commit = writer.has_changes

    @contextmanager
    def begin_rewrite(self) -> Iterator[tuple[Connection, Writer]]:
        """Yield a snapshot of the last commit, and a writer on an empty file that replaces it when the block exits."""
        self.open_snapshot().close()  # upgrades a file of an earlier release
        self.check_writable()
        with (
            self._translate_write_errors(),
            commit.acquire_writer_lock(self.path),
            commit.replace_atomically(self.path, empty=True) as replacement,
        ):
            with (
                Connection(self.path, streaming=True) as snapshot,
                Writer(replacement.path, self.definitions) as writer,
            ):
                yield snapshot, writer
                self._upgrade_catalog(writer)
                writer.execute("CHECKPOINT")
            replacement.should_commit = True

    def _upgrade_file(self) -> None:
        try:
            with self.begin_commit():
                pass
        except StoreError as error:
            raise StoreError(t"Another release wrote this warehouse, so it must be upgraded first. {error}") from None

    @contextmanager
    def _open_writer(self, copy_path: Path) -> Iterator[Writer]:
        with Writer(copy_path, self.definitions) as writer:
            self._upgrade_catalog(writer)
            yield writer
            writer.execute("CHECKPOINT")

    def _upgrade_catalog(self, writer: Writer) -> None:
        """Bring the format, definitions and comments of `writer` up to date."""
        stamp = read_stamp(writer, self.path)
        is_current = stamp.is_current(self.definitions)
        if is_current and stamp.comments_digest == self.definitions.comments_digest:
            return
        try:
            plan = schema.plan_upgrade(writer, self.definitions, stamp)
            with writer.begin_transaction():
                schema.apply_upgrade(writer, self.definitions, plan)
        except (duckdb.ProgrammingError, duckdb.DataError, duckdb.IntegrityError) as error:
            cause = summarize_error(error)
            raise StoreError(f"The upgrade of {self.path} failed, and the file is unchanged: {cause}") from None
        # Neither new comments nor a new file without data justify a commit on their own.
        writer.has_changes = self.exists() and not is_current

    @contextmanager
    def _translate_write_errors(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.OperationalError, duckdb.FatalException, OSError) as error:
            raise StoreError(f"Cannot write {self.path}, which is unchanged: {summarize_error(error)}") from None

    @contextmanager
    def _translate_overlay_errors(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.Error, OSError) as error:
            raise StoreError(
                f"{self.path} is read-only and from another release, and its upgrade in a temporary directory failed: "
                f"{summarize_error(error)}"
            ) from None
