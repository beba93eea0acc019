"""Gene expression tables: matrices and per-sample files."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from methylhouse.ingest.formats import cbioportal, geo, measures, orientation, sample_columns, units, wide
from methylhouse.ingest.formats.identifiers import (
    PROBE_PATTERN,
    get_file_keys,
    infer_sample_id,
    is_majority_match,
)
from methylhouse.ingest.matrix import FeatureIds, IdParser, Layout, ValueConverter, compute_row_means
from methylhouse.ingest.reader import Aliquot, ParseResult, ReadRequest
from methylhouse.ingest.table import Table, cells, normalize_column_name
from methylhouse.ingest.table.sniff import TableSignature
from methylhouse.warehouse.matrices import Float32Array
from methylhouse.warehouse.messages import Option

_SUMMARY_ROW_PATTERN = r"__\w+|N_(unmapped|multimapping|noFeature|ambiguous)"
_MISSING_ENTREZ_IDS = cells.MISSING | {"0", "-1"}
_MONTH_PATTERN = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)"
_DATE_PATTERN = (
    rf"\d{{1,2}}-{_MONTH_PATTERN}(-\d+)?|{_MONTH_PATTERN}-\d{{1,2}}|\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{1,4}}( .*)?"
)
_ID_COLUMNS = (
    *("gene", "gene_id", "geneid", "genes", "id", "id_ref", "ensembl_id", "ensembl_gene_id", "hugo_symbol", "symbol"),
    *("gene_symbol", "gene_name", "sample", "name", "entrez_gene_id", "entrez", "hybridization_ref"),
    *("target_id", "mirna_id"),
)
# The column names under which integers are Entrez IDs and not counts. R and pandas generate X, V1 and rn.
_ENTREZ_COLUMN_PATTERN = (
    r"gene|entrez|ncbi|symbol|identifier|(^|_)(eg)?ids?$|probe|feature|_ref$|names?$|^(|sample|index|x|v1|rn|1)$"
)
_ROW_NUMBER_COLUMNS = ("", "index", "x", "v1", "rn", "unnamed_0")
# The columns of a transposed matrix that describe the sample.
_COVARIATE_PATTERN = (
    r"(sample|patient|case|subject)(_?id)?|age|sex|gender|batch|group|class|label|stage|grade|purity|tissue|condition|"
    r"status|event|time|(os|pfi|pfs|dfs|dss|rfs)(_(time|days|months|years|event|status))?|mean|total|library_size"
)


def read_expression(request: ReadRequest) -> ParseResult:
    """Parse the expression file of `request` into its spool.

    Raises:
        InputError: The layout or a value is invalid, the values are z scores, or the unit cannot be determined.
    """
    cbioportal.reject_z_scores(request.path)
    signature = TableSignature(_is_header_row, _is_data_row, wide.count_subheader_rows)
    table = request.open_table(signature)
    wide.require_data_rows(table)
    statistics = units.ValueStatistics()
    layout, column_unit = _detect_layout(request, table, statistics.add_chunk)
    matrix, result = wide.parse_matrix(request, table, layout)

    genes = matrix.features["feature"].combine_chunks()
    dates = genes.filter(cells.match_pattern(genes, _DATE_PATTERN))
    if len(dates):
        result.notes.append(
            f"{len(dates)} gene symbols look like dates (such as {dates[0]}), as a spreadsheet leaves them. "
            "They are kept as typed, and match no gene."
        )
    if is_majority_match(genes[:100].to_pylist(), r"ENST\d+.*"):
        result.notes.append(
            "The rows are transcripts, which match no gene. Sum them by gene first, for example with tximport."
        )
    if not layout.samples and not request.options.samples_in_rows:
        result.notes.append("Each row was read as a sample. If the rows are genes, name the first column gene.")
    summary_row_count = sum(bool(re.fullmatch(_SUMMARY_ROW_PATTERN, raw_id)) for raw_id in matrix.skipped_ids)
    result.set_aside += Counter(
        {
            "summary rows, such as reads without a feature": summary_row_count,
            "rows that name no single gene": len(matrix.skipped_ids) - summary_row_count,
            "repeats of a gene ID, of which the row expressed most is kept": matrix.merged_count,
        }
    )

    unit = column_unit or request.options.unit
    if not unit and _is_headerless_counts(table, statistics, has_summary_rows=summary_row_count > 0):
        unit = "counts"
    if unit:
        units.validate_unit(table, unit, statistics)
    else:
        unit = units.infer_unit(table, statistics)
        result.notes.append(
            t"The unit was inferred as {unit}, from the file's name and values. "
            t"If that is wrong, pass {Option('unit')}."
        )

    library_sizes = statistics.compute_library_sizes(unit, samples_in_rows=not layout.samples)
    file_keys = get_file_keys(request.path, matrix.samples)
    for index, (sample, location) in enumerate(zip(matrix.samples, matrix.locations, strict=True)):
        library_size = library_sizes[index] if library_sizes else None
        result.aliquots.append(
            Aliquot(sample, file_keys, location, unit=unit, library_size=library_size, tissue=request.options.tissue)
        )
    return result


def _is_data_row(row: list[str]) -> bool:
    if re.fullmatch(rf"{_SUMMARY_ROW_PATTERN}|ENSG\d+.*", row[0]):
        return len(row) > 1 and not row[1].startswith("ENSG")
    return (
        sum(map(bool, row)) == 2
        and bool(row[0])
        and normalize_column_name(row[0]) not in _ID_COLUMNS
        and cells.is_number(row[1])
    )


def _is_header_row(row: list[str], following_rows: Sequence[list[str]]) -> bool:
    has_id_label = normalize_column_name(row[0]) in _ID_COLUMNS and any(row[1:])
    if not following_rows:
        return has_id_label
    next_row = following_rows[0]
    if has_id_label and len(next_row) <= len(row) + 1:
        return True
    return _is_data_row(next_row) and wide.is_header_of(row, next_row)


def _is_headerless_counts(table: Table, statistics: units.ValueStatistics, *, has_summary_rows: bool) -> bool:
    """Test whether `table` is the output of HTSeq or STAR, which is integers without a header."""
    may_be_fpkm = "fpkm" in table.path.name.lower() and not has_summary_rows
    return not any(table.header) and statistics.are_all_integers and not may_be_fpkm


def _detect_layout(request: ReadRequest, table: Table, convert_values: ValueConverter) -> tuple[Layout, str | None]:
    """Return the layout of `table`, and the unit if its column names state one."""
    create_layout = partial(
        Layout,
        convert_values=convert_values,
        merge_rows=_select_highest_row,
        allows_duplicate_ids=True,
        converts_filtered_rows=True,
    )
    if request.options.samples_in_rows or orientation.has_samples_in_rows(table):
        label_column = orientation.find_sample_label_column(table)
        gene_columns = [
            column
            for column in wide.find_value_columns(table, range(label_column + 1))
            if not re.fullmatch(_COVARIATE_PATTERN, table.keys[column])
        ]
        return create_layout("samples in rows", [], [label_column], gene_columns, parse_gene_ids), None
    id_columns, parse_ids = _detect_id_columns(request, table)
    file_samples = [infer_sample_id(request.path)]

    if not any(table.header):
        is_star_output = any(row[0] == "N_unmapped" for row in table.head)
        if len(wide.find_value_columns(table, id_columns)) > 1 and not is_star_output:
            raise table.create_error(wide.MISSING_HEADER_CAUSE)
        if len(table.header) < 2:
            raise table.create_error("no column of values follows the genes")
        return create_layout(wide.PER_SAMPLE_FORMAT, file_samples, id_columns, [1], parse_ids), None

    if table.subheader:
        subheader_keys = [normalize_column_name(name) for name in table.subheader[0]]
        unit, columns = measures.select_measure_columns(table, subheader_keys, request.options.unit)
        columns = columns or wide.find_value_columns(table, id_columns)
        samples = [table.header[column] for column in columns]
    else:
        columns = sample_columns.select_sample_columns(table, wide.find_value_columns(table, id_columns))
        if _is_single_sample(table, columns):
            unit, columns = measures.select_measure_columns(table, table.keys, request.options.unit)
            format_name = wide.STAR_FORMAT if "unstranded" in table.keys else wide.PER_SAMPLE_FORMAT
            return create_layout(format_name, file_samples, id_columns, columns, parse_ids), unit
        unit, columns, samples = _select_matrix_columns(table, columns, request.options.unit)
    format_name = "TCGA level 3" if unit and table.subheader else "expression matrix"
    return create_layout(format_name, samples, id_columns, columns, parse_ids, stores_level=True), unit


def _is_single_sample(table: Table, value_columns: Sequence[int]) -> bool:
    """Test whether the header names measures. A lone "count" beside several other `value_columns` is a summary."""
    measure_keys = measures.UNITS_BY_MEASURE.keys() & table.keys
    other_count = sum(table.keys[column] not in measure_keys for column in value_columns)
    return bool(measure_keys) and not (measure_keys <= {"count", "counts"} and other_count > 1)


def _select_matrix_columns(
    table: Table, columns: Sequence[int], requested_unit: str | None
) -> tuple[str | None, list[int], list[str]]:
    """Select one of `columns` per sample. Return the unit if the names state one, the columns and their samples."""
    columns = [column for column in columns if table.keys[column] not in measures.UNITS_BY_MEASURE]
    names = [table.header[column] for column in columns]
    parts = measures.split_measure_names(names)
    if not parts:
        return None, columns, names
    unit, indexes = measures.select_measure_columns(table, [part.measure for part in parts], requested_unit)
    return unit, [columns[index] for index in indexes], [parts[index].sample for index in indexes]


def _find_gene_column(table: Table) -> int:
    """Return column 0, or a later ID column if column 0 holds row numbers or a sample's values."""
    first_values = table.sample_column(0)
    if table.keys[0] in _ID_COLUMNS or not all(map(cells.is_number, first_values)):
        return 0
    is_row_number = first_values[:2] in (["0", "1"], ["1", "2"])
    is_sample = bool(table.header[0]) and "entrez" not in table.keys[0]
    return (table.find_column(*_ID_COLUMNS) or 0) if is_row_number or is_sample else 0


