"""Overlays: how a read-only file of an earlier release is queried without being modified.

An overlay is a temporary DuckDB file with the upgraded catalog. A table that the upgrade does not change is a view of
the warehouse's table, so filters reach it and no data is copied. Tables that a migration modifies are copied first,
and outdated derived tables are rebuilt. Matrix values are never copied.
"""

import shutil
import tempfile
import weakref
from dataclasses import replace
from pathlib import Path

from methylhouse.warehouse.catalog_copy import copy_schema
from methylhouse.warehouse.connection import BASE_ALIAS, Connection, FileIdentity
from methylhouse.warehouse.definitions import Definitions
from methylhouse.warehouse.migrations import MigrationStatement
from methylhouse.warehouse.schema import UpgradePlan, apply_upgrade

_MATRIX_TABLE = "_store.matrix"

# A statement that modifies the matrix runs on a copy without `vals`. Between such statements the copy is named
# `matrix_rows`, and `matrix` is a view that joins the file's values to it.
_COPY_MATRIX_ROWS = f"""
    ALTER TABLE _store.matrix DROP COLUMN vals;
    INSERT INTO _store.matrix SELECT * EXCLUDE (vals) FROM {BASE_ALIAS}._store.matrix"""
_JOIN_MATRIX_VALUES = f"""
    ALTER TABLE _store.matrix RENAME TO matrix_rows;
    CREATE VIEW _store.matrix AS
    SELECT r.*, m.vals FROM {BASE_ALIAS}._store.matrix m JOIN _store.matrix_rows r USING (row_id)"""
_EXPOSE_MATRIX_ROWS = "DROP VIEW _store.matrix; ALTER TABLE _store.matrix_rows RENAME TO matrix"


class Overlay:
    """The overlay of one commit of a warehouse. Its file is deleted on garbage collection or at exit.

    Args:
        warehouse_path: The read-only file.
        file_identity: The file's identity before `plan` was made.
        definitions: This release's definitions.
        plan: The upgrade that the file needs.

    Attributes:
        path: The temporary file, for `Connection(overlay_path=...)`.
        file_identity: The identity of the commit for which the overlay is valid.
    """

    def __init__(
        self, warehouse_path: Path, file_identity: FileIdentity | None, definitions: Definitions, plan: UpgradePlan
    ) -> None:
        directory = tempfile.mkdtemp(prefix="methylhouse-")
        weakref.finalize(self, shutil.rmtree, directory, ignore_errors=True)
        self.path = Path(directory, "overlay.duckdb")
        self.file_identity = file_identity
        with Connection(warehouse_path, write=True, streaming=True, overlay_path=self.path) as connection:
            _mirror_catalog(connection, plan)
            statements = [_adapt_matrix_statement(statement) for statement in plan.statements]
            apply_upgrade(connection, definitions, replace(plan, statements=statements))
            connection.execute("CHECKPOINT")


def _mirror_catalog(connection: Connection, plan: UpgradePlan) -> None:
    """Reproduce the file's catalog, user objects included, with data only in the tables that `plan` modifies."""
    copy_schema(connection, BASE_ALIAS)
    # Reverse order of creation drops a table with a foreign key before the table that it references.
    for table, quoted_table in reversed(connection.list_tables().items()):
        if table in plan.outdated_tables or table in plan.obsolete_objects:
            continue
        base_table = f"{BASE_ALIAS}.{quoted_table}"
        if table not in plan.modified_tables:
            connection.execute(f"DROP TABLE {quoted_table}; CREATE VIEW {quoted_table} AS FROM {base_table}")
        elif table == _MATRIX_TABLE:
            connection.execute(f"{_COPY_MATRIX_ROWS}; {_JOIN_MATRIX_VALUES}")
        else:
            connection.execute(f"INSERT INTO {quoted_table} FROM {base_table}")


def _adapt_matrix_statement(statement: MigrationStatement) -> MigrationStatement:
    if statement.target != _MATRIX_TABLE:
        return statement
    return replace(statement, sql=f"{_EXPOSE_MATRIX_ROWS}; {statement.sql}\n; {_JOIN_MATRIX_VALUES}")
