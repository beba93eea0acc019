"""Terminal output: results, errors, log records and progress bars."""

import functools
import sys
from collections.abc import Iterator
from contextlib import contextmanager
lazy import logging

import typer
lazy from rich.console import Console
lazy from rich.progress import Progress as ProgressBars

from methylhouse.ingest.summary import Progress
from methylhouse.warehouse.errors import MethylhouseError
from methylhouse.warehouse.messages import format_command_option, render_message


def print_message(message: object, *, to_stderr: bool = False) -> None:
    """Print a result, error or template, with its options spelled as flags."""
    typer.echo(render_message(message, format_command_option), err=to_stderr)


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Print a `MethylhouseError` from the block without a traceback, and exit with status 1."""
    try:
        yield
    except MethylhouseError as error:
        print_message(t"Error: {error}", to_stderr=True)
        raise typer.Exit(1) from None


@contextmanager
def log_to_stderr(*, verbose: bool) -> Iterator[None]:
    """Write the package's warnings, and its INFO records if `verbose`, to standard error during the block."""
    logger = logging.getLogger("methylhouse")
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%H:%M:%S"))
    previous_level = logger.level
    logger.setLevel(logging.INFO if verbose else logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)


@contextmanager
def show_progress() -> Iterator[Progress | None]:
    """Yield a callback that draws one bar per stage on standard error, or None if that is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    with ProgressBars(console=Console(stderr=True), transient=True) as bars:
        get_task_id = functools.cache(lambda stage: bars.add_task(stage, total=1))
        yield lambda stage, fraction: bars.advance(get_task_id(stage), fraction)
