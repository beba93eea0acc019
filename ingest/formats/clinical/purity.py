"""Tumor purity estimates and the method of each."""

from math import isnan

import pyarrow as pa

from methylhouse.ingest.formats.clinical.columns import ClinicalColumns, Column

# The columns of the pan-cancer purity table of Aran et al., which is recognized by having several of them.
_ARAN_METHODS = ("cpe", "absolute", "ihc", "estimate", "lump")
_MIN_ARAN_COLUMNS = 3
_PURITY_SCHEMA = pa.schema(
    {"record": pa.int32(), "method": pa.string(), "measure": pa.string(), "purity": pa.float64()}
)


def parse_purity(columns: ClinicalColumns) -> pa.Table:
    """Build the rows of `_store.purity_readings` from `columns`: one fraction in [0, 1] per record and measure."""
    readings = []
    for method, column in _find_purity_columns(columns):
        parsed_rows = ((row, columns.parse_number(column, row)) for row in range(columns.row_count))
        values_by_row = {row: value for row, value in parsed_rows if value is not None}
        numbers = [value for value in values_by_row.values() if not isnan(value)]
        is_percent_column = method == "slide" or 2 * sum(value > 1 for value in numbers) > len(numbers)
        for row, value in values_by_row.items():
            fraction = _convert_to_fraction(column.values[row] or "", value, is_percent_column=is_percent_column)
            if 0 <= fraction <= 1:
                readings.append({"record": row, "method": method, "measure": column.name, "purity": fraction})
            else:
                columns.set_aside[f"values of {column.name} that are not a purity"] += 1
        columns.record_sources("purity", column)
    return pa.Table.from_pylist(readings, _PURITY_SCHEMA)


def _convert_to_fraction(cell: str, value: float, *, is_percent_column: bool) -> float:
    """Convert a `cell` with a percent sign, or else its parsed `value`, to a fraction."""
    if cell.endswith("%") and cell[:-1].strip().replace(".", "", 1).isdigit():
        return float(cell[:-1]) / 100
    return value / 100 if is_percent_column else value


def _find_purity_columns(columns: ClinicalColumns) -> list[tuple[str, Column]]:
    """Find each purity column with its method. A mapping of `purity` excludes all other columns."""
    generic_columns = columns.find_for_field("purity", "purity", "tumor_purity", "tumour_purity")[:1]
    if "purity" in columns.mapped_fields:
        return [("stated", column) for column in generic_columns]
    generic_method = "absolute" if columns.find_by_name("genome_doublings") else "stated"
    candidates = [(generic_method, column) for column in generic_columns]
    candidates += [("absolute", column) for column in columns.find_by_name("absolute_purity")]
    candidates += [("slide", column) for column in columns.find_by_name("percent_tumor_cells", "percent_tumor_nuclei")]
    if len(columns.find_by_name(*_ARAN_METHODS)) >= _MIN_ARAN_COLUMNS:
        candidates += [(method, column) for method in _ARAN_METHODS for column in columns.find_by_name(method)]
    return candidates
