"""The `methylhouse` command."""

import atexit
import gc
import os

import typer

from methylhouse.cli import analyses, curation, demo, ingest, operations, pages, queries
from methylhouse.cli.options import store_shared_options
from methylhouse.cli.parsing import NonEmptyGroup
from methylhouse.cli.registration import format_epilog

app = typer.Typer(
    cls=NonEmptyGroup,
    help="A one-file DuckDB warehouse for cancer cohorts, with honest analyses.",
    epilog=format_epilog("methylhouse demo"),
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 120},
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.callback()(store_shared_options)
for module in (demo, ingest, queries, analyses, pages, curation, operations):
    app.add_typer(module.commands)


def main() -> None:
    """Run the command that `sys.argv` names."""
    # Analyses limit BLAS to one thread, so starting its thread pool would only add latency.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports allocate many objects that live until exit. Skip most garbage collections of them, and the final one.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    app(prog_name="methylhouse")
