"""Detection of an expression matrix whose rows are samples, from the shape of its row and column labels."""

import re
from collections.abc import Sequence

from methylhouse.ingest.formats.identifiers import BARCODE_PATTERN, is_majority_match
from methylhouse.ingest.formats.sample_columns import is_summary_name
from methylhouse.ingest.table import Table

# These are not plausible sample names, so labels that include them are genes.
_COMMON_SYMBOLS = frozenset(
    {
        *("A1BG", "A2M", "ACTB", "APC", "AR", "BRAF", "BRCA1", "BRCA2", "CDH1", "CDKN2A", "EGFR", "EPCAM", "ERBB2"),
        *("ESR1", "GAPDH", "GSTP1", "KRAS", "MGMT", "MKI67", "MLH1", "MYC", "PIK3CA", "PTEN", "TP53", "TSPAN6", "VIM"),
    }
)
_GENE_ID_PATTERN = r"ENS[GT]\d+.*|.+\|\d+|hsa-.+|[NX][MR]_\d+.*|ILMN_\d+|.+_at|(?i:gene)[-_ ]?\d+"
_SYMBOL_PATTERN = r"(?![ACGT]{8})[A-Z][A-Z0-9]{2,9}([-.][A-Z0-9]{1,4})?|C\d+orf\d+"  # not a cell barcode
_GENE_LABEL_PATTERN = r"gene|symbol|ensembl|entrez|probe|feature|transcript|ref$"
_SAMPLE_LABEL_PATTERN = r"(sample|patient|case|subject|specimen|cell_?line)s?(_?(id|name|barcode)s?)?|barcode"
_LABEL_SAMPLE_SIZE = 200
_MIN_SYMBOL_COUNT = 3


def find_sample_label_column(table: Table) -> int:
    """Return the column that names the samples of a transposed `table`: the first, or the second after row numbers."""
    has_row_numbers = table.sample_column(0)[:2] in (["0", "1"], ["1", "2"]) and not _is_sample_label(table.keys[0])
    return int(has_row_numbers and len(table.keys) > 1 and _is_sample_label(table.keys[1]))


def has_samples_in_rows(table: Table) -> bool:
    """Test whether the rows of the expression matrix `table` are samples."""
    label_column = find_sample_label_column(table)
    corner = table.keys[label_column]
    row_labels = [label for label in table.sample_column(label_column) if not is_summary_name(label)]
    column_labels = list(filter(None, table.header[label_column + 1 : _LABEL_SAMPLE_SIZE]))
    if is_majority_match(row_labels, BARCODE_PATTERN) or is_majority_match(column_labels, _GENE_ID_PATTERN):
        return True
    if not column_labels or _COMMON_SYMBOLS.intersection(row_labels) or is_majority_match(row_labels, _GENE_ID_PATTERN):
        return False
    common_symbol_count = len(_COMMON_SYMBOLS.intersection(table.header))
    if re.search(_GENE_LABEL_PATTERN, corner):
        return common_symbol_count > 1 and _are_sample_ids(row_labels)
    if common_symbol_count > 1:
        return True
    if _are_numbered(column_labels) or is_majority_match(column_labels, BARCODE_PATTERN):
        is_entrez_header = is_majority_match(column_labels, r"\d+") and _are_sample_ids(row_labels)
        return is_entrez_header and _is_sample_label(corner)
    if _is_sample_label(corner) and corner != "sample":  # Xena writes "sample" above its genes
        return True
    has_symbol_header = is_majority_match(column_labels, _SYMBOL_PATTERN) and (
        common_symbol_count > 0 or len(column_labels) >= _MIN_SYMBOL_COUNT or corner == "sample"
    )
    return has_symbol_header and _are_sample_ids(row_labels)


def strip_digits(label: str) -> str:
    """Return `label` with each run of digits replaced by "0", which is equal for numbered labels."""
    return re.sub(r"\d+", "0", label)


def _is_sample_label(key: str) -> bool:
    return bool(re.fullmatch(_SAMPLE_LABEL_PATTERN, key))


def _are_numbered(labels: Sequence[str]) -> bool:
    """Test whether `labels` are few stems with different numbers, such as Tumor1, Tumor2, Normal1 and Normal2."""
    return 2 * len(set(map(strip_digits, labels))) <= len(set(labels))


def _are_sample_ids(labels: Sequence[str]) -> bool:
    """Test whether `labels` are numbered or unlike gene symbols. Integers may be Entrez IDs."""
    if not labels or is_majority_match(labels, r"[\d.]+"):
        return False
    return _are_numbered(labels) or not is_majority_match([label.upper() for label in labels], r"[A-Z][-.A-Z0-9]+")
