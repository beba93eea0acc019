"""The `Table` implementation for Parquet files."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import add
from pathlib import Path
from typing import override

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from methylhouse.ingest.table.base import RowChunk, Table

_HEAD_ROWS = 20
_BATCH_CELLS = 4_000_000


class ParquetTable(Table):
    """A Parquet file. Errors report the 1-based row number as the line number."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        try:
            self._file = pa.parquet.ParquetFile(path, buffer_size=65536)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise self.create_error(f"the Parquet file is corrupt or truncated ({error})") from None
        schema = self._file.schema_arrow
        if not schema.names:
            raise self.create_error("the Parquet file has no columns")
        if duplicates := [name for name, count in Counter(schema.names).items() if count > 1]:
            raise self.create_error(f"two columns are named {duplicates[0]!r}. Rename one of them")
        # pandas stores index columns last. Move them first, where the other formats have them.
        index_columns = (schema.pandas_metadata or {}).get("index_columns", ())
        index_names = [name for name in index_columns if isinstance(name, str)]
        self._field_names = [*index_names, *(name for name in schema.names if name not in index_names)]
        self.header = ["" if name.startswith("__index_level") else name.strip() for name in self._field_names]
        self.head = next(map(_convert_to_rows, self._iterate_batches(self._field_names, _HEAD_ROWS)), [])

    @override
    def scan_chunks[R](
        self,
        text_columns: Sequence[int],
        numeric_columns: Sequence[int],
        process_chunk: Callable[[RowChunk], R],
        *,
        threads: int = 1,
        report_progress: Callable[[float], None] | None = None,
    ) -> Iterator[R]:
        first_line = 1
        field_names = [self._field_names[column] for column in dict.fromkeys((*text_columns, *numeric_columns))]
        for batch in self._iterate_batches(field_names):
            get_line = partial(add, first_line)
            values = np.empty((len(numeric_columns), len(batch)), np.float32)
            for column_values, column in zip(values, numeric_columns, strict=True):
                array = batch[self._field_names[column]]
                if pa.types.is_floating(array.type) or pa.types.is_integer(array.type):
                    column_values[:] = array.to_numpy(zero_copy_only=False)
                else:
                    column_values[:] = self._parse_numeric_columns([_cast_to_text(array)], [column], get_line)[:, 0]
            text = [_cast_to_text(batch[self._field_names[column]]) for column in text_columns]
            yield process_chunk(RowChunk(text, values.T, get_line))
            first_line += len(batch)
            if report_progress:
                report_progress(len(batch) / self._file.metadata.num_rows)

    @override
    def iterate_rows(self) -> Iterator[tuple[int, list[str]]]:
        batches = self._iterate_batches(self._field_names)
        return enumerate((row for batch in batches for row in _convert_to_rows(batch)), 1)

    def _iterate_batches(self, field_names: list[str], batch_rows: int | None = None) -> Iterator[pa.RecordBatch]:
        """Stream `field_names` in batches of `batch_rows` rows, by default of about `_BATCH_CELLS` cells."""
        batch_rows = batch_rows or max(1, _BATCH_CELLS // len(field_names))
        try:
            for batch in self._file.iter_batches(batch_rows, columns=field_names):
                batch.validate(full=True)  # Arrow does not check that the strings it reads are UTF-8
                yield batch.select(field_names)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise self.create_error(f"the Parquet file is corrupt ({error})") from None


def _cast_to_text(array: pa.Array) -> pa.Array:
    if pa.types.is_nested(array.type):
        return pa.array(["" if cell is None else str(cell) for cell in array.to_pylist()], pa.string())
    return array.cast(pa.string()).fill_null("")


def _convert_to_rows(batch: pa.RecordBatch) -> list[list[str]]:
    columns = (_cast_to_text(array).to_pylist() for array in batch.columns)
    return [list(row) for row in zip(*columns, strict=True)]
