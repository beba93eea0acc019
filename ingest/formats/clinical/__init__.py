"""Clinical tables and sample sheets. Every cell is stored; IDs, fields, survival and purity are also parsed."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from methylhouse.ingest.formats import gdc, geo
from methylhouse.ingest.formats.clinical import chips, fields, identity, outcomes, purity
from methylhouse.ingest.formats.clinical.columns import ClinicalColumns
from methylhouse.ingest.formats.clinical.names import tokenize_name
from methylhouse.ingest.formats.identifiers import BARCODE_PATTERN, is_probe
from methylhouse.ingest.limits import MAX_CLINICAL_CELLS, MAX_CLINICAL_COLUMNS
from methylhouse.ingest.options import CLINICAL_KIND, SAMPLE_SHEET_KIND, Options
from methylhouse.ingest.reader import ParseResult, ReadRequest
from methylhouse.ingest.summary import FILTERED_ROWS_REASON
from methylhouse.ingest.table import Table, cells, normalize_column_name, open_table
from methylhouse.ingest.table.base import Records
from methylhouse.ingest.table.sniff import TableSignature
from methylhouse.warehouse.messages import Option

# Stored as `_store.loads.curation`.
_CDR_CURATION = 2
_CDR_COPY_CURATION = 1
_MAX_TOKENIZED_COLUMNS = 20
_ID_COLUMN_TOKENS = frozenset(map(tokenize_name, identity.ID_COLUMNS))


def _is_header_row(row: list[str], following_rows: Sequence[list[str]]) -> bool:
    if sum(map(bool, row)) <= 1:
        return False
    return not identity.ID_COLUMNS.isdisjoint(map(normalize_column_name, row)) or not _ID_COLUMN_TOKENS.isdisjoint(
        map(tokenize_name, row[:_MAX_TOKENIZED_COLUMNS])
    )


def _is_data_row(row: list[str]) -> bool:
    return bool(BARCODE_PATTERN.fullmatch(row[0]))


def _count_biotab_header_rows(rows: Sequence[list[str]]) -> int:
    """Count the extra header rows of a BCR biotab file: alternative column names, then a row of CDE IDs."""
    for row_count, row in enumerate(rows[:2], start=1):
        if any(cell.startswith("CDE_ID:") for cell in row):
            return row_count
    return 0


TABLE_SIGNATURE = TableSignature(_is_header_row, _is_data_row, _count_biotab_header_rows)


def open_clinical_table(path: Path, open_file: Callable[[TableSignature], Table]) -> Table:
    """Open the table of patients or samples in a file.

    Args:
        path: A table, GDC's metadata JSON, or a GEO series matrix, whose sample characteristics are used.
        open_file: Opens `path` as a table with the given signature.
    """
    if gdc.is_metadata_file(path):
        return gdc.open_metadata_table(path, TABLE_SIGNATURE)
    table = open_file(TABLE_SIGNATURE)
    return geo.create_sample_table(table, TABLE_SIGNATURE) if geo.is_series(table) else table


class ArrayReference(NamedTuple):
    """A row of a sample sheet: its line, and the paths and names that may identify its IDAT files, best first."""

    line: int
    names: list[str]


def list_array_references(path: Path, options: Options) -> list[ArrayReference]:
    """List the rows of the sample sheet at `path` that `options` select, and that name an array or a sample."""
    table = open_clinical_table(path, partial(open_table, path, sheet=options.sheet, encoding=options.encoding))
    columns = ClinicalColumns(_read_records(table, options.where), options.map, Counter())
    file_columns = columns.find_for_field("file", *identity.FILE_COLUMNS)
    array_column = chips.parse_array_names(columns, has_file_names=bool(file_columns))
    name_columns = [*file_columns, *filter(None, [array_column]), *identity.find_sample_columns(columns)]
    rows = enumerate(zip(*(column.values for column in name_columns), strict=True))
    return [ArrayReference(columns.records.line(row), list(filter(None, names))) for row, names in rows if any(names)]


def read_clinical(request: ReadRequest) -> ParseResult:
    """Parse the clinical table or sample sheet of `request`.

    Raises:
        InputError: The table has no header or no IDs, or a cell cannot be interpreted.
        UsageError: A mapping in `request.options.map` is invalid.
    """
    table = open_clinical_table(request.path, request.open_table)
    if not any(table.header):
        raise table.create_error("there is no header. Add a first line that names the columns")
    if table.head and is_probe(table.head[0][0]):
        raise table.create_error("its rows are methylation probes. Load it with `ingest methylation`")
    return parse_table(request, table, request.options.where)


def parse_table(request: ReadRequest, table: Table, where: str | None) -> ParseResult:
    """Parse a table of patients or samples.

    Args:
        request: Supplies the kind and the options `map` and `tissue`.
        table: The open table.
        where: A SQL condition that selects rows.
    """
    result = ParseResult(_detect_format(table), 0, curation=_get_curation_rank(table))
    columns = ClinicalColumns(_read_records(table, where), request.options.map, result.set_aside)
    identities = identity.parse_identities(
        columns, is_sample_sheet=request.kind != CLINICAL_KIND, default_tissue=request.options.tissue
    )
    subjects = identities.subjects
    has_id = _find_rows_with_id(columns, subjects)
    if not has_id.any():
        raise table.create_error("no row has a patient ID or a sample ID")
    facts = fields.parse_fields(columns, subjects)
    expects_survival = request.kind == CLINICAL_KIND and len(facts) > 0
    tables = {
        "_store.cells": columns.build_cell_table(),
        "_store.facts": facts,
        "_store.outcomes": outcomes.parse_outcomes(
            columns, subjects, date_order=request.options.date_order, expects_survival=expects_survival
        ),
        "_store.purity_readings": purity.parse_purity(columns),
    }
    columns.require_known_mapped_fields()
    populated_tables = {name.removeprefix("_store.") for name, rows in tables.items() if len(rows)}
    if request.kind == SAMPLE_SHEET_KIND and not (
        identities.describes_samples or "purity_readings" in populated_tables
    ):
        raise table.create_error(
            t"no column gives the samples' patient, tissue or purity. Name one with {Option('map')}, "
            t"such as {Option('map', 'tissue=group:0=normal,1=tumor')}"
        )

    result.row_count = int(has_id.sum())
    result.adds_subjects = populated_tables != {"cells", "purity_readings"} or identities.describes_samples
    if result.curation == _CDR_CURATION and not where and _has_several_cancer_types(columns):
        result.adds_subjects = False
        result.notes.append(
            t"It covers several cancer types, so it describes the patients that other files bring. "
            t"To add all those of one type, pass {Option('where')} \"type = 'STAD'\"."
        )
    result.tables = {name: rows.filter(has_id[rows["record"].to_numpy()]) for name, rows in tables.items()}
    result.tables["_store.records"] = identities.to_table().filter(pa.array(has_id))
    result.set_aside["rows without an ID"] += int((~has_id).sum())
    result.set_aside[FILTERED_ROWS_REASON] += columns.records.filtered_row_count
    if note := columns.describe_field_sources():
        result.notes.append(note)
    result.notes += columns.notes
    return result


def _read_records(table: Table, where: str | None) -> Records:
    """Read the rows that satisfy `where`, within the limits on columns and filled cells."""
    if len(table.header) > MAX_CLINICAL_COLUMNS:
        raise table.create_error(
            f"it has {len(table.header):,} columns, and the limit for a clinical table is {MAX_CLINICAL_COLUMNS:,}. "
            "Load measurements of genes or probes as an assay, and keep only the clinical columns here"
        )
    records = table.read_records(where=where)
    cell_count = sum(len(text) - text.null_count for text in records.columns.values())
    if cell_count > MAX_CLINICAL_CELLS:
        raise table.create_error(
            t"it has {cell_count:,} filled cells, and the limit for a clinical table is {MAX_CLINICAL_CELLS:,}. "
            t"Remove columns, or select rows with {Option('where')}"
        )
    return records


def _find_rows_with_id(columns: ClinicalColumns, subjects: Sequence[str | None]) -> NDArray[np.bool_]:
    """Mark the rows that have a subject ID. A spreadsheet footnote, alone in the ID column, is not an ID."""
    filled_counts = columns.count_filled_cells()
    is_footnote = cells.match_pattern(pa.array(subjects, pa.string()), r"[#*].*|.+ .+ .+") & (filled_counts == 1)
    return np.asarray(np.array([bool(subject) for subject in subjects], bool) & ~is_footnote)


def _has_several_cancer_types(columns: ClinicalColumns) -> bool:
    return any(len(set(column.values)) > 1 for column in columns.find_by_name("type"))


def _get_curation_rank(table: Table) -> int:
    """Rank TCGA-CDR highest, then the tables that copy its endpoints, then all others."""
    endpoint_keys = {"os_time", "pfi_time"}
    if {*endpoint_keys, "bcr_patient_barcode"} <= set(table.keys):
        return _CDR_CURATION
    return _CDR_COPY_CURATION if endpoint_keys <= {key.removeprefix("cdr_") for key in table.keys} else 0


def _detect_format(table: Table) -> str:
    keys = set(table.keys)
    matches_by_format = {
        "TCGA-CDR": _get_curation_rank(table) == _CDR_CURATION,
        "BCR biotab": bool(table.subheader),
        "GEO characteristics": "geo_accession" in keys,
        "GDC sample sheet": {"file_id", "file_name"} <= keys,
        "GDC table": bool({"cases_case_id", "case_submitter_id", "cases_submitter_id"} & keys),
        "cBioPortal table": any(line.startswith("#") for line in table.preamble) and "patient_id" in keys,
    }
    return next((name for name, is_match in matches_by_format.items() if is_match), "table")
