"""The `sync`, `fetch`, `schedule`, `check`, `backup`, `compact` and `export` commands."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from methylhouse.api import Warehouse
from methylhouse.cli.formatting.operations import format_megabytes
from methylhouse.cli.ingest import reference_group
from methylhouse.cli.options import AllowShrinkOption, DryRunOption
from methylhouse.cli.registration import create_group, register_command
from methylhouse.cli.terminal import print_message, show_progress
from methylhouse.operations.defaults import DEFAULT_CONFIG_PATH, DEFAULT_RETRY_COUNT
from methylhouse.operations.results import SyncReport
from methylhouse.warehouse.assays import ASSAYS, Storage
from methylhouse.warehouse.errors import UsageError

commands = typer.Typer()
_schedule_group = create_group(
    commands, "schedule", "Run sync unattended.", "methylhouse schedule install --every daily"
)

_MATRIX_NAMES = " or ".join(name for name, assay in ASSAYS.items() if assay.storage is Storage.MATRIX)
_UNANNOTATED_ARRAYS_SQL = """
    FROM aliquots WHERE platform LIKE 'EPIC%' AND NOT EXISTS (
        FROM loads WHERE kind = 'probes' AND regexp_matches(source, platform || '[^v]'))"""
_ConfigArgument = Annotated[Path, typer.Argument(metavar="[FILE.toml]", help="The configuration file.")]
_KindOption = Annotated[str | None, typer.Option("--kind", metavar="KIND", help="Fetch only this kind of data.")]
_CacheOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The download cache. Default: methylhouse-downloads beside the warehouse."),
]
_AddressesOption = Annotated[
    list[str] | None, typer.Option("--address", metavar="NAME=URL", help="Override a service's base URL. Repeatable.")
]
_RetriesOption = Annotated[int, typer.Option(metavar="N", help="Further attempts after a failed request.")]


def _print_report(report: SyncReport) -> None:
    """Print `report`, then raise `UsageError` if any step failed."""
    print_message(report)
    if report.failures:
        first_failure, *other_failures = report.failures
        suffix = f" and {len(other_failures)} more" if other_failures else ""
        raise UsageError(f"Failed: {first_failure.subject}{suffix}. The causes are listed above.")


def _parse_addresses(addresses: list[str] | None) -> dict[str, str]:
    return {name: url for name, _, url in (address.partition("=") for address in addresses or ())}


@register_command(commands, "methylhouse sync methylhouse.toml --dry-run")
def sync(
    db: Warehouse,
    config: _ConfigArgument = DEFAULT_CONFIG_PATH,
    dry_run: DryRunOption = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove undeclared sources, exclusions and splits that a sync created.")
    ] = False,
    allow_shrink: AllowShrinkOption = False,
    reports: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the page of each run that the sync makes here.")
    ] = None,
) -> None:
    """Load what has changed in the declared sources, and rerun the declared analyses that depend on it."""
    with show_progress() as progress:
        report = db.sync(
            config, dry_run=dry_run, prune=prune, allow_shrink=allow_shrink, reports=reports, progress=progress
        )
    _print_report(report)


@register_command(commands, "methylhouse fetch TCGA-PRAD --cohort prad")
def fetch(
    db: Warehouse,
    name: Annotated[str, typer.Argument(metavar="NAME", help="A GDC project, a Xena dataset or a GEO series.")],
    cohort: Annotated[str | None, typer.Option("--cohort", metavar="NAME", help="Default: NAME in lower case.")] = None,
    via: Annotated[Literal["xena", "gdc"], typer.Option(help="Xena's matrices, or the GDC's own files.")] = "xena",
    kind: _KindOption = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace profiles from other sources.")] = False,
    cache: _CacheOption = None,
    addresses: _AddressesOption = None,
    retries: _RetriesOption = DEFAULT_RETRY_COUNT,
    allow_shrink: AllowShrinkOption = False,
) -> None:
    """Download a public cohort and load it."""
    with show_progress() as progress:
        report = db.fetch(
            name,
            cohort=cohort,
            via=via,
            replace=replace,
            kind=kind,
            cache=cache,
            addresses=_parse_addresses(addresses),
            retries=retries,
            allow_shrink=allow_shrink,
            progress=progress,
        )
    _print_report(report)
    if not db.arrow("FROM loads WHERE kind IN ('genes', 'probes')"):
        typer.echo("Next: `methylhouse reference fetch`, for gene symbols, promoters and the network.", err=True)
    elif db.arrow(_UNANNOTATED_ARRAYS_SQL):
        typer.echo("Next: `methylhouse reference fetch`, for the annotation of the EPIC probes.", err=True)


@register_command(reference_group, "methylhouse reference fetch --genome hg19", "fetch")
def fetch_references(
    db: Warehouse,
    genome: Annotated[str | None, typer.Option(metavar="BUILD", help="Default: the warehouse's, else hg19.")] = None,
    kind: _KindOption = None,
    platform: Annotated[
        str | None, typer.Option(metavar="NAME", help="Fetch only the addresses of this array, for IDAT files.")
    ] = None,
    cache: _CacheOption = None,
    addresses: _AddressesOption = None,
    retries: _RetriesOption = DEFAULT_RETRY_COUNT,
    allow_shrink: AllowShrinkOption = False,
) -> None:
    """Download and load the probe annotation and masks, genes, network and gene sets.

    `--kind addresses` fetches the array designs that IDAT files need instead.
    """
    with show_progress() as progress:
        report = db.fetch_references(
            genome,
            kind=kind,
            platform=platform,
            cache=cache,
            addresses=_parse_addresses(addresses),
            retries=retries,
            allow_shrink=allow_shrink,
            progress=progress,
        )
    _print_report(report)


@register_command(_schedule_group, "methylhouse schedule install --every '30 2 * * 1-5'")
def install(
    db: Warehouse,
    config: _ConfigArgument = DEFAULT_CONFIG_PATH,
    every: Annotated[str, typer.Option(metavar="daily|weekly|CRON", help="daily and weekly mean 03:00.")] = "daily",
    log: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: WAREHOUSE.sync.log.")] = None,
    systemd: Annotated[
        bool, typer.Option("--systemd", help="Print systemd units, and do not change the crontab.")
    ] = False,
) -> None:
    """Add a sync to your crontab."""
    print_message(db.schedule(config, every=every, log=log, systemd=systemd))


@register_command(_schedule_group, "methylhouse schedule show")
def show(db: Warehouse) -> None:
    """List the syncs in your crontab."""
    typer.echo("\n".join(db.schedules()) or "No sync is scheduled.")


@register_command(_schedule_group, "methylhouse schedule remove")
def remove(db: Warehouse, config: _ConfigArgument = DEFAULT_CONFIG_PATH) -> None:
    """Remove a configuration file's sync from your crontab."""
    typer.echo("Removed." if db.unschedule(config) else f"No sync of {config} is scheduled.")


