"""Identification of each row of a clinical table: its patient, sample, tissue and sample aliases."""

import re
from dataclasses import dataclass, replace
from itertools import cycle

import pyarrow as pa

from methylhouse.ingest.formats import geo
from methylhouse.ingest.formats.clinical import chips
from methylhouse.ingest.formats.clinical.columns import CellValues, ClinicalColumns, Column
from methylhouse.ingest.formats.clinical.tissues import parse_tissues
from methylhouse.ingest.formats.identifiers import BARCODE_PATTERN, UUID_PATTERN, is_majority_match
from methylhouse.warehouse.messages import Option

_PATIENT_COLUMNS = (
    *("bcr_patient_barcode", "cases_submitter_id", "case_submitter_id", "patient", "patient_id", "patientid"),
    *("patient_barcode", "submitter_id", "case_id", "case", "participant", "participant_id", "subject", "subject_id"),
    *("donor", "donor_id", "individual", "icgc_donor_id", "target_usi"),
)
_SAMPLE_COLUMNS = (
    *("geo_accession", "sample_submitter_id", "samples_submitter_id", "submitter_id_samples", "bcr_sample_barcode"),
    *("sample", "sample_id", "sampleid", "sample_name", "sample_barcode", "tumor_sample_barcode"),
    *("icgc_sample_id", "icgc_specimen_id"),
)
_GENERIC_ID_COLUMNS = ("id", "barcode")
FILE_COLUMNS = ("file_id", "file_name", "filename", "file", "aliquot_id", "basename")
ID_COLUMNS = frozenset({*_PATIENT_COLUMNS, *_SAMPLE_COLUMNS, *_GENERIC_ID_COLUMNS, *FILE_COLUMNS})

_MAX_INSPECTED_ROWS = 200


@dataclass(frozen=True)
class RowIdentities:
    """The identifiers of the rows of a table. Each list has one item per row.

    Attributes:
        patients: The patient IDs.
        samples: The sample IDs.
        tissues: The tissue of each sample.
        aliases: The other names of each sample.
        describes_samples: Whether the table has information on its samples that their barcodes do not contain.
    """

    patients: CellValues
    samples: CellValues
    tissues: CellValues
    aliases: list[list[str]]
    describes_samples: bool

    @property
    def subjects(self) -> CellValues:
        """The patient ID of each row, or else its sample ID."""
        return [patient or sample for patient, sample in zip(self.patients, self.samples, strict=True)]

    def to_table(self) -> pa.Table:
        """Build the rows of `_store.records`."""
        return pa.table(
            {
                "record": pa.array(range(len(self.patients))),
                "patient": pa.array(self.patients, pa.string()),
                "sample": pa.array(self.samples, pa.string()),
                "tissue": pa.array(self.tissues, pa.string()),
                "aliases": pa.array(self.aliases, pa.list_(pa.string())),
            }
        )


