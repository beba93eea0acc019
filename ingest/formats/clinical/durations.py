"""Columns of times, converted to days, with checks that their values fit their unit."""

import re
from collections.abc import Sequence
from math import isnan, nan
from statistics import median

from methylhouse.ingest.formats.clinical.columns import ClinicalColumns, Column
from methylhouse.ingest.formats.clinical.fields import DAYS_PER_YEAR
from methylhouse.ingest.formats.clinical.list_cells import split_list_cell
from methylhouse.ingest.table import cells
from methylhouse.warehouse.errors import InputError
from methylhouse.warehouse.messages import Option

# One item per row: None if the cell is missing, and NaN if it is not a time.
type Days = list[float | None]

DAYS_PER_UNIT = frozendict(days=1.0, weeks=7.0, months=DAYS_PER_YEAR / 12, years=DAYS_PER_YEAR)
MAX_DAYS = 80 * DAYS_PER_YEAR

_MAX_OUTLIER_FRACTION = 0.1  # more times above MAX_DAYS indicate a wrong unit, and fewer are set aside
_MAX_MONTHS = 300  # a column with a larger value is not suspected of holding months
_MAX_WHOLE_MONTHS = 180
_MIN_CHECKED_COUNT = 3


def parse_days(columns: ClinicalColumns, column: Column, unit: str, stem: str) -> Days:
    """Convert the times of `column` to days.

    Args:
        columns: The table's columns.
        column: The time column.
        unit: A key of `DAYS_PER_UNIT`.
        stem: The field to suggest in errors, without its unit, such as `os`.

    Raises:
        InputError: A point may be a thousands separator, or the values do not fit `unit`.
    """
    times = [_parse_time(columns, column, row) for row in range(columns.row_count)]
    numbers = list_positive_times(times)
    if unit == "days":
        _reject_grouped_days(columns, column)
        fractional_count = sum(not number.is_integer() for number in numbers)
        is_small = len(numbers) > 1 and max(numbers) <= _MAX_MONTHS
        if is_small and 2 * fractional_count >= len(numbers) and not column.is_mapped:
            raise create_unit_error(columns, column, stem, "its values are small fractions, unlike days")
    days_per_unit = DAYS_PER_UNIT[unit]
    # A value such as 9999 is a code for missing.
    outliers = [number for number in numbers if number * days_per_unit > MAX_DAYS and set(f"{number:.0f}") != {"9"}]
    if unit == "months" and not column.is_mapped and numbers and median(numbers) > _MAX_MONTHS and not outliers:
        raise create_unit_error(columns, column, stem, f"most of its values are above {_MAX_MONTHS}, unlike months")
    if len(outliers) > _MAX_OUTLIER_FRACTION * len(numbers):
        raise create_unit_error(columns, column, stem, f"{max(numbers):g} {unit} is longer than any follow-up")
    return [None if time is None else time * days_per_unit for time in times]


def list_positive_times(times: Sequence[float | None]) -> list[float]:
    """Return the positive numbers among `times`."""
    return [time for time in times if time is not None and time > 0]


def may_be_months(days: Days) -> bool:
    """Test whether `days` has enough values to judge, and all are small enough to be months."""
    numbers = list_positive_times(days)
    return len(numbers) >= _MIN_CHECKED_COUNT and max(numbers) <= _MAX_WHOLE_MONTHS


def select_latest_days(day_columns: Sequence[Days], row_count: int) -> Days:
    """Return the largest value of each row: NaN if all are NaN, or None if all are missing."""
    return [
        max(
            (day for days in day_columns if (day := days[row]) is not None),
            key=lambda day: (not isnan(day), day),
            default=None,
        )
        for row in range(row_count)
    ]


def create_unit_error(columns: ClinicalColumns, column: Column, stem: str, cause: str) -> InputError:
    """Create the error for a `column` whose unit is in doubt because of `cause`. `stem` is as in `parse_days`."""
    mapping = Option("map", f"{stem}_months={column.name}")
    return columns.table.create_error(
        t"the unit of {column.name} is unclear: {cause}. Give it with {mapping} (or {stem}_days, {stem}_years)"
    )


def _parse_time(columns: ClinicalColumns, column: Column, row: int) -> float | None:
    """Parse one cell. Of a list with one time per diagnosis, the latest is used."""
    cell = column.values[row]
    if cell and cell.startswith("["):
        items = [item for item in split_list_cell(cell) if re.fullmatch(r"-?\d+(\.\d+)?", item)]
        return max(map(float, items), default=nan)
    return columns.parse_number(column, row)


def _reject_grouped_days(columns: ClinicalColumns, column: Column) -> None:
    """Reject a column of days in which every point may be a thousands separator, as in 1.234."""
    raw_cells = columns.records.get_text(column.index).to_pylist()
    cells_by_row = {row: cell for row, cell in enumerate(raw_cells) if cell and re.fullmatch(r"-?\d+\.\d+", cell)}
    if cells_by_row and all(re.fullmatch(r"-?[1-9]\d?\.\d{3}", cell) for cell in cells_by_row.values()):
        raise columns.create_error(min(cells_by_row), column, cells.AMBIGUOUS_POINT_CAUSE)
