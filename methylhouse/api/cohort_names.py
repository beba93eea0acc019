"""The cohorts that a call selects."""

from collections.abc import Iterable

from methylhouse.api.arguments import list_names
from methylhouse.api.connections import ConnectionManager
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option


def select_cohorts(connections: ConnectionManager, cohort: str | Iterable[str] | None, all_cohorts: bool) -> list[str]:
    """Return the distinct names of `cohort`, or those of every cohort, sorted.

    Raises:
        UsageError: Neither or both are set, or the warehouse has no cohort.
    """
    names = sorted(set(list_names(cohort or ())))
    if bool(names) == all_cohorts:
        raise UsageError(t"Set exactly one of {Option('cohort')} and {Option('all_cohorts', True)}.")
    if not (names := names or connections.get_snapshot().list_cohorts()):
        raise UsageError("The warehouse has no cohort. Load one with `methylhouse ingest`.")
    return names