def parse_identities(columns: ClinicalColumns, *, is_sample_sheet: bool, default_tissue: str | None) -> RowIdentities:
    """Identify the patient and sample of each row.

    Args:
        columns: The table's columns.
        is_sample_sheet: Whether each row is known to describe a sample.
        default_tissue: The tissue of the samples for which no column gives one.

    Raises:
        InputError: No column holds IDs, an ID has lost digits, or a mapped tissue is not recognized.
    """
    patient_candidates = columns.find_for_field("patient", *_PATIENT_COLUMNS)
    sample_candidates = find_sample_columns(columns)
    generic_candidates = columns.find_by_name(*_GENERIC_ID_COLUMNS)
    # If the table has one kind of ID, a generic ID column can stand in where that kind has gaps.
    substitutes = [] if patient_candidates and sample_candidates else generic_candidates
    patient_column = _select_id_column(columns, patient_candidates, [] if is_sample_sheet else substitutes)
    sample_column = _select_id_column(columns, sample_candidates, substitutes)
    file_columns = columns.find_for_field("file", *FILE_COLUMNS)
    array_column = chips.parse_array_names(columns, has_file_names=bool(file_columns))
    listed_tissues = parse_tissues(columns, is_sample_sheet=is_sample_sheet, default_tissue=default_tissue)
    has_sample_rows = is_sample_sheet or default_tissue is not None or "tissue" in columns.mapped_fields
    if not sample_column and (not patient_column or (is_sample_sheet and not file_columns)):
        generic_column = _select_id_column(columns, generic_candidates, [])
        if array_column and is_sample_sheet:
            # Without a sample name, the array's name identifies the sample.
            is_unnamed = not generic_column and (patient_column is not None or array_column.index == 0)
            if is_unnamed or (generic_column and generic_column.index == array_column.index):
                generic_column = array_column
        if not generic_column and not patient_column:
            generic_column = _guess_id_column(columns)
        if has_sample_rows:
            sample_column = generic_column
        else:
            patient_column = generic_column
    if patient_column and not sample_column and file_columns and not _has_barcodes(patient_column):
        sample_column = file_columns[0]
    for column in filter(None, (patient_column, sample_column)):
        _reject_rounded_ids(columns, column)
    columns.record_sources("patient", patient_column)
    columns.record_sources("sample", sample_column)

    patients, samples, tissues = [], [], []
    for row in range(columns.row_count):
        patient = patient_column.values[row] if patient_column else None
        sample = sample_column.values[row] if sample_column else None
        row_tissues = listed_tissues[row] or [default_tissue]
        tissue = row_tissues[0]
        if file_columns:
            patient, sample, tissue = _select_tumor_sample(patient, sample, row_tissues)
        patient, sample = _assign_barcodes(patient, sample, is_sample_row=has_sample_rows or bool(file_columns))
        patients.append(patient)
        samples.append(sample)
        tissues.append(tissue if sample else None)

    aliases = _collect_aliases(columns, file_columns, array_column)
    links_samples = bool(patient_column and sample_column and not _has_barcodes(sample_column))
    describes_samples = any(tissues) or bool(file_columns) or any(aliases) or links_samples
    return RowIdentities(patients, samples, tissues, aliases, describes_samples)


def _assign_barcodes(patient: str | None, sample: str | None, *, is_sample_row: bool) -> tuple[str | None, str | None]:
    """Return the patient and sample IDs of a row, assigning a barcode by its parts whichever column it is in."""
    patient_barcode = BARCODE_PATTERN.fullmatch(patient or "")
    if patient_barcode and not sample and (patient_barcode["sample"] or is_sample_row):
        sample = patient
    if sample_barcode := BARCODE_PATTERN.fullmatch(sample or ""):
        is_patient_row = not sample_barcode["sample"] and not is_sample_row
        # TCGA's own patient_id column holds only the participant code.
        is_participant_code = (patient or "").upper() == sample_barcode["participant"].upper()
        # The patient of a TARGET sample is left to the warehouse, in which a cohort may keep such IDs as typed.
        if is_participant_code or (not patient and (is_patient_row or not sample_barcode["target"])):
            patient = sample
        if is_patient_row:
            sample = None
    return patient, sample


def _select_tumor_sample(
    patient_cell: str | None, sample_cell: str | None, tissues: CellValues
) -> tuple[str | None, str | None, str | None]:
    """Select the patient, sample and tissue among those that GDC lists for a file: the first tumor by sample ID."""

    def get_sort_key(candidate: tuple[str, str, str | None]) -> tuple[bool, bool, str]:
        _, sample, tissue = candidate
        return tissue in ("normal", "blood"), tissue is None, sample

    patients, samples = (patient_cell or "").split(", "), (sample_cell or "").split(", ")
    patient, sample, tissue = min(zip(cycle(patients), samples, cycle(tissues)), key=get_sort_key)
    return patient or None, sample or None, tissue


def _has_barcodes(column: Column) -> bool:
    first_ids = [cell.split(", ")[0] for cell in column.values[:_MAX_INSPECTED_ROWS] if cell]
    return is_majority_match(first_ids, BARCODE_PATTERN)


def _has_uuids(column: Column) -> bool:
    return is_majority_match([cell for cell in column.values[:_MAX_INSPECTED_ROWS] if cell], UUID_PATTERN)


