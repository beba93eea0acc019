"""Copy number files: segments, or values by gene."""

from collections.abc import Sequence

from methylhouse.ingest.formats import wide
from methylhouse.ingest.formats.copy_number import gene_tables, segments
from methylhouse.ingest.reader import ParseResult, ReadRequest
from methylhouse.ingest.table import Table, normalize_column_name
from methylhouse.ingest.table.sniff import TableSignature

# Columns of the files in which GISTIC summarizes a cohort's peaks.
_PEAK_COLUMNS = frozenset({"wide_peak_limits", "g_score"})
_HEADER_KEYS = frozenset({*segments.CHROMOSOME_KEYS, *gene_tables.GENE_KEYS, *_PEAK_COLUMNS})


def read_copy_number(request: ReadRequest) -> ParseResult:
    """Parse the segments or the gene-level table in the file of `request`.

    Raises:
        InputError: The layout or a value is invalid, or the positions contradict the stated genome build.
    """
    table = request.open_table(TableSignature(_is_header_row, segments.is_segment_row))
    wide.require_data_rows(table)
    _reject_peak_files(table)
    if segments.is_segment_table(table):
        return segments.parse_segments(request, table)
    return gene_tables.parse_gene_table(request, table)


def _is_header_row(row: list[str], following_rows: Sequence[list[str]]) -> bool:
    return any(row[1:]) and not _HEADER_KEYS.isdisjoint(map(normalize_column_name, row[:20]))


def _reject_peak_files(table: Table) -> None:
    if not _PEAK_COLUMNS.isdisjoint(table.keys) or table.head[0][0] == "q value":
        raise table.create_error(
            "these are GISTIC's peaks, not the copy number of samples. "
            "Load the SEG file, all_data_by_genes.txt or all_thresholded.by_genes.txt"
        )
