"""The `Table` implementation for delimited text, built on Arrow's CSV reader."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple, override

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from methylhouse.ingest.summary import format_count
from methylhouse.ingest.table.base import LineLookup, RowChunk, Table
from methylhouse.ingest.table.cells import is_number
from methylhouse.ingest.table.files import create_encoding_error
from methylhouse.ingest.table.quotes import escape_stray_quotes, find_stray_quotes
from methylhouse.ingest.table.sniff import TOTALS_ROW_PATTERN, TableSignature, detect_dialect, strip_line
from methylhouse.warehouse.errors import InputError
from methylhouse.warehouse.parallel import map_in_threads

type StreamOpener = Callable[[], AbstractContextManager[tuple[BinaryIO, BinaryIO]]]

_CHUNK_BYTES = 16_000_000  # large enough for a single-sample beta file
_MAX_QUOTED_CELL_BYTES = 100_000
_FAST_PATH_NULL_VALUES = ["", "NA", "null", "NULL"]  # Arrow parses "NaN" as a float
_MIN_HEADER_CHECK_COLUMNS = 3
_COMMENTS_REASON = "comment lines among the rows"
_UNCLOSED_QUOTE_CAUSE = "a quote opens here and is not closed. Close or remove it"


class _ByteChunk(NamedTuple):
    """Complete lines, and their byte offset in the decompressed stream."""

    offset: int
    data: bytes


class TextTable(Table):
    """A delimited text file.

    Args:
        path: The file that errors refer to.
        open_streams: Opens the content from its start, as `open_decompressed` does. Called once per pass.
        signature: Identifies the header and data rows.
        max_columns: The maximum number of columns.
    """

    def __init__(self, path: Path, open_streams: StreamOpener, signature: TableSignature, max_columns: int) -> None:
        super().__init__(path)
        self._open_streams = open_streams
        with open_streams() as (stream, _):
            dialect = detect_dialect(stream, path, signature, max_columns)
        self.header, self.head = dialect.header, dialect.head
        self.preamble, self.subheader = dialect.preamble, dialect.subheader
        self._delimiter = dialect.delimiter
        self._body_offset = dialect.body_offset
        self._header_line, self._leading_lines = dialect.header_line, dialect.leading_lines
        self.record_skipped_lines("lines above the header", dialect.title_line_count)
        self._end_marker = _find_end_marker("\n".join(self.preamble))

    @cached_property
    def decimal_comma(self) -> bool | None:
        """As in `Table`, except that an ambiguous comma in a semicolon-delimited file is a decimal separator."""
        decimal_comma = super().decimal_comma
        if decimal_comma is None and self._delimiter == ";":
            return any(re.fullmatch(r"[-\d]+,\d+", cell) for row in self.head for cell in row) or None
        return decimal_comma

    @cached_property
    def _min_row_width(self) -> int:
        """The cell count up to the last column that has a name or a value in `head`."""
        for column in reversed(range(len(self.header))):
            if self.header[column] or any(row[column] for row in self.head if column < len(row)):
                return column + 1
        return 0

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
        def parse_and_process(chunk: _ByteChunk) -> R:
            return process_chunk(self._parse_chunk(chunk, text_columns, numeric_columns))

        return map_in_threads(parse_and_process, self._iterate_chunks(report_progress), threads)

    @override
    def iterate_rows(self) -> Iterator[tuple[int, list[str]]]:
        first_line = self._find_line_at_offset(self._body_offset)
        for chunk in self._iterate_chunks():
            for line_offset, row in self._split_rows(chunk):
                if len(row) != len(self.header):
                    raise self._create_row_width_error(first_line + line_offset, row)
                yield first_line + line_offset, row
            first_line += len(chunk.data.splitlines())

    def _iterate_chunks(self, report_progress: Callable[[float], None] | None = None) -> Iterator[_ByteChunk]:
        """Stream the data rows in chunks of complete lines, up to the end marker or the totals row."""
        # A wide table is converted column by column, so a chunk should fit the CPU cache yet span several hundred rows.
        column_count = len(self.header)
        block_bytes = max(_CHUNK_BYTES // 2 if column_count > 100 else _CHUNK_BYTES, 4000 * min(column_count, 8000))
        with self._open_streams() as (stream, raw_file):
            stream.read(self._body_offset)
            offset, remainder, reported_bytes = self._body_offset, b"", 0
            is_last_block = False
            while not is_last_block:
                block = stream.read(block_bytes)
                is_last_block = len(block) < block_bytes
                boundary = len(block) if is_last_block else _find_last_line_end(block)
                if not is_last_block and not boundary:
                    remainder += block
                    continue

                data = remainder + memoryview(block)[:boundary] if remainder else block[:boundary]
                remainder = block[boundary:]
                if not is_last_block and b'"' in data and data.count(b'"') % 2:
                    data, remainder = _move_boundary_before_quote(data, remainder)
                marker_index = data.find(self._end_marker) if self._end_marker else -1
                if marker_index >= 0:
                    self._count_trailing_lines(data[marker_index:] + remainder, stream)
                    data = data[:marker_index].removesuffix(b'"')
                if is_last_block:
                    byte_count = len(data)
                    data = _strip_totals_row(data)
                    self.record_skipped_lines("rows of totals", int(len(data) < byte_count))
                if data and not data.isspace():
                    yield self._remove_repeated_headers(_ByteChunk(offset, data))
                offset += len(data)

                if report_progress:
                    read_bytes = raw_file.tell()
                    report_progress((read_bytes - reported_bytes) / max(self.path.stat().st_size, read_bytes))
                    reported_bytes = read_bytes
                if marker_index >= 0:
                    return
        if self._end_marker and self._end_marker.startswith(b"!"):  # GEO's end marker is mandatory
            raise self.create_error(
                f"the file ends before {self._end_marker.decode()}, so it is cut off. Download it again"
            )

    def _count_trailing_lines(self, data: bytes, stream: BinaryIO) -> None:
        """Record the non-blank lines after the end marker, with which `data` starts, and in the rest of `stream`."""
        lines = chain((data + stream.readline()).splitlines()[1:], stream)
        self.record_skipped_lines(
            "lines after the end of the table", sum(bool(line.strip(b"\r\n\t,; ")) for line in lines)
        )

    def _remove_repeated_headers(self, chunk: _ByteChunk) -> _ByteChunk:
        """Empty the lines that repeat the header or its comments, as in concatenated files. Line numbers are kept."""
        if not self._header_line or self._header_line not in chunk.data:
            return chunk
        lines = chunk.data.splitlines()
        kept_lines = [b"" if strip_line(line) in self._leading_lines else line for line in lines]
        self.record_skipped_lines("repeated header lines", kept_lines.count(b"") - lines.count(b""), chunk.offset)
        return _ByteChunk(chunk.offset, b"\n".join([*kept_lines, b""]))

    def _parse_chunk(self, chunk: _ByteChunk, text_columns: Sequence[int], numeric_columns: Sequence[int]) -> RowChunk:
        get_line = partial(self._find_line_of_row, chunk.offset)
        column_types = dict.fromkeys(text_columns, pa.string())
        if numeric_columns:
            batch = self._read_regular_batch(chunk, column_types | dict.fromkeys(numeric_columns, pa.float32()))
            if batch is not None:
                # Concatenating in Arrow and transposing in numpy is much faster than `to_tensor`.
                concatenated = pa.chunked_array(batch.select(list(map(str, numeric_columns))).columns).to_numpy()
                values = concatenated.reshape(len(numeric_columns), len(batch)).T.copy()
                return RowChunk(_select_columns(batch, text_columns), values, get_line)

        # The slow path distinguishes locale formats from invalid cells.
        column_types |= dict.fromkeys(numeric_columns, pa.string())
        batch = self._read_regular_batch(chunk, column_types)
        if batch is None:
            batch = self._read_batch(self._normalize_rows(chunk), column_types, [])
        self._reject_other_headers(batch, get_line)
        if numeric_columns:
            values = self._parse_numeric_columns(_select_columns(batch, numeric_columns), numeric_columns, get_line)
        else:
            values = np.empty((len(batch), 0), np.float32)
        return RowChunk(_select_columns(batch, text_columns), values, get_line)

    def _read_regular_batch(self, chunk: _ByteChunk, column_types: dict[int, pa.DataType]) -> pa.RecordBatch | None:
        """Parse `chunk` as it is. Return None if Arrow rejects it, or if a quote may have joined lines."""
        skipped_lines: list[str] = []
        try:
            batch = self._read_batch(chunk.data, column_types, skipped_lines)
        except pa.ArrowInvalid:
            return None
        if b'"' in chunk.data and not _has_one_row_per_line(
            chunk.data, self._delimiter, len(batch) + len(skipped_lines)
        ):
            return None
        self.record_skipped_lines(_COMMENTS_REASON, sum(line.startswith("#") for line in skipped_lines), chunk.offset)
        return batch

    def _normalize_rows(self, chunk: _ByteChunk) -> bytes:
        """Rewrite `chunk` with valid quoting and trailing empty cells trimmed or padded. Other widths are errors."""
        buffer = io.StringIO()
        writer = csv.writer(buffer, delimiter=self._delimiter)
        for line_offset, row in self._split_rows(chunk):
            if len(row) != len(self.header):
                raise self._create_row_width_error(self._find_line_at_offset(chunk.offset) + line_offset, row) from None
            writer.writerow(row)
        return buffer.getvalue().encode() or b"\n"

    def _read_batch(
        self, data: bytes, column_types: dict[int, pa.DataType], skipped_lines: list[str]
    ) -> pa.RecordBatch:
        """Parse the columns in `column_types`, each named by its index. Append the lines skipped to `skipped_lines`."""

        def handle_invalid_row(row: pa.csv.InvalidRow) -> str:
            skipped_lines.append(row.text)
            return "skip" if self._is_blank_or_comment(row.text) else "error"

        has_quotes = b'"' in data
        table = pa.csv.read_csv(
            pa.py_buffer(data),
            pa.csv.ReadOptions(
                column_names=list(map(str, range(len(self.header)))), use_threads=False, block_size=len(data) + 1
            ),
            pa.csv.ParseOptions(
                delimiter=self._delimiter,
                quote_char='"' if has_quotes else False,
                newlines_in_values=has_quotes,
                # Arrow prints a traceback if it cannot decode the row for the handler.
                invalid_row_handler=handle_invalid_row if _is_utf8(data) else None,
            ),
            pa.csv.ConvertOptions(
                column_types={str(column): data_type for column, data_type in column_types.items()},
                include_columns=list(map(str, column_types)),
                null_values=_FAST_PATH_NULL_VALUES,
                decimal_point="," if self.decimal_comma else ".",
            ),
        )
        batches = table.combine_chunks().to_batches()
        return batches[0] if batches else pa.RecordBatch.from_pylist([], table.schema)

    def _is_blank_or_comment(self, line: str) -> bool:
        return line.startswith("#") or not line.strip(self._delimiter + ' \t"\x1a')

    def _split_rows(self, chunk: _ByteChunk) -> Iterator[tuple[int, list[str]]]:
        """Yield (0-based line, cells) for each row that Arrow does not skip, trimming or padding trailing empties."""
        reader = csv.reader(io.StringIO(self._resolve_stray_quotes(chunk), newline=""), delimiter=self._delimiter)
        line_offset, width, comment_count = 0, len(self.header), 0
        for row in reader:
            if row and (len(row) == width or not self._is_blank_or_comment(self._delimiter.join(row))):
                if len(row) >= self._min_row_width and not any(map(str.strip, row[width:])):
                    row = row[:width] + [""] * (width - len(row))
                yield line_offset, row
            elif row and row[0].startswith("#"):
                comment_count += reader.line_num - line_offset
            line_offset = reader.line_num
        self.record_skipped_lines(_COMMENTS_REASON, comment_count, chunk.offset)

    def _resolve_stray_quotes(self, chunk: _ByteChunk) -> str:
        """Decode `chunk`. A stray quote is literal between tabs, and an error with a delimiter that needs quoting."""
        try:
            text = chunk.data.decode()
        except UnicodeDecodeError:
            raise create_encoding_error(self.path) from None
        if self._delimiter == "\t":
            return escape_stray_quotes(text, self._min_row_width)
        index = next(find_stray_quotes(text, self._delimiter, self._min_row_width), None)
        if index is not None:
            line_offset = len(text[: index + 1].encode().splitlines()) - 1
            raise self.create_error(_UNCLOSED_QUOTE_CAUSE, self._find_line_at_offset(chunk.offset) + line_offset)
        return text

    def _create_row_width_error(self, line: int, row: list[str]) -> InputError:
        if any("\n" in cell for cell in row):
            return self.create_error(_UNCLOSED_QUOTE_CAUSE, line)
        hint = "The row is truncated" if len(row) < len(self.header) else "Quote any cell that contains the delimiter"
        return self.create_error(
            f"{format_count(len(row), 'cell')} where the table has {len(self.header):,} columns. {hint}", line
        )

    def _reject_other_headers(self, batch: pa.RecordBatch, get_line: LineLookup) -> None:
        """Raise if a row consists of column names: the header of a concatenated file whose columns may differ."""
        if batch.num_columns < _MIN_HEADER_CHECK_COLUMNS:
            return
        names = pa.array([name for name in self.header if name and not is_number(name)], pa.string())
        rows = np.arange(len(batch))
        for array in batch.columns:
            rows = rows[pc.is_in(array.take(rows), names).to_numpy(zero_copy_only=False)]
            if not len(rows):
                return
        raise self.create_error(
            "this is a second header that differs from the first. Load the concatenated files separately",
            get_line(int(rows[0])),
        )

    def _find_line_at_offset(self, offset: int) -> int:
        """Return the line number at byte `offset`. This rereads the file, so that scans need not count lines."""
        line_feed_count = carriage_return_count = 0
        with self._open_streams() as (stream, _):
            while offset and (block := stream.read(min(offset, _CHUNK_BYTES))):
                line_feed_count += block.count(b"\n")
                carriage_return_count += block.count(b"\r")
                offset -= len(block)
        return 1 + (line_feed_count or carriage_return_count)

    def _find_line_of_row(self, chunk_offset: int, row: int) -> int:
        chunk = next(chunk for chunk in self._iterate_chunks() if chunk.offset == chunk_offset)
        line_offset, _cells = next(islice(self._split_rows(chunk), row, None))
        return self._find_line_at_offset(chunk_offset) + line_offset


def _find_end_marker(preamble: str) -> bytes | None:
    """Return the marker that ends a GEO table or an Illumina manifest's assay section before the end of the file."""
    if geo_match := re.search(r"(!\w+_table)_begin", preamble):
        return f"{geo_match[1]}_end".encode()
    return b"[Controls]" if "[Assay]" in preamble else None


