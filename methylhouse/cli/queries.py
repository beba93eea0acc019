"""The `sql` and `status` commands."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from methylhouse.api import Warehouse
from methylhouse.cli.registration import register_command
from methylhouse.cli.terminal import print_message
lazy from methylhouse.cli.repl import print_query, run_repl

commands = typer.Typer()


@register_command(
    commands, "methylhouse sql \"SELECT gene, avg(beta) FROM promoter_methylation WHERE cohort = 'demo' GROUP BY 1\""
)
def sql(
    db: Warehouse,
    query: Annotated[str | None, typer.Argument(metavar="[QUERY]", help="Without one, a prompt opens.")] = None,
    format: Annotated[
        Literal["table", "csv", "tsv", "json", "parquet"] | None,
        typer.Option("--format", help="Default: a table, or the output file's suffix."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the result to a file.")
    ] = None,
    raw: Annotated[
        bool, typer.Option("--raw", help="In CSV and TSV, leave text such as =1+1 without its apostrophe.")
    ] = False,
) -> None:
    """Query the warehouse, read-only."""
    if query is None:
        run_repl(db, format or "table")
    elif output:
        db.save(query, output, format, raw=raw)
    else:
        print_query(db, query, format or "table", raw=raw)


@register_command(commands, "methylhouse status")
def status(db: Warehouse) -> None:
    """Show the cohorts, their sources, and which runs are stale."""
    print_message(db.status())