@register_command(commands, "methylhouse check")
def check(db: Warehouse) -> None:
    """Scan the warehouse for damage and orphan rows, and list loaded files that have changed on disk."""
    report = db.check()
    print_message(report)
    if report.damage:
        raise typer.Exit(1)


@register_command(commands, "methylhouse backup before-release.duckdb")
def backup(
    db: Warehouse,
    target: Annotated[
        Path | None, typer.Argument(metavar="[FILE_OR_DIR]", help="Default: a dated name beside the warehouse.")
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite an earlier backup of this warehouse.")] = False,
) -> None:
    """Copy the last commit. Readers and writers need not stop."""
    typer.echo(db.backup(target, replace=replace))


@register_command(commands, "methylhouse compact")
def compact(db: Warehouse) -> None:
    """Reclaim the space of replaced data, and merge narrow batches."""
    bytes_before, bytes_after = db.compact()
    typer.echo(f"Compacted {db.path} from {format_megabytes(bytes_before)} to {format_megabytes(bytes_after)}.")


@register_command(commands, "methylhouse export methylation --matrix --cohort demo --output betas.parquet")
def export(
    db: Warehouse,
    name: Annotated[
        str | None, typer.Argument(metavar="[VIEW]", help="Such as patients, methylation or silencing.genes.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="PATH",
            help="Ends in .parquet, .tsv, .csv, .json, .bed or .xlsx. For a whole run, a directory or an .xlsx file.",
        ),
    ] = None,
    run: Annotated[
        str | None, typer.Option("--run", metavar="RUN", help="All tables of this run, or its rows of VIEW.")
    ] = None,
    format: Annotated[
        Literal["tsv", "csv", "json", "parquet", "xlsx"] | None,
        typer.Option(help="The format of a whole run's tables. Default: tsv."),
    ] = None,
    cohort: Annotated[str | None, typer.Option("--cohort", metavar="NAME", help="Only this cohort.")] = None,
    where: Annotated[str | None, typer.Option(metavar="SQL", help="Only these rows or, of a matrix, samples.")] = None,
    matrix: Annotated[bool, typer.Option("--matrix", help=f"{_MATRIX_NAMES}, a column per sample.")] = False,
    text: Annotated[
        Literal["guarded", "spreadsheet", "raw"],
        typer.Option(help="In CSV and TSV: guarded escapes formulas; spreadsheet also keeps 007 and MARCH1 as text."),
    ] = "guarded",
) -> None:
    """Write a view or a matrix to a file, or the tables of a run to a directory or a workbook."""
    if name is not None:
        if output is None or format:
            raise UsageError("A view needs --output, whose suffix selects the format. --format is for a whole run.")
        db.export(name, output, cohort=cohort, run=run, where=where, matrix=matrix, text=text)
        typer.echo(output)
    elif run is None:
        raise UsageError("Name a view, or pass --run for all tables of a run.")
    elif cohort or where or matrix:
        raise UsageError("--cohort, --where and --matrix apply to one view. Name it, or omit them.")
    else:
        typer.echo(db.export_run(run, output, format=format, text=text))
