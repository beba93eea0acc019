"""Results of queries and runs. `methylhouse.cli.formatting` defines their text."""

from dataclasses import dataclass, field
from typing import NamedTuple

from methylhouse.warehouse.errors import UnknownNameError
from methylhouse.warehouse.messages import render_message


@dataclass(frozen=True)
class NameSuggestion:
    """A name that a query compares a column with, and that the warehouse does not contain.

    Attributes:
        error: The kind of name, the name as written, and similar valid names.
        stored_name: The current symbol, if the name is an alias, an ID or another capitalization of a gene.
    """

    error: UnknownNameError
    stored_name: str | None

    def __str__(self) -> str:
        return render_message(self)


class RunStep(NamedTuple):
    """A row of the view `run_steps`."""

    name: str
    item_count: int | None
    note: str | None


class RunMetric(NamedTuple):
    """A row of the view `metrics`. `lower` and `upper` are the confidence limits of `value`.

    `cohort` is set in a run of several cohorts, for a metric of one of them.
    """

    name: str
    model: str
    part: str
    horizon_days: float | None
    value: float
    lower: float | None
    upper: float | None
    cohort: str | None = None


@dataclass(frozen=True)
class RunSummary:
    """A run's identity, steps, non-null metrics, finding and main table, read without pandas."""

    run_id: int
    analysis: str
    cohort: str
    protocol: str
    steps: list[RunStep]
    metrics: list[RunMetric]
    finding: str
    table: list[dict[str, object]] = field(default_factory=list)
    is_reused: bool = False
    is_stale: bool = False

    def __str__(self) -> str:
        return render_message(self)