def _rank_id_column(column: Column) -> tuple[bool, bool]:
    """Return a sort key that prefers barcodes to other IDs, and those to UUIDs."""
    return not _has_barcodes(column), _has_uuids(column)


def _select_id_column(columns: ClinicalColumns, candidates: list[Column], substitutes: list[Column]) -> Column | None:
    """Select the first non-empty column of the best rank, unless it has gaps and another column of IDs has none.

    A complete column of a worse rank, such as UUIDs beside barcodes, only fills the gaps.

    Args:
        columns: The table's columns.
        candidates: The columns that are named as this kind of ID.
        substitutes: Other columns that may replace an incomplete candidate.
    """
    ranked = sorted((column for column in candidates if any(column.values)), key=_rank_id_column)
    if not ranked or ranked[0].is_mapped or all(ranked[0].values):
        return next(iter(ranked), None)
    best = ranked[0]
    data_rows = (columns.count_filled_cells() > 1).nonzero()[0].tolist()
    best_ids = {best.values[row] for row in data_rows}
    for column in [*ranked[1:], *substitutes] if None in best_ids else ():
        ids = {column.values[row] for row in data_rows}
        if None in ids or len(ids) < len(best_ids) - 1 or _has_row_numbers(column):
            continue
        if _rank_id_column(column) <= _rank_id_column(best):
            return column
        return replace(best, values=[cell or other for cell, other in zip(best.values, column.values, strict=True)])
    return best


def find_sample_columns(columns: ClinicalColumns) -> list[Column]:
    candidates = columns.find_for_field("sample", *_SAMPLE_COLUMNS)
    if "sample" in columns.mapped_fields:
        return candidates
    # ABSOLUTE's table has a barcode for every row under "array", but only for most under "sample".
    return [*filter(_has_barcodes, columns.find_by_name("array")), *candidates]


def _reject_rounded_ids(columns: ClinicalColumns, column: Column) -> None:
    for row, cell in enumerate(column.values):
        if cell and chips.SCIENTIFIC_ID_PATTERN.fullmatch(cell):
            raise columns.create_error(row, column, chips.ROUNDED_ID_CAUSE)


def _guess_id_column(columns: ClinicalColumns) -> Column:
    """Select the first or second column if it holds barcodes, or else the first if it is unique and named as an ID."""
    leading = [columns.get_column(index) for index in range(min(2, len(columns.table.header)))]
    candidates = [column for column in leading if column.name or not _has_row_numbers(column)] or leading
    if barcode_column := next(filter(_has_barcodes, candidates), None):
        return barcode_column
    ids = [cell for cell in candidates[0].values if cell]
    if len(set(ids)) == len(ids) and re.search(r"(?i)id|name|code|no\b|^$", candidates[0].name):
        return candidates[0]
    raise columns.table.create_error(
        t"no column holds patient or sample IDs. "
        t"Name it with {Option('map', 'patient=COLUMN')} or {Option('map', 'sample=COLUMN')}"
    )


def _has_row_numbers(column: Column) -> bool:
    return column.values[:2] in (["0", "1"], ["1", "2"])


def _collect_aliases(
    columns: ClinicalColumns, file_columns: list[Column], array_column: Column | None
) -> list[list[str]]:
    """Collect the other names of each row's sample: its file names, its chip and position, and its GEO title."""
    alias_columns = [
        [cell and re.sub(r"^.*[/\\]|\.(gz|bz2|xz)$", "", cell) for cell in column.values] for column in file_columns
    ]
    if array_column:
        alias_columns.append(array_column.values)
    if columns.find_by_name("geo_accession"):
        key_pattern = f"geo_accession|platform_id|{geo.ALIAS_COLUMN_PATTERN}"
        keys = [key for key in columns.indexes_by_key if re.fullmatch(key_pattern, key)]
        alias_columns += geo.list_alias_columns({key: columns.find_by_name(key)[0].values for key in keys})
    return [[alias for values in alias_columns if (alias := values[row])] for row in range(columns.row_count)]
