"""Detection of stray quotes, which a CSV parser would take for the start of a cell that spans later cells and rows."""

import re
from collections.abc import Iterator

_QUOTED_TEXT_PATTERN = re.compile(r'"((?:[^"]++|"")*+)"')
_LINE_END_PATTERN = re.compile(r"\r\n|[\r\n]|\Z")
_TSV_CELL_PATTERN = re.compile(r"[^\t\r\n]*")


def find_stray_quotes(text: str, delimiter: str, column_count: int) -> Iterator[int]:
    """Yield the index of each quote that starts a cell but does not delimit it.

    Args:
        text: Complete lines of a table.
        delimiter: The field delimiter.
        column_count: The number of cells in a complete row.
    """
    opening_pattern = re.compile(f'"(?<![^{delimiter}\r\n]")')
    position = last_multiline_end = 0
    while opening := opening_pattern.search(text, position):
        quoted = _QUOTED_TEXT_PATTERN.match(text, opening.start())
        if quoted and not _spans_other_cells(quoted, delimiter, column_count, last_multiline_end):
            position = quoted.end()
            if "\n" in quoted[1] or "\r" in quoted[1]:
                last_multiline_end = position
        else:
            yield opening.start()
            position = opening.end()


def escape_stray_quotes(text: str, column_count: int) -> str:
    """Quote each cell of the tab-separated `text` that starts with a stray quote, so that it is parsed literally."""
    parts, position = [], 0
    for index in find_stray_quotes(text, "\t", column_count):
        cell = _TSV_CELL_PATTERN.match(text, index)
        assert cell
        parts += [text[position:index], '"', cell[0].replace('"', '""'), '"']
        position = cell.end()
    return "".join([*parts, text[position:]])


def count_tsv_columns(line: str) -> int:
    """Count the cells of one tab-separated `line`, ignoring the tabs in quoted cells."""
    return re.sub(r'(?<![^\t])"(?:[^"]++|"")*+"(?![^\t\r\n])', "", line).count("\t") + 1


def _spans_other_cells(quoted: re.Match[str], delimiter: str, column_count: int, last_multiline_end: int) -> bool:
    """Test whether the text between two quotes consists of separate cells or rows, and is not one cell's value.

    `last_multiline_end` is the index after the previous quoted cell with a line break. Its last line is a partial row.
    """
    content, text = quoted[1], quoted.string
    is_multiline = "\n" in content or "\r" in content
    if not is_multiline and (delimiter != "\t" or delimiter not in content):
        return False
    if text[quoted.end() : quoted.end() + 80].lstrip(" " if delimiter != " " else "")[:1] not in f"{delimiter}\r\n":
        return True  # the second quote does not end a cell
    line_feed_index = text.rfind("\n", 0, quoted.start())
    start = max(line_feed_index, text.rfind("\r", line_feed_index + 1, quoted.start())) + 1
    line_end = _LINE_END_PATTERN.search(text, quoted.end())
    assert line_end
    first_width, *other_widths = (
        line.count(delimiter) + 1 for line in re.split(r"\r\n|[\r\n]", text[start : line_end.start()])
    )
    if not is_multiline:
        return first_width == column_count and start >= last_multiline_end
    if delimiter == "\t" and content.count(delimiter) >= column_count - 1:
        return True
    return first_width >= column_count and max(other_widths) >= column_count
