"""The `split create`, `exclude` and `drop` commands."""

import sys
from typing import Annotated

import typer

from methylhouse.api import Warehouse
from methylhouse.cli.options import CohortOption
from methylhouse.cli.registration import create_group, register_command
from methylhouse.cli.terminal import print_message
from methylhouse.warehouse.errors import UsageError

commands = typer.Typer()
_split_group = create_group(
    commands, "split", "Split a cohort's patients.", "methylhouse split create half --cohort demo --fraction 0.5"
)


@register_command(
    _split_group, "methylhouse split create half --cohort demo --fraction 0.5 --stratify stage,os_event", "create"
)
def create_split(
    db: Warehouse,
    name: Annotated[str, typer.Argument(help="The split's name.")],
    cohort: CohortOption,
    fraction: Annotated[float | None, typer.Option(help="The fraction of patients in train. Default: 0.7.")] = None,
    stratify: Annotated[
        list[str] | None, typer.Option(metavar="COL,...", help="Keep the fraction within each value of these columns.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The seed of the random assignment.")] = 1,
    query: Annotated[
        str | None, typer.Option(metavar="SQL", help="A query with columns patient_id and part, instead of a fraction.")
    ] = None,
) -> None:
    """Create a split. Patients loaded later are assigned without reassigning any other."""
    columns = [column.strip() for value in stratify or () for column in value.split(",")]
    part_sizes = db.create_split(name, cohort=cohort, fraction=fraction, stratify=columns, seed=seed, query=query)
    typer.echo(f"Split {name}: {', '.join(f'{size:,} {part}' for part, size in part_sizes.items())}.")


@register_command(commands, "methylhouse exclude --cohort demo --where \"purity < 0.55\" --reason 'low purity'")
def exclude(
    db: Warehouse,
    cohort: CohortOption,
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Patients or samples.")] = None,
    where: Annotated[
        str | None, typer.Option(metavar="SQL", help="A condition on patient, sample and clinical columns.")
    ] = None,
    reason: Annotated[str | None, typer.Option(help="The reason. Required without --undo.")] = None,
    undo: Annotated[
        bool, typer.Option("--undo", help="Remove the exclusions made with these IDs or this condition.")
    ] = False,
) -> None:
    """Hide patients or samples from every view. The rule persists across reloads, and deletes nothing."""
    if undo:
        counts = db.include(*ids or (), cohort=cohort, where=where)
    elif reason is None:
        raise UsageError("An exclusion needs a reason. Pass --reason.")
    else:
        counts = db.exclude(*ids or (), cohort=cohort, where=where, reason=reason)
    typer.echo(f"Excluded from {cohort} in all: {counts['patients']:,} patients and {counts['samples']:,} samples.")


@register_command(commands, "methylhouse drop --cohort demo --split half")
def drop(
    db: Warehouse,
    cohort: Annotated[str | None, typer.Option(metavar="NAME", help="Alone, the whole cohort with its runs.")] = None,
    source: Annotated[str | None, typer.Option(metavar="PATH", help="The data of this file, directory or URL.")] = None,
    split: Annotated[str | None, typer.Option(metavar="NAME", help="A split of the cohort.")] = None,
    reference: Annotated[str | None, typer.Option(metavar="KIND", help="Every reference of this kind.")] = None,
    run: Annotated[list[str] | None, typer.Option("--run", metavar="RUN,...", help="Runs, by number or name.")] = None,
    stale: Annotated[bool, typer.Option("--stale", help="Every unpinned run whose inputs have changed.")] = False,
    superseded: Annotated[
        bool, typer.Option("--superseded", help="Every unpinned run that a later one repeats with the same parameters.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Drop a whole cohort without asking. Required without a terminal.")
    ] = False,
) -> None:
    """Delete a cohort, a source, a split, a reference or runs."""
    run_keys = [key.strip() for value in run for key in value.split(",")] if run else None
    is_whole_cohort = cohort and not (source or split or reference or run or stale or superseded)
    if is_whole_cohort and not yes:
        if not sys.stdin.isatty():
            raise UsageError(
                f"There is no terminal to confirm on. Pass --yes to drop all of cohort {cohort}, with its runs."
            )
        typer.confirm(f"Drop all of cohort {cohort}, with its runs?", abort=True, err=True)
    print_message(
        db.drop(
            cohort=cohort,
            source=source,
            split=split,
            reference=reference,
            run=run_keys,
            stale=stale,
            superseded=superseded,
        )
    )
