"""The tissue of each sample, from a column that names tissues and not outcomes or subtypes."""

import re
import unicodedata
from collections import Counter

from methylhouse.ingest.formats.clinical.columns import CellValues, ClinicalColumns, Column
from methylhouse.ingest.options import TISSUES
from methylhouse.ingest.summary import OptionReason
from methylhouse.ingest.table import normalize_column_name
from methylhouse.warehouse.messages import Option

_TISSUE_COLUMNS = ("tissue", "sample_type", "tumor_descriptor", "tissue_type", "specimen_type")
# In a sample sheet, these may hold tissues or any other grouping.
_GROUP_COLUMNS = ("sample_group", "group", "type", "condition")
# In order of precedence.
_TISSUE_PATTERNS = frozendict(
    blood=r"blood derived normal|blood normal|normal\W+blood|^blood$",
    normal=r"(?<!ab)normal|adjacent|benign|healthy|\b(no[nt]?|peri|para).?(tumou?r|cancer|malignant|neoplastic)|"
    r"(tumou?r|cancer).free|^n$",
    metastasis=r"metasta",
    recurrence=r"recurr|relapse",
    other=r"new primary|cell line|xenograft|pre.?(cancer|malignant)|^other$",
    tumor=r"primary|tumou?r|cancer|carcinoma|malignant|^t$",
)
_OUTCOME = r"(metasta|recurr|relaps|progress)\w*"
# A phrase that describes the patient's course, as in "tumor without recurrence", and not the sample.
_OUTCOME_PATTERN = rf"\b(no[nt]?|never|with(out)?|w/o)\W*(distant )?{_OUTCOME}|{_OUTCOME}\W*free"
_SUBTYPE_PATTERN = r"normal\W*(breast\W*)?like|normal (karyotype|cytogenetics?|weight)|cytogenetically normal"
# A value that shows its whole column to hold subtypes or outcomes, so that "Normal" beside it is not a tissue.
_NON_TISSUE_PATTERN = (
    r"lum(inal)?\W*[ab]|basal(\W*like)?|her2(\W*enriched)?|claudin\W*low|with tumou?r|(complete )?remission|"
    r"disease\W*free|ned|(non\W*)?responder"
)


def parse_tissues(columns: ClinicalColumns, *, is_sample_sheet: bool, default_tissue: str | None) -> list[CellValues]:
    """Return, for each row, the tissue of each sample that it lists, from the first column with a recognized value.

    Args:
        columns: The table's columns.
        is_sample_sheet: Whether each row is known to describe a sample.
        default_tissue: The value of the `tissue` option, which takes precedence over a column of groups.

    Raises:
        InputError: A mapped tissue is not recognized.
    """
    tissues_by_row: list[CellValues] = [[] for _ in range(columns.row_count)]
    unrecognized_counts: Counter[str] = Counter()
    has_list_cells = bool(columns.find_by_name("file_id", "file_name"))
    for column in _select_tissue_columns(columns, is_sample_sheet, default_tissue):
        tissues_by_cell = {
            cell: [_parse_tissue(item) for item in (cell.split(", ") if has_list_cells else [cell])]
            for cell in set(column.values)
            if cell
        }
        for row, cell in enumerate(column.values):
            if not cell or tissues_by_row[row]:
                continue
            if any(tissues_by_cell[cell]):
                tissues_by_row[row] = tissues_by_cell[cell]
                columns.record_sources("tissue", column)
            elif column.is_mapped:
                raise columns.create_error(row, column, f"is not a tissue. Map it to one of {', '.join(TISSUES)}")
            elif is_sample_sheet and normalize_column_name(column.name) in ("tissue", *_GROUP_COLUMNS):
                unrecognized_counts[cell] += 1
    if unrecognized_counts:
        example = next(iter(unrecognized_counts))
        prefix = f"tissues that are not clearly tumor or normal (such as {example!r}; see "
        columns.set_aside[OptionReason(prefix, Option("map"), ")")] += unrecognized_counts.total()
    return tissues_by_row


def _select_tissue_columns(columns: ClinicalColumns, is_sample_sheet: bool, default_tissue: str | None) -> list[Column]:
    """Select the columns to read, and note each one that mentions tissues but is not read."""
    named_columns = columns.find_for_field("tissue", *_TISSUE_COLUMNS)
    if "tissue" in columns.mapped_fields:
        return named_columns
    selected: list[Column] = []
    rejected: list[Column] = []
    for column in named_columns:
        is_tissue = not any(_is_non_tissue(label) and not _parse_tissue(label) for label in _list_labels(column))
        (selected if is_tissue else rejected).append(column)
    for column in columns.find_by_name(*_GROUP_COLUMNS) if is_sample_sheet else ():
        (selected if default_tissue is None and _has_tissue_groups(column) else rejected).append(column)
    for column in rejected:
        if not selected and any(map(_parse_tissue, _list_labels(column))):
            mapping = Option("map", f"tissue={column.name}:CODE=tumor,CODE=normal")
            columns.notes.append(t"{column.name} was not read as the tissue. If it is, pass {mapping}.")
    return selected


def _has_tissue_groups(column: Column) -> bool:
    """Test whether the labels of a column of groups are tissues. "Recurrence" beside "Stable" is an outcome."""
    labels = _list_labels(column)
    tissues = list(map(_parse_tissue, labels))
    # One unknown label beside "Normal" is the name of the cancer. Several may be subtypes.
    is_anchored = "tumor" in tissues or (tissues.count(None) <= 1 and ("normal" in tissues or "blood" in tissues))
    return is_anchored and not any(map(_is_non_tissue, labels))


def _list_labels(column: Column) -> set[str]:
    return {_normalize_label(cell) for cell in set(column.values) if cell}


def _normalize_label(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().lower().replace("_", " ")


def _is_non_tissue(label: str) -> bool:
    return bool(re.search(f"{_OUTCOME_PATTERN}|{_SUBTYPE_PATTERN}", label) or re.fullmatch(_NON_TISSUE_PATTERN, label))


def _parse_tissue(cell: str) -> str | None:
    text = re.sub(f"{_OUTCOME_PATTERN}|{_SUBTYPE_PATTERN}", "", _normalize_label(cell))
    return next((tissue for tissue, pattern in _TISSUE_PATTERNS.items() if re.search(pattern, text)), None)
