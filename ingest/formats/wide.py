"""Header detection and parsing that the formats of all matrix assays share."""

import re
from collections.abc import Collection, Sequence

from methylhouse.ingest.formats import clinical, geo
from methylhouse.ingest.formats.sample_columns import is_summary_name
from methylhouse.ingest.matrix import Layout, SpooledMatrix, spool_feature_rows, spool_sample_rows
from methylhouse.ingest.reader import ParseResult, ReadRequest
from methylhouse.ingest.table import Table, cells, normalize_column_name
from methylhouse.warehouse.messages import Option

PER_SAMPLE_FORMAT = "per-sample file"
STAR_FORMAT = "STAR counts"
MISSING_HEADER_CAUSE = "there is no header to name the samples. Add a first line with their IDs"

_ANNOTATION_COLUMNS = frozenset(
    {
        *("chr", "chrom", "chromosome", "start", "end", "pos", "position", "mapinfo", "genomic_coordinate", "strand"),
        *("gene", "genes", "gene_symbol", "symbol", "hugo_symbol", "gene_name", "gene_type", "gene_biotype", "length"),
        *("entrez_gene_id", "entrez_id", "name", "description", "transcript_id", "probeid", "probe_id", "index"),
        *("ucsc_refgene_name", "ucsc_refgene_group", "probeid_a", "probeid_b", "cytoband"),
    }
)
_SUBHEADER_ID_LABELS = ("gene_id", "gene", "mirna_id", "isoform_id", "transcript_id", "exon")
_MAX_LISTED_COLUMNS = 20
_MAX_NUMBER_CHECK_COLUMNS = 20


def count_subheader_rows(rows: Sequence[list[str]]) -> int:
    """Return 1 if the `rows` after a header start with the row of measure names of a TCGA level 3 file, else 0."""
    if not rows:
        return 0
    first_key, last_key = normalize_column_name(rows[0][0]), normalize_column_name(rows[0][-1])
    has_id_label = first_key in _SUBHEADER_ID_LABELS or "composite_element_ref" in (first_key, last_key)
    return int(has_id_label and not any(map(cells.is_number, rows[0][1:9])))


def find_value_columns(table: Table, id_columns: Collection[int]) -> list[int]:
    """Find the columns of `table` that hold values.

    This excludes `id_columns`, annotation, free text, row numbers, and the unnamed empty columns that spreadsheets add.
    """
    return [
        column
        for column, name in enumerate(table.header)
        if column not in id_columns
        and table.keys[column] not in _ANNOTATION_COLUMNS
        and (name or (column > min(id_columns) and table.sample_column(column)))
        and not _is_text_column(table, column)
    ]


def is_value_row(row: Sequence[str]) -> bool:
    """Test whether the cells of `row` after the first are numbers or missing. Integers alone may be sample IDs."""
    values = [cell for cell in row[1:20] if not cells.is_missing(cell)]
    are_all_integers = bool(values) and all(map(str.isdigit, values))
    return len(row) > 1 and all(map(cells.is_number, values)) and not are_all_integers


def is_header_of(row: Sequence[str], next_row: Sequence[str]) -> bool:
    """Test whether `row` is the header of `next_row`. A title fills fewer cells, or is a phrase in the first."""
    name_count = sum(map(bool, row))
    is_title = name_count < sum(map(bool, next_row)) - 1 or (name_count == 1 and " " in row[0])
    return not is_value_row(row) and not is_title


def require_data_rows(table: Table) -> None:
    """Raise `InputError` if `table` has no row after its header."""
    if table.head:
        return
    if geo.is_series(table):
        raise table.create_error(
            "this series has no values in its matrix. Load it with `ingest clinical`, "
            "and the values from the series' supplementary files"
        )
    raise table.create_error("the table has a header but no rows")


def parse_matrix(request: ReadRequest, table: Table, layout: Layout) -> tuple[SpooledMatrix, ParseResult]:
    """Spool the values of `table` as `layout` describes, and parse the sample characteristics of a GEO series.

    Returns:
        The spooled matrix, and a result to which the caller adds the aliquots.

    Raises:
        InputError: The table is invalid, or `request.options.map` is set for a table that is not a GEO series.
    """
    unused_names = _list_unused_columns(table, layout)
    if not layout.value_columns:
        detail = f". These are annotation, statistics or text: {_join_names(unused_names)}" if unused_names else ""
        raise table.create_error(f"no column holds a sample's values{detail}")
    if geo.is_series(table):
        result = clinical.parse_table(request, geo.create_sample_table(table, clinical.TABLE_SIGNATURE), where=None)
        result.format, result.adds_subjects = "GEO series matrix", True
    elif request.options.map:
        raise table.create_error(t"{Option('map')} names clinical columns, which no matrix but a GEO series has")
    else:
        result = ParseResult(layout.format, 0)
    _reject_ambiguous_points(table, layout)
    if layout.samples:
        matrix = spool_feature_rows(request, table, layout)
    else:
        matrix = spool_sample_rows(request, table, layout, is_summary_name)
    if unused_names:
        noun = "samples" if layout.samples else "features"
        result.set_aside[f"columns that are not {noun} ({_join_names(unused_names)})"] = len(unused_names)
    result.row_count = len(matrix.features)
    return matrix, result


def _is_text_column(table: Table, column: int) -> bool:
    """Test whether the first rows have several non-missing cells in `column`, all of them non-numeric words."""
    word_count = 0
    for row in table.head:
        if column < len(row) and not cells.is_missing(row[column]):
            if cells.is_number(row[column].replace("\N{MINUS SIGN}", "-")) or not re.search("[A-Za-z]", row[column]):
                return False
            word_count += 1
    return word_count > 1


def _list_unused_columns(table: Table, layout: Layout) -> list[str]:
    """List the named columns that `layout` does not read, unless the format itself defines the columns."""
    if table.subheader or layout.format in (PER_SAMPLE_FORMAT, STAR_FORMAT):
        return []
    used_columns = {*layout.id_columns, *layout.value_columns}
    return [name for column, name in enumerate(table.header) if name and column not in used_columns]


def _join_names(names: Sequence[str]) -> str:
    return ", ".join(names[:_MAX_LISTED_COLUMNS]) + (", ..." if len(names) > _MAX_LISTED_COLUMNS else "")


def _reject_ambiguous_points(table: Table, layout: Layout) -> None:
    """Raise `InputError` if a point in the first values may be a thousands separator."""
    columns = layout.value_columns[:_MAX_NUMBER_CHECK_COLUMNS]
    values = [cell for column in columns for cell in table.sample_column(column)]
    index = cells.find_ambiguous_point(values, None)
    if index is not None:
        raise table.create_error(f"{values[index]!r} {cells.AMBIGUOUS_POINT_CAUSE}")
