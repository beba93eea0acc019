"""Validation of user input against a dataclass, with pydantic.

A field's type is `bool`, `int`, `float`, `str`, `Any`, a `Literal`, a dataclass, `tuple[T, ...]`, `Mapping[str, T]` or
`T | None`. These keys of the field's `metadata` are read:

- `minimum`, `maximum`: inclusive bounds of a number, or of each number in a tuple.
- `rest`: if true, the field receives the keys that no other field declares. Its type is a mapping, which accepts any
  key, or a dataclass, which accepts the names of its fields.

pydantic is imported at the first validation, so importing this module is cheap.
"""

import dataclasses
import functools
import typing
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import PurePath
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, cast, get_args, get_origin, get_type_hints

lazy import pydantic
lazy from pydantic_core import ErrorDetails

from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.variable_names import split_outside_parentheses

# Keyed by the first word of pydantic's error type: `int` covers `int_type`, `int_parsing` and `int_from_float`.
_EXPECTED_TYPES = frozendict(
    bool="true or false",
    dict="a table",
    finite="a finite number",
    float="a number",
    int="an integer",
    string="a string",
)


def validate_dataclass[T](cls: type[T], values: Mapping[str, object], *, strict: bool = False) -> T:
    """Validate `values` and construct `cls` from them.

    Args:
        cls: A dataclass. Its `__post_init__` may raise `UsageError`.
        values: Values by field name. Omitted fields take their defaults. A scalar is accepted as a 1-tuple.
        strict: False for command options and Python keywords: numbers may be strings, a tuple may be a comma-separated
            string or any iterable, `"none"` is None or the empty tuple, and errors refer to an `Option`. True for a
            parsed document such as TOML: no string is converted, and errors start with the key's path, whose indexes
            are 1-based (`cohorts.a.sources[1].unit`).

    Raises:
        UsageError: For the first invalid value. Without `strict`, an unknown name is an `UnknownNameError`, and an
            error from `__post_init__` is raised unchanged.
    """
    try:
        return cast("T", _create_adapter(cast("Any", cls), strict).validate_python(values))
    except pydantic.ValidationError as error:
        raise _translate_error(error.errors()[0], strict) from None


def strip_optional(annotation: Any) -> Any:
    """Return `T` for the annotation `T | None`, and any other annotation unchanged."""
    if isinstance(annotation, UnionType):
        return next(member for member in get_args(annotation) if member is not NoneType)
    return annotation


@functools.cache
def _create_adapter(cls: Any, strict: bool) -> pydantic.TypeAdapter[Any]:
    return pydantic.TypeAdapter(_annotate_dataclass(cls, strict))


def _annotate_dataclass(cls: Any, strict: bool) -> Any:
    """Build the pydantic type that validates a mapping of field values and constructs `cls`."""
    annotations = _annotate_fields(cls, strict)
    rest_name = next((field.name for field in dataclasses.fields(cls) if field.metadata.get("rest")), None)
    rest_type = get_type_hints(cls)[rest_name] if rest_name else None
    accepts_any_key = get_origin(rest_type) is Mapping
    rest_annotations = _annotate_fields(rest_type, strict) if rest_type and not accepts_any_key else {}
    valid_keys = annotations.keys() | rest_annotations.keys()

    def reject_unknown_keys(values: object) -> object:
        if isinstance(values, Mapping) and not accepts_any_key and (unknown_keys := values.keys() - valid_keys):
            raise ValueError(UnknownNameError("key" if strict else "parameter", min(unknown_keys), valid_keys))
        return values

    def construct_instance(values: dict[str, Any]) -> object:
        arguments = {key: value for key, value in values.items() if key in annotations}
        with _wrap_usage_error():
            if rest_name and rest_type:
                rest = {key: value for key, value in values.items() if key not in annotations}
                arguments[rest_name] = rest if accepts_any_key else rest_type(**rest)
            return cls(**arguments)

    typed_dict = cast("Any", typing.TypedDict)(cls.__name__, rest_annotations | annotations)
    return Annotated[
        pydantic.with_config(extra="allow")(typed_dict),
        pydantic.BeforeValidator(reject_unknown_keys),
        pydantic.AfterValidator(construct_instance),
    ]


