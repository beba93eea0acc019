"""Syncs from a configuration file, and fetches, which are syncs of a generated configuration."""

import os
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from methylhouse.api.arguments import PathLike
from methylhouse.api.connections import ConnectionManager
from methylhouse.ingest.options import ADDRESSES_KIND, Options
from methylhouse.ingest.summary import Progress
from methylhouse.operations import journal
from methylhouse.operations.config_file import (
    CohortConfig,
    Config,
    DownloadsConfig,
    ReferenceConfig,
    SourceConfig,
    read_config,
)
from methylhouse.operations.coverage import count_coverage
from methylhouse.operations.results import RunOutcome, SyncReport, SyncStep, get_failure_outcome
from methylhouse.operations.sync import Synchronizer
from methylhouse.warehouse.errors import UnknownNameError
from methylhouse.warehouse.messages import Option
lazy from methylhouse.api.pages import write_run_page
lazy from methylhouse.ingest.services import xena

_PROJECT_SERVICES = ("xena", "gdc")
_DEFAULT_GENOME = "hg19"


def sync_warehouse(
    connections: ConnectionManager,
    config_path: Path,
    *,
    dry_run: bool,
    prune: bool,
    allow_shrink: bool,
    reports: PathLike | None,
    progress: Progress | None,
) -> SyncReport:
    """Apply the configuration at `config_path`, and record the sync in the journal. See `Warehouse.sync`."""
    config_path = config_path.expanduser().absolute()
    report = SyncReport(f"Sync of {config_path.resolve()}")
    connections.store.check_writable()
    with connections.acquire_store() as store, nullcontext() if dry_run else journal.record_sync(store.path, report):
        config = read_config(config_path)
        Synchronizer(store, config, config_path.parent, dry_run, prune, allow_shrink, progress).run_steps(report)
        if reports is not None:
            _write_reports(connections, report, Path(reports))
        elif config.reports:
            _write_reports(connections, report, config_path.parent / Path(config.reports.directory).expanduser())
    return report


def _write_reports(connections: ConnectionManager, report: SyncReport, directory: Path) -> None:
    """Write the page of each run that the sync made, and append a step for each to `report`."""
    outcomes = [step.outcome for step in report.steps if isinstance(step.outcome, RunOutcome)]
    for run_id in filter(None, (outcome.run_id for outcome in outcomes)):
        subject = f"report of run {run_id}"
        try:
            report.steps.append(SyncStep(subject, "changed", str(write_run_page(connections, run_id, directory))))
        except Exception as error:  # a sync runs unattended, so even a bug must not stop the other reports
            report.steps.append(SyncStep(subject, "failed", get_failure_outcome(error)))
    connections.close()


def create_downloads_config(
    cache: PathLike | None, addresses: Mapping[str, str] | None, retries: int
) -> DownloadsConfig:
    """Convert the download arguments of `Warehouse.fetch` to the `[downloads]` table."""
    cache_directory = None if cache is None else os.fspath(cache)
    return DownloadsConfig(cache=cache_directory, addresses=addresses or {}, retries=retries)


def fetch_cohort(
    connections: ConnectionManager,
    name: str,
    downloads: DownloadsConfig,
    *,
    cohort: str | None,
    service: str,
    kind: str | None,
    replace: bool,
    allow_shrink: bool,
    progress: Progress | None,
) -> SyncReport:
    """Download and load the project, dataset or series `name`. See `Warehouse.fetch`."""
    if service not in _PROJECT_SERVICES:
        raise UnknownNameError("service", service, _PROJECT_SERVICES)
    if not xena.is_dataset_name(name):
        name = name.upper()  # GDC project IDs and GEO accessions are uppercase.
    location: dict[str, Any] = {"geo" if name.startswith("GSE") else service: name}
    source = SourceConfig(kind=kind, replace=replace, **location)
    config = Config(cohorts={cohort or name.lower(): CohortConfig(sources=(source,))}, downloads=downloads)
    report = _run_fetch(connections, name, config, allow_shrink, progress)
    if not (kind or source.geo or xena.is_dataset_name(name)):
        report.notes.append(
            t"Copy number was not fetched, because its segments require a warehouse on hg38. "
            t"To add it, fetch again with {Option('kind', 'copy-number')}."
        )
    return report


def fetch_references(
    connections: ConnectionManager,
    genome: str | None,
    downloads: DownloadsConfig,
    *,
    kind: str | None,
    platform: str | None,
    allow_shrink: bool,
    progress: Progress | None,
) -> SyncReport:
    """Download and load the published references of `genome`. See `Warehouse.fetch_references`."""
    if genome is None and connections.store.exists():
        genome = connections.get_snapshot().fetch_value("SELECT min(genome) FROM main.loads")
    kind = kind or (ADDRESSES_KIND if platform else None)
    options = Options.from_mapping({"platform": platform})
    reference = ReferenceConfig(fetch=genome or _DEFAULT_GENOME, kind=kind, options=options)
    config = Config(references=(reference,), downloads=downloads)
    report = _run_fetch(connections, "references", config, allow_shrink, progress)
    if not kind:
        report.notes.append(
            t"Array designs were not fetched. For IDAT files, fetch again with {Option('kind', ADDRESSES_KIND)}."
        )
    return report


def _run_fetch(
    connections: ConnectionManager, label: str, config: Config, allow_shrink: bool, progress: Progress | None
) -> SyncReport:
    report = SyncReport(f"Fetch of {label}")
    connections.store.check_writable()
    with connections.acquire_store() as store:
        synchronizer = Synchronizer(
            store, config, Path.cwd(), allow_shrink=allow_shrink, progress=progress, is_manual=True
        )
        loads = synchronizer.run_steps(report)
        with store.open_snapshot() if store.exists() else nullcontext() as snapshot:
            report.coverage = count_coverage(snapshot, loads)
    if any(load.state != "failed" for load in loads):
        for index, load in enumerate(loads):
            if load.state == "failed" and load.source.is_optional:
                report.steps[index] = replace(load.step, state="skipped")
    # A fetch only adds data, so nothing is undeclared. It has no file, so no option is spelled as a TOML key.
    report.steps = [replace(step, config_keys=frozenset()) for step in report.steps if step.state != "undeclared"]
    return report
