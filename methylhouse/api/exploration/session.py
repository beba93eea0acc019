"""The `Exploration` class."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from methylhouse.analyses.figures.style import apply_report_style
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.api.arguments import list_names
from methylhouse.api.connections import ConnectionManager
from methylhouse.api.exploration import cohorts, comparison, features, runs, search, survival, tables
from methylhouse.api.exploration.sandbox import QueryLimits, SandboxedConnectionManager
from methylhouse.api.exploration.view import View
from methylhouse.api.genes import resolve_gene_symbols
from methylhouse.report.page import render_page
from methylhouse.report.run import build_run_page
from methylhouse.warehouse.connection import Connection, get_file_identity
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.output import resolve_format, write_relation
from methylhouse.warehouse.runs import StoredRun
from methylhouse.warehouse.subjects import Subjects


class Exploration:
    """Read-only questions about a warehouse, each answered from its latest commit. Create it with `Warehouse.explore`.

    No query reaches another file. `where` is a SQL condition on variables that selects samples, and a `cohort` of None
    means all. Only `get_commit_id`, `run_query` and `save_query` may be called from several threads at once.
    """

    def __init__(self, connections: ConnectionManager, limits: QueryLimits) -> None:
        self._connections = SandboxedConnectionManager(connections, limits)
        self._table_reader: tables.TableReader | None = None
        self.path, self.limits = connections.store.path, limits

    def close(self) -> None:
        """Close the file. A later call reopens it."""
        self._connections.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def get_commit_id(self) -> str:
        """Return a string that changes with every commit."""
        return "-".join(map(str, get_file_identity(self.path) or ()))

    def list_cohorts(self) -> list[str]:
        """Return the sorted names of the cohorts."""
        with self._use_snapshot() as connection:
            return connection.fetch_column("SELECT DISTINCT cohort FROM loads WHERE cohort IS NOT NULL ORDER BY 1")

    def list_endpoints(self, cohort: str | None = None) -> list[str]:
        """Return the sorted names of the survival endpoints."""
        with self._use_snapshot(cohort) as connection:
            sql = "SELECT DISTINCT endpoint FROM survival WHERE cohort = coalesce(?, cohort) ORDER BY 1"
            return connection.fetch_column(sql, [cohort])

    def list_runs(self, cohort: str | None = None) -> list[dict[str, Any]]:
        """Return the rows of the view `runs` that read `cohort`, the latest first."""
        with self._use_snapshot(cohort) as connection:
            return connection.fetch_records(
                """FROM runs WHERE run_id IN (SELECT run_id FROM run_cohorts WHERE cohort = coalesce(?, cohort))
                   ORDER BY run_id DESC""",
                [cohort],
            )

    def search(self, text: str, *, cohort: str | None = None, where: str | None = None) -> list[search.SearchMatch]:
        """Find genes by symbol, alias or ID, CpGs, patients by their or a sample's ID, and regions. Case is ignored."""
        with self._use_snapshot(cohort) as connection:
            return search.search_names(connection, text.strip(), cohort, where)

    def complete_variable(self, text: str, *, cohort: str) -> list[str]:
        """List the variables that `text` may be the start of."""
        with self._use_snapshot(cohort) as connection:
            return search.complete_variable(connection, text.strip(), cohort)

    def describe_warehouse(self) -> View:
        """List the cohorts and the loaded sources."""
        with self._use_snapshot() as connection:
            return cohorts.describe_warehouse(connection, self.path.name)

    def describe_cohort(
        self, cohort: str, *, where: str | None = None, variables: Sequence[str] = ()
    ) -> cohorts.CohortView:
        """Count the patients by `variables` and by each standard field."""
        with self._use_snapshot(cohort) as connection:
            inputs = self._create_inputs(connection, cohort, where)
            return cohorts.describe_cohort(connection, inputs, where, list_names(variables))

    def check_quality(self, cohort: str, *, where: str | None = None) -> View:
        """Check the arrays for outliers and sex mismatches, and the clinical sources for conflicts."""
        with self._use_snapshot(cohort) as connection:
            return cohorts.check_quality(connection, cohort, where)

    def describe_patient(self, subject_id: str, *, cohort: str) -> View:
        """List the clinical data, samples, mutations and scores of a patient, given its or a sample's ID."""
        with self._use_snapshot(cohort) as connection:
            return cohorts.describe_patient(connection, subject_id, cohort)

    def describe_gene(
        self, name: str, *, cohort: str | None = None, endpoint: str | None = None, where: str | None = None
    ) -> View:
        """Show a gene's methylation, expression, mutations, copy number and survival."""
        with self._use_snapshot(cohort) as connection:
            [symbol] = resolve_gene_symbols(connection, [name])
            if cohort:
                return features.describe_gene(connection, symbol, cohort, endpoint, where)
            return features.describe_gene_in_cohorts(connection, symbol, self.list_cohorts(), endpoint, where)

    def describe_probe(self, probe_id: str, *, cohort: str | None = None, where: str | None = None) -> View:
        """Show a CpG's position, nearby genes and betas."""
        cohort_names = [cohort] if cohort else self.list_cohorts()
        with self._use_snapshot(cohort) as connection:
            return features.describe_probe(connection, probe_id, cohort_names, where)

    def describe_region(self, region: str, *, cohort: str | None = None, where: str | None = None) -> View:
        """Show the genes, probes and median betas of a region such as `chr3:37,030,000-37,040,000`."""
        if not (interval := search.parse_region(region)):
            raise UsageError(f"{region!r} is not a region. Write it as chr3:37,030,000-37,040,000.")
        cohort_names = [cohort] if cohort else self.list_cohorts()
        with self._use_snapshot(cohort) as connection:
            return features.describe_region(connection, interval, cohort_names, where)

    def compare_variables(
        self, x: str, y: str, *, cohort: str, where: str | None = None, tissue: str | None = None
    ) -> View:
        """Plot the variable `y` against `x`, with the plot and the test that fit their types.

        Args:
            tissue: As in an analysis, or `all`. Defaults to `all` if a variable is `tissue`, and else to `cancer`.
        """
        with self._use_snapshot(cohort) as connection:
            inputs = self._create_inputs(connection, cohort, where)
            return comparison.compare_variables(connection, inputs, x, y, where, tissue)

    def compare_survival(
        self,
        variable: str,
        *,
        cohort: str,
        adjust: Sequence[str] = (),
        endpoint: str | None = None,
        where: str | None = None,
    ) -> View:
        """Relate `variable` to survival, given the variables `adjust`, as `run cox` does but without storing a run."""
        with self._use_snapshot(cohort) as connection:
            definitions = self._connections.store.definitions
            return survival.compare_survival(
                connection, definitions, cohort, variable, list_names(adjust), endpoint, where
            )

    def describe_run(self, run: int | str) -> runs.RunView:
        """Return the report of the run with this number or name."""
        with self._use_snapshot() as connection:
            stored_run = StoredRun(connection, run)
            return runs.describe_run(stored_run, self._get_table_reader(connection).select_run_views(stored_run))

    def render_report(self, run: int | str) -> str:
        """Return the self-contained HTML page that `Warehouse.report` writes for `run`."""
        with self._use_snapshot() as connection:
            return render_page(build_run_page(StoredRun(connection, run)))

    def read_table(self, run: int | str, table: str, **request: Any) -> tables.TablePage:
        """Read one page of a run's result table.

        Args:
            **request: `text`, `condition`, `where`, `sort`, `descending` and `page`, as in `PageRequest`.
        """
        with self._use_snapshot() as connection:
            reader = self._get_table_reader(connection)
            return reader.read_page(StoredRun(connection, run), table, tables.PageRequest(**request))

    def describe_views(self) -> dict[str, tables.ViewInfo]:
        """Return the public views by name, with their columns and descriptions."""
        with self._use_snapshot() as connection:
            return self._get_table_reader(connection).views

    def build_selection_query(self, cohort: str, where: str | None = None) -> str:
        """Return the SQL that selects the samples of `cohort` that match `where`."""
        with self._use_snapshot(cohort) as connection:
            return Subjects(connection, cohort).build_query(where=where)

    def run_query(self, query: str) -> tables.TablePage:
        """Run one SELECT statement within `limits`, and return its first rows as text."""
        with self._connections.open_relation(query) as relation:
            return tables.read_query_page(relation, query, self.limits.displayed_rows)

    @contextmanager
    def save_query(self, query: str, file_format: str = "tsv") -> Iterator[Path]:
        """Run one SELECT statement within `limits`, and yield a temporary file with its result.

        Args:
            file_format: `csv`, `tsv`, `json` or `parquet`.
        """
        with tempfile.TemporaryDirectory(prefix="methylhouse-") as directory:
            path = Path(directory, f"result.{resolve_format(Path(), file_format)}")
            with self._connections.open_relation(query, path) as relation:
                self._connections.check_saved_rows(relation)
                write_relation(relation, path, file_format)
            yield path

    @contextmanager
    def _use_snapshot(self, cohort: str | None = None) -> Iterator[Connection]:
        """Yield the cached snapshot, which must have `cohort`, with the limits and the figure style applied."""
        with self._connections.translate_errors(), apply_report_style():
            connection = self._connections.get_snapshot()
            if cohort is not None:
                connection.require_cohort(cohort)
            yield connection

    def _get_table_reader(self, connection: Connection) -> tables.TableReader:
        if self._table_reader is None or self._table_reader.connection is not connection:
            self._table_reader = tables.TableReader(connection)
        return self._table_reader

    def _create_inputs(self, connection: Connection, cohort: str, where: str | None) -> Inputs:
        return Inputs(connection, self._connections.store.definitions, cohort, where)
