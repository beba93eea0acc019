"""Matrix batches: conversion between the file and float32 arrays of shape (features, samples), with NaN for missing."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from methylhouse.warehouse.assays import Assay, FeatureType, get_assay
from methylhouse.warehouse.connection import CATALOG_ALIAS, ROW_GROUP_SIZE, Connection
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.quoting import quote_literal
from methylhouse.warehouse.writer import Writer

Float32Array = NDArray[np.float32]
IndexArray = NDArray[np.integer[Any]]

MAX_BATCH_WIDTH = 1000  # samples per batch, which bounds the memory of a row group
# A larger Arrow batch is allocated from fresh pages each time, and the page faults cost more than decoding it.
_VALUES_PER_FETCH = 250_000

_PROFILES_QUERY = """
    SELECT a.sample_id, a.batch_id, a.position - 1 AS position, a.platform, a.unit, b.* EXCLUDE (batch_id)
    FROM (SELECT unnest($samples::VARCHAR[]) AS sample_id, generate_subscripts($samples::VARCHAR[], 1) AS sample_index)
    JOIN _store.used_aliquots a USING (sample_id) JOIN _store.batches b USING (batch_id)
    WHERE a.cohort = $cohort AND a.assay = $assay ORDER BY sample_index"""


@dataclass(frozen=True)
class NewBatch:
    """A batch to be written.

    Attributes:
        rows: The column `feature`, sorted and unique, and optionally `alias` and `level`.
        width: The number of samples.
        read_values: Takes `start` and `stop` (exclusive) row indexes, and returns shape (stop - start, width).
    """

    rows: pa.Table
    width: int
    read_values: Callable[[int, int], Float32Array]


@dataclass(frozen=True)
class BatchLocation:
    """The part of a requested matrix that one batch stores.

    Attributes:
        first_row: The batch's lowest row_id.
        width: The number of samples that the batch stores.
        row_ids: The row_id of each feature of the matrix, or -1 if the batch lacks the feature.
        positions: The 0-based positions of the requested samples in the batch.
        columns: The column indexes of the same samples in the matrix.
        values_sql: The SQL expression for a row's values.
    """

    first_row: int
    width: int
    row_ids: IndexArray
    positions: IndexArray
    columns: IndexArray
    values_sql: str


@dataclass(frozen=True)
class MatrixLayout:
    """The storage locations of a requested matrix.

    Attributes:
        features: The row names, sorted.
        batches: The batches that together hold every column.
    """

    features: NDArray[np.object_]
    batches: Sequence[BatchLocation]


class _BatchFeatures(NamedTuple):
    """A batch's sorted feature names, and the row_id of each."""

    names: pa.Array
    row_ids: IndexArray


def compute_features_digest(features: pa.Array) -> str:
    """Return the SHA-256 of the names in `features`, which depends on their order."""
    joined_names = pc.binary_join(pa.ListArray.from_arrays([0, len(features)], features), "\n")
    return hashlib.sha256(joined_names[0].as_buffer()).hexdigest()


def convert_to_arrow(values: NDArray[np.floating[Any]]) -> pa.Array:
    """Flatten `values` in row-major order to a float32 Arrow array, with NULL for NaN."""
    flat_values = np.ascontiguousarray(values, np.float32).ravel()
    validity_bitmap = np.packbits(flat_values == flat_values, bitorder="little")
    buffers = [pa.py_buffer(validity_bitmap), pa.py_buffer(flat_values)]
    return pa.Array.from_buffers(pa.float32(), len(flat_values), buffers)


