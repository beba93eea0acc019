"""Backups and compaction."""

from pathlib import Path

from methylhouse.api.arguments import PathLike
from methylhouse.api.connections import ConnectionManager
from methylhouse.operations.results import CompactionResult
from methylhouse.warehouse.backups import create_backup
lazy from methylhouse.warehouse.compaction import compact_warehouse


def back_up_file(connections: ConnectionManager, target: PathLike | None, *, replace: bool) -> Path:
    """Copy the last commit to `target`. See `Warehouse.backup`."""
    with connections.acquire_store() as store:
        return create_backup(store, None if target is None else Path(target), replace=replace)


def compact_file(connections: ConnectionManager) -> CompactionResult:
    """Compact the warehouse, and measure the file before and after."""
    connections.store.require_file()
    bytes_before = connections.store.path.stat().st_size
    with connections.acquire_store() as store:
        compact_warehouse(store)
    return CompactionResult(bytes_before, store.path.stat().st_size)
