"""The integrity check of a warehouse and of the files that it was loaded from."""

from collections.abc import Iterator
from pathlib import Path

from methylhouse.ingest.changes import compute_load_checksum, read_load_stamp
from methylhouse.ingest.options import FRAME_PREFIX
from methylhouse.operations.results import ChangedSource, IntegrityReport
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.errors import InputError
from methylhouse.warehouse.integrity import find_damage
from methylhouse.warehouse.store import Store

_LOADED_FILES_SQL = "SELECT DISTINCT path, stat, sha256 FROM _store.loads WHERE NOT starts_with(path, ?) ORDER BY path"


def check_integrity(store: Store) -> IntegrityReport:
    """Read the whole file for damage and, if there is none, compare each loaded file with its stored checksum."""
    with store.open_snapshot(streaming=True) as connection:
        damage = find_damage(connection, store.definitions)
        return IntegrityReport(damage, [] if damage else list(_find_changed_sources(connection)))


def _find_changed_sources(connection: Connection) -> Iterator[ChangedSource]:
    loads = connection.fetch_rows(
        "SELECT DISTINCT path, stat, sha256 FROM _store.loads WHERE NOT starts_with(path, ?) ORDER BY path",
        [FRAME_PREFIX],
    )
    for stored_path, stored_stamp, stored_checksum in loads:
        path = Path(stored_path)
        try:
            if read_load_stamp(path) != stored_stamp and compute_load_checksum(path) != stored_checksum:
                yield ChangedSource(path)
        except InputError as error:
            yield ChangedSource(path, error)
