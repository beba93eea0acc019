"""Results of operations. `methylhouse.cli.formatting` defines their text."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any, Literal, NamedTuple

from methylhouse.warehouse.errors import InputError, MethylhouseError
from methylhouse.warehouse.messages import (
    Message,
    Option,
    OptionFormatter,
    format_python_option,
    render_html,
    render_message,
)
lazy from methylhouse.operations.config_options import format_config_option

type StepState = Literal["unchanged", "changed", "planned", "stale", "absent", "skipped", "undeclared", "failed"]


class StepReason(Enum):
    """An outcome of a sync step that carries no data."""

    DOWNLOAD_REQUIRED = auto()
    AWAITING_DOWNLOADS = auto()
    COMMIT_FAILED = auto()
    LOADS_DROPPED = auto()
    PRUNE_NOT_REQUESTED = auto()
    PRUNE_BLOCKED = auto()
    CREATED_MANUALLY = auto()
    BLOCKED_BY_FAILED_ADDRESSES = auto()
    BLOCKED_BY_FAILED_RULE = auto()
    BLOCKED_BY_FAILED_SOURCE = auto()


class ExclusionOutcome(NamedTuple):
    """An exclusion that a sync applied or removed. `excluded_counts` are the cohort's totals afterwards."""

    excluded_counts: Mapping[str, int]
    was_removed: bool


class SplitOutcome(NamedTuple):
    """A split that a sync created. `was_recreated` is true if it replaced one with other settings."""

    part_sizes: Mapping[str, int]
    was_recreated: bool


class RunOutcome(NamedTuple):
    """A run that a sync made or, in a dry run, would make.

    Attributes:
        stale_run_id: The stale run that it supersedes, or None if no run had the declared parameters.
        run_id: The new run, or None in a dry run.
        finding: The new run's finding, or None in a dry run.
    """

    stale_run_id: int | None
    run_id: int | None = None
    finding: str | None = None


@dataclass(frozen=True)
class SyncStep:
    """What a sync did with one source, rule or run.

    Attributes:
        subject: The label of the source, rule or run.
        state: `absent` is a part of a project that its service does not publish; `skipped` is an optional reference
            that a fetch could not load; `undeclared` is in the warehouse but not in the configuration.
        outcome: A `LoadSummary`, `DropResult`, `StepReason`, one of this module's outcomes, or an error. A step that
            was read from the journal has only its text.
        config_keys: The options that the subject's TOML table accepts as keys.
    """

    subject: str
    state: StepState
    outcome: object = ""
    config_keys: frozenset[str] = field(default=frozenset(), repr=False)

    @property
    def detail(self) -> str:
        """The text of `outcome`."""
        return self.format_detail(format_python_option)

    def format_detail(self, format_option: OptionFormatter) -> str:
        """Render `outcome`, spelling `config_keys` as TOML keys and any other option with `format_option`."""

        def format_key_or_option(option: Option) -> str:
            return format_config_option(option) if option.name in self.config_keys else format_option(option)

        return render_message(self.outcome, format_key_or_option)

    def __str__(self) -> str:
        return render_message(self)


def get_failure_outcome(error: Exception) -> object:
    """Return the `outcome` of a step that raised `error`. An unexpected exception is identified by its `repr`."""
    if isinstance(error, MethylhouseError | OSError):
        return error.with_traceback(None)  # the frames may reference large arrays
    return repr(error)


class PlatformCoverage(NamedTuple):
    """The numbers of aliquots of one assay and platform on a service and in the warehouse.

    Attributes:
        assay: None for a kind of data that is not supported.
        platform: The array, GPL accession or sequencing strategy, if the service states one.
        offered_count: The aliquots that the service publishes, or None for those that match no sample that it lists.
        loaded_count: The aliquots that are stored.
        used_count: The stored aliquots that are their sample's profile.
    """

    assay: str | None
    platform: str | None
    offered_count: int | None
    loaded_count: int
    used_count: int


@dataclass
class SyncReport:
    """What a sync or fetch did or, in a dry run, would do.

    Attributes:
        title: The operation and its target. The journal is keyed by it.
        steps: One step per source, rule and run, in order.
        started: The start time, in UTC.
        coverage: After a fetch, what the service offers and what is loaded, per assay and platform.
        notes: After a fetch, the kinds that it omits by default. `render_message` converts a note to text.
    """

    title: str
    steps: list[SyncStep] = field(default_factory=list)
    started: str = field(default_factory=lambda: time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime()))
    coverage: list[PlatformCoverage] = field(default_factory=list)
    notes: list[Message] = field(default_factory=list)

    @property
    def dry_run(self) -> bool:
        """Whether any change was only planned."""
        return any(step.state == "planned" for step in self.steps)

    @property
    def failures(self) -> list[SyncStep]:
        """The steps that failed."""
        return [step for step in self.steps if step.state == "failed"]

    @property
    def changes(self) -> list[SyncStep]:
        """The steps that changed the warehouse, or would."""
        return [step for step in self.steps if step.state in ("changed", "planned")]

    def __str__(self) -> str:
        return render_message(self)


@dataclass(frozen=True)
class WarehouseStatus:
    """The contents of a warehouse. Each table is a list of rows, keyed by column name.

    Attributes:
        path: The warehouse file.
        size_bytes: Its size, or None if every sync so far failed before creating it.
        last_syncs: The last sync of each configuration file.
        cohorts: Per cohort, the numbers of patients, of samples per assay and of pairs.
        sources: Per cohort and kind of data, the number of files and their source.
        latest_runs: The newest runs first, each `current` or `stale`.
    """

    path: Path
    size_bytes: int | None
    last_syncs: list[SyncReport]
    cohorts: list[dict[str, Any]] = field(default_factory=list)
    sources: list[dict[str, Any]] = field(default_factory=list)
    latest_runs: list[dict[str, Any]] = field(default_factory=list)

    def __str__(self) -> str:
        return render_message(self)

    def _repr_html_(self) -> str | None:
        return render_html(self)


class ChangedSource(NamedTuple):
    """A loaded file that differs on disk. `read_error` is set if it can no longer be read."""

    path: Path
    read_error: InputError | None = None


@dataclass(frozen=True)
class IntegrityReport:
    """The result of `Warehouse.check`.

    Attributes:
        damage: One description per defect in the warehouse file.
        sources: The loaded files that have changed or become unreadable. Not checked if there is damage.
    """

    damage: list[str]
    sources: list[ChangedSource]

    def __str__(self) -> str:
        return render_message(self)


@dataclass(frozen=True)
class ScheduleResult:
    """A scheduled sync.

    Attributes:
        crontab_line: The installed line, or None if systemd units were requested.
        systemd_units: The text of the service and then the timer, by file name. They are not installed.
    """

    crontab_line: str | None = None
    systemd_units: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return render_message(self)


class CompactionResult(NamedTuple):
    """The size of the warehouse file before and after compaction."""

    bytes_before: int
    bytes_after: int