def _require_gene_column(table: Table, column: int) -> None:
    """Raise `InputError` if `column` holds a sample's values or row numbers, and not gene IDs."""
    ids, key = table.sample_column(column), table.keys[column]
    if not is_majority_match(ids, r"[-+]?[\d.,]+([eE][-+]?\d+)?") or key in ("id_ref", "entrez_gene_id"):
        return
    if any(cells.is_number(cell) and not re.fullmatch(r"-?\d+(\.0)?", cell) for cell in ids):
        raise table.create_error("its first column holds values, not genes. Put the gene IDs first")
    is_sequence = any(ids == [str(start + index) for index in range(len(ids))] for start in (0, 1))
    if is_sequence and key in _ROW_NUMBER_COLUMNS and (ids[0] == "0" or len(ids) > 3):
        raise table.create_error("its first column holds row numbers, not genes. Put the gene IDs first")
    # A name that is numbered like the next, as ID_01 is like ID_02, is a sample's. R names unnamed columns V1, V2.
    next_keys = table.keys[column + 1 : column + 2]
    is_numbered = key not in ("", "v1") and orientation.strip_digits(key) in map(orientation.strip_digits, next_keys)
    if is_numbered or not re.search(_ENTREZ_COLUMN_PATTERN, key):
        raise table.create_error(
            f"column {table.header[column]} may hold a sample's counts or Entrez IDs. "
            "Put the gene IDs first, in a column named gene_id"
        )


