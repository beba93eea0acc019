"""Connections: the only code that opens a warehouse file."""

import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from copy import copy
from pathlib import Path
from typing import Any, Self

import duckdb
lazy import pandas as pd
lazy import pyarrow as pa

from methylhouse.warehouse.errors import StoreError, UnknownNameError
from methylhouse.warehouse.interrupts import create_interruptible_engine
from methylhouse.warehouse.quoting import quote_identifier, quote_literal, summarize_error
from methylhouse.warehouse.resources import get_resources

CATALOG_ALIAS = "methylhouse_file"  # the catalog that queries use
BASE_ALIAS = "methylhouse_base"  # the warehouse file, when `CATALOG_ALIAS` is an overlay
ROW_GROUP_SIZE = 8192  # small row groups keep the write of a matrix streaming
LOCK_TIMEOUT_SECONDS = 30.0
_LOCK_POLL_SECONDS = 0.05

# DuckDB caches blocks up to its memory limit, which does not help a single pass over a matrix.
_STREAMING_MEMORY_BYTES = 1_000_000_000

Parameters = Sequence[Any] | dict[str, Any]
type FileIdentity = tuple[int, int, int]


class FileBusyError(StoreError):
    """Another process holds a conflicting lock on the file."""


class Connection:
    """An open warehouse file. A read-only connection is a snapshot, because no commit changes an open file.

    It connects in memory and attaches the file: `duckdb.connect(path)` would return the process's cached instance,
    which may predate the last commit. The `fetch_*` methods take SQL and its `?` or `$name` parameters.

    Args:
        path: The warehouse file.
        write: Attach the queried catalog read-write.
        defer_checkpoint: With `write`, keep no write-ahead log, and persist only what a `CHECKPOINT` statement does.
        streaming: Limit DuckDB's block cache, for a pass over a matrix.
        overlay_path: A catalog to query in place of the file (see `overlay.py`). The file is then attached read-only.

    Attributes:
        path: The warehouse file.
        engine: The DuckDB connection.
        has_overlay: Whether queries go through an overlay.
        has_input_files: Whether a stored run read a file outside the warehouse. `flag_changed_files` sets it.

    Raises:
        FileBusyError: Another process holds a conflicting lock.
        StoreError: The file cannot be opened as a DuckDB database.
    """

    def __init__(
        self,
        path: Path,
        *,
        write: bool = False,
        defer_checkpoint: bool = False,
        streaming: bool = False,
        overlay_path: Path | None = None,
    ) -> None:
        self.path = path
        self.has_overlay = overlay_path is not None
        self._exit_stack = ExitStack()
        spill_directory = ""
        with suppress(OSError):  # on a full disk, queries that fit in memory still run
            spill_directory = self._exit_stack.enter_context(tempfile.TemporaryDirectory(prefix="methylhouse-"))
        self.engine = create_interruptible_engine(_build_engine_config(spill_directory, streaming=streaming))
        self.has_input_files = False
        options = f"STORAGE_VERSION 'v1.4.0', ROW_GROUP_SIZE {ROW_GROUP_SIZE}" if write else "READ_ONLY"
        if overlay_path:
            # HIDDEN keeps the file's outdated objects out of catalog listings such as duckdb_views().
            self._attach_file(path, BASE_ALIAS, "READ_ONLY, HIDDEN")
        if write and (overlay_path or defer_checkpoint):  # an overlay is temporary, and needs no crash recovery
            options += ", RECOVERY_MODE no_wal_writes"
        if defer_checkpoint:
            self.engine.execute("SET checkpoint_threshold = '1000TB'; PRAGMA disable_checkpoint_on_shutdown")
            # A checkpoint would otherwise merge row groups of the matrix, at a cost that grows with the file.
            self.engine.execute("SET max_vacuum_tasks = 0")
        self._attach_file(overlay_path or path, CATALOG_ALIAS, options)
        self.engine.execute(f"USE {CATALOG_ALIAS}; SET enable_progress_bar = false")

    def _attach_file(self, path: Path, alias: str, options: str) -> None:
        try:
            self.engine.execute(f"ATTACH {quote_literal(str(path))} AS {alias} (TYPE duckdb, {options})")
        except duckdb.ResourceInUseException:
            self.close()
            raise StoreError(
                f"This program has another connection to {path}. Close it, or open it with read_only=True."
            ) from None
        except duckdb.Error as error:
            self.close()
            cause = summarize_error(error)
            if "lock" in cause.replace(str(path), "").lower().split():
                raise FileBusyError(f"Another program holds {path}. Close it, or open it read-only. {cause}") from None
            raise StoreError(f"Cannot open {path} as a warehouse: {cause}") from None

    def execute(self, sql: str, parameters: Parameters = ()) -> None:
        """Execute `sql` and discard its result."""
        self.engine.execute(sql, parameters)

    def fetch_rows(self, sql: str, parameters: Parameters = ()) -> list[tuple[Any, ...]]:
        """Return the result as tuples."""
        return self.engine.execute(sql, parameters).fetchall()

    def fetch_records(self, sql: str, parameters: Parameters = ()) -> list[dict[str, Any]]:
        """Return the result as dicts keyed by column name."""
        rows = self.fetch_rows(sql, parameters)
        column_names = [column[0] for column in self.engine.description]
        return [dict(zip(column_names, row, strict=True)) for row in rows]

    def fetch_column(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        """Return the first column of the result."""
        return [row[0] for row in self.fetch_rows(sql, parameters)]

    def fetch_value(self, sql: str, parameters: Parameters = ()) -> Any:
        """Return the first value of the result, or None if it has no rows."""
        return next(iter(self.fetch_column(sql, parameters)), None)

    def fetch_arrow(self, sql: str, parameters: Parameters = ()) -> pa.Table:
        """Return the result as an Arrow table."""
        return self.engine.sql(sql, params=parameters or None).to_arrow_table()

    def fetch_frame(self, sql: str, parameters: Parameters = ()) -> pd.DataFrame:
        """Return the result as a DataFrame: numbers with NULLs as floats with NaN, and text as objects with None."""
        table = self.fetch_arrow(sql, parameters)
        text_columns = [field.name for field in table.schema if field.type == "string"]
        frame = table.drop_columns(text_columns).to_pandas().reindex(range(len(table)))
        for name in text_columns:
            frame.insert(table.column_names.index(name), name, pd.Series(table[name].to_numpy(), dtype=object))
        return frame

    def list_tables(self) -> dict[str, str]:
        """Map `schema.table` to its quoted form for every table, user tables included, in order of creation.

        The views through which an overlay exposes the file's tables count as tables.
        """
        query = "SELECT schema_name, table_name, table_oid FROM duckdb_tables() WHERE database_name = $catalog"
        if self.has_overlay:
            query += f""" UNION ALL SELECT schema_name, view_name, view_oid FROM duckdb_views()
                          WHERE database_name = $catalog AND contains(sql, '{BASE_ALIAS}')"""
        return {
            f"{schema}.{table}": f"{quote_identifier(schema)}.{quote_identifier(table)}"
            for schema, table, _ in self.fetch_rows(f"{query} ORDER BY 3", {"catalog": CATALOG_ALIAS})
        }

    def require_cohort(self, cohort: str) -> None:
        """Raise `UnknownNameError` unless `cohort` has at least one load."""
        if cohort not in (cohorts := self.list_cohorts()):
            raise UnknownNameError("cohort", cohort, cohorts)

    def open_cursor(self) -> Self:
        """Return a connection to the same snapshot, for use on another thread. Close it before this one."""
        cursor = copy(self)
        cursor.engine, cursor._exit_stack = self.engine.cursor(), ExitStack()
        cursor.execute(f"USE {CATALOG_ALIAS}; SET enable_progress_bar = false")
        return cursor

    def list_cohorts(self) -> list[str]:
        """Return the sorted names of the cohorts that have at least one load."""
        return self.fetch_column("SELECT DISTINCT cohort FROM _store.loads WHERE cohort IS NOT NULL ORDER BY 1")

    def close(self) -> None:
        """Detach the file and delete the spill directory."""
        self.engine.close()
        self._exit_stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def connect_with_retry(
    path: Path, *, write: bool = False, streaming: bool = False, overlay_path: Path | None = None, wait: bool = True
) -> Connection:
    """Open a `Connection` with these arguments, retrying while another process holds a conflicting lock.

    Without `wait`, only the short locks of an in-place commit are retried, and not those of another program.

    Raises:
        FileBusyError: The lock is still held after `LOCK_TIMEOUT_SECONDS`. The message names the process.
    """
    deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
    commit_directory = get_in_place_directory(path)
    while True:
        was_committing = commit_directory.exists()
        try:
            return Connection(path, write=write, streaming=streaming, overlay_path=overlay_path)
        except FileBusyError:
            if time.monotonic() >= deadline or not (wait or was_committing or commit_directory.exists()):
                raise
        time.sleep(_LOCK_POLL_SECONDS)


def get_in_place_directory(path: Path) -> Path:
    """Return the private directory that exists during an in-place commit to the warehouse `path`."""
    return path.with_name(f".{path.name}.copy-in-place")


def get_journal_path(path: Path) -> Path:
    """Return the undo journal that exists during the checkpoint of an in-place commit to the warehouse `path`."""
    return get_in_place_directory(path) / f"{path.name}.undo"


def get_file_identity(path: Path) -> FileIdentity | None:
    """Return the inode, size and modification time of `path`, or None if it does not exist. Any write changes them."""
    if not path.exists():
        return None
    stat = path.stat()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns


def _build_engine_config(spill_directory: str, *, streaming: bool) -> dict[str, Any]:
    resources = get_resources()
    config = {"threads": resources.threads, "temp_directory": spill_directory, "autoinstall_known_extensions": False}
    limit_bytes = resources.task_memory_bytes  # DuckDB and the tasks have equal shares of the budget
    if streaming:
        limit_bytes = min(limit_bytes or _STREAMING_MEMORY_BYTES, _STREAMING_MEMORY_BYTES)
    if limit_bytes:
        config["memory_limit"] = f"{limit_bytes}B"
    return config
