"""Conversion of a table to spooled matrix batches, for every matrix assay."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from methylhouse.ingest.limits import MAX_FEATURES, MAX_SAMPLES
from methylhouse.ingest.reader import ReadRequest
from methylhouse.ingest.spool import ColumnLocation, Segment, Spool
from methylhouse.ingest.summary import FILTERED_ROWS_REASON
from methylhouse.ingest.table import RowChunk, Table, cells
from methylhouse.ingest.table.where import evaluate_condition, find_referenced_columns
from methylhouse.warehouse.matrices import MAX_BATCH_WIDTH, Float32Array, IndexArray, compute_features_digest
from methylhouse.warehouse.messages import Option

type ValueConverter = Callable[[Float32Array], Float32Array]
type IdParser = Callable[[Sequence[pa.Array]], FeatureIds]


class FeatureIds(NamedTuple):
    """The identifiers of a file's rows, as string arrays of equal length.

    Attributes:
        raw_id: The ID as spelled in the file.
        feature: The feature that the row is stored under, or NULL to skip the row.
        alias: A second identifier, such as the symbol of an Ensembl ID.
    """

    raw_id: pa.Array
    feature: pa.Array
    alias: pa.Array | None = None

    def to_table(self) -> pa.Table:
        """Combine the arrays that are present into a table."""
        return pa.table({name: column for name, column in self._asdict().items() if column is not None})


@dataclass(frozen=True)
class Layout:
    """A format's description of the matrix in a table.

    Attributes:
        format: The name of the layout, which is stored with the load.
        samples: The sample names, or an empty sequence if the samples are in rows.
        id_columns: The indexes of the columns that identify a row.
        value_columns: The indexes of the numeric columns.
        parse_ids: Converts the `id_columns` to features.
        convert_values: Converts an array of shape (rows, value_columns) to one of shape (rows, samples). It may raise
            `BadCellError` with a flat index into its input.
        merge_rows: Reduces the rows of one feature, of shape (rows, samples), to shape (samples,).
        allows_duplicate_ids: Whether several rows may have the same `raw_id`.
        stores_level: Whether to store the mean of each row as `level`.
        converts_filtered_rows: Whether rows that `where` excludes are converted too, as a library size requires.
    """

    format: str
    samples: Sequence[str]
    id_columns: Sequence[int]
    value_columns: Sequence[int]
    parse_ids: IdParser
    convert_values: ValueConverter
    merge_rows: ValueConverter
    allows_duplicate_ids: bool = False
    stores_level: bool = False
    converts_filtered_rows: bool = False


@dataclass(frozen=True)
class SpooledMatrix:
    """A matrix whose values are in the spool.

    Attributes:
        samples: The sample names.
        locations: The location of each sample's values.
        features: One row per feature, sorted by `feature`.
        skipped_ids: The raw IDs of the rows for which `Layout.parse_ids` gave no feature.
        merged_count: The number of rows that were merged into another row of the same feature.
    """

    samples: list[str]
    locations: list[ColumnLocation]
    features: pa.Table
    skipped_ids: list[str]
    merged_count: int


@dataclass(frozen=True)
class _FeatureOrder:
    """The mapping between a file's rows and its sorted, distinct features.

    Attributes:
        digest: Identifies `features`.
        features: One row per feature.
        feature_indexes: The feature of each row, of shape (rows,).
        row_indexes: The first row of each feature, of shape (features,).
        duplicate_groups: The row indexes of each feature that has several rows.
    """

    digest: str
    features: pa.Table
    feature_indexes: IndexArray
    row_indexes: IndexArray
    duplicate_groups: list[IndexArray]


@dataclass(frozen=True)
class _ParsedChunk:
    """A chunk of rows. One sample's `values` stay in memory; several samples are spooled, at one offset per batch."""

    ids: pa.Table
    skipped_ids: list[str]
    blank_count: int
    filtered_count: int
    values: Float32Array | None = None
    offsets: Sequence[int] = ()


