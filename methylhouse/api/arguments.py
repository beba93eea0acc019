"""Argument types and checks that the API's functions share."""

import functools
import os
from collections.abc import Callable, Iterable
from inspect import CO_VARARGS
from types import FunctionType
from typing import Any

from methylhouse.warehouse.empty_values import reject_empty_options

type PathLike = str | os.PathLike[str]

_DATA_PARAMETERS = frozenset({"parameters", "draws"})  # these hold data, in which an empty string is valid


def list_names(names: str | Iterable[str]) -> list[str]:
    """Convert `names` to a list. A single string is one name, not a sequence of characters."""
    return [names] if isinstance(names, str) else list(names)


def reject_empty_arguments[T](cls: type[T]) -> type[T]:
    """Make every public method of `cls` raise `EmptyValueError` for an argument that is or contains an empty string."""
    for name, method in list(vars(cls).items()):
        if isinstance(method, FunctionType) and not name.startswith("_"):
            setattr(cls, name, _wrap_method(method))
    return cls


def _wrap_method(method: FunctionType) -> Callable[..., Any]:
    # `inspect.signature` would evaluate the annotations, and with them the lazy imports of numerical libraries.
    code = method.__code__
    positional_names = code.co_varnames[: code.co_argcount]

    @functools.wraps(method)
    def call_method(*arguments: Any, **keywords: Any) -> Any:
        values = dict(zip(positional_names, arguments, strict=False)) | keywords
        if code.co_flags & CO_VARARGS:
            values[code.co_varnames[code.co_argcount + code.co_kwonlyargcount]] = arguments[code.co_argcount :]
        reject_empty_options({name: value for name, value in values.items() if name not in _DATA_PARAMETERS})
        return method(*arguments, **keywords)

    return call_method
