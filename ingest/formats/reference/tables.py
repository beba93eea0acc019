"""Opening a reference table, and building the result of its reader."""

from collections.abc import Callable, Collection, Mapping, Sequence

import pyarrow as pa

from methylhouse.ingest.formats.identifiers import is_probe
from methylhouse.ingest.reader import ParseResult, ReadRequest
from methylhouse.ingest.table import Table, normalize_column_name
from methylhouse.ingest.table.files import strip_storage_suffixes
from methylhouse.ingest.table.sniff import TableSignature
from methylhouse.warehouse.errors import InputError

CHROMOSOME_COLUMNS = ("chrom", "chr", "chromosome", "chromosome_name", "cpg_chrm", "seqnames")
PROBE_ID_COLUMNS = ("probe_id", "ilmnid", "probeid", "probe", "targetid", "cpg", "name", "id")


def open_reference_table(
    request: ReadRequest, header_keys: Collection[str], is_data_row: Callable[[list[str]], bool] = lambda row: False
) -> Table:
    """Open the file of `request` as a table.

    Args:
        request: Supplies the path and the worksheet.
        header_keys: The header is the first row that contains one of these normalized column names.
        is_data_row: If it accepts an earlier row, the table has no header.
    """

    def is_header_row(row: list[str], following_rows: Sequence[list[str]]) -> bool:
        return any(normalize_column_name(cell) in header_keys for cell in row)

    return request.open_table(TableSignature(is_header_row, is_data_row))


def find_probe_column(table: Table) -> int | None:
    """Return the index of the column whose first rows have a probe ID, preferring `PROBE_ID_COLUMNS`.

    If no column has one, return the first of `PROBE_ID_COLUMNS` that exists, or None.
    """
    named_columns = [table.keys.index(name) for name in PROBE_ID_COLUMNS if name in table.keys]
    columns = [*named_columns, *range(len(table.header))]
    probe_columns = (column for column in columns if any(map(is_probe, table.sample_column(column))))
    return next(probe_columns, next(iter(named_columns), None))


def get_reference_name(request: ReadRequest) -> str:
    """Return the `name` option of `request`, or else its file name without suffixes."""
    return request.options.name or strip_storage_suffixes(request.path)


def build_result(
    request: ReadRequest, format_name: str, table_name: str, columns: Mapping[str, object], required: Collection[str]
) -> ParseResult:
    """Build the result of a reference reader.

    Args:
        request: The request that was parsed.
        format_name: The name of the detected layout.
        table_name: The table of the `_store` schema that receives the rows.
        columns: Arrow arrays by column name. A string or boolean is repeated in every row.
        required: The columns in which a NULL causes the row to be set aside.

    Raises:
        InputError: No row has all the required values.
    """
    row_count = next(len(column) for column in columns.values() if isinstance(column, pa.Array))
    rows = pa.table(
        {
            name: pa.repeat(column, row_count) if isinstance(column, str | bool) else column
            for name, column in columns.items()
        }
    )
    for name in required:
        rows = rows.filter(rows[name].is_valid())
    if not len(rows):
        raise InputError(
            f"no row has the values that are required for {request.kind}. Check the kind of reference.",
            path=request.path,
        )
    result = ParseResult(format_name, len(rows), {f"_store.{table_name}": rows})
    if len(rows) < row_count:
        result.set_aside["rows with a missing required value"] = row_count - len(rows)
    return result
