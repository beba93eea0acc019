"""Plain-text tables."""

from typing import Any


def format_table(records: list[dict[str, Any]]) -> str:
    """Format non-empty `records` as indented, left-aligned columns under their keys."""
    rows = [list(records[0])]
    rows += [["" if value is None else str(value) for value in record.values()] for record in records]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)
