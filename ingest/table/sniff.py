"""Detection of a text table's delimiter, header and data offset from its leading lines."""

import codecs
import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from methylhouse.ingest.limits import MAX_LINE_BYTES, MAX_PREAMBLE_LINES
from methylhouse.ingest.table.files import reject_unsupported_format
from methylhouse.ingest.table.quotes import count_tsv_columns, escape_stray_quotes
from methylhouse.warehouse.errors import InputError

csv.field_size_limit(MAX_LINE_BYTES)

_SAMPLE_LINES = 60
_LARGE_SAMPLE_BYTES = 1_000_000  # from this size on, `_MIN_SAMPLE_LINES` suffice
_MIN_SAMPLE_LINES = 3
_MIN_READ_BYTES = 65536
_SPACE_DELIMITER_WEIGHT = 0.9  # spaces also occur inside cells
_COMMENT_PATTERN = re.compile(r'[" ]*(#|!|\^\w+ ?=|track |browser |sep=)')
_SECTION_PATTERN = re.compile(r'"?\[(Data|Assay|Sample Methylation Profile)\]')
TOTALS_ROW_PATTERN = r'(?i:"?(?:grand )?totals?:?"?[\t,; ])'  # a spreadsheet's summary row below the data

type Row = list[str]


@dataclass(frozen=True)
class TableSignature:
    """The predicates by which a format recognizes its rows.

    The header is the first row that `is_header` accepts, or else the first with mostly non-empty cells. If a row that
    `is_data` accepts comes first, the table has no header.

    Attributes:
        is_header: Tests a row, given the rows that follow it.
        is_data: Tests whether a row is certainly a data row.
        subheaders: Counts the additional header rows at the start of the rows that follow the header.
    """

    is_header: Callable[[Row, Sequence[Row]], bool] = lambda row, following_rows: False
    is_data: Callable[[Row], bool] = lambda row: False
    subheaders: Callable[[Sequence[Row]], int] = lambda rows: 0


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """The detected layout of a text table. `preamble`, `header`, `subheader` and `head` are as in `Table`.

    Attributes:
        delimiter: The field delimiter.
        body_offset: The byte offset of the first data row in the decompressed stream.
        header_line: The header's first line as it is in the file, without a byte-order mark or a line terminator.
            Empty if the table has no header.
        leading_lines: All lines above the first data row, in the same form.
        title_line_count: The number of lines above the header that are neither blank nor comments.
    """

    delimiter: str
    preamble: list[str]
    header: Row
    subheader: list[Row]
    head: list[Row]
    body_offset: int
    header_line: bytes
    leading_lines: frozenset[bytes]
    title_line_count: int