def spool_feature_rows(request: ReadRequest, table: Table, layout: Layout) -> SpooledMatrix:
    """Parse a `table` that has one row per feature into `request.spool`, as `layout` describes.

    Raises:
        InputError: A sample name, feature ID or value is invalid, or a size limit is exceeded.
    """
    _validate_samples(table, layout.samples)
    sample_count = len(layout.samples)
    batch_count = -(-sample_count // MAX_BATCH_WIDTH)
    batch_bounds = list(pairwise(np.linspace(0, sample_count, batch_count + 1).astype(int).tolist()))
    chunks = _parse_chunks(request, table, layout, batch_bounds)
    ids = pa.concat_tables(chunk.ids for chunk in chunks).combine_chunks()
    order = request.spool.compute_cached("order", (ids,), lambda: _sort_features(table, layout, ids))
    if sample_count == 1:
        values = np.concatenate([chunk.values for chunk in chunks if chunk.values is not None])
        locations = [_spool_sample(request.spool, layout, order, values)]
    else:
        locations = _register_batches(request.spool, layout, order, chunks, batch_bounds)
    skipped_ids = [raw_id for chunk in chunks for raw_id in chunk.skipped_ids]
    return SpooledMatrix(list(layout.samples), locations, order.features, skipped_ids, len(ids) - len(order.features))


def spool_sample_rows(
    request: ReadRequest, table: Table, layout: Layout, is_summary: Callable[[str], bool]
) -> SpooledMatrix:
    """Parse a `table` that has one row per sample into `request.spool`.

    The first of `layout.id_columns` names the samples, and the header names the features. A row whose name
    `is_summary` accepts is skipped.

    Raises:
        InputError: A sample name, feature ID or value is invalid, a size limit is exceeded, or `where` is set.
    """
    if request.options.where:
        raise table.create_error(
            t"{Option('where')} does not apply to samples in rows. Exclude samples with `methylhouse exclude`"
        )
    _check_feature_limit(table, len(layout.value_columns))
    ids = layout.parse_ids([pa.array([table.header[column] for column in layout.value_columns])]).to_table()
    has_feature = ids["feature"].is_valid().to_numpy()
    order = _sort_features(table, layout, ids.filter(has_feature).combine_chunks())
    value_columns = np.asarray(layout.value_columns)[has_feature]
    samples, locations = [], []
    for line, row in table.iterate_rows():
        sample = row[layout.id_columns[0]].strip()
        if not sample and all(map(cells.is_missing, row)):
            table.record_skipped_lines("rows without values", 1, line)
            continue
        if is_summary(sample):
            table.record_skipped_lines(f"rows that are not samples ({sample})", 1, line)
            continue
        text = pa.array(row, pa.string()).take(value_columns)
        try:
            values = layout.convert_values(cells.parse_numbers(text, table.decimal_comma).astype(np.float32)[:, None])
        except cells.BadCellError as error:
            cell = text[error.index].as_py()
            raise table.create_cell_error(line, value_columns[error.index], cell, error.cause) from None
        samples.append(sample)
        locations.append(_spool_sample(request.spool, layout, order, values))
        if len(samples) > MAX_SAMPLES:
            break
    _validate_samples(table, samples)
    skipped_ids = ids["raw_id"].filter(~has_feature).to_pylist()
    return SpooledMatrix(samples, locations, order.features, skipped_ids, len(value_columns) - len(order.features))


def compute_row_means(values: Float32Array) -> Float32Array:
    """Compute the mean of the non-NaN entries in each row of the 2-D `values`, or NaN if a row has none."""
    is_measured = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(values.sum(axis=1, where=is_measured, dtype=float) / is_measured.sum(axis=1), np.float32)


def _validate_samples(table: Table, samples: Sequence[str]) -> None:
    if not samples:
        raise table.create_error("the table has no rows of values")
    if len(samples) > MAX_SAMPLES:
        raise table.create_error(f"more than the limit of {MAX_SAMPLES:,} samples")
    if not all(samples):
        raise table.create_error("a sample has values but no name. Name it, or remove it")
    name, count = Counter(samples).most_common(1)[0]
    if count > 1:
        raise table.create_error(f"{count} samples are named {name}. Use unique names, such as full barcodes")


def _check_feature_limit(table: Table, feature_count: int) -> None:
    if feature_count > MAX_FEATURES:
        raise table.create_error(f"more than the limit of {MAX_FEATURES:,} features")


def _parse_chunks(
    request: ReadRequest, table: Table, layout: Layout, batch_bounds: Sequence[tuple[int, int]]
) -> list[_ParsedChunk]:
    """Parse the table's chunks in threads. `batch_bounds` is the range of sample indexes of each batch."""
    where = request.options.where
    where_columns = find_referenced_columns(table.header, where, table.path) if where else []
    if set(where_columns) & set(layout.value_columns):
        raise table.create_error(
            t"{Option('where')} on a matrix can refer to its ID columns only. "
            t"Exclude samples with `methylhouse exclude`"
        )

    def parse_chunk(rows: RowChunk) -> _ParsedChunk:
        ids, values, skipped_ids, filtered_count = _convert_rows(request, table, layout, rows, where_columns)
        blank_count = len(rows.numbers) - len(ids) - len(skipped_ids) - filtered_count
        if len(layout.samples) == 1:
            return _ParsedChunk(ids, skipped_ids, blank_count, filtered_count, values=values)
        sort_indexes = pc.sort_indices(ids["feature"]).to_numpy()
        ids, values = ids.take(sort_indexes), values[sort_indexes]
        if layout.stores_level:
            ids = ids.append_column("level", pa.array(compute_row_means(values), from_pandas=True))
        offsets = [
            request.spool.append_buffer(np.ascontiguousarray(values[:, start:stop])) for start, stop in batch_bounds
        ]
        return _ParsedChunk(ids, skipped_ids, blank_count, filtered_count, offsets=offsets)

    chunks, row_count = [], 0
    for chunk in table.scan_chunks(
        [*layout.id_columns, *where_columns],
        layout.value_columns,
        parse_chunk,
        threads=request.threads,
        report_progress=request.report_progress,
    ):
        chunks.append(chunk)
        row_count += len(chunk.ids)
        _check_feature_limit(table, row_count)
    if not row_count:
        raise table.create_error(
            t"no row matches {Option('where')}" if where_columns else "the table has no rows of values"
        )
    table.record_skipped_lines("rows without values", sum(chunk.blank_count for chunk in chunks))
    table.record_skipped_lines(FILTERED_ROWS_REASON, sum(chunk.filtered_count for chunk in chunks))
    return chunks


def _convert_rows(
    request: ReadRequest, table: Table, layout: Layout, rows: RowChunk, where_columns: Sequence[int]
) -> tuple[pa.Table, Float32Array, list[str], int]:
    """Convert a chunk of rows.

    Returns:
        The IDs and the values (rows, samples) of the selected rows, the raw IDs that are not features, and the number
        of rows that `where` rejected.
    """
    id_text, where_text = rows.text[: len(layout.id_columns)], rows.text[len(layout.id_columns) :]
    ids = request.spool.compute_cached(
        "ids", (layout.parse_ids, *id_text), lambda: layout.parse_ids(id_text).to_table()
    )
    has_feature: NDArray[np.bool_] = ids["feature"].is_valid().to_numpy()
    skipped_ids = []
    if not has_feature.all():
        raw_ids = ids["raw_id"].filter(~has_feature).to_pylist()
        is_blank = np.asarray(np.isnan(rows.numbers[~has_feature]).all(axis=1))
        skipped_ids = [raw_id or "" for raw_id, blank in zip(raw_ids, is_blank, strict=True) if raw_id or not blank]

    is_selected = has_feature
    if request.options.where:
        columns = {
            table.header[column]: cells.normalize_text(text)
            for column, text in zip(where_columns, where_text, strict=True)
        }
        is_selected = has_feature & evaluate_condition(columns, request.options.where, len(has_feature))
    is_converted = has_feature if layout.converts_filtered_rows else is_selected

    numbers = rows.numbers if is_converted.all() else rows.numbers[is_converted]
    try:
        values = layout.convert_values(numbers)
    except cells.BadCellError as error:
        row, column = divmod(error.index, numbers.shape[1])
        line = rows.line(int(np.flatnonzero(is_converted)[row]))
        cell = float(str(numbers[row, column]))  # the shortest decimal that identifies the float32
        raise table.create_cell_error(line, layout.value_columns[column], cell, error.cause) from None
    if is_selected.all():
        return ids, values, skipped_ids, 0
    return (
        ids.filter(is_selected),
        values[is_selected[is_converted]],
        skipped_ids,
        int((has_feature & ~is_selected).sum()),
    )


def _sort_features(table: Table, layout: Layout, ids: pa.Table) -> _FeatureOrder:
    """Sort and group the rows of `ids` by feature. Of duplicates, the row with the highest `level` comes first."""
    sort_keys = [("feature", "ascending")]
    if "level" in ids.column_names:
        sort_keys.append(("level", "descending"))
    sort_indexes = pc.sort_indices(ids, sort_keys).to_numpy().astype(np.int64)
    sorted_names = ids["feature"].combine_chunks().take(sort_indexes)
    starts_group = np.r_[True, pc.not_equal(sorted_names[1:], sorted_names[:-1]).to_numpy(zero_copy_only=False)]
    feature_indexes = np.empty(len(ids), np.int32)
    feature_indexes[sort_indexes] = np.cumsum(starts_group) - 1

    bounds = np.r_[np.flatnonzero(starts_group), len(ids)]
    duplicate_groups = [
        np.sort(sort_indexes[bounds[group] : bounds[group + 1]]) for group in np.flatnonzero(np.diff(bounds) > 1)
    ]
    if duplicate_groups and not layout.allows_duplicate_ids:
        raw_id, count = Counter(ids["raw_id"].take(np.concatenate(duplicate_groups)).to_pylist()).most_common(1)[0]
        if count > 1:
            raise table.create_error(
                f"{raw_id} names {count} rows. If they are EPIC v2 replicates, keep their suffixes"
            )

    row_indexes = sort_indexes[starts_group]
    features = ids.drop_columns("raw_id").take(row_indexes)
    text_columns = (features[name].combine_chunks().fill_null("") for name in features.column_names if name != "level")
    digest = "".join(map(compute_features_digest, text_columns))
    return _FeatureOrder(digest, features, feature_indexes, row_indexes, duplicate_groups)


def _spool_sample(spool: Spool, layout: Layout, order: _FeatureOrder, values: Float32Array) -> ColumnLocation:
    """Sort one sample's `values` of shape (rows, 1) by feature, merge the duplicates and append the result."""
    column = values[:, 0].take(order.row_indexes)
    for rows in order.duplicate_groups:
        column[order.feature_indexes[rows[0]]] = layout.merge_rows(values[rows])[0]
    return spool.add_column(order.digest, order.features, column)


def _register_batches(
    spool: Spool,
    layout: Layout,
    order: _FeatureOrder,
    chunks: Sequence[_ParsedChunk],
    batch_bounds: Sequence[tuple[int, int]],
) -> list[ColumnLocation]:
    """Assemble the spooled `chunks` into batches, with a final segment that holds the merged duplicates."""
    chunk_starts = np.cumsum([0, *(len(chunk.ids) for chunk in chunks)])
    chunk_features = [order.feature_indexes[start:stop] for start, stop in pairwise(chunk_starts)]
    widths = [stop - start for start, stop in batch_bounds]
    batch_segments = [
        [Segment(chunk.offsets[batch], features) for chunk, features in zip(chunks, chunk_features, strict=True)]
        for batch in range(len(widths))
    ]

    def read_row(row: int) -> Float32Array:
        chunk_index = int(chunk_starts.searchsorted(row, "right")) - 1
        start = row - int(chunk_starts[chunk_index])
        return np.hstack(
            [
                spool.read_segment_rows(segments[chunk_index], start, start + 1, width)
                for segments, width in zip(batch_segments, widths, strict=True)
            ]
        )

    if order.duplicate_groups:
        merged_values = np.stack(
            [layout.merge_rows(np.vstack([read_row(int(row)) for row in rows])) for rows in order.duplicate_groups]
        )
        merged_features = order.feature_indexes[[rows[0] for rows in order.duplicate_groups]]
        for segments, (start, stop) in zip(batch_segments, batch_bounds, strict=True):
            offset = spool.append_buffer(np.ascontiguousarray(merged_values[:, start:stop], np.float32))
            segments.append(Segment(offset, merged_features))
    locations = []
    for segments, width in zip(batch_segments, widths, strict=True):
        locations += spool.add_batch(order.features, width, segments)
    return locations
