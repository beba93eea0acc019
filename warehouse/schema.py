"""Schema upgrades, and the refresh of derived tables.

An upgrade is planned from a read-only connection. The plan is applied to a commit's copy of the file or, if the file
is read-only, to an overlay.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

from methylhouse.warehouse.connection import CATALOG_ALIAS, Connection
from methylhouse.warehouse.definitions import COMMON_COLUMN_COMMENTS, Definition, Definitions, get_result_table_name
from methylhouse.warehouse.migrations import MigrationStatement, read_pending_statements
from methylhouse.warehouse.quoting import quote_identifier, quote_literal, quote_qualified_name
from methylhouse.warehouse.stamps import Stamp, write_stamp

# `_store.definitions` lists the objects that methylhouse created, which distinguishes them from a user's.
_CREATE_METADATA_TABLES = """
    CREATE SCHEMA IF NOT EXISTS _store;
    CREATE TABLE IF NOT EXISTS _store.migrations (version INTEGER NOT NULL, name VARCHAR NOT NULL);
    CREATE TABLE IF NOT EXISTS _store.definitions (name VARCHAR NOT NULL, kind VARCHAR NOT NULL)"""


@dataclass(frozen=True)
class UpgradePlan:
    """The changes that bring one file to this release. Views and macros hold no data, and are always recreated.

    Attributes:
        obsolete_objects: The kind, by name, of each object that an earlier release defined and this one does not.
        statements: The statements of the pending migrations.
        modified_tables: The stored tables that the upgrade modifies.
        outdated_tables: The derived tables that must be rebuilt.
    """

    obsolete_objects: Mapping[str, str]
    statements: Sequence[MigrationStatement]
    modified_tables: Set[str]
    outdated_tables: Set[str]


def plan_upgrade(connection: Connection, definitions: Definitions, stamp: Stamp) -> UpgradePlan:
    """Compare a file with this release, without writing.

    Args:
        connection: The file.
        definitions: This release's definitions.
        stamp: The file's stamp.
    """
    existing_tables = connection.list_tables()
    stored_kinds = dict(connection.fetch_rows("SELECT name, kind FROM _store.definitions")) if existing_tables else {}
    current_kinds = {name: definition.kind for name, definition in definitions.by_name.items()}
    statements = read_pending_statements(stamp.format_version)
    modified_tables = {"_store.migrations", "_store.definitions", *_find_missing_columns(connection, definitions)}
    modified_tables.update(statement.target for statement in statements if statement.target)
    redefined_tables = {
        name
        for name, digest in definitions.table_digests.items()
        if name not in existing_tables or stamp.table_digests.get(name) != digest
    }
    dependent_tables = _find_dependent_tables(definitions, modified_tables | redefined_tables)
    return UpgradePlan(
        obsolete_objects={name: kind for name, kind in stored_kinds.items() if current_kinds.get(name) != kind},
        statements=statements,
        modified_tables=modified_tables,
        outdated_tables=redefined_tables | {table.name for table in dependent_tables},
    )


def apply_upgrade(connection: Connection, definitions: Definitions, plan: UpgradePlan) -> None:
    """Apply `plan` and create `definitions` through a writable `connection`. The caller manages the transaction."""
    connection.execute(_CREATE_METADATA_TABLES)
    for name, kind in plan.obsolete_objects.items():
        connection.execute(f"DROP {kind} IF EXISTS {quote_qualified_name(name)}")
    for statement in plan.statements:
        connection.execute(statement.sql)
    _extend_result_tables(connection, definitions)
    for definition in definitions:
        if definition.kind != "TABLE" or definition.name in plan.outdated_tables:
            _create_object(connection, definition)
    connection.execute("DELETE FROM _store.definitions")
    connection.execute(
        "INSERT INTO _store.definitions SELECT unnest(?), unnest(?)",
        [list(definitions.by_name), [definition.kind for definition in definitions.by_name.values()]],
    )
    write_stamp(connection, definitions)


def rebuild_dependent_tables(connection: Connection, definitions: Definitions, modified_tables: Set[str]) -> None:
    """Rebuild the derived tables that read one of `modified_tables`, directly or transitively."""
    for definition in _find_dependent_tables(definitions, modified_tables):
        _create_object(connection, definition)


def _find_dependent_tables(definitions: Definitions, modified_tables: Set[str]) -> Iterator[Definition]:
    affected_names = set(modified_tables)
    for definition in definitions:
        if definition.reads & affected_names:
            affected_names.add(definition.name)
            if definition.kind == "TABLE":
                yield definition


def _find_missing_columns(connection: Connection, definitions: Definitions) -> dict[str, list[str]]:
    """Return, by result table, the SQL declarations of the declared columns that the file lacks."""
    columns_query = "SELECT schema_name || '.' || table_name, column_name FROM duckdb_columns() WHERE database_name = ?"
    existing_columns = set(connection.fetch_rows(columns_query, [CATALOG_ALIAS]))
    missing_columns: dict[str, list[str]] = {}
    for analysis, tables in definitions.results.items():
        for table in tables:
            name = get_result_table_name(analysis, table.name)
            for column in table.columns:
                if (name, column.name) not in existing_columns:
                    missing_columns.setdefault(name, []).append(f"{quote_identifier(column.name)} {column.type}")
    return missing_columns


def _extend_result_tables(connection: Connection, definitions: Definitions) -> None:
    """Create missing result tables and columns. Any other change to a result table requires a migration."""
    for analysis in definitions.results:
        connection.execute(f"CREATE SCHEMA IF NOT EXISTS {analysis}")
    existing_tables = connection.list_tables()
    for table, columns in _find_missing_columns(connection, definitions).items():
        if table in existing_tables:
            for column in columns:
                connection.execute(f"ALTER TABLE {table} ADD COLUMN {column}")
        else:
            connection.execute(f"CREATE TABLE {table} (run_id INTEGER NOT NULL, {', '.join(columns)})")


def _create_object(connection: Connection, definition: Definition) -> None:
    connection.execute(definition.sql.replace("CREATE", "CREATE OR REPLACE", 1))
    if not definition.is_public:
        return
    name = quote_qualified_name(definition.name)
    kind = "MACRO TABLE" if definition.kind == "MACRO" else definition.kind
    statements = [f"COMMENT ON {kind} {name} IS {quote_literal(definition.comment)}"]
    if kind == "VIEW":
        comments = {**COMMON_COLUMN_COMMENTS, **definition.column_comments}
        statements += [
            f"COMMENT ON COLUMN {name}.{quote_identifier(column)} IS {quote_literal(comments[column])}"
            for column in connection.engine.sql(f"FROM {name}").columns
            if column in comments
        ]
    connection.execute(";".join(statements))