def detect_dialect(stream: BinaryIO, path: Path, signature: TableSignature, max_columns: int) -> Dialect:
    """Detect the layout of a text table.

    Args:
        stream: The decompressed content, positioned at its start.
        path: The file that errors refer to.
        signature: Identifies the header and data rows.
        max_columns: The maximum number of columns.

    Raises:
        InputError: The content is not a table, or exceeds a limit.
    """
    raw_lines, first_content_index = _read_leading_lines(stream, path)
    lines = [unicodedata.normalize("NFC", line.decode("utf-8-sig")) for line in raw_lines]
    if len(lines) > first_content_index + 1 and re.match(TOTALS_ROW_PATTERN, lines[-1]):
        lines.pop()
    content_lines = [line for line in lines[first_content_index:] if not _COMMENT_PATTERN.match(line)]
    _check_column_limit(lines[max(first_content_index - 1, 0) :], path, max_columns)
    delimiter = _detect_delimiter(content_lines or lines[-1:])

    # Include the last comment line, which may be a commented-out header.
    rows, end_lines = _parse_rows(lines, max(first_content_index - 1, 0), delimiter)
    first_index, has_header = _find_header_row(rows, signature, path)
    if has_header:
        header = rows[first_index]
        data_index = first_index + 1 + signature.subheaders(rows[first_index + 1 :])
        skipped_line_count = end_lines[data_index - 1]
    else:
        header = []
        data_index = first_index
        skipped_line_count = end_lines[first_index] - 1

    bom_bytes = len(codecs.BOM_UTF8) if raw_lines[0].startswith(codecs.BOM_UTF8) else 0
    leading_lines = list(map(strip_line, raw_lines[:skipped_line_count]))
    header_line = leading_lines[end_lines[first_index] - 1] if has_header else b""
    # Concatenated files repeat the header and the comments above it.
    repeated_lines = set(leading_lines) if has_header else set()
    head = [
        row
        for row, end_line in zip(rows[data_index:], end_lines[data_index:], strict=True)
        if strip_line(raw_lines[end_line - 1]) not in repeated_lines and not (row[0][:1] == "#" and len(row) == 1)
    ]
    return Dialect(
        delimiter=delimiter,
        preamble=[line.rstrip("\r\n") for line in lines[: end_lines[first_index] - 1]],
        header=_align_header(header, head),
        subheader=rows[first_index + 1 : data_index],
        head=head,
        body_offset=max(bom_bytes, sum(map(len, raw_lines[:skipped_line_count]))),
        header_line=header_line,
        leading_lines=frozenset(filter(None, leading_lines)),
        title_line_count=sum(not _is_markup(row[0]) for row in rows[:first_index]),
    )


def strip_line(line: bytes) -> bytes:
    """Remove the byte-order mark and the line terminator of `line`."""
    return line.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n")


def _is_markup(cell: str) -> bool:
    """Test whether a row that starts with `cell` is a comment or a section marker."""
    return bool(_COMMENT_PATTERN.match(cell) or _SECTION_PATTERN.match(cell))


def _check_column_limit(lines: Sequence[str], path: Path, max_columns: int) -> None:
    """Count the delimiters of `lines` before they are split, which takes much more memory."""
    for line in lines:
        if len(line) >= max_columns and (line.count("\t") or max(map(line.count, ",; "))) >= max_columns:
            raise InputError(
                f"the table has more than the limit of {max_columns:,} columns for this kind of data.", path=path
            )


def _read_leading_lines(stream: BinaryIO, path: Path) -> tuple[list[bytes], int]:
    """Return all preamble lines plus up to `_SAMPLE_LINES` complete lines, and the index of the first of those."""
    data = b""
    while True:
        block = stream.read(max(len(data), _MIN_READ_BYTES))
        if not data:
            reject_unsupported_format(path, block)
        data += block
        lines = data.splitlines(keepends=True)
        if block:
            lines.pop()  # may be incomplete
        first_content_index = _find_first_content_line(lines)
        if first_content_index > MAX_PREAMBLE_LINES or len(data) > (_MIN_SAMPLE_LINES + 1) * MAX_LINE_BYTES:
            raise InputError(
                f"no table starts within the limit of {MAX_PREAMBLE_LINES:,} comment or blank lines.", path=path
            )
        required_line_count = _SAMPLE_LINES if len(data) < _LARGE_SAMPLE_BYTES else _MIN_SAMPLE_LINES
        if not block or len(lines) - first_content_index >= required_line_count:
            return lines[: first_content_index + _SAMPLE_LINES], first_content_index


def _find_first_content_line(lines: Sequence[bytes]) -> int:
    """Return the index of the first non-blank, non-comment line after any section marker, or `len(lines)`."""
    is_section_marker = [_SECTION_PATTERN.match(_decode_prefix(line)) is not None for line in lines[:_SAMPLE_LINES]]
    start = is_section_marker.index(True) + 1 if any(is_section_marker) else 0
    for index, line in enumerate(lines[start:], start):
        if line.strip(b"\r\n\t,; " + codecs.BOM_UTF8) and not _COMMENT_PATTERN.match(_decode_prefix(line)):
            return index
    return len(lines)


