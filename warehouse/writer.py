"""The read-write connection of a commit."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

lazy import pyarrow as pa

from methylhouse.warehouse import exclusions, schema, splits
from methylhouse.warehouse.connection import Connection, Parameters
from methylhouse.warehouse.definitions import Definitions
from methylhouse.warehouse.resources import get_resources

_RULE_TABLES = frozenset({"_store.exclusion_rules", "_store.split_rules"})
_RULE_INPUT_TABLES = _RULE_TABLES | {"_store.loads", "_store.replacements"}

_INSERT_BASE_BYTES = 150_000_000
_INSERT_BYTES_PER_THREAD = 50_000_000  # five row groups of 200 samples, and their compression


class Writer(Connection):
    """A connection that tracks modified tables, so that the tables derived from them are rebuilt.

    Modify tables only with `insert_arrow`, `insert_rows` and `delete_rows`, inside `begin_transaction`.

    Args:
        path: The commit's copy of the file, or its hard link to it.
        definitions: This release's definitions.
        defer_checkpoint: As in `Connection`.

    Attributes:
        has_changes: Whether there is anything to commit. Any successful transaction sets it.
    """

    def __init__(self, path: Path, definitions: Definitions, *, defer_checkpoint: bool = False) -> None:
        super().__init__(path, write=True, defer_checkpoint=defer_checkpoint, streaming=True)
        # Run-length encoding never suits measurements, and evaluating it takes a tenth of the time of a matrix write.
        self.execute("SET disabled_compression_methods = 'rle'")
        self.definitions = definitions
        self.has_changes = False
        self._modified_tables: set[str] = set()
        self._has_outdated_rules = False

    @contextmanager
    def begin_transaction(self) -> Iterator[None]:
        """Run the block atomically. A commit may contain several transactions, and may continue after one fails."""
        self.execute("BEGIN")
        try:
            yield
            self.refresh_derived_tables()
        except BaseException:
            self._modified_tables.clear()
            self._has_outdated_rules = False
            self.execute("ROLLBACK")
            raise
        self.execute("COMMIT")
        self.has_changes = True

    def apply_cohort_rules(self, cohort: str) -> None:
        """Update exclusions and splits after a change to the rules of `cohort`, without evaluating other cohorts'."""
        is_only_change = not self._has_outdated_rules and self._modified_tables <= _RULE_TABLES
        self.refresh_derived_tables(apply_rules=False)
        self._apply_rules(cohort if is_only_change else None)

    def refresh_derived_tables(self, *, apply_rules: bool = True) -> None:
        """Update derived tables for the modifications since the last refresh.

        Args:
            apply_rules: Update exclusions and splits too. Otherwise they are left to the next refresh.
        """
        modified_tables, self._modified_tables = self._modified_tables, set()
        schema.rebuild_dependent_tables(self, self.definitions, modified_tables)
        self._has_outdated_rules |= bool(modified_tables & _RULE_INPUT_TABLES)
        if apply_rules and self._has_outdated_rules:
            self._apply_rules(None)

    def _apply_rules(self, cohort: str | None) -> None:
        self._has_outdated_rules = False
        exclusions.apply_exclusion_rules(self, cohort)
        splits.assign_new_patients(self, cohort)

    def allocate_ids(self, counter: str, count: int = 1) -> int:
        """Reserve `count` consecutive IDs from `counter`, and return the first. IDs of dropped rows are not reused."""
        last_id = int(self.fetch_value("SELECT coalesce(max(used), 0) FROM _store.counters WHERE name = ?", [counter]))
        self.execute("DELETE FROM _store.counters WHERE name = ?", [counter])
        self.execute("INSERT INTO _store.counters VALUES (?, ?)", [counter, last_id + count])
        return last_id + 1

    def insert_arrow(self, table: str, data: pa.Table | pa.RecordBatchReader, **constants: object) -> None:
        """Append Arrow data, matching columns by name.

        Args:
            table: The schema-qualified table name.
            data: The rows.
            **constants: Additional columns, each with one value for all rows.
        """
        self._modified_tables.add(table)
        constant_columns = "".join(f", ? AS {name}" for name in constants)
        self.engine.register("new_rows", data)
        self.execute(f"INSERT INTO {table} BY NAME SELECT *{constant_columns} FROM new_rows", list(constants.values()))
        self.engine.unregister("new_rows")

    @contextmanager
    def limit_block_cache(self) -> Iterator[None]:
        """Lower DuckDB's memory limit within the block. DuckDB keeps the blocks that it writes up to that limit."""
        resources = get_resources()
        limit_bytes = _INSERT_BASE_BYTES + _INSERT_BYTES_PER_THREAD * resources.threads
        with self.engine.cursor() as cursor:  # the setting is global, and this cursor outlasts a failed transaction
            [(previous_limit,)] = cursor.execute("SELECT current_setting('memory_limit')").fetchall()
            cursor.execute(f"SET memory_limit = '{min(limit_bytes, resources.task_memory_bytes or limit_bytes)}B'")
            try:
                yield
            finally:
                cursor.execute(f"SET memory_limit = '{previous_limit}'")

    def insert_rows(self, table: str, rows: Sequence[Mapping[str, object]]) -> None:
        """Append a small number of `rows`, all with the same column names as keys, to `table`."""
        if rows:
            self._modified_tables.add(table)
            select_list = ", ".join(f'unnest(?) AS "{name}"' for name in rows[0])
            columns = [[row[name] for row in rows] for name in rows[0]]
            self.execute(f"INSERT INTO {table} BY NAME SELECT {select_list}", columns)

    def delete_rows(self, table: str, condition: str, parameters: Parameters = ()) -> int:
        """Delete the rows of `table` that match the SQL `condition` with its `parameters`, and return their count."""
        deleted_count = int(self.fetch_value(f"DELETE FROM {table} WHERE {condition}", parameters))
        if deleted_count:
            self._modified_tables.add(table)
        return deleted_count

    def list_tables_with_column(self, column: str) -> list[str]:
        """Return the stored (not derived) tables of `_store` that have `column`."""
        tables = self.fetch_column(
            """SELECT '_store.' || table_name FROM duckdb_columns() JOIN duckdb_tables() USING (table_oid, table_name)
               WHERE duckdb_tables.schema_name = '_store' AND column_name = ?""",
            [column],
        )
        return [table for table in tables if table not in self.definitions.by_name]
