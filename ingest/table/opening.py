"""Selection of the `Table` implementation from a file's magic number."""

import csv
import io
from collections.abc import Iterable
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from methylhouse.ingest.limits import TABLE_LIMITS, FileLimits
from methylhouse.ingest.table.base import Table
from methylhouse.ingest.table.files import open_decompressed
from methylhouse.ingest.table.sniff import TableSignature
from methylhouse.ingest.table.text import TextTable
lazy from methylhouse.ingest.table.parquet import ParquetTable
lazy from methylhouse.ingest.table.workbook import read_sheet_rows

_PARQUET_MAGIC = b"PAR1"
_WORKBOOK_MAGICS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx (a ZIP archive) and .xls


def open_table(
    path: Path,
    signature: TableSignature,
    sheet: str | None = None,
    *,
    encoding: str | None = None,
    limits: FileLimits = TABLE_LIMITS,
) -> Table:
    """Open a delimited text file, an Excel workbook or a Parquet file. A reader calls `ReadRequest.open_table`.

    Args:
        path: The file. Text may be compressed.
        signature: Identifies the header and data rows.
        sheet: The name of a workbook's sheet. By default, the first whose header `signature` recognizes.
        encoding: The encoding of a text file. By default, UTF-8.
        limits: The limits on the size and the columns of a text file.

    Raises:
        InputError: The file is unreadable, exceeds a limit or contains no table.
        UnknownNameError: The workbook has no sheet named `sheet`.
    """
    with open_decompressed(path) as (stream, _):
        magic = stream.read(4)
    if magic == _PARQUET_MAGIC:
        return ParquetTable(path)
    if magic in _WORKBOOK_MAGICS and path.suffix.lower() != ".zip":
        rows, notes = read_sheet_rows(path, sheet, signature)
        table = create_table_from_rows(path, rows, signature)
        table.notes = notes
        return table
    return TextTable(path, partial(open_decompressed, path, encoding, limits), signature, limits.max_columns)


def create_table_from_rows(path: Path, rows: Iterable[Iterable[object]], signature: TableSignature) -> Table:
    """Serialize in-memory rows as TSV, so that they are parsed exactly as a text file is.

    Args:
        path: The file that errors refer to.
        rows: The rows, including any preamble and header.
        signature: Identifies the header and data rows.
    """
    buffer = io.StringIO()
    csv.writer(buffer, delimiter="\t", lineterminator="\n").writerows(rows)
    data = buffer.getvalue().encode()

    def open_streams() -> nullcontext[tuple[io.BytesIO, io.BytesIO]]:
        stream = io.BytesIO(data)
        return nullcontext((stream, stream))

    return TextTable(path, open_streams, signature, TABLE_LIMITS.max_columns)
