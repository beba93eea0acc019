"""Compaction: a rewrite of the file without free blocks or deleted samples, with narrow batches merged."""

from collections.abc import Iterator
from functools import partial
from itertools import batched, groupby
from operator import itemgetter
from typing import Any

import numpy as np

from methylhouse.warehouse import catalog_copy, matrices
from methylhouse.warehouse.assays import ASSAYS, FeatureType
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.quoting import quote_literal
from methylhouse.warehouse.store import Store
from methylhouse.warehouse.writer import Writer

type AliquotRecord = dict[str, Any]

_REPACKED_TABLES = frozenset({"_store.matrix", "_store.batches", "_store.aliquots"})

# Batches of a gene-keyed assay merge only if they agree in every column that decides which ID represents a gene.
_ALIQUOTS_QUERY = """
    WITH batch_keys AS (
        SELECT batch_id, cohort, assay,
               md5(string_agg((feature, alias, level)::VARCHAR ORDER BY row_id)
                   FILTER (list_contains($gene_assays, assay))) AS genes_digest
        FROM _store.matrix GROUP BY batch_id, cohort, assay
    )
    SELECT k.cohort, k.assay, concat(b.features_digest, k.genes_digest) AS merge_key, b.*, a.load_id, a.item, a.position
    FROM _store.aliquots a JOIN _store.batches b USING (batch_id) JOIN batch_keys k USING (batch_id)
    ORDER BY k.cohort, k.assay, merge_key, batch_id, a.position"""

_RELOCATED_ALIQUOTS_QUERY = """
    SELECT a.* REPLACE (n.batch_id AS batch_id, n.position AS position)
    FROM old._store.aliquots a LEFT JOIN new_positions n USING (load_id, item) ORDER BY load_id, item"""


def compact_warehouse(store: Store) -> None:
    """Rewrite the file of `store`. Every view returns the same rows afterwards, and user objects are preserved."""
    with store.begin_rewrite() as (snapshot, writer):
        writer.execute(f"ATTACH {quote_literal(str(store.path))} AS old (TYPE duckdb, READ_ONLY)")
        catalog_copy.copy_schema(writer, "old")
        with writer.begin_transaction():
            catalog_copy.copy_rows(writer, "old", skipped_tables=_REPACKED_TABLES)
            _repack_batches(snapshot, writer)
        writer.execute("DETACH old")


def _repack_batches(snapshot: Connection, writer: Writer) -> None:
    writer.execute(
        "CREATE TEMP TABLE new_positions (load_id INTEGER, item INTEGER, batch_id INTEGER, position INTEGER)"
    )
    for aliquots in _group_mergeable_aliquots(snapshot):
        first_aliquot = aliquots[0]
        feature_rows = snapshot.fetch_arrow(
            "SELECT feature, alias, level FROM _store.matrix WHERE batch_id = ? ORDER BY row_id",
            [first_aliquot["batch_id"]],
        )
        batch = matrices.NewBatch(feature_rows, len(aliquots), partial(_read_merged_values, snapshot, aliquots))
        batch_id = matrices.write_batch(writer, first_aliquot["cohort"], first_aliquot["assay"], batch)
        writer.execute(
            "INSERT INTO new_positions SELECT unnest($loads), unnest($items), $batch, generate_subscripts($items, 1)",
            {
                "loads": [aliquot["load_id"] for aliquot in aliquots],
                "items": [aliquot["item"] for aliquot in aliquots],
                "batch": batch_id,
            },
        )
    writer.insert_arrow("_store.aliquots", writer.fetch_arrow(_RELOCATED_ALIQUOTS_QUERY))


def _group_mergeable_aliquots(snapshot: Connection) -> Iterator[tuple[AliquotRecord, ...]]:
    """Yield the aliquots of each merged batch."""
    gene_assays = [assay.name for assay in ASSAYS.values() if assay.feature_type is FeatureType.GENE]
    aliquots = snapshot.fetch_records(_ALIQUOTS_QUERY, {"gene_assays": gene_assays})
    for _, group in groupby(aliquots, key=itemgetter("cohort", "assay", "merge_key")):
        yield from batched(group, matrices.MAX_BATCH_WIDTH, strict=False)


def _read_merged_values(
    snapshot: Connection, aliquots: tuple[AliquotRecord, ...], start: int, stop: int
) -> matrices.Float32Array:
    """Read features `start` to `stop` (exclusive) of `aliquots`, as an array of shape (features, aliquots)."""
    blocks = []
    for (first_row, width), group in groupby(aliquots, key=itemgetter("first_row", "width")):
        positions = np.array([aliquot["position"] - 1 for aliquot in group])
        blocks.append(matrices.read_rows(snapshot, np.arange(first_row + start, first_row + stop), width, positions))
    return np.hstack(blocks)
