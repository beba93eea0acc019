"""Parsing of the standard fields of `patients` from their conventional column names and spellings."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from methylhouse.ingest.formats.clinical.columns import CellValues, ClinicalColumns, Column
from methylhouse.ingest.formats.clinical.list_cells import split_list_cell
from methylhouse.ingest.formats.clinical.names import tokenize_name
from methylhouse.ingest.formats.identifiers import is_majority_match

DAYS_PER_YEAR = 365.25

_MAX_AGE_YEARS = 120
_MIN_MEDIAN_AGE_DAYS = 150  # a column of ages with a larger median is in days
_ROMAN_NUMERALS = frozendict(I="1", II="2", III="3", IV="4")
_SEXES = frozendict(f="female", female="female", woman="female", m="male", male="male", man="male")
_NOT_ASSESSED_PATTERN = r"(?i)(stage[ _]?|[cpyr]*[tnmg])?x|none|nd|gb"
_TNM_PATTERN = r"(?i)([TNM](\d[a-d]?|x))+"
_TNM_COLUMN_TEMPLATES = (
    *("ajcc_pathologic_{}", "pathologic_{}", "pathological_{}", "pathologic_{}_stage", "pathological_{}_stage"),
    *("path_{}_stage", "pathology_{}_stage", "p{}", "p{}_stage", "{}_stage", "{}"),
    *("{}_category", "p{}_category", "{}_classification", "tnm_{}", "ajcc_{}", "ajcc_{}_stage"),
)
_COMBINED_TNM_COLUMNS = ("tnm", "ptnm", "stage_event_tnm_categories", "pathologic_tnm")
# ICGC has either a stage or a TNM code in this column.
_ICGC_STAGE_COLUMN = "tumor_stage_at_diagnosis"
_AGE_DAY_COLUMNS = ("age_days", "age_at_diagnosis_days")
_GLEASON_PATTERN_COLUMNS = (
    ("primary_gleason_grade", "secondary_gleason_grade"),
    ("gleason_pattern_primary", "gleason_pattern_secondary"),
    ("gleason_primary", "gleason_secondary"),
    ("primary_pattern", "secondary_pattern"),
)


@dataclass(frozen=True)
class _Field:
    """A standard field.

    Attributes:
        parse_cell: Converts a cell to the stored text, or to None if it is not a valid value.
        column_keys: The conventional column names. In each row, the first column with a valid value is used.
        is_numeric: Whether the value is a measured quantity.
    """

    parse_cell: Callable[[str], str | None]
    column_keys: tuple[str, ...]
    is_numeric: bool = False


def _parse_stage(cell: str) -> str | None:
    match = re.fullmatch(r"(?:[CPY]*STAGE)?[\W_]*[CP]?(IV|I{1,3}|[1-4])(?:\.0|[ _]?[A-ES]{1,2}\d?)?", cell.upper())
    return _ROMAN_NUMERALS.get(match[1], match[1]) if match else None


def _parse_tnm_category(cell: str, *, letter: str) -> str | None:
    """Parse a digit, a category such as pT3a, or the part of T3N0M0 after `letter`. Tis and Ta are 0."""
    match = re.fullmatch(r"([0-4])(?:\.0|[A-D]\d?)?", cell.upper()) or re.search(
        rf"(?<![E-OQS-WZ])(?:{letter}) ?([0-4]|IS|A(?![B-LO-Z]))", cell.upper().replace("X", " ")
    )
    if not match:
        return None
    return match[1] if match[1].isdigit() else "0"


def _parse_gleason(cell: str) -> str | None:
    if patterns := re.search(r"(?<!\d)([1-5])\s*\+\s*([1-5])(?!\d)", cell):
        return str(int(patterns[1]) + int(patterns[2]))
    score = re.fullmatch(r"(?i)(?:gleason|gs)?[\W_]*(?:score)?\s*([2-9]|10)(?:\.0)?", cell)
    return score[1] if score and not cell.startswith((">", "<")) else None


def _parse_grade(cell: str) -> str | None:
    if match := re.fullmatch(r"(?:WHO)?[\W_]*(?:G|GRADE)?[\W_]*(IV|I{1,3}|[1-4])(?:\.0)?", cell.upper()):
        return f"G{_ROMAN_NUMERALS.get(match[1], match[1])}"
    return None if re.fullmatch(_NOT_ASSESSED_PATTERN, cell) else cell


def _parse_sex(cell: str) -> str | None:
    return _SEXES.get(cell.lower())


def _parse_quantity(cell: str, *, unit_pattern: str, maximum: float = math.inf) -> str | None:
    """Parse a non-negative number up to `maximum`, with an optional unit, to 10 significant digits."""
    match = re.fullmatch(rf"(?i)\+?(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+)\s*(?:{unit_pattern})?", cell)
    return f"{float(match[1]):.10g}" if match and float(match[1]) <= maximum else None


def _create_tnm_field(letter: str, source_keys: Sequence[str], fallback_keys: Sequence[str] = ()) -> _Field:
    keys = (template.format(letter) for template in _TNM_COLUMN_TEMPLATES)
    parse_cell = partial(_parse_tnm_category, letter=letter.upper())
    return _Field(parse_cell, (*keys, *source_keys, *_COMBINED_TNM_COLUMNS, *fallback_keys))


_FIELDS = frozendict(
    age=_Field(
        partial(_parse_quantity, unit_pattern=r"y|yrs?|years?( old)?", maximum=_MAX_AGE_YEARS),
        (
            *("age_at_initial_pathologic_diagnosis", "age", "age_at_index", "age_at_diagnosis"),
            *("age_at_initial_diagnosis", "age_years_at_diagnosis", "age_years", "age_y", "age_yrs", "diagnosis_age"),
            *("patient_age", "age_at_first_diagnosis", "age_at_surgery", "age_at_surgery_years", "age_at_operation"),
        ),
        is_numeric=True,
    ),
    sex=_Field(_parse_sex, ("sex", "gender", "sex_at_birth", "patient_sex", "patient_gender", "biological_sex")),
    stage=_Field(
        _parse_stage,
        (
            *("ajcc_pathologic_tumor_stage", "ajcc_pathologic_stage", "pathologic_stage"),
            *("stage_event_pathologic_stage", "stage", "tumor_stage", "tnm_stage", "neoplasm_disease_stage"),
            *("figo_stage", "clinical_stage", "ajcc_clinical_stage", "ajcc_stage", "pathological_stage", "path_stage"),
            *("tumour_stage", "neoplasm_disease_stage_ajcc_code", "uicc_stage", "stage_group", "overall_stage"),
            *("pstage", "p_stage", "disease_stage", "cancer_stage", "stage_at_diagnosis", _ICGC_STAGE_COLUMN),
        ),
    ),
    t_stage=_create_tnm_field("t", ("ajcc_tumor_pathologic_pt", "ajcc_tumor_stage_code")),
    n_stage=_create_tnm_field("n", ("ajcc_nodes_pathologic_pn", "neoplasm_disease_lymph_node_stage_ajcc_code")),
    # M is rarely assessed on a specimen, so the clinical category is accepted too.
    m_stage=_create_tnm_field(
        "m",
        ("ajcc_metastasis_pathologic_pm", "ajcc_metastasis_stage_code"),
        ("clinical_m", "ajcc_clinical_m", "clin_m_stage"),
    ),
    grade=_Field(
        _parse_grade, ("grade", "histological_grade", "neoplasm_histologic_grade", "tumor_grade", "who_grade")
    ),
    histology=_Field(
        str,
        (
            "histology",
            "histological_type",
            "histologic_diagnosis",
            "histological_diagnosis",
            "primary_diagnosis",
            "tumor_histology",
            "tumor_histologic_type",
            "histologic_subtype",
            "neoplasm_histologic_type_name",
        ),
    ),
    gleason=_Field(
        _parse_gleason,
        (
            "gleason",
            "gleason_score",
            "gleason_sum",
            "reviewed_gleason_sum",
            "clinical_gleason_sum",
            "radical_prostatectomy_gleason_score_for_prostate_cancer",
        ),
    ),
    # TCGA's psa_value and psa_most_recent_results are excluded: they are measured at follow-up and leak recurrence.
    psa=_Field(
        partial(_parse_quantity, unit_pattern="ng/ml"),
        (
            "preop_psa_value",
            "psa_result_preop",
            "psa_preop",
            "preop_psa",
            "psa",
            "psa_ng_ml",
            "preoperative_psa",
            "pre_op_psa",
            "psa_at_diagnosis",
        ),
        is_numeric=True,
    ),
)


def parse_fields(columns: ClinicalColumns, subjects: CellValues) -> pa.Table:
    """Build the rows of `_store.facts`, one per record and standard field.

    Args:
        columns: The table's columns. Unrecognized values are counted in its `set_aside`.
        subjects: The patient or sample ID of each row.
    """
    records: list[int] = []
    names: list[str] = []
    values: list[str] = []
    primary_rows = _select_primary_diagnosis_rows(columns, subjects)
    for name, field in _FIELDS.items():
        values_by_row = _parse_field(columns, name, field, primary_rows)
        records += values_by_row.keys()
        names += [name] * len(values_by_row)
        values += values_by_row.values()
    schema = pa.schema({"record": pa.int32(), "field": pa.string(), "value": pa.string()})
    return pa.table({"record": records, "field": names, "value": values}, schema)


def _parse_field(columns: ClinicalColumns, name: str, field: _Field, rows: Sequence[int]) -> dict[int, str]:
    """Return the value of the field `name` in each of `rows` that has one."""
    values_by_row: dict[int, str] = {}
    for column in _find_candidate_columns(columns, name, field):
        values_by_cell = {cell: _parse_items(field, cell) for cell in set(column.values) if cell}
        cells_by_row = {row: cell for row in rows if row not in values_by_row and (cell := column.values[row])}
        unrecognized = [
            cell for cell in cells_by_row.values() if values_by_cell[cell] is None and not _is_not_assessed(cell)
        ]
        if unrecognized:
            if field.is_numeric:
                for row in cells_by_row:
                    columns.parse_number(column, row)  # raises if the cause is an ambiguous separator
            reason = f"values of {column.name} not understood as {name} (such as {unrecognized[0]!r})"
            columns.set_aside[reason] += len(unrecognized)
        if new_values := {row: value for row, cell in cells_by_row.items() if (value := values_by_cell[cell])}:
            columns.record_sources(name, column)
            values_by_row |= new_values
    return values_by_row


def _parse_items(field: _Field, cell: str) -> str | None:
    """Parse `cell`. A list with one item per diagnosis has a value only if its valid items agree."""
    items = split_list_cell(unicodedata.normalize("NFKC", cell))
    values = {field.parse_cell(item.rstrip(".")) for item in items if item} - {None}
    return values.pop() if len(values) == 1 else None


def _is_not_assessed(cell: str) -> bool:
    """Test whether a cell that gave no value is a code for "not assessed", or a TNM code without this category."""
    return bool(re.fullmatch(_NOT_ASSESSED_PATTERN, cell) or re.fullmatch(_TNM_PATTERN, cell))


def _find_candidate_columns(columns: ClinicalColumns, name: str, field: _Field) -> list[Column]:
    candidates = columns.find_for_field(name, *field.column_keys)
    if name == "age":
        if day_columns := columns.find_for_field("age_days"):
            return [_convert_days_to_years(columns, column) for column in day_columns]
        return [
            _convert_days_to_years(columns, column) if _is_age_in_days(columns, column) else column
            for column in candidates
        ] + [
            _convert_days_to_years(columns, column)
            for column in columns.find_by_name(*_AGE_DAY_COLUMNS)
            if {"age", "age_days"}.isdisjoint(columns.mapped_fields)
        ]
    if name in ("t_stage", "n_stage", "m_stage") and name not in columns.mapped_fields:
        candidates += filter(_has_tnm_codes, columns.find_by_name("tnm_stage", "tumor_stage", _ICGC_STAGE_COLUMN))
    if (
        name == "gleason"
        and "gleason" not in columns.mapped_fields
        and (combined := _combine_gleason_patterns(columns))
    ):
        candidates.append(combined)
    return candidates


def _has_tnm_codes(column: Column) -> bool:
    return is_majority_match(list(filter(None, column.values)), r"(?i)[cpy]*T\w+ ?[cp]?N\w.*")


def _combine_gleason_patterns(columns: ClinicalColumns) -> Column | None:
    """Combine the first pair of primary and secondary pattern columns into values such as `4+3`."""
    for keys in _GLEASON_PATTERN_COLUMNS:
        match columns.find_by_name(*keys):
            case [primary, secondary]:
                values = [
                    f"{_get_last_digit(first)}+{_get_last_digit(second)}" if first and second else None
                    for first, second in zip(primary.values, secondary.values, strict=True)
                ]
                return Column(primary.index, primary.name, values)
    return None


def _get_last_digit(cell: str) -> str:
    return cell.removesuffix(".0")[-1]


def _is_age_in_days(columns: ClinicalColumns, column: Column) -> bool:
    """Test whether `column` is GDC's age_at_diagnosis, which is in days. Other sources use that name for years."""
    ages = [age for row in range(columns.row_count) if (age := columns.parse_number(column, row)) and not np.isnan(age)]
    is_diagnosis_age = {"age", "diagnosis"} <= tokenize_name(column.name)
    return is_diagnosis_age and bool(ages) and float(np.median(ages)) > _MIN_MEDIAN_AGE_DAYS


def _convert_days_to_years(columns: ClinicalColumns, column: Column) -> Column:
    ages_in_days = (columns.parse_number(column, row) for row in range(columns.row_count))
    years = [None if days is None else f"{abs(days) // DAYS_PER_YEAR:g}" for days in ages_in_days]
    return Column(column.index, column.name, years)


def _select_primary_diagnosis_rows(columns: ClinicalColumns, subjects: CellValues) -> list[int]:
    """Select each patient's primary diagnosis, or all rows if none is marked. GDC has one row per diagnosis."""
    flag_columns = columns.find_by_name("diagnosis_is_primary_disease")
    if not flag_columns:
        return list(range(columns.row_count))
    is_primary = [(cell or "").lower() == "true" for cell in flag_columns[0].values]
    subjects_with_primary = {subject for row, subject in enumerate(subjects) if is_primary[row]}
    return [row for row, subject in enumerate(subjects) if is_primary[row] or subject not in subjects_with_primary]
