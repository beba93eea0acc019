"""Backups of the last commit."""

from datetime import datetime
from pathlib import Path

import duckdb

from methylhouse.warehouse import commit, output
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.errors import StoreError, UsageError
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.store import Store

_LINEAGE_QUERIES = {
    "_store.lineage": "SELECT warehouse_id FROM _store.lineage",
    "_store.loads": "SELECT load_id, cohort, path, sha256, loaded_at FROM _store.loads",
}


def create_backup(store: Store, target: Path | None, *, replace: bool) -> Path:
    """Copy the warehouse file byte for byte, without upgrading its format.

    Args:
        store: The warehouse to copy.
        target: A file, or a directory in which the copy gets a timestamped name. None is the warehouse's directory.
        replace: Whether to overwrite an earlier backup of this warehouse.

    Returns:
        The path of the copy.
    """
    store.recover_file()
    target = (target or store.path.parent).expanduser()
    if target.is_dir():
        target /= f"{store.path.stem}-{datetime.now():%Y%m%d-%H%M%S}{store.path.suffix}"
    if target.exists() and not replace:
        raise UsageError(t"{target} exists. Choose another name, or pass {Option('replace', True)}.")
    with (
        commit.acquire_read_lock(store.path) as snapshot,
        output.create_output_file(target, "duckdb", store.path) as temporary_path,
    ):
        if target.exists() and target.stat().st_size:
            _require_earlier_backup(target.resolve(), snapshot)
        commit.copy_file(store.path, temporary_path)
        commit.flush_to_disk(temporary_path)
    return target


def _require_earlier_backup(target: Path, snapshot: Connection) -> None:
    """Raise `UsageError` unless the DuckDB file `target` is a copy of some commit of the warehouse `snapshot`."""
    if commit.get_wal_path(target).exists():
        raise UsageError(
            f"{target} has a write-ahead log, so it is in use and is not overwritten. Choose another path."
        )
    try:
        with Connection(target) as backup:
            is_related = _share_lineage(backup, snapshot)
    except (StoreError, duckdb.Error) as error:
        raise UsageError(t"{target} cannot be read, so it is not overwritten. {error}") from None
    if not is_related:
        raise UsageError(
            f"{target} is a DuckDB database but not a backup of this warehouse, so it is not overwritten. "
            "Choose another path, or delete it first."
        )


def _share_lineage(first: Connection, second: Connection) -> bool:
    """Test whether two files have the same warehouse ID or, if one predates IDs, a load in common."""
    shared_tables = first.list_tables().keys() & second.list_tables().keys()
    query = next((query for table, query in _LINEAGE_QUERIES.items() if table in shared_tables), None)
    return query is not None and not set(first.fetch_rows(query)).isdisjoint(second.fetch_rows(query))
