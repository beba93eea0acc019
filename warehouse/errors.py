"""Errors that a user can correct. Commands print them as one line, without a traceback."""

import difflib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from methylhouse.warehouse.messages import Message, Option, OptionFormatter, format_python_option, render_message

_MAX_LISTED_NAMES = 20


class MethylhouseError(Exception):
    """Base class of every error that methylhouse raises deliberately.

    Attributes:
        message: The cause and the remedy. `str(error)` spells its options as Python keywords.
    """

    def __init__(self, message: Message) -> None:
        self.message = message

    @property
    def options(self) -> tuple[Option, ...]:
        """The options that the message refers to, in order."""
        options = []

        def collect_option(option: Option) -> str:
            options.append(option)
            return ""

        render_message(self, collect_option)
        return tuple(options)

    def __str__(self) -> str:
        return render_message(self)


class InputError(MethylhouseError):
    """A file cannot be parsed as the requested kind of data.

    Attributes:
        cause: The message without the file and line.
        path: The file, if the error concerns exactly one.
        line: The 1-based line number, if the error concerns one line.
    """

    def __init__(self, message: Message, *, path: Path | None = None, line: int | None = None) -> None:
        location = "" if path is None else f"{path}: " if line is None else f"{path}, line {line}: "
        super().__init__(t"{location}{message}")
        self.cause, self.path, self.line = message, path, line

    def drop_context(self) -> Self:
        """Release the traceback, whose frames may hold a file's content, so that the error can be kept."""
        self.__traceback__ = self.__context__ = None
        return self


class InvalidFilesError(InputError):
    """Several inputs of one load are invalid.

    Attributes:
        errors: The error of each.
    """

    def __init__(self, errors: Sequence[InputError]) -> None:
        message = t"{len(errors):,} inputs cannot be loaded:"
        for error in errors[:_MAX_LISTED_NAMES]:
            message += t"\n  {error}"
        if len(errors) > _MAX_LISTED_NAMES:
            message += t"\n  and {len(errors) - _MAX_LISTED_NAMES:,} more."
        super().__init__(message)
        self.errors = tuple(errors)

    @classmethod
    def from_errors(cls, errors: Sequence[InputError]) -> InputError:
        """Combine `errors` into one. A single error is returned unchanged."""
        flattened = [part for error in errors for part in (error.errors if isinstance(error, cls) else [error])]
        return flattened[0] if len(flattened) == 1 else cls(flattened)


class UsageError(MethylhouseError):
    """An option, a name or a query is invalid, or the cohort lacks the requested data."""


class SchedulerError(UsageError):
    """The Dask cluster cannot run the tasks."""


class StoreError(MethylhouseError):
    """The warehouse file cannot be opened or written."""


class UnknownNameError(UsageError):
    """A name is not among the valid ones.

    Attributes:
        kind: What the name should identify, such as `cohort` or `gene`.
        name: The name as given.
        suggestions: Up to three similar valid names.
    """

    def __init__(self, kind: str, name: object, valid_names: Iterable[object]) -> None:
        by_lowercase = {str(valid_name).lower(): str(valid_name) for valid_name in valid_names}
        self.kind, self.name = kind, str(name)
        matches = difflib.get_close_matches(self.name.lower(), by_lowercase, n=3)
        self.suggestions = tuple(by_lowercase[match] for match in matches)
        if self.suggestions:
            hint = f"Did you mean {' or '.join(self.suggestions)}?"
        elif len(by_lowercase) > _MAX_LISTED_NAMES:
            hint = "Nothing has a similar name."
        else:
            hint = f"Known: {', '.join(sorted(by_lowercase.values())) or 'none'}."
        super().__init__(f"No {kind} named {self.name!r}. {hint}")
        self.args = (kind, self.name, tuple(by_lowercase.values()))  # `valid_names` may be an unpicklable iterator


@render_message.register
def _render_error(error: MethylhouseError, format_option: OptionFormatter = format_python_option) -> str:
    return render_message(error.message, format_option)
