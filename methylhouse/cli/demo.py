"""The `demo` command."""

import shlex
import shutil
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from methylhouse.cli.registration import register_command
from methylhouse.cli.terminal import print_message
from methylhouse.warehouse.errors import UsageError
lazy from methylhouse.demo import build_demo, events

commands = typer.Typer()


def _collect_resources(db: Path | None, **resources: Any) -> nullcontext[dict[str, Any]]:
    if db:
        raise UsageError("The demo creates its own warehouse, DIR/methylhouse.duckdb. Omit --db.")
    return nullcontext(resources)


@register_command(commands, "methylhouse demo demo", open_context=_collect_resources)
def demo(
    resources: dict[str, Any],
    directory: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="The output directory. An earlier demo in it is replaced.")
    ] = Path("demo"),
) -> None:
    """Run the analyses on a simulated cohort, offline."""
    for event in build_demo(directory, **resources):
        print_message(_format_event(event))


def _get_executable() -> str:
    """Return the command that starts this program: under `make demo`, its environment is not on the PATH."""
    return sys.argv[0] if Path(sys.argv[0]).name == "methylhouse" and not shutil.which("methylhouse") else "methylhouse"


def _format_event(event: events.DemoEvent) -> str:
    match event:
        case events.CohortLoaded():
            return (
                f"Loaded the simulated cohort {event.cohort} into {event.warehouse_path}. "
                f"{event.ground_truth_directory} lists the planted signal."
            )
        case events.PaperAnalysisFinished():
            return f"\n{event.analysis}: {event.finding}"
        case events.GeneralAnalysesFinished():
            runs = ", ".join(f"{analysis} {run_id}" for analysis, run_id in event.run_ids.items())
            return f"\nFurther runs, each of which `methylhouse report NUMBER` draws: {runs}."
        case events.DemoFinished():
            command = shlex.join([_get_executable(), "serve", "--db", str(event.warehouse_path)])
            return f"\nReport: {event.overview_path}\nExplore it in a browser: {command}"