def _is_utf8(data: bytes) -> bool:
    return data.isascii() or data.decode(errors="ignore").encode() == data


def _select_columns(batch: pa.RecordBatch, columns: Sequence[int]) -> list[pa.Array]:
    return [batch[str(column)] for column in columns]


def _has_one_row_per_line(data: bytes, delimiter: str, row_count: int) -> bool:
    """Test whether `data` has `row_count` lines, ignoring empty ones at its end, and no quote open in the last."""
    end = len(data)
    while end and data[end - 1] in b"\r\n":
        end -= 1
    terminator = b"\n" if b"\n" in data else b"\r"
    last_cells = data[data.rfind(terminator, 0, end) + 1 : end].split(delimiter.encode())
    return data.count(terminator, 0, end) + 1 == row_count and not any(cell.count(b'"') % 2 for cell in last_cells)


def _strip_totals_row(data: bytes) -> bytes:
    end = len(data)
    while end and data[end - 1] in b"\r\n\t,; ":  # `rstrip` would copy the chunk
        end -= 1
    start = data.rfind(b"\n", 0, end) + 1 or data.rfind(b"\r", 0, end) + 1
    return data[:start] if re.match(TOTALS_ROW_PATTERN.encode(), data[start : start + 20]) else data


def _find_last_line_end(data: bytes) -> int:
    """Return the index after the last line terminator, or 0. A final CR is ignored, since an LF may follow it."""
    return data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1


def _move_boundary_before_quote(data: bytes, remainder: bytes) -> tuple[bytes, bytes]:
    """Move a chunk boundary inside a quoted cell back to the cell's first line, within `_MAX_QUOTED_CELL_BYTES`."""
    boundary = data.rfind(b"\n", 0, data.rfind(b'"')) + 1
    if boundary and len(data) - boundary < _MAX_QUOTED_CELL_BYTES and data.count(b'"', 0, boundary) % 2 == 0:
        return data[:boundary], data[boundary:] + remainder
    return data, remainder
