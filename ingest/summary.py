"""The result of a load. Imports no numerical library."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from methylhouse.warehouse.messages import Message, Option, OptionFormatter, format_python_option, render_message

# Called with the name of a stage and the fraction of it, from 0 to 1, that was completed since the previous call.
Progress = Callable[[str, float], None]


@dataclass(frozen=True)
class OptionReason:
    """A reason for setting data aside that refers to an option. Unlike a template, it is compared by value.

    Attributes:
        prefix: The text before the option.
        option: The option.
        suffix: The text after the option.
    """

    prefix: str
    option: Option
    suffix: str = ""

    def __str__(self) -> str:
        return render_message(self)


type SetAsideReason = str | OptionReason

FILTERED_ROWS_REASON = OptionReason("rows outside ", Option("where"))


@dataclass(frozen=True, kw_only=True)
class LoadedData:
    """The data of one kind that a load stored in one cohort.

    Attributes:
        kind: The kind of data or of reference.
        cohort: The cohort, or None for a reference.
        paths: The primary path of each file that was read.
        row_count: The most features in any file of a matrix assay, or else the total number of rows.
        sample_count: The number of assayed aliquots, or 0 if the kind is not an assay.
        labels: The distinct formats, genome builds, platforms and units.
    """

    kind: str
    cohort: str | None
    paths: tuple[Path, ...]
    row_count: int
    sample_count: int
    labels: tuple[str, ...]

    def __str__(self) -> str:
        return render_message(self)


@dataclass
class LoadSummary:
    """The result of a load.

    Attributes:
        loaded: The stored data, by cohort and kind.
        files_read: The number of new or changed files.
        files_unchanged: The number of files that were skipped because their fingerprint is unchanged.
        files_removed: The number of files whose data was deleted because their source no longer contains them.
        set_aside: The number of rows or values that were not stored or not used, by reason.
        notes: Diagnostics. `render_message` converts one to text.
        dry_run: Whether the load was rolled back.
    """

    loaded: list[LoadedData] = field(default_factory=list)
    files_read: int = 0
    files_unchanged: int = 0
    files_removed: int = 0
    set_aside: Counter[SetAsideReason] = field(default_factory=Counter)
    notes: list[Message] = field(default_factory=list)
    dry_run: bool = False

    @property
    def changed(self) -> bool:
        """Whether any file was read or removed."""
        return bool(self.files_read or self.files_removed)

    def __str__(self) -> str:
        return render_message(self)


def format_count(count: int, noun: str) -> str:
    """Format `count` with thousands separators, followed by the singular `noun` or its plural."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


@render_message.register
def _render_option_reason(reason: OptionReason, format_option: OptionFormatter = format_python_option) -> str:
    return f"{reason.prefix}{format_option(reason.option)}{reason.suffix}"
