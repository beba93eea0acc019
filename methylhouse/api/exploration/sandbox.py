"""Connections whose queries reach no other file, and have time, row and memory limits."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb

from methylhouse.api.connections import ConnectionManager
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.quoting import quote_literal, summarize_error

_UNLIMITED_REMEDY = "Narrow it, or run it with `methylhouse sql`, which has no such limit."


@dataclass(frozen=True, kw_only=True)
class QueryLimits:
    """The limits of one query.

    Attributes:
        timeout_seconds: Its maximum duration.
        memory_bytes: Its maximum memory, and the maximum size of the files that it spills.
        displayed_rows: The maximum number of rows that `Exploration.run_query` returns.
        saved_rows: The maximum number of rows that `Exploration.save_query` writes.
    """

    timeout_seconds: float = 30
    memory_bytes: int = 2_000_000_000
    displayed_rows: int = 1000
    saved_rows: int = 2_000_000


class SandboxedConnectionManager(ConnectionManager):
    """A manager of the same file and resources as `parent`, whose snapshots enforce `limits`."""

    def __init__(self, parent: ConnectionManager, limits: QueryLimits) -> None:
        super().__init__(parent.store.path, None, None, None)
        self.resources, self.limits = parent.resources, limits

    def open_snapshot(self, output_path: Path | None = None) -> Connection:
        """Open the latest commit with its settings locked. `output_path` is the only other file that it may access."""
        connection = super().open_snapshot()
        memory_bytes = min(self.limits.memory_bytes, self.resources.task_memory_bytes or self.limits.memory_bytes)
        if output_path:
            connection.execute(f"SET allowed_paths = [{quote_literal(str(output_path))}]")
        connection.execute(
            f"""SET memory_limit = '{memory_bytes}B';
                SET max_temp_directory_size = '{self.limits.memory_bytes}B';
                SET GLOBAL max_execution_time = {round(self.limits.timeout_seconds * 1000)};
                SET python_enable_replacements = false;
                SET enable_external_access = false;
                SET lock_configuration = true"""
        )
        return connection

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Apply the resource limits within the block, and raise DuckDB's errors as `UsageError`."""
        with self.resources.apply_limits():
            try:
                yield
            except duckdb.InterruptException:
                seconds = self.limits.timeout_seconds
                raise UsageError(f"The query exceeded the limit of {seconds:g} seconds. {_UNLIMITED_REMEDY}") from None
            except duckdb.OutOfMemoryException:
                raise UsageError(f"The query exceeded the memory limit. {_UNLIMITED_REMEDY}") from None
            except duckdb.PermissionException:
                raise UsageError(
                    "A query here cannot access other files. Load the file with `methylhouse ingest`, or read it "
                    "with `methylhouse sql`."
                ) from None
            except duckdb.Error as error:
                raise UsageError(summarize_error(error)) from None

    @contextmanager
    def open_relation(self, query: str, output_path: Path | None = None) -> Iterator[duckdb.DuckDBPyRelation]:
        """Yield one SELECT statement as a relation on a new connection, so that it affects no other query.

        Raises:
            UsageError: `query` is anything else, fails, or exceeds a limit.
        """
        with self.translate_errors(), self.open_snapshot(output_path) as connection:
            # DuckDB keeps the attached file accessible, so a COPY statement could overwrite it.
            if [statement.type.name for statement in connection.engine.extract_statements(query)] != ["SELECT"]:
                raise UsageError(
                    "The query must be one SELECT, DESCRIBE or SUMMARIZE statement. A PIVOT needs an IN list."
                )
            yield connection.engine.sql(query)

    def check_saved_rows(self, relation: duckdb.DuckDBPyRelation) -> None:
        """Raise `UsageError` if `relation` has more than `limits.saved_rows` rows."""
        if len(relation.limit(self.limits.saved_rows + 1)) > self.limits.saved_rows:
            raise UsageError(f"The result exceeds the limit of {self.limits.saved_rows:,} rows. {_UNLIMITED_REMEDY}")