def write_batch(writer: Writer, cohort: str, assay: str, batch: NewBatch) -> int:
    """Stream `batch` into the matrix of `cohort` and `assay`, one row group at a time, and return its batch_id."""
    rows = batch.rows.combine_chunks()
    batch_id, first_row = writer.allocate_ids("batch"), writer.allocate_ids("row", len(rows))
    rows = rows.append_column("row_id", pa.array(np.arange(first_row, first_row + len(rows))))
    schema = rows.schema.append(pa.field("vals", pa.list_(pa.float32())))

    def generate_row_groups() -> Iterator[pa.RecordBatch]:
        for start in range(0, len(rows), ROW_GROUP_SIZE):
            row_group = rows.slice(start, ROW_GROUP_SIZE)
            values = convert_to_arrow(batch.read_values(start, start + len(row_group)))
            offsets = pa.array(np.arange(len(row_group) + 1, dtype=np.int32) * batch.width)
            yield from row_group.append_column("vals", pa.ListArray.from_arrays(offsets, values)).to_batches()

    stream = pa.RecordBatchReader.from_batches(schema, generate_row_groups())
    writer.insert_arrow("_store.matrix", stream, batch_id=batch_id, cohort=cohort, assay=assay)
    batch_record = {
        "batch_id": batch_id,
        "first_row": first_row,
        "n_rows": len(rows),
        "width": batch.width,
        "features_digest": compute_features_digest(rows["feature"].combine_chunks()),
    }
    writer.insert_rows("_store.batches", [batch_record])
    return batch_id


