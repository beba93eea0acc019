"""Registration of commands, each with the shared options, one-line errors and an example in its help."""

import functools
import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import typer

import methylhouse
from methylhouse.cli.options import store_shared_options
from methylhouse.cli.parsing import NonEmptyCommand
from methylhouse.cli.terminal import exit_on_error, log_to_stderr
lazy from methylhouse.warehouse.interrupts import TERMINATION_SIGNALS, handle_interrupts

_SHARED_PARAMETERS = [
    parameter.replace(kind=parameter.KEYWORD_ONLY, default=None)
    for parameter in inspect.signature(store_shared_options).parameters.values()
]


def format_epilog(example: str) -> str:
    """Return the end of a command's help. The backspace character tells click not to wrap `example`."""
    return f"\b\nExample:\n  {example}"


def create_group(parent: typer.Typer, name: str, help: str, example: str) -> typer.Typer:
    """Add a group of subcommands called `name` to `parent`, and return it."""
    group = typer.Typer(help=help, epilog=format_epilog(example), no_args_is_help=True)
    parent.add_typer(group, name=name)
    return group


def create_parameter(name: str, annotation: Any, default: Any = inspect.Parameter.empty) -> inspect.Parameter:
    """Return a keyword-only parameter for `set_signature`. Without a `default` it is required."""
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


def set_signature(function: Callable[..., None], parameters: list[inspect.Parameter]) -> None:
    """Replace the signature from which typer derives the options of `function`."""
    vars(function)["__signature__"] = inspect.Signature(parameters)
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}


def _connect_warehouse(db: Path | None, **resources: Any) -> methylhouse.Warehouse:
    return methylhouse.connect(db, **resources)


def register_command[F: Callable[..., None]](
    group: typer.Typer,
    example: str,
    name: str | None = None,
    open_context: Callable[..., AbstractContextManager[Any]] = _connect_warehouse,
) -> Callable[[F], F]:
    """Return a decorator that registers a function as a command. Its docstring is the command's help.

    Args:
        group: The parent command.
        example: A whole command line, shown at the end of the help.
        name: Defaults to the function's name.
        open_context: Receives `db`, `threads`, `memory` and `scheduler`, and provides the function's first argument.
    """

    def register_function(function: F) -> F:
        @functools.wraps(function)
        def run_command(context: typer.Context, **arguments: Any) -> None:
            shared_options = dict(context.obj)
            for option_name in context.obj:
                if (value := arguments.pop(option_name)) is not None:
                    shared_options[option_name] = value
            verbose = bool(shared_options.pop("verbose"))
            with (
                log_to_stderr(verbose=verbose),
                exit_on_error(),
                handle_interrupts(TERMINATION_SIGNALS),
                open_context(**shared_options) as first_argument,
            ):
                function(first_argument, **arguments)

        _, *parameters = inspect.signature(function).parameters.values()
        keyword_parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
        set_signature(run_command, [*keyword_parameters, *_SHARED_PARAMETERS])
        first_sentence = (function.__doc__ or "").split(". ")[0].rstrip(".") + "."
        group.command(name, cls=NonEmptyCommand, short_help=first_sentence, epilog=format_epilog(example))(run_command)
        return function

    return register_function
