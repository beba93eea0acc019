"""Calendar dates: ISO, day or month first, month names and spreadsheet serial numbers."""

import re
from collections.abc import Sequence
from datetime import date
from math import nan

from methylhouse.ingest.formats.clinical.columns import ClinicalColumns, Column
from methylhouse.ingest.formats.clinical.durations import Days
from methylhouse.ingest.table import cells
from methylhouse.warehouse.messages import Option

_TIME_OF_DAY_PATTERN = r"(?i)[ T]\d{1,2}:\d\d(:\d\d(\.\d+)?)? ?([ap]m|z|utc|[-+]\d\d:?\d\d)?$"
_YEAR_FIRST_PATTERN = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)|((?:19|20)\d\d)(\d\d)(\d\d)(?:\.0)?")
_YEAR_LAST_PATTERN = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)")
_MONTH_NAME_PATTERNS = (
    re.compile(r"(?P<day>\d\d?)(?:st|nd|rd|th)?\W*(?P<month>[a-z]{3,9})\W*(?P<year>\d{4}|\d\d)"),
    re.compile(r"(?P<month>[a-z]{3,9})\W*(?P<day>\d\d?)(?:st|nd|rd|th)?\W+(?P<year>\d{4}|\d\d)"),
)
_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SERIAL_PATTERN = re.compile(r"([1-6]\d{4})(\.\d+)?")  # 1927 to 2091; a smaller number may be a year or a duration
_SERIAL_EPOCH = date(1899, 12, 30).toordinal()
_CENTURY_PIVOT = 69  # as in POSIX, the two-digit years 69 to 99 are in the 20th century
_MONTH_COUNT = 12
_MIN_SWAP_EVIDENCE = 5


def has_dates(column: Column) -> bool:
    """Test whether any cell of `column` is a complete date."""
    distinct_cells = set(filter(None, column.values))
    return any(_parse_date(cell, order) for cell in distinct_cells for order in ("dmy", "mdy"))


def parse_dates(columns: ClinicalColumns, date_columns: Sequence[Column], order: str | None) -> list[Days] | None:
    """Convert each of `date_columns` to day ordinals, with NaN for a cell that is not a complete date.

    Args:
        columns: The table's columns. Its other date columns are evidence of the order too.
        date_columns: The columns to convert.
        order: `dmy` or `mdy`, or None to infer it from the dates that are valid in one order only.

    Returns:
        One list per column, or None, with a note in `columns`, if the order is ambiguous.

    Raises:
        InputError: The table has dates in both orders.
    """
    if ambiguous_cell := next(filter(None, map(_find_ambiguous_cell, date_columns)), None):
        evidence_columns = [*date_columns, *columns.find_by_token({"date", "dob"})]
    else:
        evidence_columns = list(date_columns)
    order = _infer_order(columns, evidence_columns, order)
    if order is None and ambiguous_cell:
        columns.notes.append(
            t"No survival was derived from its dates: in {ambiguous_cell!r}, either the day or the month may come "
            t"first. Pass {Option('date_order', 'dmy')} or {Option('date_order', 'mdy')}."
        )
        return None
    for column in date_columns:
        _reject_partly_converted_dates(columns, column)
    return [
        [None if not cell or cells.is_missing(cell) else _parse_date(cell, order) or nan for cell in column.values]
        for column in date_columns
    ]


def _match_year_last(cell: str | None) -> re.Match[str] | None:
    return _YEAR_LAST_PATTERN.fullmatch(re.sub(_TIME_OF_DAY_PATTERN, "", cell or ""))


def _find_ambiguous_cell(column: Column) -> str | None:
    for cell in filter(None, column.values):
        day_first, month_first = _parse_date(cell, "dmy"), _parse_date(cell, "mdy")
        if day_first and month_first and day_first != month_first:
            return cell
    return None


def _infer_order(columns: ClinicalColumns, date_columns: Sequence[Column], order: str | None) -> str | None:
    """Return the order that the unambiguous dates have, which must be `order` if that is given."""
    evidence = "the stated order"
    for column in date_columns:
        for row, cell in enumerate(column.values):
            if not cell or not _match_year_last(cell):
                continue
            match [candidate for candidate in ("dmy", "mdy") if _parse_date(cell, candidate)]:
                case [cell_order] if order is None:
                    order, evidence = cell_order, repr(cell)
                case [cell_order] if cell_order != order:
                    cause = f"has day and month in another order than {evidence}. Write the dates as YYYY-MM-DD"
                    raise columns.create_error(row, column, cause)
    return order


def _reject_partly_converted_dates(columns: ClinicalColumns, column: Column) -> None:
    """Reject a column in which a spreadsheet of another locale has swapped day and month wherever it could."""
    text_rows = [row for row, cell in enumerate(column.values) if _match_year_last(cell)]
    converted_days = [
        date.fromordinal(ordinal).day
        for cell in column.values
        if cell and not _match_year_last(cell) and (ordinal := _parse_date(cell, None))
    ]
    if text_rows and len(converted_days) >= _MIN_SWAP_EVIDENCE and max(converted_days) <= _MONTH_COUNT:
        cause = (
            "is text among dates whose day and month a spreadsheet may have swapped. "
            "Export the original dates as YYYY-MM-DD"
        )
        raise columns.create_error(text_rows[0], column, cause)


def _parse_date(cell: str, order: str | None) -> int | None:
    """Return the proleptic Gregorian ordinal of `cell`, or None if it is not a valid date in `order`."""
    text = re.sub(_TIME_OF_DAY_PATTERN, "", cell).lower()
    if serial := _SERIAL_PATTERN.fullmatch(text):
        return _SERIAL_EPOCH + int(serial[1])
    if match := _YEAR_FIRST_PATTERN.fullmatch(text):
        year, month, day = map(int, filter(None, match.groups()))
    elif match := _YEAR_LAST_PATTERN.fullmatch(text):
        first, second, year = map(int, match.groups())
        month, day = (first, second) if order == "mdy" else (second, first)
    else:
        match = next(filter(None, (pattern.fullmatch(text) for pattern in _MONTH_NAME_PATTERNS)), None)
        if not match or match["month"][:3] not in _MONTH_NAMES:
            return None
        year, month, day = int(match["year"]), _MONTH_NAMES.index(match["month"][:3]) + 1, int(match["day"])
    if year < 100:
        year += 1900 if year >= _CENTURY_PIVOT else 2000
    try:
        # Spreadsheets show an empty date as one in 1899 or 1900, and databases as one in 9999.
        return date(year, month, day).toordinal() if 1900 < year < 2100 else None
    except ValueError:
        return None
