"""A lazy matrix that is read from one snapshot in blocks of features, with transforms applied to each block."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray, StringArray
from methylhouse.analyses.framework.tasks import stream_tasks
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.matrices import MatrixLayout, read_rows
from methylhouse.warehouse.resources import get_resources

type ValueReader = Callable[[IntArray, IntArray], FloatArray]
type CoordinateReader = Callable[[Sequence[str] | None], pd.DataFrame]

_VALUES_PER_BLOCK = 2_500_000
_TASK_BYTES_PER_VALUE = 40  # a task holds each value as read, as transformed, as float64 and in pending results
_DUCKDB_VECTOR_ROWS = 2048  # rows that DuckDB decompresses together


class Block(NamedTuple):
    """Consecutive rows of a matrix, in memory.

    Attributes:
        features: The row names.
        values: Shape (features, samples), with NaN for missing values. The receiver may modify it in place.
    """

    features: StringArray
    values: FloatArray


@dataclass(frozen=True)
class _MatrixSource:
    """The storage behind a `Matrix`.

    Attributes:
        read_values: Returns the values at the given row and column indexes.
        row_offsets: The offset of each row in its storage.
        width: The number of columns that reading one row decodes.
        directory: The directory of the warehouse, if the values are stored in one.
        read_coordinates: Returns the coordinates of the reference's features, optionally on some chromosomes only.
    """

    read_values: ValueReader
    row_offsets: IntArray
    width: int
    directory: Path | None = None
    read_coordinates: CoordinateReader | None = None


@dataclass(frozen=True)
class Matrix:
    """A lazy array of shape (features, samples).

    Only `stream_blocks`, `map_blocks`, `load_values` and `read_coordinates` read data.

    Attributes:
        features: The row names, sorted.
        samples: The column names.
    """

    features: StringArray
    samples: StringArray
    _source: _MatrixSource
    _rows: IntArray
    _columns: IntArray
    _transforms: tuple[Callable[[Block], Block], ...] = ()

    @classmethod
    def from_layout(
        cls,
        connection: Connection,
        layout: MatrixLayout,
        samples: Sequence[str],
        read_coordinates: CoordinateReader | None = None,
    ) -> Matrix:
        """Create the matrix of the stored batches in `layout`, whose columns are `samples`."""
        main_batch = max(layout.batches, key=lambda batch: len(batch.columns))
        source = _MatrixSource(
            read_values=partial(_read_stored_values, connection, layout),
            row_offsets=main_batch.row_ids - main_batch.first_row,
            width=sum(batch.width for batch in layout.batches),
            directory=connection.path.parent,
            read_coordinates=read_coordinates,
        )
        rows, columns = np.arange(len(layout.features)), np.arange(len(samples))
        return cls(layout.features, np.array(samples, object), source, rows, columns)

    @classmethod
    def from_block(
        cls, block: Block, samples: Sequence[str] | StringArray, read_coordinates: CoordinateReader | None = None
    ) -> Matrix:
        """Create a matrix from values in memory. `block.features` must be sorted."""
        return cls.from_reader(
            lambda rows, columns: block.values[np.ix_(rows, columns)], block.features, samples, read_coordinates
        )

    @classmethod
    def from_reader(
        cls,
        read_values: ValueReader,
        features: StringArray,
        samples: Sequence[str] | StringArray,
        read_coordinates: CoordinateReader | None = None,
    ) -> Matrix:
        """Create the matrix whose values `read_values(row_indexes, column_indexes)` returns."""
        rows, width = np.arange(len(features)), len(samples)
        source = _MatrixSource(read_values, rows, width, read_coordinates=read_coordinates)
        return cls(np.asarray(features, object), np.array(samples, object), source, rows, np.arange(width))

    @classmethod
    def from_parts(cls, parts: Sequence[tuple[Matrix, IntArray]], samples: Sequence[str], *, shared: bool) -> Matrix:
        """Join matrices side by side, without reading them.

        Args:
            parts: One or more matrices without transforms, each with the ascending result indexes of its columns.
            samples: The column names of the result.
            shared: Whether to keep the features that all parts have. Otherwise a part is NaN where it lacks one.
        """
        first = parts[0][0]
        features = pd.Index(first.features, dtype=object)
        # Parts of one platform have equal features, and comparing those is faster than hashing them.
        is_equal = [np.array_equal(matrix.features, first.features) for matrix, _ in parts]
        others = [pd.Index(matrix.features, dtype=object) for matrix, _ in compress(parts, np.logical_not(is_equal))]
        for other in others:
            features = features[features.isin(other)] if shared else features.union(other)
        first_rows = pd.Index(first.features, dtype=object).get_indexer(features)
        other_rows = (other.get_indexer(features) for other in others)
        part_rows = [first_rows if has_equal_features else next(other_rows) for has_equal_features in is_equal]

        def read_values(rows: IntArray, columns: IntArray) -> FloatArray:
            values = np.full((len(rows), len(columns)), np.nan, np.float32)
            for (matrix, part_columns), row_indexes in zip(parts, part_rows, strict=True):
                targets, is_present = np.flatnonzero(np.isin(columns, part_columns)), row_indexes[rows] >= 0
                if len(targets) and is_present.any():
                    source_rows = matrix._rows[row_indexes[rows][is_present]]
                    source_columns = matrix._columns[np.searchsorted(part_columns, columns[targets])]
                    values[np.ix_(is_present, targets)] = matrix._source.read_values(source_rows, source_columns)
            return values

        row_indexes = np.arange(len(features))
        offsets = first._source.row_offsets[first._rows[first_rows]] if shared else row_indexes
        width = sum(matrix._source.width for matrix, _ in parts)
        source = replace(first._source, read_values=read_values, row_offsets=offsets, width=width)
        return cls(features.to_numpy(object), np.array(samples, object), source, row_indexes, np.arange(len(samples)))

    @property
    def directory(self) -> Path | None:
        """The directory of the warehouse that stores the values, or None if they are in memory."""
        return self._source.directory

    def __len__(self) -> int:
        return len(self.features)

    def match_features(self, names: Collection[str] | StringArray) -> BoolArray:
        """Return a mask of shape (features,) that is true for the features in `names`."""
        return np.asarray(pd.Index(self.features, dtype=object).isin(names))

    def filter_features(self, mask: BoolArray) -> Matrix:
        """Keep the features for which `mask`, of shape (features,), is true."""
        return replace(self, features=self.features[mask], _rows=self._rows[mask])

    def select_subset(
        self,
        *,
        features: Collection[str] | StringArray | None = None,
        samples: Sequence[str] | StringArray | None = None,
    ) -> Matrix:
        """Select rows and columns by name.

        Args:
            features: The features to keep, which stay sorted. Names that the matrix lacks are ignored.
            samples: The samples to keep, in the order of the result's columns.
        """
        matrix = self if features is None else self.filter_features(self.match_features(features))
        if samples is None:
            return matrix
        columns = pd.Series(np.arange(len(self.samples)), self.samples).loc[list(samples)].to_numpy()
        if self._transforms:  # they expect the current columns, so the selection comes after them
            matrix = matrix.add_transform(lambda block: Block(block.features, block.values[:, columns]))
            return replace(matrix, samples=self.samples[columns])
        return replace(matrix, samples=self.samples[columns], _columns=self._columns[columns])

    def add_transform(self, function: Callable[[Block], Block]) -> Matrix:
        """Apply `function` to each block as it is read. It may drop rows, which `features` then still lists."""
        return replace(self, _transforms=(*self._transforms, function))

    def read_coordinates(self, chromosomes: Sequence[str] | None = None) -> pd.DataFrame:
        """Read the genomic coordinates of the features, and record the reference as a dependency of the run.

        Args:
            chromosomes: Restrict the result to these chromosomes, such as `chrX`.

        Returns:
            `chrom` and the 1-based `pos` (the TSS for a gene), indexed by feature in the matrix's order. Features that
            the reference does not locate are omitted.

        Raises:
            ValueError: The matrix was created without `read_coordinates`.
        """
        if self._source.read_coordinates is None:
            raise ValueError("This matrix was created without `read_coordinates`.")
        coordinates = self._source.read_coordinates(chromosomes).set_index("feature")
        return coordinates.loc[self.features[self.match_features(coordinates.index)]]

    def stream_blocks[R](self, function: Callable[[Block], R]) -> Iterator[R]:
        """Yield `function(block)` for each block, in order, from the task map. An empty matrix has one empty block."""
        pending_blocks = (
            _PendingBlock(self._source.read_values, self.features[rows], self._rows[rows], self._columns)
            for rows in self._partition_rows()
        )
        return stream_tasks(
            partial(_process_block, self._transforms, function),
            pending_blocks,
            task_bytes=_TASK_BYTES_PER_VALUE * self._rows_per_block * self._source.width,
        )

    def map_blocks[R](self, function: Callable[[Block], R]) -> list[R]:
        """Return the results of `stream_blocks` as a list."""
        return list(self.stream_blocks(function))

    def load_values(self) -> Block:
        """Read the whole matrix into memory.

        Raises:
            UsageError: The values exceed the memory budget.
        """
        values, features, row_count = None, [], 0
        description = f"A matrix of {len(self):,} features x {len(self.samples):,} samples"
        if not self._transforms:  # only a transform can reduce the size
            get_resources().check_memory_budget(4 * len(self) * len(self.samples), description)
        for block in self.stream_blocks(lambda block: block):
            if values is None:
                values = np.empty((len(self), block.values.shape[1]), block.values.dtype)
            get_resources().check_memory_budget(values[:row_count].nbytes + block.values.nbytes, description)
            values[row_count : row_count + len(block.features)] = block.values
            features.append(block.features)
            row_count += len(block.features)
        assert values is not None
        return Block(np.concatenate(features), values[:row_count])

    @property
    def _rows_per_block(self) -> int:
        return _DUCKDB_VECTOR_ROWS * max(1, _VALUES_PER_BLOCK // (_DUCKDB_VECTOR_ROWS * self._source.width))

    def _partition_rows(self) -> list[slice]:
        """Split the rows at DuckDB's vector boundaries, so that no vector is decompressed twice.

        The partition depends only on the data, not on the thread count or the memory budget.
        """
        block_size = self._rows_per_block
        offsets = self._source.row_offsets[self._rows]
        if (np.diff(offsets) >= 0).all():
            boundaries = np.flatnonzero(np.diff(offsets // block_size)) + 1
        else:
            boundaries = np.arange(block_size, len(offsets), block_size)
        starts = [0]
        for boundary in boundaries.tolist():
            if boundary - starts[-1] >= block_size // 2:
                starts.append(boundary)
        return [slice(*bounds) for bounds in pairwise([*starts, len(offsets)])]


class _PendingBlock(NamedTuple):
    """A block that its task will read. Pickling reads it, so another process receives a `Block`."""

    read_values: ValueReader
    features: StringArray
    rows: IntArray
    columns: IntArray

    def read_block(self) -> Block:
        return Block(self.features, self.read_values(self.rows, self.columns))

    def __reduce__(self) -> tuple[Any, ...]:
        return Block, tuple(self.read_block())


def _process_block[R](
    transforms: Sequence[Callable[[Block], Block]], function: Callable[[Block], R], item: _PendingBlock | Block
) -> R:
    block = item if isinstance(item, Block) else item.read_block()
    for transform in transforms:
        block = transform(block)
    return function(block)


def _read_stored_values(connection: Connection, layout: MatrixLayout, rows: IntArray, columns: IntArray) -> FloatArray:
    """Assemble an array of shape (rows, columns) from the batches. A feature that a batch lacks is NaN."""
    values = None
    for batch in layout.batches:
        targets = np.flatnonzero(np.isin(columns, batch.columns))
        row_ids = batch.row_ids[rows]
        is_present = row_ids >= 0
        if not len(targets) or not is_present.any():
            continue
        positions = batch.positions[np.searchsorted(batch.columns, columns[targets])]
        batch_values = read_rows(connection, row_ids[is_present], batch.width, positions, batch.values_sql)
        if batch_values.shape == (len(rows), len(columns)):
            return batch_values
        if values is None:
            values = np.full((len(rows), len(columns)), np.nan, np.float32)
        if targets[-1] - targets[0] + 1 == len(targets) and is_present.all():
            values[:, targets[0] : targets[-1] + 1] = batch_values
        else:
            values[np.flatnonzero(is_present)[:, None], targets] = batch_values
    return np.full((len(rows), len(columns)), np.nan, np.float32) if values is None else values
