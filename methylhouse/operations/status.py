"""The status of a warehouse."""

from collections.abc import Callable

from methylhouse.operations.journal import read_last_syncs
from methylhouse.operations.results import WarehouseStatus
from methylhouse.warehouse.assays import ASSAYS
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.quoting import quote_identifier
from methylhouse.warehouse.store import Store

_MAX_LISTED_RUNS = 20
_COHORTS_SQL = f"""SELECT cohort, patients, {", ".join(map(quote_identifier, ASSAYS))}, pairs, loaded_at
                   FROM cohorts ORDER BY 1"""
_SOURCES_SQL = """SELECT coalesce(cohort, '(reference)') AS cohort, kind, count(*) AS files,
                         if(count(DISTINCT source) = 1, parse_filename(min(source)),
                            count(DISTINCT source) || ' sources')
                         || coalesce(' (' || min(genome) || ')', '') AS source
                  FROM loads GROUP BY 1, 2 ORDER BY 1, 2"""
_RUNS_SQL = f"""SELECT run_id, analysis, cohort, protocol, coalesce(name, model) AS model, created_at,
                       if(stale, 'stale', 'current') AS state
                FROM runs ORDER BY run_id DESC LIMIT {_MAX_LISTED_RUNS}"""


def read_status(store: Store, get_snapshot: Callable[[], Connection]) -> WarehouseStatus:
    """Read the status from the latest commit and the sync journal.

    Args:
        store: The warehouse.
        get_snapshot: Returns the latest commit. Not called if only the journal exists.

    Raises:
        StoreError: Neither the warehouse nor its journal exists.
    """
    last_syncs = read_last_syncs(store.path)
    if last_syncs and not store.exists():
        return WarehouseStatus(store.path, None, last_syncs)
    connection = get_snapshot()
    return WarehouseStatus(
        store.path,
        store.path.stat().st_size,
        last_syncs,
        cohorts=connection.fetch_records(_COHORTS_SQL),
        sources=connection.fetch_records(_SOURCES_SQL),
        latest_runs=connection.fetch_records(_RUNS_SQL),
    )