def _annotate_fields(cls: Any, strict: bool) -> dict[str, Any]:
    """Build the pydantic type of each field of `cls`, except the `rest` field."""
    hints = get_type_hints(cls)
    annotations = {}
    for field in dataclasses.fields(cls):
        if field.init and not field.metadata.get("rest"):
            annotation = _annotate_value(hints[field.name], field.metadata, strict)
            is_required = field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
            annotations[field.name] = annotation if is_required else NotRequired[annotation]
    return annotations


def _annotate_value(hint: Any, metadata: Mapping[str, Any], strict: bool) -> Any:
    """Add the accepted spellings, and the bounds in `metadata`, to the type `hint`."""
    origin, annotation = get_origin(hint), hint
    if isinstance(hint, UnionType):
        member = strip_optional(hint)
        annotation = _annotate_value(member, metadata, strict) | None
        # For a tuple, "none" is the empty tuple and not the default that None stands for.
        if strict or get_origin(member) is tuple:
            return annotation
        return Annotated[annotation, pydantic.BeforeValidator(_parse_none)]
    if origin is tuple:
        annotation = origin[_annotate_value(get_args(hint)[0], metadata, strict), ...]
        return Annotated[annotation, pydantic.BeforeValidator(_wrap_scalar if strict else _parse_list)]
    if origin is Mapping:
        return cast("Any", dict)[str, _annotate_value(get_args(hint)[1], metadata, strict)]
    if origin is Literal or hint is Any:
        return hint
    if dataclasses.is_dataclass(hint):
        return _annotate_dataclass(hint, strict)
    if hint in (int, float):
        finite = pydantic.Field(allow_inf_nan=False) if hint is float else pydantic.Field()
        annotation = Annotated[hint, finite, pydantic.Field(ge=metadata.get("minimum"), le=metadata.get("maximum"))]
    annotation = Annotated[annotation, pydantic.Strict()]
    if strict or hint is bool:
        return annotation
    return Annotated[annotation, pydantic.BeforeValidator(_parse_string if hint is str else _parse_number)]


def _parse_none(value: object) -> object:
    return None if isinstance(value, str) and value == "none" else value


def _wrap_scalar(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _parse_list(value: object) -> object:
    if isinstance(value, str):
        return [] if value == "none" else list(filter(None, map(str.strip, split_outside_parentheses(value, ","))))
    return list(value) if isinstance(value, Iterable) else [value]


def _parse_string(value: object) -> object:
    """Accept a path, or an integer such as a run number, as a string."""
    return str(value) if isinstance(value, int | PurePath) and not isinstance(value, bool) else value


def _parse_number(value: Any) -> object:
    """Convert a string or NumPy scalar to a number. An integral value such as `1e3` becomes an `int`."""
    if not isinstance(value, bool):
        with suppress(TypeError, ValueError, OverflowError):
            number = float(value)
            return int(number) if number.is_integer() else number
    return value


@contextmanager
def _wrap_usage_error() -> Iterator[None]:
    """Wrap a `UsageError` in the `ValueError` to which pydantic attaches a location."""
    try:
        yield
    except UsageError as error:
        raise ValueError(error) from None


def _translate_error(details: ErrorDetails, strict: bool) -> UsageError:
    """Convert one pydantic error to a one-line `UsageError`."""
    location, error_type, context = details["loc"], details["type"], details.get("ctx", {})
    if error_type == "value_error":
        cause = context["error"].args[0] if context["error"].args else None
        error = cause if isinstance(cause, UsageError) else UsageError(str(context["error"]))
        return UsageError(t"{_format_location(location)}: {error}") if strict else error
    if error_type == "missing" and strict:
        return UsageError(f"{_format_location(location[:-1])}: the key {location[-1]} is missing.")

    subject = _format_location(location) if strict else Option(str(location[0]))
    match error_type:
        case "missing":
            return UsageError(t"{subject} is required.")
        case "literal_error":
            expected = "one of " + context["expected"].replace(" or ", ", ").replace("'", "")
        case "greater_than_equal":
            expected = f"at least {context['ge']:.15g}"
        case "less_than_equal":
            expected = f"at most {context['le']:.15g}"
        case _:
            expected = _EXPECTED_TYPES.get(error_type.partition("_")[0], "valid")
    return UsageError(t"{subject} must be {expected}, not {details['input']!r}.")


def _format_location(location: tuple[int | str, ...]) -> str:
    path = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location)
    return path.removeprefix(".") or "At the top level"
