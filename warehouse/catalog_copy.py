"""Copies between attached catalogs that accept the tables on which DuckDB's COPY FROM DATABASE fails."""

from collections.abc import Collection

from methylhouse.warehouse.connection import CATALOG_ALIAS, Connection
from methylhouse.warehouse.errors import StoreError
from methylhouse.warehouse.quoting import quote_identifier, quote_literal

_STORED_COLUMNS_QUERY = """
    SELECT schema_name || '.' || table_name, list(column_name ORDER BY column_index) FROM duckdb_columns()
    WHERE database_name = ? AND NOT is_generated GROUP BY ALL"""
_SELF_REFERENCES_QUERY = """
    SELECT schema_name || '.' || table_name, list((constraint_column_names, referenced_column_names))
    FROM duckdb_constraints()
    WHERE database_name = ? AND constraint_type = 'FOREIGN KEY' AND lower(referenced_table) = lower(table_name)
    GROUP BY ALL"""

type _ForeignKey = tuple[list[str], list[str]]  # the referencing columns, and the referenced ones


def copy_schema(connection: Connection, source_alias: str) -> None:
    """Create every object of the catalog `source_alias` in the empty catalog of `connection`."""
    # DuckDB creates tables before macros, so a macro in a column's expression must resolve in the source.
    schemas = connection.fetch_column(
        "SELECT schema_name FROM duckdb_schemas() WHERE database_name = ?", [source_alias]
    )
    source_path = ",".join(f"{source_alias}.{quote_identifier(schema)}" for schema in sorted({"main", *schemas}))
    connection.execute(f"SET search_path = {quote_literal(f'{CATALOG_ALIAS}.main,{source_path}')}")
    connection.execute(f"COPY FROM DATABASE {source_alias} TO {CATALOG_ALIAS} (SCHEMA); USE {CATALOG_ALIAS}")


def copy_rows(connection: Connection, source_alias: str, skipped_tables: Collection[str]) -> None:
    """Fill the tables that `copy_schema` created, except `skipped_tables`, from the catalog `source_alias`."""
    stored_columns = dict(connection.fetch_rows(_STORED_COLUMNS_QUERY, [CATALOG_ALIAS]))
    self_references = dict(connection.fetch_rows(_SELF_REFERENCES_QUERY, [CATALOG_ALIAS]))
    for table, quoted_table in connection.list_tables().items():  # a referenced table was created first
        if table in skipped_tables:
            continue
        columns = ", ".join(map(quote_identifier, stored_columns[table]))
        insert = f"INSERT INTO {quoted_table} ({columns}) SELECT {columns} FROM"
        source_table = f"{source_alias}.{quoted_table}"
        if table in self_references:
            _insert_by_depth(connection, insert, source_table, quoted_table, self_references[table])
        else:
            connection.execute(f"{insert} {source_table}")


def _insert_by_depth(
    connection: Connection, insert: str, source_table: str, target_table: str, foreign_keys: list[_ForeignKey]
) -> None:
    """Insert a self-referencing table in passes, because DuckDB checks a key against earlier statements' rows only."""
    is_ready = " AND ".join(_build_parent_condition(target_table, *foreign_key) for foreign_key in foreign_keys)
    connection.execute(f"CREATE TEMP TABLE pending_rows AS SELECT rowid AS source_rowid, * FROM {source_table}")
    while connection.fetch_value("SELECT count(*) FROM pending_rows"):
        connection.execute(f"CREATE OR REPLACE TEMP TABLE ready_rows AS FROM pending_rows child WHERE {is_ready}")
        if not connection.fetch_value(f"{insert} ready_rows ORDER BY source_rowid"):
            raise StoreError(
                f"Cannot copy {target_table}, so nothing was changed: its rows reference each other in a cycle."
            )
        connection.execute("DELETE FROM pending_rows WHERE source_rowid IN (SELECT source_rowid FROM ready_rows)")
    connection.execute("DROP TABLE pending_rows; DROP TABLE IF EXISTS ready_rows")


def _build_parent_condition(table: str, columns: list[str], referenced_columns: list[str]) -> str:
    """Build the condition that the row `child` references no row, or one that is already in `table`."""
    child_columns = [f"child.{quote_identifier(column)}" for column in columns]
    null_tests = " OR ".join(f"{column} IS NULL" for column in child_columns)
    matches = " AND ".join(
        f"parent.{quote_identifier(referenced)} = {column}"
        for column, referenced in zip(child_columns, referenced_columns, strict=True)
    )
    return f"({null_tests} OR EXISTS (FROM {table} parent WHERE {matches}))"
