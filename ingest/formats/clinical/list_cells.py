"""Xena's list cells, such as `['Stage IIB', '', '']`, which have one item per diagnosis of a patient."""

import re
from collections.abc import Sequence

import pyarrow as pa

from methylhouse.ingest.table import cells

_ITEM_PATTERN = r"""'[^']*'|"[^"]*"|-?\d+(?:\.\d+)?|nan|None|True|False"""
_LIST_PATTERN = rf"\[(?:{_ITEM_PATTERN})(?:, ?(?:{_ITEM_PATTERN}))*\]"


def split_list_cell(cell: str) -> list[str]:
    """Return the items of `cell`, with "" for a missing one. A cell that is not a list has one item."""
    if not cell.startswith("[") or not re.fullmatch(_LIST_PATTERN, cell):
        return [cell]
    items = ("" if item == "None" else item.strip("'\"").strip() for item in re.findall(_ITEM_PATTERN, cell))
    return ["" if item.lower() in cells.MISSING else item for item in items]


def collapse_list_cells(name: str, text: pa.Array, primary_flags: Sequence[str | None] | None) -> pa.Array:
    """Replace each list by the item of the primary diagnosis, or else by its only distinct item, if it has one.

    Args:
        name: The column's name.
        text: The column's cells.
        primary_flags: The cells of the column that marks the primary diagnosis, if the table has one.
    """
    if not cells.match_pattern(text, _LIST_PATTERN).any():
        return text
    # Follow-up is the patient's, whichever diagnosis it is recorded with.
    is_per_diagnosis = bool(re.fullmatch(r"[^.]+\.diagnoses", name)) and "follow_up" not in name
    flag_cells = primary_flags if primary_flags and is_per_diagnosis else [None] * len(text)
    collapsed = [cell and _collapse_list(cell, flags) for cell, flags in zip(text.to_pylist(), flag_cells, strict=True)]
    return pa.array(collapsed, pa.string())


def _collapse_list(cell: str, flag_cell: str | None) -> str | None:
    items = split_list_cell(cell)
    is_primary = [flag.lower() in ("true", "primary") for flag in split_list_cell(flag_cell or "")]
    if len(is_primary) == len(items) and any(is_primary):
        items = [item for item, flag in zip(items, is_primary, strict=True) if flag]
    distinct_items = set(filter(None, items))
    return cell if len(distinct_items) > 1 else next(iter(distinct_items), None)
