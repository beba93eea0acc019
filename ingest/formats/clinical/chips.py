"""The chip and position of each array in a sample sheet, by which matrices and IDAT files name their samples."""

import re
from decimal import Decimal

from methylhouse.ingest.formats.clinical.columns import CellValues, ClinicalColumns, Column
from methylhouse.ingest.formats.identifiers import is_majority_match
from methylhouse.warehouse.messages import Option

SCIENTIFIC_ID_PATTERN = re.compile(r"\d(\.\d+)?[Ee]\+\d\d")
ROUNDED_ID_CAUSE = "is an ID that a spreadsheet has rounded. Restore its digits, and format the column as text"

_CHIP_COLUMNS = (
    *("sentrix_id", "sentrix_barcode", "sentrixbarcode_a", "sentrix", "slide", "slide_id", "slide_barcode", "chip"),
    *("chip_id", "chip_barcode", "chip_number", "beadchip", "beadchip_id", "beadchip_barcode", "array_id"),
    *("array_barcode", "barcode"),
)
_POSITION_COLUMNS = (
    *("sentrix_position", "sentrixposition_a", "sentrix_pos", "array", "array_position", "position", "pos"),
    *("chip_position", "slide_position", "beadchip_position", "section", "sample_section", "terminus"),
)
_POSITION_PATTERN = r"(?i)R\d\dC\d\d"
_GROUPED_PATTERN = r"\d{1,3}(\W\d{3}){3,}"
_CHIP_PATTERN = rf"\d{{9,}}(\.0)?|{_GROUPED_PATTERN}|{SCIENTIFIC_ID_PATTERN.pattern}"


def parse_array_names(columns: ClinicalColumns, *, has_file_names: bool) -> Column | None:
    """Return a column of names such as 209990000150_R01C01, or None if the table gives no chip and position.

    Args:
        columns: The table's columns.
        has_file_names: Whether another column links the rows to their arrays, so that the chip IDs are not needed.

    Raises:
        InputError: A chip ID is needed, and has lost digits.
    """
    chip_columns = columns.find_for_field("chip", *_CHIP_COLUMNS)
    position_columns = columns.find_for_field("chip_position", *_POSITION_COLUMNS)
    for column in [*chip_columns, *position_columns]:
        if is_majority_match(list(filter(None, column.values)), r"\d+_R\d\dC\d\d"):
            columns.record_sources("chip", column)
            return column
    chip_column = _select_column(chip_columns, _CHIP_PATTERN)
    position_column = _select_column(position_columns, _POSITION_PATTERN)
    if not chip_column or not position_column:
        return None
    chips = [cell and _restore_digits(cell) for cell in chip_column.values]
    for row, chip in enumerate(chips):
        if chip and SCIENTIFIC_ID_PATTERN.fullmatch(chip):
            if not has_file_names:
                cause = t"{ROUNDED_ID_CAUSE}. To load the sheet without its chips, pass {Option('map', 'chip=')}"
                raise columns.create_error(row, chip_column, cause)
            columns.notes.append(f"{chip!r} in column {chip_column.name} {ROUNDED_ID_CAUSE}.")
            return None
    columns.record_sources("chip", chip_column)
    columns.record_sources("chip_position", position_column)
    names: CellValues = [
        f"{chip}_{position.upper()}" if chip and position else None
        for chip, position in zip(chips, position_column.values, strict=True)
    ]
    return Column(chip_column.index, chip_column.name, names)


def _select_column(candidates: list[Column], pattern: str) -> Column | None:
    """Select the first column that is mapped, has Illumina's name, or mostly matches `pattern`."""
    for column in candidates:
        is_named = column.is_mapped or column.name.lower().startswith("sentrix")
        if is_named or is_majority_match(list(filter(None, column.values)), pattern):
            return column
    return None


def _restore_digits(cell: str) -> str:
    """Write a chip ID as an integer, unless it is in scientific notation with fewer digits than it had."""
    if SCIENTIFIC_ID_PATTERN.fullmatch(cell) and Decimal(cell).as_tuple().exponent == 0:
        return f"{Decimal(cell):f}"
    return re.sub(r"\W", "", cell) if re.fullmatch(_GROUPED_PATTERN, cell) else cell.removesuffix(".0")
