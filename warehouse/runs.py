"""Storage of runs: saving, reading and removing them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

lazy import pandas as pd
lazy import pyarrow as pa

from methylhouse.warehouse import quoting
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.qualified_ids import qualify_id_columns
from methylhouse.warehouse.tables import COHORT_COLUMN
from methylhouse.warehouse.writer import Writer

# By table, the column that only a run of several cohorts fills.
_COHORT_COLUMNS = frozendict(scores="cohort", metrics="run_cohort", diagnostics="run_cohort")


@dataclass(frozen=True)
class NewRun:
    """A run that is not stored yet.

    Attributes:
        row: Its row of `_store.runs`, without `run_id` and `created_at`.
        tables: Its rows of other tables, without `run_id`, by qualified table name.
    """

    row: Mapping[str, object]
    tables: Mapping[str, pa.Table]


def fetch_provenance(
    snapshot: Connection, input_keys: Iterable[tuple[str, str]], file_digests: Mapping[str, str | None]
) -> dict[str, pa.Table]:
    """Fetch the digests of a run's inputs, and the files behind them.

    Args:
        snapshot: The snapshot that the run read.
        input_keys: (cohort, key) pairs; at least one. A key without data has a NULL digest.
        file_digests: By input key, the digest of each file that the run read directly.

    Returns:
        The run's rows of `_store.run_inputs` and `_store.run_loads`, as in `NewRun.tables`.
    """
    parameters = [list(column) for column in zip(*sorted(input_keys), strict=True)]
    keys_cte = "WITH input_keys AS (SELECT unnest(?) AS cohort, unnest(?) AS input)"
    return {
        # `input_digests` has the subject keys of stored runs only, so those of this run are computed here.
        "_store.run_inputs": snapshot.fetch_arrow(
            f"""{keys_cte} SELECT i.cohort, i.input, coalesce(s.digest, d.digest) AS digest FROM input_keys i
                LEFT JOIN _store.digest_subjects('input_keys') s ON s.input = i.input AND s.cohort = i.cohort
                LEFT JOIN _store.input_digests d ON d.input = i.input AND coalesce(d.cohort, i.cohort) = i.cohort
                UNION ALL SELECT NULL, unnest(?::VARCHAR[]), unnest(?::VARCHAR[])
                ORDER BY ALL""",
            [*parameters, list(file_digests), list(file_digests.values())],
        ),
        "_store.run_loads": snapshot.fetch_arrow(
            f"""{keys_cte} SELECT DISTINCT l.kind, l.path, l.sha256 FROM _store.loads l
                JOIN input_keys i ON i.input = 'reference:' || l.kind OR (i.cohort = l.cohort AND if(
                    l.kind IN ('clinical', 'samples'),
                    i.input = 'subjects' OR starts_with(i.input, 'profiles:'),
                    i.input = l.kind))
                ORDER BY ALL""",
            parameters,
        ),
    }


def save_run(writer: Writer, run: NewRun) -> int:
    """Insert `run`, and return its new `run_id`.

    Raises:
        UsageError: Its name is in use, or its cohort was dropped during the fit.
    """
    require_unused_name(writer, run.row["name"])
    for cohort in json.loads(str(run.row.get("cohorts") or "[]")) or [run.row["cohort"]]:
        writer.require_cohort(str(cohort))
    run_id = writer.allocate_ids("run")
    created_at = datetime.now(UTC).replace(tzinfo=None, microsecond=0)
    writer.insert_rows("_store.runs", [{**run.row, "run_id": run_id, "created_at": created_at}])
    for table, rows in run.tables.items():
        if table == "_store.run_inputs":
            _insert_run_inputs(writer, run_id, rows)
        elif len(rows):
            writer.insert_arrow(table, rows, run_id=run_id)
    return run_id


def _insert_run_inputs(writer: Writer, run_id: int, rows: pa.Table) -> None:
    """Insert `rows` and digest only their new keys. `insert_arrow` would rebuild the digests of every cohort."""
    writer.engine.register("new_inputs", rows)
    writer.execute(
        """INSERT INTO _store.subject_digests
           WITH new_keys AS (SELECT cohort, input FROM new_inputs EXCEPT SELECT cohort, input FROM _store.run_inputs)
           FROM _store.digest_subjects('new_keys')"""
    )
    writer.execute("INSERT INTO _store.run_inputs BY NAME SELECT *, ? AS run_id FROM new_inputs", [run_id])
    writer.engine.unregister("new_inputs")


def require_unused_name(connection: Connection, name: object) -> None:
    """Raise `UsageError` if a run is pinned under `name`."""
    if run_id := connection.fetch_value("SELECT run_id FROM _store.runs WHERE name = ?", [name]):
        raise UsageError(f"The name {name} pins run {run_id}. Choose another name, or drop run {run_id} first.")


def remove_runs(writer: Writer, run_ids: Sequence[int]) -> None:
    """Delete the rows of `run_ids` from every stored table."""
    if run_ids:
        for table in writer.list_tables_with_column("run_id"):
            writer.delete_rows(table, "run_id IN (SELECT unnest(?::INTEGER[]))", [list(run_ids)])


def resolve_run_id(connection: Connection, key: int | str) -> int:
    """Return the `run_id` of the run with the ID or pinned name `key`.

    Raises:
        UnknownNameError: There is no such run.
    """
    run_id = connection.fetch_value("SELECT run_id FROM _store.runs WHERE ? IN (run_id::VARCHAR, name)", [str(key)])
    if run_id is None:
        valid_keys = connection.fetch_column("SELECT coalesce(name, run_id::VARCHAR) FROM _store.runs")
        raise UnknownNameError("run", key, valid_keys)
    return int(run_id)


class StoredRun:
    """A run in a snapshot, with the columns of the view `runs` as attributes.

    Its tables are returned in insertion order, without `run_id`.
    """

    def __init__(self, connection: Connection, key: int | str) -> None:
        self.connection = connection
        self.run_id = resolve_run_id(connection, key)
        row = connection.fetch_records("FROM _store.runs WHERE run_id = ?", [self.run_id])[0]
        self.analysis: str = row["analysis"]
        self.cohort: str = row["cohort"]
        self.requested_cohorts: list[str] = json.loads(row["cohorts"] or "[]")  # empty for a run of one cohort
        self.protocol: str = row["protocol"]
        self.params: dict[str, Any] = json.loads(row["params"])
        self.version: str = row["version"]
        self.name: str | None = row["name"]
        self.model: str | None = row["model"]
        self.finding: str = row["finding"]
        self.stopped_at: str | None = row["stopped_at"]
        self.verdict: str | None = row["verdict"]
        self.created_at: datetime = row["created_at"]

    @property
    def cohort_label(self) -> str:
        """The run's cohort, or how many it has."""
        return f"{len(self.requested_cohorts)} cohorts" if self.requested_cohorts else self.cohort

    @property
    def file_stem(self) -> str:
        """The default name of an output of the run, without a suffix."""
        return f"run-{self.run_id}-{self.analysis}"

    @cached_property
    def cohorts(self) -> tuple[str, ...]:
        """The cohorts that the run read: the primary cohort, then the others by name."""
        sql = "SELECT cohort FROM main.run_cohorts WHERE run_id = ? ORDER BY is_primary DESC, cohort"
        return tuple(self.connection.fetch_column(sql, [self.run_id]))

    @cached_property
    def stale(self) -> bool:
        """Whether any input of the run has changed since."""
        return bool(self.connection.fetch_value("SELECT stale FROM main.runs WHERE run_id = ?", [self.run_id]))

    def read_table(self, name: str) -> pd.DataFrame:
        """Read the result table `name` for a report or a model: with qualified IDs, if the run pooled cohorts."""
        rows = self.read_stored_table(name)
        if COHORT_COLUMN not in rows:
            return rows
        return qualify_id_columns(rows.drop(columns=COHORT_COLUMN), rows[COHORT_COLUMN])

    def read_stored_table(self, name: str) -> pd.DataFrame:
        """Read the result table `name` as the run wrote it. It is empty if the run stopped before that step.

        Raises:
            UnknownNameError: The analysis has no such table.
        """
        prefix = f"{self.analysis}__"
        stored_tables = (table.removeprefix("_store.") for table in self.connection.list_tables())
        tables = [table for table in stored_tables if table.startswith(prefix)]
        if prefix + name not in tables:
            raise UnknownNameError(f"table of {self.analysis}", name, [table.removeprefix(prefix) for table in tables])
        rows = self._fetch_run_rows(prefix + name)
        return rows if self.requested_cohorts else rows.drop(columns=COHORT_COLUMN, errors="ignore")

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The run's per-sample scores."""
        return self._fetch_run_rows("scores")

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """The run's performance metrics."""
        return self._fetch_run_rows("metrics")

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """The run's checks of validity."""
        return self._fetch_run_rows("diagnostics")

    @cached_property
    def batch_corrections(self) -> pd.DataFrame:
        """The ComBat estimates for the features of the run's model; empty if it has none."""
        return self._fetch_run_rows("batch_corrections")

    @cached_property
    def cohort_outcomes(self) -> pd.DataFrame:
        """In a run of several cohorts, whether each was used, with its own verdict and finding."""
        return self._fetch_run_rows("cohort_outcomes")

    @property
    def used_cohorts(self) -> list[str]:
        """The cohorts whose patients the run studied."""
        outcomes = self.cohort_outcomes
        return list(outcomes.cohort[outcomes.is_used]) if self.requested_cohorts else [self.cohort]

    @cached_property
    def steps(self) -> pd.DataFrame:
        """The run's steps, in order."""
        return self._fetch_run_rows("run_steps").drop(columns="position")

    @cached_property
    def loads(self) -> pd.DataFrame:
        """The files that the run read."""
        return self._fetch_run_rows("run_loads")

    def _fetch_run_rows(self, table: str) -> pd.DataFrame:
        rows = self.connection.fetch_frame(
            f"SELECT * EXCLUDE (run_id) FROM _store.{quoting.quote_identifier(table)} WHERE run_id = ?", [self.run_id]
        )
        cohort_column = None if self.requested_cohorts else _COHORT_COLUMNS.get(table)
        return rows.drop(columns=cohort_column) if cohort_column else rows
