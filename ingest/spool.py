"""Temporary disk storage for parsed matrices, so that parsing needs constant memory and no warehouse lock.

Each segment is sorted by feature, so any range of a batch's features takes one contiguous read per segment.
"""

import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa

from methylhouse.warehouse.errors import StoreError
from methylhouse.warehouse.matrices import MAX_BATCH_WIDTH, Float32Array, IndexArray, NewBatch

_VALUE_BYTES = 4  # float32
# Rows that are a power of two apart compete for the same cache lines, which slows the transposition fourfold.
_ROW_PADDING_VALUES = 16


class ColumnLocation(NamedTuple):
    """The location of one sample's values: a batch of the spool and a column in it, both 0-based."""

    batch_index: int
    column_index: int


class Segment(NamedTuple):
    """Rows of a batch that are stored contiguously.

    Attributes:
        offset: The byte offset of the values in the spool.
        row_indexes: The index in the batch of each stored row, in ascending order.
    """

    offset: int
    row_indexes: IndexArray


@dataclass
class _SpooledBatch:
    """A batch that is stored either by row in `segments` or by sample at `column_offsets`."""

    features_offset: int
    features_bytes: int
    row_count: int
    segments: Sequence[Segment] = ()
    column_offsets: list[int] = field(default_factory=list)
    width: int = 0


class Spool:
    """An anonymous temporary file of matrix batches, which a crash cannot leave behind. Appends are thread-safe.

    Args:
        directory: The directory in which to create the file.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._file = tempfile.TemporaryFile(dir=directory, buffering=0)  # noqa: SIM115 - closed by close()
        self._lock = threading.RLock()
        self._size_bytes = 0
        self._batches: list[_SpooledBatch] = []
        self._open_batch_indexes: dict[str, int] = {}
        self._cached_results: dict[str, tuple[tuple[object, ...], Any]] = {}

    def compute_cached[T](self, step: str, inputs: tuple[object, ...], compute: Callable[[], T]) -> T:
        """Call `compute`, or reuse the previous result of `step` if `inputs` equal those of the previous call.

        Per-sample files nearly always list the same features, and normalizing and sorting them costs more than parsing.
        """
        previous_inputs, result = self._cached_results.get(step, (None, None))
        if previous_inputs != inputs:
            result = compute()
            self._cached_results[step] = inputs, result
        return cast("T", result)

    def append_buffer(self, buffer: Any) -> int:
        """Append the contiguous `buffer` and return its byte offset.

        Raises:
            StoreError: The write failed, for example because the disk is full.
        """
        view = np.frombuffer(buffer, np.uint8).data
        with self._lock:
            offset = self._size_bytes
            self._size_bytes += len(view)
        written_bytes = 0
        try:
            while written_bytes < len(view):
                written_bytes += os.pwrite(self._file.fileno(), view[written_bytes:], offset + written_bytes)
        except OSError as error:
            raise StoreError(f"Cannot write the parsed values to {self.directory}: {error.strerror}.") from None
        return offset

    def read_segment_rows(self, segment: Segment, start: int, stop: int, width: int) -> Float32Array:
        """Read the stored rows `start:stop` of `segment` as an array of shape (stop - start, width)."""
        values = np.empty((stop - start, width), np.float32)
        os.preadv(self._file.fileno(), [values.data], segment.offset + _VALUE_BYTES * width * start)
        return values

    def add_batch(self, features: pa.Table, width: int, segments: Sequence[Segment]) -> list[ColumnLocation]:
        """Register a batch whose values were appended by row.

        Args:
            features: One row per feature, sorted by `feature`.
            width: The number of samples.
            segments: The appended rows. If several contain a row, the last is used.

        Returns:
            The location of each sample.
        """
        with self._lock:
            self._batches.append(_SpooledBatch(*self._append_table(features), len(features), segments, width=width))
            return [ColumnLocation(len(self._batches) - 1, column_index) for column_index in range(width)]

    def add_column(
        self, digest: str, features: pa.Table, values: Float32Array, max_width: int = MAX_BATCH_WIDTH
    ) -> ColumnLocation:
        """Append one sample and return its location.

        Args:
            digest: Identifies `features`. Samples with equal digests share a batch until it is full.
            features: One row per feature, sorted by `feature`.
            values: The sample's values, of shape (features,).
            max_width: The number of samples at which a batch is full.
        """
        offset = self.append_buffer(values)
        with self._lock:
            batch_index = self._open_batch_indexes.get(digest)
            if batch_index is None or self._batches[batch_index].width >= max_width:
                batch_index = self._open_batch_indexes[digest] = len(self._batches)
                self._batches.append(_SpooledBatch(*self._append_table(features), len(features)))
            batch = self._batches[batch_index]
            batch.column_offsets.append(offset)
            batch.width += 1
            return ColumnLocation(batch_index, batch.width - 1)

    def count_values(self) -> int:
        """Count the values of all batches."""
        return sum(batch.row_count * batch.width for batch in self._batches)

    def iterate_batches(self) -> Iterator[NewBatch]:
        """Yield the batches in order of `ColumnLocation.batch_index`. Their values are read on demand."""
        for batch in self._batches:
            serialized = os.pread(self._file.fileno(), batch.features_bytes, batch.features_offset)
            read_values = self._read_columns if batch.column_offsets else self._read_segments
            yield NewBatch(pa.ipc.open_stream(serialized).read_all(), batch.width, partial(read_values, batch))

    def close(self) -> None:
        """Delete the file and release the cached results."""
        self._cached_results.clear()
        self._file.close()

    def _append_table(self, table: pa.Table) -> tuple[int, int]:
        """Append `table` in Arrow IPC format and return its offset and size in bytes."""
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as stream:
            stream.write(table)
        buffer = sink.getvalue()
        return self.append_buffer(buffer), buffer.size

    def _read_columns(self, batch: _SpooledBatch, start: int, stop: int) -> Float32Array:
        values = np.empty((batch.width, stop - start + _ROW_PADDING_VALUES), np.float32)[:, : stop - start]
        for column, offset in zip(values, batch.column_offsets, strict=True):
            os.preadv(self._file.fileno(), [column], offset + _VALUE_BYTES * start)
        return values.T

    def _read_segments(self, batch: _SpooledBatch, start: int, stop: int) -> Float32Array:
        values = np.empty((stop - start, batch.width), np.float32)
        for segment in batch.segments:
            low, high = segment.row_indexes.searchsorted([start, stop]).tolist()
            if high > low:
                values[segment.row_indexes[low:high] - start] = self.read_segment_rows(segment, low, high, batch.width)
        return values
