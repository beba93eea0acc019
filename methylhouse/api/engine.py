"""A read-only SQLAlchemy engine on a warehouse."""

import sqlalchemy
from duckdb_sqlalchemy import ConnectionWrapper

from methylhouse.api.connections import ConnectionManager
from methylhouse.warehouse.connection import Connection


class _SnapshotWrapper(ConnectionWrapper):  # type: ignore[misc]  # duckdb_sqlalchemy is untyped
    """A DB-API connection that closes its snapshot with itself."""

    def __init__(self, snapshot: Connection) -> None:
        super().__init__(snapshot.engine)
        self._snapshot = snapshot

    def close(self) -> None:
        super().close()
        self._snapshot.close()


def create_engine(connections: ConnectionManager) -> sqlalchemy.Engine:
    """Create an engine without a pool, since a pooled connection would keep an old snapshot."""
    connections.store.require_file()
    return sqlalchemy.create_engine(
        "duckdb://", creator=lambda: _SnapshotWrapper(connections.open_snapshot()), poolclass=sqlalchemy.NullPool
    )