def read_rows(
    connection: Connection, row_ids: IndexArray, width: int, positions: IndexArray, values_sql: str = "vals"
) -> Float32Array:
    """Read part of one batch. Thread-safe.

    Args:
        connection: The warehouse.
        row_ids: Distinct rows of the batch, in any order.
        width: The number of samples that the batch stores.
        positions: 0-based sample positions in the batch.
        values_sql: The SQL expression for a row's values.

    Returns:
        An array of shape (len(row_ids), len(positions)).
    """
    min_row_id, max_row_id = int(row_ids.min()), int(row_ids.max())
    query = f"SELECT row_id, {values_sql} AS vals FROM _store.matrix WHERE row_id BETWEEN {min_row_id} AND {max_row_id}"
    values = np.empty((len(row_ids), len(positions)), np.float32)
    output_index_by_offset = np.full(max_row_id - min_row_id + 1, -1)
    output_index_by_offset[row_ids - min_row_id] = np.arange(len(row_ids))
    columns = _convert_to_slice(positions)
    is_sparse = max_row_id - min_row_id >= max(ROW_GROUP_SIZE, 2 * len(row_ids))
    with connection.engine.cursor() as cursor:
        cursor.execute(f"USE {CATALOG_ALIAS}")
        if is_sparse:
            cursor.register("requested_rows", pa.table({"row_id": row_ids}))
            query += " AND row_id IN (SELECT row_id FROM requested_rows)"
        for chunk in cursor.sql(query).to_arrow_reader(max(1, _VALUES_PER_FETCH // width)):
            chunk_values = chunk["vals"].flatten().to_numpy(zero_copy_only=False).reshape(-1, width)
            output_indexes = output_index_by_offset[chunk["row_id"].to_numpy() - min_row_id]
            is_requested = output_indexes >= 0
            if not is_requested.all():
                chunk_values, output_indexes = chunk_values[is_requested], output_indexes[is_requested]
            values[_convert_to_slice(output_indexes)] = chunk_values[:, columns]
    return values


def _convert_to_slice(indexes: IndexArray) -> IndexArray | slice:
    """Return consecutive `indexes` as a slice, which copies several times faster, and others unchanged."""
    return slice(indexes[0], indexes[-1] + 1) if len(indexes) and (np.diff(indexes) == 1).all() else indexes


def locate_matrix(
    connection: Connection, cohort: str, assay: str, samples: Sequence[str], *, shared: bool
) -> MatrixLayout:
    """Find the batches, rows and positions that hold a matrix.

    Args:
        connection: The warehouse.
        cohort: The cohort's name.
        assay: The name of a matrix assay. If it `is_log2_scaled`, `values_sql` converts to that scale.
        samples: The sample IDs of the columns, in order.
        shared: Keep only the features common to the samples' platforms.

    Raises:
        UsageError: A sample has no profile of the assay, or the profiles have different units.
    """
    profiles = _read_profiles(connection, cohort, assay, samples)
    assay_spec = get_assay(assay)
    batches = {profile["batch_id"]: profile for profile in profiles.to_pylist()}
    batch_features = _read_batch_features(connection, assay_spec, batches)
    features = _combine_features(
        [(batch["platform"] if shared else None, batch_features[batch_id].names) for batch_id, batch in batches.items()]
    )
    locations = []
    for batch_id, batch in batches.items():
        names, row_ids = batch_features[batch_id]
        if names is not features:
            row_ids = np.append(row_ids, -1)[pc.index_in(features, names).fill_null(-1).to_numpy()]
        columns = np.flatnonzero(profiles["batch_id"].to_numpy() == batch_id)
        positions = profiles["position"].to_numpy()[columns]
        needs_log2 = assay_spec.is_log2_scaled and batch["unit"] != "log2"
        values_sql = _build_log2_sql(connection, batch) if needs_log2 else "vals"
        locations.append(BatchLocation(batch["first_row"], batch["width"], row_ids, positions, columns, values_sql))
    return MatrixLayout(features.to_numpy(zero_copy_only=False), locations)


def _read_profiles(connection: Connection, cohort: str, assay: str, samples: Sequence[str]) -> pa.Table:
    """Return one row per sample, in order, with its position and the columns of its batch."""
    profiles = connection.fetch_arrow(_PROFILES_QUERY, {"samples": list(samples), "cohort": cohort, "assay": assay})
    if len(profiles) < len(samples) or not len(samples):
        missing_sample = min(set(samples) - set(profiles["sample_id"].to_pylist()), default="the selected samples")
        raise UsageError(f"Cohort {cohort} has no {assay} for {missing_sample}.")
    units = sorted(set(profiles["unit"].to_pylist()))
    if len(units) > 1:
        raise UsageError(
            t"Cohort {cohort} has {assay} in {' and in '.join(units)}, which cannot be compared. "
            t"Load it in one unit, or select samples of one unit with {Option('where')} (see the profiles view)."
        )
    return profiles


def _build_log2_sql(connection: Connection, batch: Mapping[str, Any]) -> str:
    sizes_query = "SELECT position, library_size FROM _store.aliquots WHERE batch_id = ?"
    size_by_position = dict(connection.fetch_rows(sizes_query, [batch["batch_id"]]))
    library_sizes = [size_by_position.get(position + 1) or 0.0 for position in range(batch["width"])]
    log2_value = f"_store.log2_expression(x, {quote_literal(batch['unit'])}, ({library_sizes}::DOUBLE[])[i])"
    return f"list_transform(vals, lambda x, i: {log2_value}::FLOAT)"


def _read_batch_features(
    connection: Connection, assay: Assay, batches: Mapping[int, Mapping[str, Any]]
) -> dict[int, _BatchFeatures]:
    """Read the features of each batch. Batches with the same probes share one array of names."""
    if assay.feature_type is FeatureType.GENE:
        return {batch_id: _read_batch_genes(connection, batch_id) for batch_id in batches}
    names_query = "SELECT feature FROM _store.matrix WHERE batch_id = ?"
    if connection.has_overlay:  # a table scan is in row_id order without a sort, but an overlay's matrix may be a join
        names_query += " ORDER BY row_id"
    names_by_digest, batch_features = {}, {}
    for batch_id, batch in batches.items():
        digest = batch["features_digest"]
        if digest not in names_by_digest:
            names_by_digest[digest] = connection.fetch_arrow(names_query, [batch_id])["feature"].combine_chunks()
        row_ids = np.arange(batch["first_row"], batch["first_row"] + batch["n_rows"])
        batch_features[batch_id] = _BatchFeatures(names_by_digest[digest], row_ids)
    return batch_features


def _read_batch_genes(connection: Connection, batch_id: int) -> _BatchFeatures:
    rows = connection.fetch_arrow(
        "SELECT gene, row_id FROM _store.gene_rows WHERE batch_id = ? ORDER BY gene", [batch_id]
    )
    return _BatchFeatures(rows["gene"].combine_chunks(), rows["row_id"].to_numpy())


def _combine_features(batch_names: Sequence[tuple[str | None, pa.Array]]) -> pa.Array:
    """Combine (platform, names) pairs: the union within a platform, and the intersection between platforms."""
    arrays_by_platform: dict[str | None, dict[int, pa.Array]] = {}
    for platform, names in batch_names:
        arrays_by_platform.setdefault(platform, {})[id(names)] = names
    shared_names = None
    for distinct_arrays in arrays_by_platform.values():
        arrays = list(distinct_arrays.values())
        names = arrays[0] if len(arrays) == 1 else pa.concat_arrays(arrays).unique().sort()
        shared_names = names if shared_names is None else shared_names.filter(pc.is_in(shared_names, names))
    return shared_names
