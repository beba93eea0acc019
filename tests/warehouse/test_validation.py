"""Conversion of user input to dataclasses, and the errors for invalid input."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pytest

from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.messages import Option, format_command_option, render_message
from methylhouse.warehouse.validation import validate_dataclass


@dataclass(frozen=True, kw_only=True)
class ExampleOptions:
    unit: Literal["beta", "m", "none"] = "beta"
    fold_count: int = field(default=5, metadata={"minimum": 2, "maximum": 2**31 - 1})
    cutoff: float | None = field(default=None, metadata={"minimum": 0})
    sizes: tuple[int, ...] = field(default=(), metadata={"minimum": 1})
    columns: tuple[str, ...] | None = None
    model: str | None = None
    replace: bool = False

    def __post_init__(self):
        if self.replace and self.model:
            raise UsageError(t"{Option('replace', True)} conflicts with {Option('model')}.")


@dataclass(frozen=True, kw_only=True)
class ExampleSource:
    path: str
    options: ExampleOptions = field(default_factory=ExampleOptions, metadata={"rest": True})


@dataclass(frozen=True, kw_only=True)
class ExampleCohort:
    sources: tuple[ExampleSource, ...] = ()
    params: Mapping[str, Any] = field(default_factory=dict, metadata={"rest": True})


@dataclass(frozen=True, kw_only=True)
class ExampleConfig:
    cohorts: Mapping[str, ExampleCohort]


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("fold_count", "1e3", 1000),
        ("fold_count", np.int64(3), 3),
        ("cutoff", 1, 1.0),
        ("cutoff", "none", None),
        ("unit", "none", "none"),
        ("sizes", "2, 3,", (2, 3)),
        ("sizes", 4, (4,)),
        ("sizes", np.arange(1, 3), (1, 2)),
        ("columns", "none", ()),
        ("columns", None, None),
        ("model", 7, "7"),
        ("model", Path("model.tsv"), "model.tsv"),
    ],
)
def test_option_spellings_are_converted(name, value, expected):
    assert repr(getattr(validate_dataclass(ExampleOptions, {name: value}), name)) == repr(expected)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"unit": "x"}, "--unit must be one of beta, m, none, not 'x'."),
        ({"fold_count": "2.5"}, "--fold-count must be an integer, not 2.5."),
        ({"fold_count": True}, "--fold-count must be an integer, not True."),
        ({"fold_count": "1"}, "--fold-count must be at least 2, not 1."),
        ({"fold_count": 2**31}, "--fold-count must be at most 2147483647, not 2147483648."),
        ({"cutoff": "many"}, "--cutoff must be a number, not 'many'."),
        ({"cutoff": "inf"}, "--cutoff must be a finite number, not inf."),
        ({"sizes": "3,0"}, "--sizes must be at least 1, not 0."),
        ({"model": 1.5}, "--model must be a string, not 1.5."),
        ({"replace": "yes"}, "--replace must be true or false, not 'yes'."),
        ({"replace": True, "model": "a"}, "--replace conflicts with --model."),
    ],
)
def test_invalid_option_error_names_option(values, expected):
    with pytest.raises(UsageError) as raised:
        validate_dataclass(ExampleOptions, values)
    assert render_message(raised.value, format_command_option) == expected


def test_unknown_option_suggests_nearest_name():
    with pytest.raises(UnknownNameError) as raised:
        validate_dataclass(ExampleOptions, {"cutof": 1})
    assert (raised.value.kind, raised.value.suggestions) == ("parameter", ("cutoff",))


def test_strict_validation_builds_nested_dataclasses():
    document = {"cohorts": {"a": {"sources": {"path": "x", "columns": "a,b", "cutoff": 1}, "seed": 2}}}
    source = ExampleSource(path="x", options=ExampleOptions(columns=("a,b",), cutoff=1.0))
    expected = ExampleConfig(cohorts={"a": ExampleCohort(sources=(source,), params={"seed": 2})})
    assert repr(validate_dataclass(ExampleConfig, document, strict=True)) == repr(expected)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ({"path": "x", "fold_count": "3"}, ".fold_count must be an integer, not '3'."),
        ({"path": "x", "sizes": [1, True]}, ".sizes[2] must be an integer, not True."),
        ({"path": "x", "units": "m"}, ": No key named 'units'. Did you mean unit?"),
        ({"path": "x", "replace": True, "model": "a"}, ": `replace=True` conflicts with `model`."),
        ({}, ": the key path is missing."),
        ("x", " must be a table, not 'x'."),
    ],
)
def test_strict_error_starts_with_key_path(source, expected):
    with pytest.raises(UsageError) as raised:
        validate_dataclass(ExampleConfig, {"cohorts": {"a": {"sources": [{"path": "y"}, source]}}}, strict=True)
    assert str(raised.value) == f"cohorts.a.sources[2]{expected}"
