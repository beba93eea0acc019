"""A materialized matrix, for steps that modify it by row and then by column. A large one is kept on disk."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import IO, Any

import numpy as np

from methylhouse.analyses.framework.arrays import FloatArray, IntArray, StringArray
from methylhouse.analyses.framework.blocks import Matrix
from methylhouse.warehouse.errors import StoreError
from methylhouse.warehouse.resources import get_resources

# The float32 samples in one cache line. A panel consists of whole strips, so results per strip do not depend on it.
STRIP_WIDTH = 16
_MAX_IN_MEMORY_BYTES = 2_000_000_000
_MAX_ROWS_PER_READ = 1000  # preadv accepts at most 1,024 buffers
_BYTES_PER_VALUE = 4


@dataclass(frozen=True)
class DiskBackedMatrix:
    """An array of shape (features, samples), split into panels of adjacent samples that are mapped only while in use.

    Attributes:
        read_rows: Returns a copy of the rows at the given indexes, for all samples.
    """

    read_rows: Callable[[IntArray], FloatArray]
    _row_count: int
    _panels: Sequence[tuple[slice, Callable[[], FloatArray]]]

    @classmethod
    def from_array(cls, values: FloatArray) -> DiskBackedMatrix:
        """Wrap `values` as a single panel, without copying."""
        return cls(lambda rows: values[rows], len(values), [(slice(0, values.shape[1]), lambda: values)])

    def __len__(self) -> int:
        return self._row_count

    def iterate_panels(self) -> Iterator[tuple[slice, FloatArray]]:
        """Yield each panel's column range and values. The values may be modified in place."""
        return ((columns, map_panel()) for columns, map_panel in self._panels)

    def write_values(self, rows: IntArray, columns: IntArray, values: FloatArray) -> None:
        """Set the element at `rows[i], columns[i]` to `values[i]`. On disk each call has a high fixed cost."""
        for span, panel in self.iterate_panels():
            in_panel = (columns >= span.start) & (columns < span.stop)
            panel[rows[in_panel], columns[in_panel] - span.start] = values[in_panel]

    def as_matrix(self, features: StringArray, samples: StringArray) -> Matrix:
        """Return a lazy `Matrix` over these values, with the given row and column names."""
        return Matrix.from_reader(lambda rows, columns: self.read_rows(rows).take(columns, axis=1), features, samples)


@contextmanager
def materialize_matrix(matrix: Matrix) -> Iterator[tuple[StringArray, DiskBackedMatrix]]:
    """Read `matrix` into memory or, if it is too large, into an unnamed file in the warehouse's directory.

    Yields:
        The features that the matrix's transforms keep, and their values.

    Raises:
        StoreError: The temporary file cannot be written.
    """
    budget_bytes = min(_MAX_IN_MEMORY_BYTES, (get_resources().memory or 2 * _MAX_IN_MEMORY_BYTES) // 2)
    sample_count = len(matrix.samples)
    if _BYTES_PER_VALUE * len(matrix) * sample_count <= budget_bytes:
        block = matrix.load_values()
        yield block.features, DiskBackedMatrix.from_array(block.values)
        return
    panel_width = STRIP_WIDTH * max(1, budget_bytes // 2 // (_BYTES_PER_VALUE * len(matrix) * STRIP_WIDTH))
    spans = [slice(start, min(start + panel_width, sample_count)) for start in range(0, sample_count, panel_width)]
    try:
        file, features = _write_panels(matrix, spans)
    except OSError as error:
        raise StoreError(f"Cannot write a temporary matrix in {matrix.directory}: {error.strerror}.") from None
    with file:
        panels = [(span, partial(_map_panel, file, len(matrix), len(features), span)) for span in spans]
        yield features, DiskBackedMatrix(partial(_read_rows, file, len(matrix), spans), len(features), panels)


def _compute_offset(row_capacity: int, span: slice, row: Any) -> Any:
    """Return the byte offset of `row` in the panel of columns `span`. Each panel has space for `row_capacity` rows."""
    return _BYTES_PER_VALUE * (row_capacity * span.start + row * (span.stop - span.start))


def _write_panels(matrix: Matrix, spans: Sequence[slice]) -> tuple[IO[bytes], StringArray]:
    """Write `matrix` to a temporary file, and return the open file and the features that the transforms kept."""
    with ExitStack() as close_on_error:
        file = close_on_error.enter_context(tempfile.TemporaryFile(dir=matrix.directory))
        features, row_count = [], 0
        for block in matrix.stream_blocks(lambda block: block):
            for span in spans:
                file.seek(_compute_offset(len(matrix), span, row_count))
                file.write(np.ascontiguousarray(block.values[:, span], np.float32).data)
            features.append(block.features)
            row_count += len(block.features)
        file.flush()
        close_on_error.pop_all()
    return file, np.concatenate(features)


def _read_rows(file: IO[bytes], row_capacity: int, spans: Sequence[slice], rows: IntArray) -> FloatArray:
    """Read scattered rows with preadv, which takes half the time of mapping their pages."""
    values, descriptor = np.empty((len(rows), spans[-1].stop), np.float32), file.fileno()
    starts = np.flatnonzero((np.diff(rows, prepend=-1) != 1) | (np.arange(len(rows)) % _MAX_ROWS_PER_READ == 0))
    contiguous_ranges = [slice(*bounds) for bounds in pairwise([*starts.tolist(), len(rows)])]
    for span in spans:
        buffers = list(values[:, span])
        offsets = _compute_offset(row_capacity, span, rows[starts].astype(np.int64)).tolist()
        for row_range, offset in zip(contiguous_ranges, offsets, strict=True):
            os.preadv(descriptor, buffers[row_range], offset)
    return values


def _map_panel(file: IO[bytes], row_capacity: int, row_count: int, span: slice) -> FloatArray:
    """Memory-map one panel. Its pages are released when the returned array is."""
    shape = row_count, span.stop - span.start
    if not row_count:
        return np.empty(shape, np.float32)
    return np.asarray(np.memmap(file, np.float32, "r+", _compute_offset(row_capacity, span, 0), shape))
