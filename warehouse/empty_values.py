"""The rejection of empty option values, such as an unset shell variable gives. Every interface uses it."""

from collections.abc import Iterator, Mapping

from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Message, Option


class EmptyValueError(UsageError):
    """An option, argument or key is an empty string or only spaces. `subject` names it in the message."""

    def __init__(self, subject: Message | Option) -> None:
        super().__init__(t"{subject} is empty. Give it a value, or omit it.")


def find_empty_values(value: object, location: str = "") -> Iterator[str]:
    """Yield the location of each empty string in `value`, which may nest mappings, lists, tuples and sets.

    Args:
        value: The value to search.
        location: The location of `value`. Those of its items extend it, as in `sources[1].path`, with 1-based indexes.
    """
    match value:
        case str() if not value.strip(" \r\n"):
            yield location
        case Mapping():
            for key, item in value.items():
                yield from find_empty_values(item, f"{location}.{key}" if location else str(key))
        case list() | tuple() | set():
            for index, item in enumerate(value, 1):
                yield from find_empty_values(item, f"{location}[{index}]")


def reject_empty_options(values: Mapping[str, object]) -> None:
    """Raise `EmptyValueError` for the first of `values`, by option name, that is or contains an empty string."""
    for name, value in values.items():
        if any(find_empty_values(value, name)):
            raise EmptyValueError(Option(name))
