"""Excel workbooks as rows of text."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from methylhouse.ingest import limits
from methylhouse.ingest.table import cells
from methylhouse.ingest.table.sniff import Row, TableSignature
from methylhouse.warehouse.errors import InputError, UnknownNameError
from methylhouse.warehouse.messages import Message, Option

type _CellRange = tuple[tuple[int, int], tuple[int, int]]  # the first and last (row, column), 0-based

_HEADER_SEARCH_ROWS = 20


def read_sheet_rows(path: Path, sheet: str | None, signature: TableSignature) -> tuple[list[Row], list[Message]]:
    """Read one sheet of a workbook.

    Args:
        path: The .xlsx or .xls file.
        sheet: The sheet's name. If None, the first sheet with a recognized header, or else the first non-empty one.
            Visible sheets are preferred.
        signature: Identifies the header row.

    Returns:
        The rows, and a note that names the other sheets with data unless `sheet` is given.

    Raises:
        InputError: The file is not a readable workbook, or exceeds a size limit.
        UnknownNameError: No sheet is named `sheet`.
    """
    try:
        _check_decompressed_size(path)
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        if sheet is not None and sheet not in workbook.sheet_names:
            raise UnknownNameError(f"sheet of {path.name}", sheet, workbook.sheet_names)
        metadata = sorted(workbook.sheets_metadata, key=lambda entry: entry.visible != SheetVisibleEnum.Visible)
        names = [sheet] if sheet else [entry.name for entry in metadata]
        worksheets = [workbook.get_sheet_by_name(name, load_merged_cells=True) for name in names]
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise InputError(f"this is not an Excel workbook, or it is corrupt ({error}).", path=path) from None
    worksheets = [worksheet for worksheet in worksheets if worksheet.height]
    if not worksheets:
        return [], []

    def has_header(worksheet: CalamineSheet) -> bool:
        return _find_header_index(_read_rows(path, worksheet, _HEADER_SEARCH_ROWS), signature) is not None

    selected = next(filter(has_header, worksheets), worksheets[0])
    rows = _read_rows(path, selected)
    _expand_merged_cells(rows, selected.merged_cell_ranges, signature)
    other_names = ", ".join(repr(other.name) for other in worksheets if other is not selected and other.height > 1)
    if not other_names:
        return rows, []
    note = (
        t"Only sheet {selected.name!r} of {path.name} was read. These sheets also hold data: {other_names}. "
        t"Select one with {Option('sheet')}, or save each as its own file to load several."
    )
    return rows, [note]


def _check_decompressed_size(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.MAX_WORKBOOK_BYTES:
                raise InputError(
                    f"the workbook expands beyond the limit of {limits.MAX_WORKBOOK_BYTES:,} bytes. Save it as text.",
                    path=path,
                )


def _read_rows(path: Path, worksheet: CalamineSheet, row_count: int | None = None) -> list[Row]:
    """Read the first `row_count` rows of `worksheet`, by default all, starting at cell A1."""
    last_row, last_column = worksheet.end or (0, 0)
    if (row_count or last_row + 1) * (last_column + 1) > limits.MAX_SHEET_CELLS:
        raise InputError(
            f"sheet {worksheet.name!r} exceeds the limit of {limits.MAX_SHEET_CELLS:,} cells. Save it as text.",
            path=path,
        )
    return [list(map(_format_cell, row)) for row in worksheet.to_python(skip_empty_area=False, nrows=row_count)]


def _find_header_index(rows: Sequence[Row], signature: TableSignature) -> int | None:
    indexes = [index for index, row in enumerate(rows[:_HEADER_SEARCH_ROWS]) if any(row)]
    for position, index in enumerate(indexes):
        if signature.is_header(rows[index], [rows[later_index] for later_index in indexes[position + 1 :]]):
            return index
    return None


def _expand_merged_cells(rows: list[Row], ranges: Sequence[_CellRange], signature: TableSignature) -> None:
    """Copy the value of each merged range to all its cells, in place. Titles and footnotes keep their single cell."""
    header_index = _find_header_index(rows, signature)
    if header_index is None:
        header_index = next((index for index, row in enumerate(rows) if sum(map(bool, row)) > 1), 0)
    has_group_row = False
    for (top, left), (bottom, right) in ranges:
        if top < header_index or top >= len(rows) or left >= len(rows[top]):
            continue
        if right > left and sum(map(bool, rows[top])) == 1:
            continue
        if top == header_index and right > left:
            lower_cells = rows[top + 1][left : right + 1] if top + 1 < len(rows) else []
            # Without a name of its own in the next row, the ID column shows that both rows belong to the header.
            if not lower_cells or rows[top + 1][0] not in ("", rows[top][0]) or any(map(cells.is_number, lower_cells)):
                continue
            has_group_row = True
        for row in rows[top : bottom + 1]:
            row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])
    if has_group_row:
        groups, names = rows[header_index : header_index + 2]
        rows[header_index] = [""] * len(groups)
        rows[header_index + 1] = [
            f"{group} {name}" if name and names.count(name) > 1 else name or group
            for group, name in zip(groups, names, strict=True)
        ]


def _format_cell(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
