"""The storage-independent interface of a table."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from methylhouse.ingest.summary import FILTERED_ROWS_REASON, SetAsideReason
from methylhouse.ingest.table import cells
from methylhouse.ingest.table.where import evaluate_condition, find_referenced_columns
from methylhouse.warehouse.errors import InputError
from methylhouse.warehouse.matrices import Float32Array
from methylhouse.warehouse.messages import Message, Option

type LineLookup = Callable[[int], int]  # row index -> 1-based line number in the file

_MAX_EXACT_INTEGER = 2**53  # in float64
_DECIMAL_SAMPLE_CELLS = 5000
_DECIMAL_SAMPLE_COLUMNS = 100


def normalize_column_name(name: str) -> str:
    """Convert `name` to the lowercase snake_case key on which formats match columns."""
    return re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")


@dataclass(frozen=True)
class RowChunk:
    """Consecutive rows of a table.

    Attributes:
        text: The requested text columns, not normalized.
        numbers: The requested numeric columns, of shape (rows, columns), with NaN for missing.
        line: Maps a row index within the chunk to its line number.
    """

    text: Sequence[pa.Array]
    numbers: Float32Array
    line: LineLookup


@dataclass(frozen=True)
class Records:
    """Columns of a whole table, in memory as normalized text.

    Methods that take a `column` index treat None as a column of missing values.

    Attributes:
        table: The source table.
        columns: The text by column index, with NULL for missing.
        line: Maps a row index to its line number.
        row_count: The number of rows kept.
        filtered_row_count: The number of non-blank rows that `where` rejected.
    """

    table: Table
    columns: dict[int, pa.Array]
    line: LineLookup
    row_count: int
    filtered_row_count: int

    def __len__(self) -> int:
        return self.row_count

    def get_text(self, column: int | None) -> pa.Array:
        """Return the normalized text of `column`."""
        return pa.nulls(len(self), pa.string()) if column is None else self.columns[column]

    def parse_numbers(self, column: int | None) -> NDArray[np.float64]:
        """Parse `column` as floats, with NaN for missing.

        Raises:
            InputError: A cell is not a number, or its decimal separator is ambiguous.
        """
        text = self.get_text(column)
        try:
            return cells.parse_numbers(text, self.uses_decimal_comma(text))
        except cells.BadCellError as error:
            assert column is not None
            raise self.create_error(error.index, column, error.cause) from None

    def parse_integers(self, column: int | None, offset: int = 0) -> pa.Array:
        """Parse `column` as int64, with NULL for missing, and add `offset` to each value.

        Raises:
            InputError: A cell is not an integer of magnitude <= 2**53.
        """
        values = self.parse_numbers(column)
        is_invalid = (np.floor(values) < values) | (np.abs(values) > _MAX_EXACT_INTEGER)
        if column is not None and is_invalid.any():
            raise self.create_error(int(is_invalid.argmax()), column, "is not an integer. Correct it")
        return pa.array(values + offset, from_pandas=True).cast(pa.int64())

    def uses_decimal_comma(self, text: pa.Array) -> bool | None:
        """Infer the decimal separator from the column `text`, falling back to the table's. None if ambiguous."""
        cells_with_separator = text.filter(pc.match_substring_regex(text, "[.,]"))
        decimal_comma = cells.uses_decimal_comma(cells_with_separator.slice(0, _DECIMAL_SAMPLE_CELLS).to_pylist())
        return self.table.decimal_comma if decimal_comma is None else decimal_comma

    def create_error(self, row: int, column: int, cause: Message) -> InputError:
        """Create the error for the cell at (`row`, `column`). `cause` is as in `Table.create_cell_error`."""
        return self.table.create_cell_error(self.line(row), column, self.columns[column][row].as_py(), cause)