def _detect_id_columns(request: ReadRequest, table: Table) -> tuple[list[int], IdParser]:
    """Return the columns that identify a gene, and the function that parses them."""
    gene_column = _find_gene_column(table)
    first_ids = table.sample_column(gene_column)
    _require_gene_column(table, gene_column)
    if request.options.gene_table:
        _, gene_table_path = request.paths
        return [gene_column], partial(
            _parse_array_probe_ids, *geo.read_probe_genes(gene_table_path, request.options.encoding)
        )
    if is_majority_match(first_ids, PROBE_PATTERN):
        raise table.create_error("its rows are methylation probes. Load it with `ingest methylation`")
    if geo.is_series(table) and not is_majority_match(first_ids, geo.GENE_ID_PATTERN):
        raise table.create_error(
            t"its rows are array probes. Pass the platform's probe-to-gene table with {Option('gene_table')}"
        )
    entrez_column = table.find_column("entrez_gene_id", "entrez_id")
    if entrez_column is not None and entrez_column != gene_column:
        return [gene_column, entrez_column], parse_symbol_and_entrez_ids
    symbol_column = table.find_column("gene_name", "gene_symbol", "symbol", "description")
    if symbol_column is not None and symbol_column != gene_column and table.keys[gene_column] != "gene":
        return [gene_column, symbol_column], parse_gene_ids
    return [gene_column], parse_gene_ids


def parse_gene_ids(columns: Sequence[pa.Array]) -> FeatureIds:
    """Parse a column of gene IDs and an optional column of symbols, in which text with spaces is ignored."""
    raw_ids = cells.normalize_text(columns[0])
    aliases = None
    if len(columns) > 1:
        aliases = cells.normalize_text(columns[1])
        aliases = pc.if_else(pc.match_substring(aliases, " "), None, aliases)
    return FeatureIds(raw_ids, pc.if_else(cells.match_pattern(raw_ids, _SUMMARY_ROW_PATTERN), None, raw_ids), aliases)


def parse_symbol_and_entrez_ids(columns: Sequence[pa.Array]) -> FeatureIds:
    """Combine a column of symbols and one of Entrez IDs to `SYMBOL|ID`, or to whichever is present."""
    symbols = cells.normalize_text(columns[0])
    entrez_ids = cells.normalize_text(pc.replace_substring_regex(columns[1], r"\.0$", ""), _MISSING_ENTREZ_IDS)
    return parse_gene_ids([pc.coalesce(pc.binary_join_element_wise(symbols, entrez_ids, "|"), symbols, entrez_ids)])


def _parse_array_probe_ids(probe_ids: pa.Array, genes: pa.Array, columns: Sequence[pa.Array]) -> FeatureIds:
    """Keep the probes to which the platform table (`probe_ids`, `genes`) assigns a gene, with that gene as alias."""
    raw_ids = cells.normalize_text(columns[0])
    aliases = genes.take(pc.index_in(raw_ids, probe_ids))
    return FeatureIds(raw_ids, pc.if_else(aliases.is_valid(), raw_ids, None), aliases)


def _select_highest_row(rows: Float32Array) -> Float32Array:
    """Select the row with the highest mean."""
    return np.asarray(rows[np.nan_to_num(compute_row_means(rows), nan=-np.inf).argmax()])
