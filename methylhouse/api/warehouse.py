"""The `Warehouse` class. Each method delegates to a function of a module that is imported on first use."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Literal, Self

lazy import duckdb
lazy import pandas as pd
lazy import pyarrow as pa
lazy from anndata import AnnData
lazy from sqlalchemy import Engine

from methylhouse.api.analyses import Run, get_run, get_run_key, run_analysis
from methylhouse.api.arguments import PathLike, list_names, reject_empty_arguments
from methylhouse.api.results import NameSuggestion
from methylhouse.ingest.summary import LoadSummary, Progress
from methylhouse.operations.defaults import DEFAULT_CONFIG_PATH, DEFAULT_RETRY_COUNT
from methylhouse.operations.results import (
    CompactionResult,
    IntegrityReport,
    ScheduleResult,
    SyncReport,
    WarehouseStatus,
)
from methylhouse.warehouse.assays import METHYLATION
from methylhouse.warehouse.empty_values import reject_empty_options
lazy from methylhouse.api import loading, maintenance, pages, queries, syncing
lazy from methylhouse.api.annotated_data import read_anndata
lazy from methylhouse.api.cohort_names import select_cohorts
lazy from methylhouse.api.connections import ConnectionManager
lazy from methylhouse.api.engine import create_engine
lazy from methylhouse.api.exploration.sandbox import QueryLimits
lazy from methylhouse.api.exploration.session import Exploration
lazy from methylhouse.api.matrices import read_matrix
lazy from methylhouse.api.scheduling import schedule_sync
lazy from methylhouse.ingest.options import Source
lazy from methylhouse.operations.exporting import export_data
lazy from methylhouse.operations.integrity_check import check_integrity
lazy from methylhouse.operations.run_export import export_run
lazy from methylhouse.operations.schedule import list_cron_jobs, remove_cron_job
lazy from methylhouse.operations.status import read_status
lazy from methylhouse.warehouse import curation
lazy from methylhouse.warehouse.connection import Parameters


@reject_empty_arguments
class Warehouse:
    """A warehouse file. It never blocks a write, and each call sees the latest commit.

    The arguments are those of `methylhouse.connect`. A failure that the caller can correct is a `MethylhouseError`.
    """

    def __init__(
        self, path: PathLike, threads: int | None = None, memory: str | None = None, scheduler: str | None = None
    ) -> None:
        reject_empty_options({"path": path, "memory": memory, "scheduler": scheduler})
        self._connections = ConnectionManager(Path(path), threads, memory, scheduler)
        self._store = self._connections.store

    @property
    def path(self) -> Path:
        """The file's absolute path, with symbolic links resolved."""
        return self._store.path

    def close(self) -> None:
        """Close the file. A later call reopens it."""
        self._connections.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"methylhouse.connect({str(self.path)!r})"

    def sql(self, query: str, parameters: Parameters = (), *, frames: queries.Frames | None = None) -> pd.DataFrame:
        """Run a read-only query and return a DataFrame.

        Args:
            parameters: The values of its `?` or `$name` placeholders.
            frames: DataFrames or Arrow tables that this query reads as tables, by name.
        """
        with self.relation(query, parameters, frames=frames) as relation:
            return relation.df()

    def arrow(self, query: str, parameters: Parameters = (), *, frames: queries.Frames | None = None) -> pa.Table:
        """Run a query as `sql` does, and return an Arrow table."""
        with self.relation(query, parameters, frames=frames) as relation:
            return relation.to_arrow_table()

    def relation(
        self, query: str, parameters: Parameters = (), *, frames: queries.Frames | None = None
    ) -> AbstractContextManager[duckdb.DuckDBPyRelation]:
        """Open a query as a DuckDB relation, valid inside the `with` block, to stream a result larger than memory."""
        return queries.open_relation(self._connections, query, parameters, frames)

    def save(self, query: str, path: PathLike, format: str | None = None, *, raw: bool = False) -> None:
        """Write the result of `query` to `path`.

        Args:
            format: `csv`, `tsv`, `json` or `parquet`. Defaults to the suffix of `path`.
            raw: Omit the apostrophe that a CSV or TSV gets before text that a spreadsheet would run as a formula.
        """
        queries.save_query(self._connections, query, Path(path), format, raw=raw)

    def engine(self) -> Engine:
        """Create a read-only SQLAlchemy engine. Each connection sees the latest commit, and none blocks a write."""
        return create_engine(self._connections)

    def suggest(self, query: str) -> list[NameSuggestion]:
        """List each cohort, gene, endpoint or attribute that `query` compares with and the warehouse lacks."""
        return queries.suggest_names(self._connections, query)

    def matrix(
        self,
        assay: str = METHYLATION.name,
        *,
        cohort: str,
        probes: Iterable[str] | None = None,
        genes: Iterable[str] | None = None,
        where: str | None = None,
    ) -> pd.DataFrame:
        """Read a float32 matrix of shape (features, samples), with NaN for missing values.

        Args:
            assay: `methylation` (betas), `promoter_methylation` (mean promoter beta by gene) or `expression` (log2).
            probes: The rows, in order. A row that the cohort lacks is all NaN.
            genes: The rows, in order. For `methylation`, a gene selects its promoter probes.
            where: A SQL condition on patient, sample and clinical columns that selects the samples.
        """
        return read_matrix(self._connections, assay, cohort, probes, genes, where)

    def anndata(
        self,
        assay: str = METHYLATION.name,
        *,
        cohort: str,
        probes: Iterable[str] | None = None,
        genes: Iterable[str] | None = None,
        where: str | None = None,
        variables: Iterable[str] = (),
    ) -> AnnData:
        """Read what `matrix` does as an AnnData of shape (samples, features). Needs the extra `methylhouse[anndata]`.

        `obs` has the standard clinical columns and the survival endpoints, and `var` the features' annotation.

        Args:
            variables: Further columns of `obs`, in any spelling, such as `mutation:TP53` or a clinical column.
        """
        return read_anndata(self._connections, assay, cohort, probes, genes, where, list_names(variables))

    def ingest(
        self,
        kind: str,
        paths: PathLike | Iterable[PathLike] | pd.DataFrame | AnnData,
        *,
        cohort: str,
        source: str | None = None,
        layer: str | None = None,
        replace: bool = False,
        allow_unmatched: bool = False,
        allow_shrink: bool = False,
        dry_run: bool = False,
        progress: Progress | None = None,
        **options: Any,
    ) -> LoadSummary:
        """Load files, directories, a DataFrame or an AnnData into `cohort`, in one all-or-nothing commit.

        Args:
            kind: An assay (`methylation`, `expression`, `mutations`, `copy-number`), `idat`, `clinical`, `samples`
                or `study`.
            source: Identifies a DataFrame or AnnData, as a path does a file: a later load under the same name
                replaces this one. Defaults to a digest of the column names.
            layer: The layer of an AnnData to load in place of `X`.
            replace: Use these files for samples that another source already provides.
            allow_unmatched: Load even if the IDs match neither the clinical data nor the probe manifest.
            allow_shrink: Accept a changed source that lost more than a quarter of its data or of its samples.
            dry_run: Validate and summarize, but write nothing.
            progress: Called with a stage's name and each further fraction of it that is complete.
            **options: The options of the `ingest` command, such as `where`, `unit` and `map`.
        """
        load_options = {"replace": replace, "allow_unmatched": allow_unmatched, "dry_run": dry_run}
        return loading.load_cohort_data(
            self._connections,
            kind,
            paths,
            cohort,
            options,
            source_name=source,
            layer=layer,
            allow_shrink=allow_shrink,
            progress=progress,
            **load_options,
        )

    def load_reference(
        self,
        kind: str,
        paths: PathLike | Iterable[PathLike],
        *,
        allow_shrink: bool = False,
        dry_run: bool = False,
        progress: Progress | None = None,
        **options: Any,
    ) -> LoadSummary:
        """Load reference files, which all cohorts share. The keywords are as in `ingest`.

        Args:
            kind: probes, tss, genes, islands, cytobands, network, gene-sets, mask, regions, cell-types, model or
                addresses.
            **options: `genome`, `name`, `platform`, `where`, `sheet` and `encoding`.
        """
        return loading.load_reference_files(
            self._connections, kind, paths, options, allow_shrink=allow_shrink, dry_run=dry_run, progress=progress
        )

    def load(self, sources: Sequence[Source], **options: Any) -> LoadSummary:
        """Load sources of any kinds in one commit.

        Args:
            **options: `replace`, `allow_unmatched`, `allow_shrink`, `dry_run` and `progress`, as in `ingest`.
        """
        return loading.load_sources(self._connections, sources, **options)

    def exclude(self, *ids: str, cohort: str, reason: str, where: str | None = None) -> dict[str, int]:
        """Remove samples or patients from every view, by ID or by SQL condition. The rule persists across reloads.

        Returns:
            The total number of `patients` and `samples` of `cohort` that are now excluded.
        """
        with self._connections.begin_transaction() as writer:
            return curation.add_exclusions(writer, cohort, ids, where, reason)

    def include(self, *ids: str, cohort: str, where: str | None = None) -> dict[str, int]:
        """Undo the exclusions that were made with `ids` or `where`, and return the totals as `exclude` does."""
        with self._connections.begin_transaction() as writer:
            return curation.remove_exclusions(writer, cohort, ids, where)

    def create_split(
        self,
        name: str,
        *,
        cohort: str,
        fraction: float | None = None,
        stratify: Sequence[str] = (),
        seed: int = 1,
        query: str | None = None,
    ) -> dict[str, int]:
        """Split patients into train and test, and return each part's size. Later loads reassign no patient.

        Args:
            fraction: The fraction of patients in train. Defaults to 0.7.
            stratify: Columns within each of whose values `fraction` holds.
            seed: The seed of the assignment.
            query: Instead of `fraction`, a query with the columns `patient_id` and `part`.
        """
        with self._connections.begin_transaction() as writer:
            return curation.create_split(writer, cohort, name, fraction, list_names(stratify), seed, query)

    def drop(
        self,
        *,
        cohort: str | None = None,
        source: PathLike | None = None,
        split: str | None = None,
        reference: str | None = None,
        run: int | str | Iterable[int | str] | None = None,
        stale: bool = False,
        superseded: bool = False,
    ) -> curation.DropResult:
        """Delete runs, a kind of reference, a source's data, a split of `cohort`, or else the whole of `cohort`.

        `stale` and `superseded` apply to `cohort` or all cohorts. They keep pinned runs, and what a kept run read.

        Args:
            run: One or more runs, by number or name.
            stale: Delete the runs whose inputs have changed.
            superseded: Delete each run that a later one repeats with the same parameters.
        """
        source_name = None if source is None else str(source)
        run_keys = (
            None if run is None else [run] if isinstance(run, str) or not isinstance(run, Iterable) else list(run)
        )
        with self._connections.begin_transaction() as writer:
            return curation.drop_target(
                writer, cohort, source_name, split, reference, run_keys, stale=stale, superseded=superseded
            )

    def run(
        self,
        analysis: str,
        *,
        cohort: str | Sequence[str] | None = None,
        all_cohorts: bool = False,
        name: str | None = None,
        draws: Mapping[str, Any] | None = None,
        rerun: bool = False,
        **params: Any,
    ) -> Run:
        """Run `analysis` on `cohort` and store its results, or return the stored run that is identical.

        Args:
            cohort: One cohort, or a list of several.
            all_cohorts: Use every cohort, in place of `cohort`.
            name: Pins the model under this name, for `score`.
            draws: Values that replace named random draws, to replay those of another program.
            rerun: Fit and store a new run even if one has the same inputs, parameters, seed, version and name.
            **params: The options of the analysis's command, with underscores for dashes.
        """
        cohorts = select_cohorts(self._connections, cohort, all_cohorts)
        return run_analysis(self._connections, analysis, cohorts, name, draws, params, rerun=rerun)

    def score(self, model: int | str, *, cohort: str | Sequence[str] | None = None, **params: Any) -> Run:
        """Apply and evaluate `model`: a run's number or name, a published model, or loaded coefficients."""
        return self.run("score", cohort=cohort, model=model, **params)

    def get_run(self, run: int | str) -> Run:
        """Return a stored run by its number or pinned name."""
        return get_run(self._connections, run)

    def report(
        self,
        run: int | str | Run | None = None,
        output: PathLike | None = None,
        *,
        cohort: str | None = None,
        links: Iterable[PathLike] = (),
        figures: PathLike | None = None,
    ) -> Path:
        """Write a self-contained HTML page to `output`, and return its absolute path.

        Args:
            run: The run to report. None gives an overview of the warehouse.
            cohort: Restricts the overview to one cohort.
            links: Other pages for the overview to link to.
            figures: A directory that also receives each figure, as PDF, SVG and PNG.
        """
        return pages.write_report(self._connections, run, output, cohort, links, figures)

    def gene(
        self,
        symbol: str,
        output: PathLike | None = None,
        *,
        cohort: str | Sequence[str] | None = None,
        all_cohorts: bool = False,
        endpoint: str | None = None,
        where: str | None = None,
        probes: Sequence[str] = (),
    ) -> Path:
        """Write an HTML page on a gene's methylation, expression, mutations and survival, and return its path.

        Args:
            symbol: A current or previous symbol, or an Entrez or Ensembl ID.
            cohort: One cohort, or a list of several, which are set side by side.
            all_cohorts: Use every cohort, in place of `cohort`.
            endpoint: The survival endpoint. Defaults to `os`.
            where: A SQL condition on patient, sample and clinical columns that selects the samples.
            probes: The probes whose mean represents the gene. Defaults to those of its promoter.
        """
        cohorts = select_cohorts(self._connections, cohort, all_cohorts)
        return pages.write_gene_page(self._connections, symbol, output, cohorts, endpoint, where, probes)

    def explore(self, **limits: Any) -> Exploration:
        """Return the read-only API behind `methylhouse serve`: search, plots, survival and paged tables.

        Args:
            **limits: `timeout_seconds`, `memory_bytes`, `displayed_rows` and `saved_rows` of each query.
        """
        return Exploration(self._connections, QueryLimits(**limits))

    def status(self) -> WarehouseStatus:
        """Return the cohorts, sources and latest runs, and the last sync of each configuration file."""
        return read_status(self._store, self._connections.get_snapshot)

    def sync(
        self,
        config: PathLike = DEFAULT_CONFIG_PATH,
        *,
        dry_run: bool = False,
        prune: bool = False,
        allow_shrink: bool = False,
        reports: PathLike | None = None,
        progress: Progress | None = None,
    ) -> SyncReport:
        """Bring the warehouse to the state that the TOML file `config` declares.

        A failed step raises nothing, since the other steps continue: see `SyncReport.failures`.

        Args:
            dry_run: Report what would change, but download and write nothing.
            prune: Remove the sources, exclusions and splits that a sync created and that are no longer declared.
            allow_shrink: Accept a source that lost more than a quarter of its data.
            reports: The directory for the page of each run that the sync makes. Overrides `[reports]` of `config`.
        """
        return syncing.sync_warehouse(
            self._connections,
            Path(config),
            dry_run=dry_run,
            prune=prune,
            allow_shrink=allow_shrink,
            reports=reports,
            progress=progress,
        )

    def fetch(
        self,
        name: str,
        *,
        cohort: str | None = None,
        via: Literal["xena", "gdc"] = "xena",
        kind: str | None = None,
        replace: bool = False,
        cache: PathLike | None = None,
        addresses: Mapping[str, str] | None = None,
        retries: int = DEFAULT_RETRY_COUNT,
        allow_shrink: bool = False,
        progress: Progress | None = None,
    ) -> SyncReport:
        """Download and load public data. `replace` is as in `ingest`, and `allow_shrink` as in `sync`.

        Args:
            name: A GDC project such as TCGA-PRAD, a Xena dataset, or a GEO series such as GSE41169.
            cohort: Defaults to `name` in lowercase.
            via: The service to download a project from.
            kind: Restricts a project to one kind of data.
            cache: The download directory. Defaults to `methylhouse-downloads` beside the warehouse.
            addresses: Base URLs that override the defaults, by service name.
            retries: The number of further attempts after a failed request.
        """
        return syncing.fetch_cohort(
            self._connections,
            name,
            syncing.create_downloads_config(cache, addresses, retries),
            cohort=cohort,
            service=via,
            kind=kind,
            replace=replace,
            allow_shrink=allow_shrink,
            progress=progress,
        )

    def fetch_references(
        self,
        genome: str | None = None,
        *,
        kind: str | None = None,
        platform: str | None = None,
        cache: PathLike | None = None,
        addresses: Mapping[str, str] | None = None,
        retries: int = DEFAULT_RETRY_COUNT,
        allow_shrink: bool = False,
        progress: Progress | None = None,
    ) -> SyncReport:
        """Download and load the annotation, network and gene sets. The keywords are as in `fetch`.

        Args:
            genome: Defaults to the warehouse's genome, else hg19.
            kind: One kind of reference. `addresses`, the array designs for IDAT files, is fetched only if named.
            platform: Fetch only the addresses of this array.
        """
        downloads = syncing.create_downloads_config(cache, addresses, retries)
        return syncing.fetch_references(
            self._connections,
            genome,
            downloads,
            kind=kind,
            platform=platform,
            allow_shrink=allow_shrink,
            progress=progress,
        )

    def schedule(
        self,
        config: PathLike = DEFAULT_CONFIG_PATH,
        *,
        every: str = "daily",
        log: PathLike | None = None,
        systemd: bool = False,
    ) -> ScheduleResult:
        """Add a sync of `config` to the user's crontab.

        Args:
            every: `daily`, `weekly` or five cron fields.
            log: The file that receives the sync's output. Defaults to `<warehouse>.sync.log`.
            systemd: Install nothing, and return the text of a service and a timer instead.
        """
        return schedule_sync(self._store, config, every, log, systemd=systemd)

    def schedules(self) -> list[str]:
        """Return the crontab lines of the scheduled syncs, for any warehouse."""
        return list_cron_jobs()

    def unschedule(self, config: PathLike = DEFAULT_CONFIG_PATH) -> bool:
        """Remove the sync of `config` from the crontab, and return whether there was one."""
        return remove_cron_job(Path(config).expanduser())

    def check(self) -> IntegrityReport:
        """Scan the whole file for damage and orphan rows, and compare each loaded file with its checksum."""
        with self._connections.acquire_store() as store:
            return check_integrity(store)

    def backup(self, target: PathLike | None = None, *, replace: bool = False) -> Path:
        """Copy the last commit without blocking writers, and return the copy's path.

        Args:
            target: A file or directory. Defaults to a dated name beside the warehouse.
            replace: Overwrite an earlier backup of this warehouse.
        """
        return maintenance.back_up_file(self._connections, target, replace=replace)

    def compact(self) -> CompactionResult:
        """Reclaim the space of replaced data and merge narrow batches. Return the bytes before and after."""
        return maintenance.compact_file(self._connections)

    def export(
        self,
        name: str,
        path: PathLike,
        *,
        cohort: str | None = None,
        run: int | str | Run | None = None,
        where: str | None = None,
        matrix: bool = False,
        text: Literal["guarded", "spreadsheet", "raw"] = "guarded",
    ) -> None:
        """Write the view `name` to `path`, which ends in .parquet, .tsv, .csv, .json, .bed or .xlsx.

        Args:
            cohort: Restricts the rows to one cohort. Required with `matrix`.
            run: Restricts the rows to one run.
            where: A SQL condition on the view's columns or, with `matrix`, on those of patients and samples.
            matrix: Write the assay `name` with one column per sample.
            text: For CSV and TSV. `guarded` puts an apostrophe before text that a spreadsheet would run as a formula,
                `spreadsheet` also preserves 007 and MARCH1, and `raw` changes nothing.
        """
        with self._connections.acquire_store() as store:
            run_key = None if run is None else get_run_key(run)
            export_data(
                store, name, Path(path), cohort=cohort, run=run_key, where=where, as_matrix=matrix, text_mode=text
            )

    def export_run(
        self,
        run: int | str | Run,
        path: PathLike | None = None,
        *,
        format: Literal["tsv", "csv", "json", "parquet", "xlsx"] | None = None,
        text: Literal["guarded", "spreadsheet", "raw"] = "guarded",
    ) -> Path:
        """Write all tables of `run`, with a description of each column, and return the output's absolute path.

        Args:
            path: A workbook that ends in .xlsx, or else a directory. Defaults to `run-<number>-<analysis>`.
            format: The format of a directory's files. Defaults to `tsv`.
            text: As in `export`.
        """
        with self._connections.acquire_store() as store:
            return export_run(store, get_run_key(run), None if path is None else Path(path), format, text)
