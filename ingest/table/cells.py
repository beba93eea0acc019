"""Cell normalization and number parsing: whitespace, missing-value markers, decimal and thousands separators."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from methylhouse.warehouse.messages import Message

MISSING = frozenset(
    {
        *("", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "null", "\\n", "missing", "unknown", "?"),
        *(".", "-", "--", "'--", "\N{EN DASH}", "\N{EM DASH}", "not reported", "not available", "not applicable"),
        *("[not available]", "[not applicable]", "[unknown]", "[not evaluated]", "[not reported]"),
        *("not_reported", "not_available", "#null!"),
        *("[discrepancy]", "[pending]", "[not_available]", "[not_applicable]", "[not_evaluated]"),
    }
)
_NUMERIC_MISSING = MISSING | {"none", "nd", "n.d."}  # these three are valid values in a text column

_FLOAT_PATTERN = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_DECIMAL_COMMA_PATTERN = r"[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][-+]?\d+)?"
_COMMA_GROUPED_PATTERN = r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"
_POINT_GROUPED_PATTERN = r"[-+]?[1-9]\d{0,2}(\.\d{3})+"
_SPACE_GROUPED_PATTERN = "[-+]?[1-9]\\d{0,2}([ '\u00a0\u202f\u2019]\\d{3})+([.,]\\d+)?"
_NUMBER_PATTERN = f"{_FLOAT_PATTERN}|{_DECIMAL_COMMA_PATTERN}|{_COMMA_GROUPED_PATTERN}|{_SPACE_GROUPED_PATTERN}"

_AMBIGUOUS_SEPARATOR_CAUSE = "has a {} that may mark decimals or thousands. Save it without thousands separators"
AMBIGUOUS_POINT_CAUSE = _AMBIGUOUS_SEPARATOR_CAUSE.format("point")


class BadCellError(Exception):
    """A cell is invalid. The caller, which knows the file and line, converts this to an `InputError`.

    Attributes:
        index: The cell's index in the array.
        cause: The predicate of a sentence whose subject is the cell.
    """

    def __init__(self, index: int, cause: Message) -> None:
        self.index, self.cause = index, cause


def normalize_text(column: pa.Array, missing: Iterable[str] = MISSING) -> pa.Array:
    """Trim and NFC-normalize `column`, and replace the lowercase markers in `missing`, in any case, with NULL."""
    trimmed = pc.utf8_trim_whitespace(column)
    if not pc.all(pc.string_is_ascii(trimmed), min_count=0).as_py():
        trimmed = pc.utf8_normalize(trimmed, "NFC")  # macOS stores accented letters decomposed (NFD)
    return pc.if_else(pc.is_in(pc.ascii_lower(trimmed), pa.array(list(missing))), None, trimmed)


def match_pattern(column: pa.Array, pattern: str) -> NDArray[np.bool_]:
    """Return the mask of the cells of `column` that fully match the regular expression `pattern`. NULL never does."""
    is_match = pc.match_substring_regex(column, f"^(?:{pattern})$").fill_null(False)
    return np.asarray(is_match.to_numpy(zero_copy_only=False))


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number in any supported locale format."""
    return bool(re.fullmatch(_NUMBER_PATTERN, cell.strip()))


def is_missing(cell: str) -> bool:
    """Return whether `cell` is a missing-value marker of a numeric column."""
    return cell.strip().lower() in _NUMERIC_MISSING


def find_ambiguous_point(cells: Sequence[str], decimal_comma: bool | None) -> int | None:
    """Return the index of the first cell whose point may be a thousands separator, or None.

    "1.200" is ambiguous among decimal commas, or among integers such as "15".

    Args:
        cells: The trimmed cells of one column.
        decimal_comma: Whether the table uses decimal commas, or None if unknown.
    """
    point_indexes = [
        index for index, cell in enumerate(cells) if "." in cell and (is_number(cell) or cell.count(".") > 1)
    ]
    if not point_indexes or not all(re.fullmatch(_POINT_GROUPED_PATTERN, cells[index]) for index in point_indexes):
        return None
    has_trailing_zero = any(cells[index].endswith("0") for index in point_indexes)
    if decimal_comma or (has_trailing_zero and any(re.fullmatch(r"[1-9]\d*", cell) for cell in cells)):
        return point_indexes[0]
    return None


