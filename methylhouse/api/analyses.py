"""Running analyses, and reading their stored results."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

lazy import pandas as pd
lazy from matplotlib.figure import Figure

from methylhouse.api.results import RunMetric, RunStep, RunSummary
from methylhouse.warehouse.messages import render_html
from methylhouse.warehouse.tables import LOCATION_COLUMNS
lazy from methylhouse.analyses.framework.execution import execute_analysis
lazy from methylhouse.analyses.framework.spec import get_analysis
lazy from methylhouse.api.connections import ConnectionManager
lazy from methylhouse.report.page import collect_figures
lazy from methylhouse.report.run import build_run_page
lazy from methylhouse.warehouse.runs import StoredRun

_STEPS_SQL = "SELECT step, n, note FROM run_steps WHERE run_id = ?"
_METRICS_SQL = """SELECT metric, model, part, horizon, value, lower, upper, run_cohort FROM metrics
                  WHERE run_id = ? AND value IS NOT NULL"""
_META_SQL = """
    SELECT feature, contrast, printf('%.3g (%.3g to %.3g)', effect, lower, upper) AS effect, printf('%.2g', q) AS q,
           printf('%.0f%%', i2) AS i2, n_cohorts
    FROM {analysis}.meta m WHERE run_id = {run_id} ORDER BY m.q, m.p, feature, contrast LIMIT 10"""


class Run:
    """A stored run. Its tables are read from the latest commit on each access.

    Attributes:
        run_id: The run's number.
        analysis: The name of the analysis.
        cohort: The cohort that it ran on; of several, the first one used.
        cohorts: All cohorts that it was asked for.
        protocol: `sound` or `paper`.
        params: Every parameter's value, by name.
        verdict: `signal`, `no_signal` or `confounded`; None for a run that claims nothing.
        finding: The verdict with its reason on the first line, then the result in a few sentences.
        stopped_at: The step that left no samples or features, or None if the run completed.
        is_reused: Whether `Warehouse.run` returned this stored run in place of fitting an identical one.
    """

    def __init__(self, read_stored_run: Callable[[], StoredRun], *, is_reused: bool) -> None:
        self.is_reused = is_reused
        self._read_stored_run = read_stored_run
        stored_run = read_stored_run()
        self.run_id = stored_run.run_id
        self.analysis = stored_run.analysis
        self.cohort = stored_run.cohort
        self.cohorts = stored_run.requested_cohorts or [stored_run.cohort]
        self.protocol = stored_run.protocol
        self.params = stored_run.params
        self.verdict = stored_run.verdict
        self.finding = stored_run.finding
        self.stopped_at = stored_run.stopped_at

    @property
    def stale(self) -> bool:
        """Whether any data that the run read has changed since."""
        return self._read_stored_run().stale

    @property
    def scores(self) -> pd.DataFrame:
        """The run's rows of the view `scores`."""
        return self._read_stored_run().scores

    @property
    def metrics(self) -> pd.DataFrame:
        """The run's rows of the view `metrics`."""
        return self._read_stored_run().metrics

    @property
    def diagnostics(self) -> pd.DataFrame:
        """The run's rows of the view `diagnostics`."""
        return self._read_stored_run().diagnostics

    @property
    def steps(self) -> pd.DataFrame:
        """The number of samples or features that each step kept or removed."""
        return self._read_stored_run().steps

    @property
    def tables(self) -> list[str]:
        """The names that `table` accepts."""
        return [table.name for table in get_analysis(self.analysis).tables]

    @property
    def summary(self) -> RunSummary:
        """The data that `print(run)` shows."""
        stored_run = self._read_stored_run()
        connection, analysis = stored_run.connection, get_analysis(self.analysis)
        steps = [RunStep(*row) for row in connection.fetch_rows(_STEPS_SQL, [self.run_id])]
        metrics = [RunMetric(*row) for row in connection.fetch_rows(_METRICS_SQL, [self.run_id])]
        query = analysis.summary_query
        if analysis.is_combination(stored_run):
            query = _META_SQL if "meta" in self.tables else None
        table = connection.fetch_records(query.format(run_id=self.run_id, analysis=self.analysis)) if query else []
        return RunSummary(
            self.run_id,
            self.analysis,
            stored_run.cohort_label,
            self.protocol,
            steps,
            metrics,
            self.finding,
            table,
            self.is_reused,
            stored_run.stale,
        )

    def table(self, name: str) -> pd.DataFrame:
        """Return the run's rows of the view `<analysis>.<name>`."""
        stored_run = self._read_stored_run()
        rows = stored_run.read_stored_table(name)
        feature_columns = {table.name: table.feature_column for table in get_analysis(self.analysis).tables}
        if not (key := feature_columns.get(name)):
            return rows
        sql = f"SELECT DISTINCT {key}, {', '.join(LOCATION_COLUMNS)} FROM {self.analysis}.{name} WHERE run_id = ?"
        return rows.merge(stored_run.connection.fetch_frame(sql, [self.run_id]), how="left", on=key)

    def figures(self) -> dict[str, Figure]:
        """Draw the figures of the run's report, and return them by caption."""
        return collect_figures(build_run_page(self._read_stored_run()))

    def __repr__(self) -> str:
        return f"<Run {self.run_id}: {self.analysis} on {self.cohort}>"

    def __str__(self) -> str:
        return str(self.summary)

    def _repr_html_(self) -> str | None:
        return render_html(self.summary)


def run_analysis(
    connections: ConnectionManager,
    analysis_name: str,
    cohorts: Sequence[str],
    run_name: str | None,
    draws: Mapping[str, Any] | None,
    param_values: Mapping[str, Any],
    *,
    rerun: bool,
) -> Run:
    """Validate `param_values`, run the analysis and store its results. See `Warehouse.run`."""
    analysis = get_analysis(analysis_name)
    params = analysis.params.from_mapping(param_values)
    connections.store.require_file()
    # Resolve the lazy import first: the thread limit applies only to a BLAS that is already loaded.
    execute_run = partial(execute_analysis, connections.store, analysis, cohorts, params, run_name, draws or {})
    with connections.acquire_store():
        execution = execute_run(rerun=rerun)
    return get_run(connections, execution.run_id, is_reused=execution.is_reused)


def get_run(connections: ConnectionManager, run_key: int | str, *, is_reused: bool = False) -> Run:
    """Return the stored run whose number or pinned name is `run_key`."""
    run_id = StoredRun(connections.get_snapshot(), run_key).run_id
    return Run(lambda: StoredRun(connections.get_snapshot(), run_id), is_reused=is_reused)


def get_run_key(run: int | str | Run) -> int | str:
    """Return the number or pinned name that identifies `run`."""
    return run.run_id if isinstance(run, Run) else run
