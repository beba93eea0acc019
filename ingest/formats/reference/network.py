"""Protein networks: an edge list of gene symbols, or STRING's links file and its info file."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from methylhouse.ingest.formats.reference.tables import build_result, open_reference_table
from methylhouse.ingest.reader import ParseResult, ReadRequest
from methylhouse.ingest.table import RowChunk, Table, cells

_SOURCE_COLUMNS = ("gene_a", "protein1", "gene1", "node1", "from", "source")
_TARGET_COLUMNS = ("gene_b", "protein2", "gene2", "node2", "to", "target")
_PROTEIN_ID_COLUMNS = ("string_protein_id", "protein_external_id")
_MAX_SCORE = 1000  # STRING's scale


def read_network(request: ReadRequest) -> ParseResult:
    """Parse the edge list or STRING info file of `request`.

    Scores in [0, 1] are scaled to [0, 1000], and a missing score is 1000.

    Raises:
        InputError: A required column is missing, or a score is outside [0, 1000].
    """
    header_keys = (*_SOURCE_COLUMNS, *_PROTEIN_ID_COLUMNS)
    table = open_reference_table(request, header_keys, lambda row: bool(re.match(r"\d+\.ENSP", row[0])))
    protein_column = table.find_column(*_PROTEIN_ID_COLUMNS)
    if protein_column is not None:
        return _read_string_info(request, table, protein_column)
    if not table.head:
        raise table.create_error("the table has a header but no rows")
    node_columns = [
        table.require_column("the first node of an edge", *_SOURCE_COLUMNS),
        table.require_column("the second node of an edge", *_TARGET_COLUMNS),
    ]
    edges = _read_edges(request, table, node_columns)
    scores = edges["score"].to_numpy()
    if (scores < 0).any() or (scores > _MAX_SCORE).any():
        raise table.create_error(f"scores must lie between 0 and 1, or between 0 and {_MAX_SCORE:,}")
    scale = _MAX_SCORE if np.nanmax(scores, initial=0) <= 1 else 1
    columns = {name: edges[name].combine_chunks() for name in ("gene_a", "gene_b")}
    columns["score"] = pa.array(np.rint(np.nan_to_num(scores * scale, nan=_MAX_SCORE)).astype(np.int32))
    is_string_file = table.keys[node_columns[0]] == "protein1"
    format_name = "STRING links" if is_string_file else "edge list"
    result = build_result(request, format_name, "ref_network", columns, list(columns))
    if is_string_file:
        result.notes.append("STRING's protein IDs become genes once its protein.info file is loaded as a network too.")
    return result


def _read_string_info(request: ReadRequest, table: Table, protein_column: int) -> ParseResult:
    name_column = table.require_column("the protein's name", "preferred_name")
    records = table.read_records([protein_column, name_column], where=request.options.where)
    columns = {"protein_id": records.get_text(protein_column), "gene_id": records.get_text(name_column)}
    return build_result(request, "STRING info", "ref_proteins", columns, list(columns))


def _read_edges(request: ReadRequest, table: Table, node_columns: list[int]) -> pa.Table:
    """Read the columns `gene_a`, `gene_b` and `score`. Without `where`, the chunks are parsed in threads."""
    score_column = table.find_column("combined_score", "score", "weight")
    if request.options.where:
        records = table.read_records([*node_columns, score_column], where=request.options.where)
        nodes = [records.get_text(column) for column in node_columns]
        scores = records.parse_numbers(score_column)[:, None].astype(np.float32)
        return _parse_edge_chunk(RowChunk(nodes, scores, records.line))
    chunks = table.scan_chunks(
        node_columns,
        [] if score_column is None else [score_column],
        _parse_edge_chunk,
        threads=request.threads,
        report_progress=request.report_progress,
    )
    return pa.concat_tables(chunks)


def _parse_edge_chunk(rows: RowChunk) -> pa.Table:
    sources, targets = map(cells.normalize_text, rows.text)
    scores = rows.numbers[:, 0] if rows.numbers.shape[1] else np.full(len(sources), np.nan, np.float32)
    edges = pa.table({"gene_a": sources, "gene_b": targets, "score": scores})
    return edges.filter(pc.or_(sources.is_valid(), targets.is_valid()))