class Table(ABC):
    """A table in a file, of which only the first rows are in memory.

    Attributes:
        path: The file.
        header: One name per column. The names are empty if the table has no header.
        head: The first data rows.
        preamble: The comment and title lines above the header.
        subheader: The additional header rows that the format's signature skipped.
        notes: Diagnostics for the load summary.
        upper_bound_columns: The indexes of the numeric columns in which a cell such as "<1E-16" is read as its bound.
    """

    path: Path
    header: list[str]
    head: list[list[str]]
    preamble: Sequence[str] = ()
    subheader: Sequence[list[str]] = ()
    notes: Sequence[Message] = ()
    upper_bound_columns: frozenset[int] = frozenset()

    def __init__(self, path: Path) -> None:
        self.path = path
        self._skipped_line_counts: dict[tuple[SetAsideReason, int], int] = {}

    def record_skipped_lines(self, reason: SetAsideReason, count: int, offset: int = 0) -> None:
        """Record that `count` lines are skipped. `offset` identifies their chunk, so a later pass adds nothing."""
        self._skipped_line_counts.setdefault((reason, offset), count)

    def count_skipped_lines(self) -> Counter[SetAsideReason]:
        """Count the lines that were skipped so far, by reason. Empty lines and header comments are not counted."""
        counts = Counter[SetAsideReason]()
        for (reason, _), count in self._skipped_line_counts.items():
            counts[reason] += count
        return +counts

    @abstractmethod
    def scan_chunks[R](
        self,
        text_columns: Sequence[int],
        numeric_columns: Sequence[int],
        process_chunk: Callable[[RowChunk], R],
        *,
        threads: int = 1,
        report_progress: Callable[[float], None] | None = None,
    ) -> Iterator[R]:
        """Stream selected columns in chunks of rows.

        Args:
            text_columns: The indexes of the columns to read as text.
            numeric_columns: The indexes of the columns to parse as float32.
            process_chunk: Called once per chunk, possibly on a worker thread.
            threads: The maximum number of chunks to process concurrently.
            report_progress: Receives the fraction of the file read since its previous call.

        Returns:
            The results of `process_chunk`, in file order.
        """

    @abstractmethod
    def iterate_rows(self) -> Iterator[tuple[int, list[str]]]:
        """Stream (line number, cells) for each row, for a table that is too wide to read by column."""

    @cached_property
    def keys(self) -> list[str]:
        """The normalized column names."""
        return [normalize_column_name(name) for name in self.header]

    @cached_property
    def decimal_comma(self) -> bool | None:
        """Whether `head` uses a comma as the decimal separator. None if ambiguous."""
        return cells.uses_decimal_comma(cell for row in self.head for cell in row[:_DECIMAL_SAMPLE_COLUMNS])

    def find_column(self, *names: str) -> int | None:
        """Return the column index of the first of `names` that is in `keys`, or None."""
        return next((self.keys.index(name) for name in names if name in self.keys), None)

    def require_column(self, description: str, *names: str) -> int:
        """Return the column index of the first of `names` that is in `keys`.

        Args:
            description: The column's content, for the error message, such as "the gene".
            *names: The accepted normalized names, in order of preference.

        Raises:
            InputError: No column has any of `names`.
        """
        column = self.find_column(*names)
        if column is None:
            actual_names = ", ".join(filter(None, self.header[:8])) or "no header"
            expected_names = " or ".join(names[:3])
            raise self.create_error(
                f"no column holds {description}. Name one {expected_names}; the file has {actual_names}"
            )
        return column

    def sample_column(self, column: int) -> list[str]:
        """Return the non-missing cells of `column` in `head`."""
        return [row[column] for row in self.head if column < len(row) and not cells.is_missing(row[column])]

    def read_records(
        self,
        columns: Iterable[int | None] | None = None,
        *,
        where: str | None = None,
        verbatim: Iterable[int | None] = (),
    ) -> Records:
        """Read every non-blank row into memory.

        Args:
            columns: The indexes of the columns to read, ignoring None entries. By default, all columns.
            where: A SQL condition on the file's columns that rows must satisfy.
            verbatim: The indexes of the columns in which "-" is a value, not a missing-value marker.

        Raises:
            InputError: The table has rows, but none satisfies `where`.
        """
        condition_columns = find_referenced_columns(self.header, where, self.path) if where else []
        if columns is None:
            columns = range(len(self.header))
        selected_columns = sorted({*(column for column in columns if column is not None), *condition_columns})
        if (required_count := max(selected_columns, default=-1) + 1) > len(self.header):
            raise self.create_error(f"its layout needs {required_count} columns, but the header has {len(self.header)}")
        arrays, row_count, get_line = self._read_normalized_columns(selected_columns, set(verbatim))

        is_nonblank = np.zeros(row_count, bool)
        for array in arrays.values():
            is_nonblank |= array.is_valid().to_numpy(zero_copy_only=False)
        is_kept = is_nonblank
        if where:
            condition_arrays = {self.header[column]: arrays[column] for column in condition_columns}
            is_kept = is_nonblank & evaluate_condition(condition_arrays, where, row_count)
            if is_nonblank.any() and not is_kept.any():
                raise self.create_error(t"no row matches {Option('where', where)}")

        kept_rows = np.flatnonzero(is_kept)
        filtered_row_count = int(is_nonblank.sum()) - len(kept_rows)
        self.record_skipped_lines("rows without values", row_count - int(is_nonblank.sum()))
        self.record_skipped_lines(FILTERED_ROWS_REASON, filtered_row_count)
        if len(kept_rows) < row_count:
            arrays = {column: array.filter(is_kept) for column, array in arrays.items()}
        return Records(
            table=self,
            columns=arrays,
            line=lambda row: get_line(int(kept_rows[row])),
            row_count=len(kept_rows),
            filtered_row_count=filtered_row_count,
        )

    def create_error(self, cause: Message, line: int | None = None) -> InputError:
        """Create an error located in this file.

        Args:
            cause: The message, starting in lowercase and without a final period.
            line: The 1-based line number, if the error concerns one line.
        """
        return InputError(t"{cause}.", path=self.path, line=line)

    def create_cell_error(self, line: int, column: int, cell: object, cause: Message) -> InputError:
        """Create an error located at one cell.

        Args:
            line: The 1-based line number.
            column: The column index.
            cell: The cell's value.
            cause: The predicate of a sentence whose subject is the cell, such as "is not a number".
        """
        return self.create_error(t"{cell!r} in column {self.header[column] or column + 1} {cause}", line)

    def _read_normalized_columns(
        self, columns: Sequence[int], verbatim_columns: set[int | None]
    ) -> tuple[dict[int, pa.Array], int, LineLookup]:
        """Return the normalized text by column index, the row count including blank rows, and the line lookup."""
        missing_markers = [cells.MISSING - {"-"} if column in verbatim_columns else cells.MISSING for column in columns]

        def normalize_chunk(chunk: RowChunk) -> tuple[pa.Table, LineLookup]:
            normalized = list(map(cells.normalize_text, chunk.text, missing_markers, strict=True))
            return pa.table(normalized, names=list(map(str, columns))), chunk.line

        chunks = list(self.scan_chunks(columns, (), normalize_chunk))
        chunk_starts = np.cumsum([0, *(len(rows) for rows, _ in chunks)])
        arrays = {}
        for position, column in enumerate(columns):
            column_chunks = [rows[position].combine_chunks() for rows, _ in chunks]
            arrays[column] = pa.chunked_array(column_chunks, pa.string()).combine_chunks()

        def get_line(row: int) -> int:
            chunk_index = int(chunk_starts.searchsorted(row, "right")) - 1
            _, get_chunk_line = chunks[chunk_index]
            return get_chunk_line(row - int(chunk_starts[chunk_index]))

        return arrays, int(chunk_starts[-1]), get_line

    def _parse_numeric_columns(
        self, text: Sequence[pa.Array], columns: Sequence[int], get_line: LineLookup
    ) -> Float32Array:
        """Parse `text` into shape (rows, columns). This slow path accepts locale formats and locates invalid cells."""
        text = [
            pc.utf8_ltrim(array, "<= \N{LESS-THAN OR EQUAL TO}") if column in self.upper_bound_columns else array
            for array, column in zip(text, columns, strict=True)
        ]
        concatenated = pa.concat_arrays(text)
        try:
            values = cells.parse_numbers(concatenated, self.decimal_comma)
        except cells.BadCellError as error:
            position, row = divmod(error.index, len(text[0]))
            cell = concatenated[error.index].as_py()
            raise self.create_cell_error(get_line(row), columns[position], cell, error.cause) from None
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(values.reshape(len(text), -1).T, np.float32)