def uses_decimal_comma(cells: Iterable[str]) -> bool | None:
    """Return whether the decimal separator of `cells` is a comma, or None if the evidence is absent or conflicting."""
    separators = set()
    for cell in map(str.strip, cells):
        if "," in cell and re.fullmatch(_COMMA_GROUPED_PATTERN, cell):
            if "." in cell or cell.count(",") > 1:
                separators.add(".")
        elif "," in cell and re.fullmatch(_DECIMAL_COMMA_PATTERN, cell):
            separators.add(",")
        elif "." in cell and re.fullmatch(_FLOAT_PATTERN, cell) and not re.fullmatch(_POINT_GROUPED_PATTERN, cell):
            separators.add(".")
    return separators == {","} if len(separators) == 1 else None


def normalize_decimal_separator(column: pa.Array, decimal_comma: bool | None) -> pa.Array:
    """Rewrite each number with a decimal point and no thousands separators.

    Args:
        column: Normalized text.
        decimal_comma: Whether the comma in a cell such as "1,234" is a decimal separator, or None if unknown.

    Raises:
        BadCellError: A cell's separator is ambiguous.
    """
    column = pc.replace_substring(column, "\N{MINUS SIGN}", "-")
    is_space_grouped = match_pattern(column, _SPACE_GROUPED_PATTERN)
    if is_space_grouped.any():
        column = pc.if_else(is_space_grouped, pc.replace_substring_regex(column, r"[^-+.,\d]", ""), column)

    has_decimal_comma = match_pattern(column, _DECIMAL_COMMA_PATTERN)
    is_comma_grouped = match_pattern(column, _COMMA_GROUPED_PATTERN)
    is_ambiguous = has_decimal_comma & is_comma_grouped
    if decimal_comma is None and is_ambiguous.any():
        raise BadCellError(int(is_ambiguous.argmax()), _AMBIGUOUS_SEPARATOR_CAUSE.format("comma"))
    if decimal_comma:
        is_point_grouped = match_pattern(column, _POINT_GROUPED_PATTERN)
        if is_point_grouped.any():
            raise BadCellError(int(is_point_grouped.argmax()), AMBIGUOUS_POINT_CAUSE)
        is_comma_grouped = is_comma_grouped & ~is_ambiguous
    else:
        has_decimal_comma = has_decimal_comma & ~is_ambiguous

    if has_decimal_comma.any() or is_comma_grouped.any():
        with_decimal_point = pc.replace_substring(pc.replace_substring(column, ".", ""), ",", ".")
        column = pc.if_else(is_comma_grouped, pc.replace_substring(column, ",", ""), column)
        column = pc.if_else(has_decimal_comma, with_decimal_point, column)
    return column


def parse_numbers(column: pa.Array, decimal_comma: bool | None) -> NDArray[np.float64]:
    """Parse the text `column` as floats, with NaN for missing. `decimal_comma` is as in `normalize_decimal_separator`.

    Raises:
        BadCellError: A cell is not a number, or its separator is ambiguous.
    """
    column = normalize_text(column, _NUMERIC_MISSING)
    is_present = pc.is_valid(column).to_numpy(zero_copy_only=False)
    if decimal_comma or not match_pattern(column, _FLOAT_PATTERN)[is_present].all():
        column = normalize_decimal_separator(column, decimal_comma)
        is_invalid = is_present & ~match_pattern(column, f"{_FLOAT_PATTERN}|(?i:[-+]?inf)")
        if is_invalid.any():
            raise BadCellError(int(is_invalid.argmax()), "is not a number. Correct it, or leave the cell empty")
    return np.asarray(column.cast(pa.float64()).to_numpy(zero_copy_only=False))
