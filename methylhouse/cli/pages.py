"""The `report`, `gene` and `serve` commands."""

import threading
from pathlib import Path
from typing import Annotated
lazy import webbrowser

import typer

from methylhouse.api import Warehouse
from methylhouse.cli.options import AllCohortsOption, CohortsOption, complete_cohort_names
from methylhouse.cli.registration import register_command
lazy from methylhouse.explorer.server import ExplorerServer

commands = typer.Typer()

_OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE.html", help="Where to write the page.")
]


@register_command(commands, "methylhouse report --output overview.html")
def report(
    db: Warehouse,
    run: Annotated[str | None, typer.Argument(metavar="[RUN]", help="A run's number or name.")] = None,
    output: _OutputOption = None,
    cohort: Annotated[
        str | None,
        typer.Option(
            "--cohort", metavar="NAME", help="An overview of this cohort alone.", autocompletion=complete_cohort_names
        ),
    ] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write each figure here, as PDF, SVG and PNG.")
    ] = None,
) -> None:
    """Write an HTML page for a run, or for the whole warehouse."""
    typer.echo(db.report(run, output, cohort=cohort, figures=figures))


@register_command(commands, "methylhouse gene MLH1 --cohort stad")
def gene(
    db: Warehouse,
    symbol: Annotated[str, typer.Argument(metavar="SYMBOL", help="A symbol, or an Entrez or Ensembl ID.")],
    cohort: CohortsOption = None,
    all_cohorts: AllCohortsOption = None,
    endpoint: Annotated[str | None, typer.Option(metavar="NAME", help="For survival. Default: os.")] = None,
    where: Annotated[
        str | None,
        typer.Option(metavar="SQL", help="Only samples that match, by patient, sample and clinical columns."),
    ] = None,
    probes: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="The probes that represent the gene. Default: its promoter's.")
    ] = None,
    output: _OutputOption = None,
) -> None:
    """Write an HTML page on one gene, in a cohort or across several."""
    probe_ids = (probes or "").replace(",", " ").split()
    typer.echo(
        db.gene(
            symbol,
            output,
            cohort=cohort,
            all_cohorts=bool(all_cohorts),
            endpoint=endpoint,
            where=where,
            probes=probe_ids,
        )
    )


@register_command(commands, "methylhouse serve --port 8765")
def serve(
    db: Warehouse,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="The port. Default: a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the address in the default browser.")] = True,
    timeout: Annotated[int, typer.Option(metavar="SECONDS", min=1, help="The time limit of a query.")] = 30,
) -> None:
    """Explore the warehouse in a browser, read-only, until Ctrl-C."""
    with db.explore(timeout_seconds=timeout) as exploration:
        server = ExplorerServer(exploration, port)
        typer.echo(server.url)
        typer.echo(f"Serving {db.path} at this address, to this computer only. Ctrl-C stops it.", err=True)
        if browser:
            # A text-mode browser blocks the call until it exits.
            threading.Thread(target=webbrowser.open, args=[server.launch_url], daemon=True).start()
        server.serve_requests()