def _decode_prefix(line: bytes) -> str:
    return line[:60].decode("utf-8-sig", "ignore")


def _detect_delimiter(lines: Sequence[str]) -> str:
    """Return a tab if at least half of `lines` have one, or else the delimiter with the most consistent cell count."""
    lines = [line for line in lines if line.strip()]
    if not lines or sum("\t" in line for line in lines) * 2 >= len(lines):
        return "\t"
    candidates = [delimiter for delimiter in ";, " if any(delimiter in line for line in lines)]
    scores = {delimiter: _score_delimiter(lines, delimiter) for delimiter in candidates}
    best_delimiter = max(scores, key=scores.__getitem__, default="\t")
    return best_delimiter if scores.get(best_delimiter) else "\t"


def _score_delimiter(lines: Sequence[str], delimiter: str) -> float:
    """Score 1 per row with the modal cell count, and 0.5 per other row with more than one cell."""
    widths = [len(row) for row in csv.reader(lines, delimiter=delimiter)]
    modal_width = Counter(reversed(widths)).most_common(1)[0][0]
    if modal_width <= 1:
        return 0
    score = sum(1 if width == modal_width else 0.5 for width in widths if width > 1)
    return score * _SPACE_DELIMITER_WEIGHT if delimiter == " " else score


def _parse_rows(lines: Sequence[str], start: int, delimiter: str) -> tuple[list[Row], list[int]]:
    """Return the trimmed rows of `lines[start:]`, except blank and "!" rows, and the last line number of each."""
    rows, end_lines = [], []
    text = "".join(lines[start:])
    if delimiter == "\t" and '"' in text:
        text = escape_stray_quotes(text, max(map(count_tsv_columns, lines[start:])))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    for row in reader:
        if any(cell.strip() for cell in row) and not row[0].lstrip().startswith("!"):
            rows.append([cell.strip() for cell in row])
            end_lines.append(start + reader.line_num)
    return rows, end_lines


def _find_header_row(rows: Sequence[Row], signature: TableSignature, path: Path) -> tuple[int, bool]:
    """Return (header index, True), or (index of the first data row, False) if the table has no header."""
    content_indexes = [index for index, row in enumerate(rows) if not _is_markup(row[0])]
    leading_comment_indexes = range(content_indexes[0] if content_indexes else len(rows))
    for index in [*content_indexes, *leading_comment_indexes]:
        if signature.is_data(rows[index]):
            previous_row = rows[index - 1] if index else [""]
            is_commented_row = previous_row[0].startswith("#") and any(previous_row[1:])
            if is_commented_row and signature.is_header(previous_row, rows[index:]):
                return index - 1, True
            return index, False
        if signature.is_header(rows[index], rows[index + 1 :]):
            return index, True
    if not content_indexes:
        raise InputError("the file has comments but no table.", path=path)

    # Skip title rows. The header may lack one name, such as that of the row labels.
    cell_counts = {index: sum(map(bool, rows[index])) for index in content_indexes}
    max_cell_count = max(cell_counts.values())
    header_index = next(
        index
        for index, cell_count in cell_counts.items()
        if cell_count >= max_cell_count - 1 and (cell_count > 1 or rows[index][0] == "" or max_cell_count == 1)
    )
    return header_index, True


def _align_header(header: Row, head: Sequence[Row]) -> Row:
    """Pad or trim `header` to the width of `head`. R omits the row-name column's name; spreadsheets add empty cells."""
    if not head or any(len(row) == len(header) for row in head):
        return header
    width = Counter(len(row) for row in head).most_common(1)[0][0]
    while len(header) > width and not header[-1]:
        header = header[:-1]
    has_open_end = header[-1:] == ["Otherinfo"]  # ANNOVAR's one name for any number of trailing columns
    if header and len(header) < width and any(row[-1] for row in head) and not has_open_end:
        return ["", *header] if len(header) == width - 1 else header
    return header + [""] * (width - len(header))
