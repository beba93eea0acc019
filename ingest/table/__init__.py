"""The table reader that every format uses: delimited text, Excel workbooks and Parquet."""

from methylhouse.ingest.table.base import RowChunk, Table, normalize_column_name
from methylhouse.ingest.table.opening import open_table

__all__ = ["RowChunk", "Table", "normalize_column_name", "open_table"]
