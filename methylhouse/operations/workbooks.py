"""Query results as the sheets of an xlsx workbook."""

import datetime
import decimal
import json
import math
from collections.abc import Mapping, Sequence
from itertools import chain, count, islice
from pathlib import Path

import duckdb
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.worksheet import Worksheet

from methylhouse.warehouse.errors import UsageError

# The limits of Excel.
MAX_SHEET_ROWS = 1_048_576
_MAX_SHEET_COLUMNS = 16_384
_MAX_SHEET_NAME_LENGTH = 31
_MAX_CELL_CHARACTERS = 32_767
_MAX_EXACT_INTEGER = 10**15

_BATCH_CELL_COUNT = 100_000
_MIN_COLUMN_WIDTH = 19  # the characters of a timestamp


def write_workbook(relations: Mapping[str, duckdb.DuckDBPyRelation], target: Path) -> None:
    """Write each of `relations` to the sheet of its name. Rows beyond a sheet's limit continue on `NAME (2)` and so on.

    Strings are stored as text cells, so that none is read as a formula, a number or a date.

    Raises:
        UsageError: A table has more columns, or a value more characters, than Excel permits.
    """
    options = {
        "constant_memory": True,
        "tmpdir": str(target.parent),
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
        "remove_timezone": True,
        "use_zip64": True,
    }
    try:
        with xlsxwriter.Workbook(target, options) as workbook:
            for name, relation in relations.items():
                _write_table(workbook, name, relation)
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError


def _write_table(workbook: xlsxwriter.Workbook, name: str, relation: duckdb.DuckDBPyRelation) -> None:
    columns = relation.columns
    if len(columns) > _MAX_SHEET_COLUMNS:
        raise UsageError(f"{name} has {len(columns):,} columns; a sheet holds {_MAX_SHEET_COLUMNS:,}. Export a TSV.")
    header_format = workbook.add_format({"bold": True, "bottom": 1})
    batches = relation.to_arrow_reader(max(1, _BATCH_CELL_COUNT // len(columns)))
    rows = (row for batch in batches for row in zip(*(array.to_pylist() for array in batch.columns), strict=True))
    pending_rows: list[Sequence[object]] = []
    for part_number in count(1):
        suffix = f" ({part_number})" if part_number > 1 else ""
        sheet = workbook.add_worksheet(name[: _MAX_SHEET_NAME_LENGTH - len(suffix)] + suffix)
        sheet.freeze_panes(1, 0)
        for column_index, column in enumerate(columns):
            sheet.set_column(column_index, column_index, max(_MIN_COLUMN_WIDTH, len(column) + 2))
            sheet.write_string(0, column_index, column, header_format)
        for row_index, row in enumerate(islice(chain(pending_rows, rows), MAX_SHEET_ROWS - 1), 1):
            for column_index, value in enumerate(row):
                _write_cell(sheet, row_index, column_index, value)
        if not (pending_rows := list(islice(rows, 1))):
            return


def _write_cell(sheet: Worksheet, row_index: int, column_index: int, value: object) -> None:
    """Write `value` with its type. A value for which Excel has no type, such as infinity or a list, becomes text."""
    match value:
        case None:
            pass
        case bool():
            sheet.write_boolean(row_index, column_index, value)
        case float() | decimal.Decimal() if math.isfinite(value):
            sheet.write_number(row_index, column_index, value)
        case int() if abs(value) < _MAX_EXACT_INTEGER:
            sheet.write_number(row_index, column_index, value)
        case datetime.date():
            sheet.write_datetime(row_index, column_index, value)
        case _:
            text = json.dumps(value, default=str, ensure_ascii=False) if isinstance(value, list | dict) else str(value)
            if len(text) > _MAX_CELL_CHARACTERS:
                raise UsageError(
                    f"Row {row_index:,} of {sheet.name} has a value of {len(text):,} characters; a cell holds "
                    f"{_MAX_CELL_CHARACTERS:,}. Export a TSV."
                )
            # In constant-memory mode, xlsxwriter would emit text of this form as unescaped rich-text XML.
            if text.startswith("<r>") and text.endswith("</r>"):
                sheet.write_rich_string(row_index, column_index, text[0], text[1], text[2:])
            else:
                sheet.write_string(row_index, column_index, text)
