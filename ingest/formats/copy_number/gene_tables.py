"""Copy number by gene: matrices such as GISTIC's, cBioPortal's long format, and the GDC's per-sample files."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from methylhouse.ingest.formats import wide
from methylhouse.ingest.formats.copy_number.segments import SAMPLE_KEYS
from methylhouse.ingest.formats.copy_number.units import ValueStatistics, resolve_unit
from methylhouse.ingest.formats.expression import parse_gene_ids, parse_symbol_and_entrez_ids
from methylhouse.ingest.formats.identifiers import (
    BARCODE_PATTERN,
    PROBE_PATTERN,
    get_file_keys,
    infer_sample_id,
    is_majority_match,
)
from methylhouse.ingest.limits import MAX_LONG_TABLE_CELLS
from methylhouse.ingest.matrix import IdParser, Layout
from methylhouse.ingest.reader import Aliquot, ParseResult, ReadRequest
from methylhouse.ingest.spool import ColumnLocation
from methylhouse.ingest.table import Table
from methylhouse.warehouse.matrices import Float32Array, compute_features_digest
from methylhouse.warehouse.messages import Option

_ENTREZ_KEYS = ("entrez_gene_id", "locus_id", "entrez_id")
GENE_KEYS = ("hugo_symbol", "gene_symbol", "gene_id", "ensembl_id", "gene", "symbol", "gene_name", *_ENTREZ_KEYS)
_LONG_VALUE_KEYS = ("value", "call", "log2_ratio", "log2", "copy_number", "cna")
_UNITS_BY_VALUE_KEY = frozendict(call="call", log2_ratio="log2", log2="log2")
_VALUE_KEYS_BY_UNIT: Mapping[str | None, tuple[str, ...]] = frozendict(
    {"call": ("call",), "log2": ("log2_ratio", "log2"), "copies": ("copy_number",)}
)
_GISTIC_NAME_PATTERN = r"(?i)gistic|data_by_genes|linear_cna"

type _SpooledSamples = tuple[ParseResult, dict[str, ColumnLocation]]


def parse_gene_table(request: ReadRequest, table: Table) -> ParseResult:
    """Parse the gene-level `table` into the spool of `request`.

    Raises:
        InputError: The layout or a value is invalid, or the unit cannot be determined.
    """
    if request.options.unit == "relative_copies":
        raise table.create_error(t"a sample's ploidy needs segments. For genes, pass {Option('unit', 'copies')}")
    statistics, stated_unit = ValueStatistics(), request.options.unit
    sample_column, value_column = table.find_column(*SAMPLE_KEYS), _find_value_column(table, stated_unit)
    if value_column is not None:
        stated_unit = stated_unit or _UNITS_BY_VALUE_KEY.get(table.keys[value_column])
    if sample_column is not None and value_column is not None:
        result, locations = _spool_long_table(request, table, sample_column, value_column, statistics)
    else:
        result, locations = _spool_matrix(request, table, value_column, statistics)
        stated_unit = stated_unit or ("copies" if "min_copy_number" in table.keys else None)
    is_gistic = "locus_id" in table.keys or re.search(_GISTIC_NAME_PATTERN, table.path.name)
    continuous_unit = "gistic" if is_gistic and "log2" not in table.path.name.lower() else "log2"
    unit = resolve_unit(table, statistics, stated_unit, continuous_unit=continuous_unit, allows_calls=True)
    if not stated_unit:
        meaning = " (copies minus 2, which the views convert to log2 ratios)" if unit == "gistic" else ""
        result.notes.append(t"The unit was inferred as {unit}{meaning}. If that is wrong, pass {Option('unit')}.")
    if value_column is not None and len(set(table.keys) & set(_LONG_VALUE_KEYS)) > 1:
        result.notes.append(
            t"Of several value columns, only {table.header[value_column]} was read. "
            t"{Option('unit')} selects another: log2, copies or call."
        )
    file_keys = get_file_keys(request.path, list(locations))
    result.aliquots = [
        Aliquot(sample, file_keys, location, unit=unit, tissue=request.options.tissue)
        for sample, location in locations.items()
    ]
    return result


def _find_value_column(table: Table, requested_unit: str | None) -> int | None:
    """Return the value column of a long or per-sample table, preferring one that is named for `requested_unit`."""
    return table.find_column(*_VALUE_KEYS_BY_UNIT.get(requested_unit, ()), *_LONG_VALUE_KEYS)


def _find_id_columns(table: Table) -> tuple[list[int], IdParser]:
    """Return the columns that identify a gene, and the function that parses them."""
    gene_column = table.find_column(*GENE_KEYS) or 0
    first_ids = table.sample_column(gene_column)
    if is_majority_match(first_ids, PROBE_PATTERN):
        raise table.create_error("its rows are methylation probes. Load it with `ingest methylation`")
    is_unnamed = table.keys[gene_column] not in GENE_KEYS
    if is_majority_match(first_ids, BARCODE_PATTERN) or (is_unnamed and is_majority_match(first_ids, r"[-\d.]+")):
        raise table.create_error(
            "its rows are neither genes nor segments. Put the genes in a column named gene, "
            "or name the columns of segments sample, chrom, start, end and segment_mean"
        )
    # Some GISTIC versions name the Entrez ID "Gene ID".
    entrez_column = table.find_column(*_ENTREZ_KEYS, *(["gene_id"] if "cytoband" in table.keys else []))
    if entrez_column not in (None, gene_column):
        return [gene_column, entrez_column or 0], parse_symbol_and_entrez_ids
    symbol_column = table.find_column("gene_name")
    return [gene_column, *([symbol_column] if symbol_column and symbol_column != gene_column else [])], parse_gene_ids


def _spool_matrix(
    request: ReadRequest, table: Table, value_column: int | None, statistics: ValueStatistics
) -> _SpooledSamples:
    """Spool a table with a column per sample or, if `value_column` is set, the file of one sample."""
    if not any(table.header):
        raise table.create_error(wide.MISSING_HEADER_CAUSE)
    id_columns, parse_ids = _find_id_columns(table)
    if value_column is None:
        columns = wide.find_value_columns(table, id_columns)
        format_name, samples = "gene matrix", [table.header[column] for column in columns]
    else:
        format_name, samples, columns = wide.PER_SAMPLE_FORMAT, [infer_sample_id(request.path)], [value_column]
    layout = Layout(
        format_name,
        samples,
        id_columns,
        columns,
        parse_ids,
        statistics.add_chunk,
        _select_first_values,
        allows_duplicate_ids=True,
    )
    matrix, result = wide.parse_matrix(request, table, layout)
    result.set_aside["rows that name no gene"] += len(matrix.skipped_ids)
    result.set_aside["repeats of a gene ID, of which the first value is kept"] += matrix.merged_count
    return result, dict(zip(matrix.samples, matrix.locations, strict=True))


def _select_first_values(rows: Float32Array) -> Float32Array:
    """Reduce `rows`, of shape (rows, samples), to the first value of each sample that is not missing."""
    return np.asarray(rows[np.isnan(rows).argmin(axis=0), np.arange(rows.shape[1])])


def _spool_long_table(
    request: ReadRequest, table: Table, sample_column: int, value_column: int, statistics: ValueStatistics
) -> _SpooledSamples:
    """Spool a table with one row per sample and gene. A pair without a row is missing."""
    table.require_column("the gene", *GENE_KEYS)
    id_columns, parse_ids = _find_id_columns(table)
    records = table.read_records([*id_columns, sample_column, value_column], where=request.options.where)
    samples, genes = records.get_text(sample_column), parse_ids(list(map(records.get_text, id_columns))).feature
    with np.errstate(over="ignore"):
        values = records.parse_numbers(value_column).astype(np.float32)
    if np.isinf(values).any():
        raise records.create_error(int(np.isinf(values).argmax()), value_column, "is not finite. Correct it")
    if samples.null_count:
        row = pc.index(samples.is_null(), True).as_py()
        raise table.create_error("a value has no sample. Add the sample ID, or remove the row", records.line(row))
    has_gene = genes.is_valid().to_numpy(zero_copy_only=False)
    features, sample_names = genes.drop_null().unique().sort(), samples.filter(has_gene).unique()
    if len(features) * len(sample_names) > MAX_LONG_TABLE_CELLS:
        raise table.create_error(f"its genes by samples exceed the limit of {MAX_LONG_TABLE_CELLS:,} cells. Split it")
    sample_indexes = pc.index_in(samples.filter(has_gene), sample_names).to_numpy().astype(np.int64)
    cell_indexes = sample_indexes * len(features) + pc.index_in(genes.drop_null(), features).to_numpy()
    distinct_cells, first_rows = np.unique(cell_indexes, return_index=True)
    matrix = np.full((len(sample_names), len(features)), np.nan, np.float32)
    matrix.flat[distinct_cells] = statistics.add_chunk(values[has_gene][first_rows])

    result = ParseResult("long gene table", len(features))
    result.set_aside["rows that name no gene"] += genes.null_count
    result.set_aside["repeats of a gene ID, of which the first value is kept"] += len(cell_indexes) - len(first_rows)
    digest, feature_rows = compute_features_digest(features), pa.table({"feature": features})
    locations = [request.spool.add_column(digest, feature_rows, sample_values) for sample_values in matrix]
    return result, dict(zip(sample_names.to_pylist(), locations, strict=True))
