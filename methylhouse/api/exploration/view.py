"""The answer to an exploratory question."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure

from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.warehouse.messages import Option, format_command_option


@dataclass(frozen=True, kw_only=True)
class View:
    """Figures and tables, with the code that reproduces them. All text is plain.

    Attributes:
        title: The heading.
        subtitle: The line above the heading.
        finding: The result, in a few sentences.
        warnings: Reasons to doubt the finding.
        sections: The figures and tables.
        cohort: The cohort of the samples in the tables, unless they have a `cohort` column.
        command: The equivalent shell command, if there is one.
        python: The equivalent Python call, if no command is.
        sql: The query of the underlying rows.
    """

    title: str
    subtitle: str = ""
    finding: str = ""
    warnings: Sequence[str] = ()
    sections: Sequence[Section] = ()
    cohort: str | None = None
    command: str | None = None
    python: str | None = None
    sql: str | None = None

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables, by caption."""
        return {item.caption: item.rows for part in self.sections for item in part.items if isinstance(item, DataTable)}

    @property
    def figures(self) -> dict[str, Figure]:
        """The figures, by caption."""
        return {item.caption: item.figure for part in self.sections for item in part.items if isinstance(item, Chart)}


def format_command(*arguments: str, **options: str | None) -> str:
    """Format a `methylhouse` command line, without the `options` that are None or empty."""
    flags = [format_command_option(Option(name, value)) for name, value in options.items() if value]
    return " ".join([shlex.join(["methylhouse", *arguments]), *flags])


def format_call(method: str, *arguments: object, **keywords: object) -> str:
    """Format a call of an `Exploration` method, without the `keywords` that are None or empty."""
    parts = [*map(repr, arguments), *(f"{name}={value!r}" for name, value in keywords.items() if value)]
    return f"db.explore().{method}({', '.join(parts)})"
