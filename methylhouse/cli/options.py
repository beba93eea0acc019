"""Options that several commands take."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import methylhouse


def complete_cohort_names(context: typer.Context) -> list[str]:
    """List the cohorts for shell completion, or nothing on an error, which completion cannot display."""
    path = context.params.get("db") or context.find_root().params.get("db")
    with (
        suppress(methylhouse.MethylhouseError),
        methylhouse.connect(path) as db,
        db.relation("FROM cohorts") as relation,
    ):
        return sorted(row[0] for row in relation.fetchall())
    return []


CohortOption = Annotated[
    str, typer.Option("--cohort", metavar="NAME", help="The cohort.", autocompletion=complete_cohort_names)
]
CohortsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--cohort", metavar="NAME", help="The cohort. Repeat it for several.", autocompletion=complete_cohort_names
    ),
]
AllCohortsOption = Annotated[bool | None, typer.Option("--all-cohorts", help="Use every cohort.")]
AllowShrinkOption = Annotated[
    bool, typer.Option("--allow-shrink", help="Accept a source that lost over a quarter of its data.")
]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Check and report, but write nothing.")]


def store_shared_options(
    context: typer.Context,
    db: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The warehouse. Default: $METHYLHOUSE_DB, else methylhouse.duckdb."),
    ] = None,
    threads: Annotated[int | None, typer.Option(metavar="N", help="Threads to use. Default: every core.")] = None,
    memory: Annotated[str | None, typer.Option(metavar="SIZE", help="The memory budget, such as 4GB.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run analyses on this Dask cluster.")] = None,
    verbose: Annotated[bool | None, typer.Option("--verbose", help="Log each step to standard error.")] = None,
) -> None:
    """Keep the shared options that precede the command's name. Those that follow it take precedence."""
    context.obj = {"db": db, "threads": threads, "memory": memory, "scheduler": scheduler, "verbose": verbose}
