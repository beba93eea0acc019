"""Command classes that reject empty values. They check the raw text, because typer converts "" to the path "."."""

from typing import Any

from typer.core import TyperCommand, TyperGroup

from methylhouse.cli.terminal import exit_on_error
from methylhouse.warehouse.empty_values import EmptyValueError, find_empty_values


class NonEmptyCommand(TyperCommand):
    """A command whose options and arguments must not be empty."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Check `args` for empty values, then parse them into the context `ctx`."""
        _reject_empty_values(ctx, args)
        return super().parse_args(ctx, args)


class NonEmptyGroup(TyperGroup):
    """A group of commands whose own options must not be empty."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Check `args` for empty values, then parse them into the context `ctx`."""
        _reject_empty_values(ctx, args)
        return super().parse_args(ctx, args)


def _reject_empty_values(context: Any, arguments: list[str]) -> None:
    if context.resilient_parsing:  # shell completion
        return
    raw_values, _, parameters = context.command.make_parser(context).parse_args(list(arguments))
    with exit_on_error():
        for parameter in parameters:
            if any(find_empty_values(raw_values.get(parameter.name), parameter.name)):
                is_option = parameter.param_type_name == "option"
                raise EmptyValueError(parameter.opts[0] if is_option else f"The argument {parameter.name}")
