"""Messages that refer to options without spelling them for one interface.

A message is a template string. Each interface supplies the spelling of its `Option` values: the same message reads
`replace=True` in Python, `--replace` on the command line and `replace = true` for a configuration file.
"""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from functools import singledispatch
from string.templatelib import Interpolation, Template, convert

type Message = str | Template
type OptionFormatter = Callable[[Option], str]


@dataclass(frozen=True)
class Option:
    """A reference to an option, for interpolation into a message.

    Attributes:
        name: The Python keyword, such as `allow_unmatched`.
        value: The value to suggest: True or False for a switch, or None to refer to the option alone.
    """

    name: str
    value: object = None


def format_python_option(option: Option) -> str:
    """Spell `option` as a Python keyword argument."""
    return f"`{option.name}`" if option.value is None else f"`{option.name}={option.value!r}`"


def format_command_option(option: Option) -> str:
    """Spell `option` as it is typed in a shell: for commands, and for the command line that a report shows."""
    flag = option.name.replace("_", "-")
    if option.value is None or isinstance(option.value, bool):
        return f"--no-{flag}" if option.value is False else f"--{flag}"
    return f"--{flag} {shlex.quote(str(option.value))}"


@singledispatch
def render_message(message: object, format_option: OptionFormatter = format_python_option) -> str:
    """Convert a message to text.

    Args:
        message: A string, a template, an `Option`, or a value of a registered type such as an error.
        format_option: Spells each `Option` for the calling interface.
    """
    return str(message)


@render_message.register
def _render_option(option: Option, format_option: OptionFormatter = format_python_option) -> str:
    return format_option(option)


@render_message.register
def _render_template(template: Template, format_option: OptionFormatter = format_python_option) -> str:
    return "".join(part if isinstance(part, str) else _render_interpolation(part, format_option) for part in template)


def _render_interpolation(interpolation: Interpolation[object], format_option: OptionFormatter) -> str:
    if interpolation.conversion or interpolation.format_spec:
        return format(convert(interpolation.value, interpolation.conversion), interpolation.format_spec)
    return render_message(interpolation.value, format_option)


@singledispatch
def render_html(result: object) -> str | None:
    """Convert a result of a registered type to HTML. For any other, None makes a notebook display its `repr`."""
    return None
