"""Size limits above which a file is rejected. All of TCGA on EPIC arrays is 11,000 samples of 940,000 probes."""

from dataclasses import dataclass

from methylhouse.ingest.options import CLINICAL_KIND, SAMPLE_SHEET_KIND
from methylhouse.warehouse.assays import ASSAYS, Storage

MAX_FEATURES = 5_000_000
MAX_SAMPLES = 100_000
MAX_LINE_BYTES = 128_000_000
MAX_PREAMBLE_LINES = 1_000_000
MAX_WORKBOOK_BYTES = 2_000_000_000  # decompressed
MAX_IDAT_BYTES = 32_000_000  # decompressed; an EPIC v2 file has 14,400,000
MAX_SHEET_CELLS = 50_000_000
MAX_CLINICAL_COLUMNS = 5_000
MAX_CLINICAL_CELLS = 10_000_000  # filled cells, each of which is stored as a row
MAX_LONG_TABLE_CELLS = 500_000_000  # genes by samples, held in memory as float32
MAX_GENE_SET_MEMBERS = 10_000_000  # all GO biological processes have under 1,000,000
MAX_GMT_LINES = 500_000
MAX_GMT_LINE_LENGTH = 2_000_000  # 60,000 versioned Ensembl IDs take 1,200,000 characters
# Sparse counts compress about 100-fold, and one repeated line 1,000-fold. The ratio is not applied to small files.
MAX_COMPRESSION_RATIO = 400
COMPRESSION_RATIO_MIN_BYTES = 100_000_000


@dataclass(frozen=True)
class FileLimits:
    """The limits that depend on the kind of data.

    Attributes:
        max_bytes: The maximum size of the text that is read, after decompression.
        max_columns: The maximum number of columns of a table.
    """

    max_bytes: int
    max_columns: int = 100_000


MATRIX_LIMITS = FileLimits(500_000_000_000, MAX_FEATURES + 1_000)  # samples in rows, plus annotation columns
TABLE_LIMITS = FileLimits(20_000_000_000)  # the MC3 MAF of all of TCGA is under 4 GB
CLINICAL_LIMITS = FileLimits(1_000_000_000)
DOCUMENT_LIMITS = FileLimits(256_000_000)  # GMT, JSON and other text that is not a table


def get_file_limits(kind: str) -> FileLimits:
    """Return the limits of a table of `kind`, which is one of `COHORT_KINDS` or `REFERENCE_KINDS`."""
    if kind in ASSAYS and ASSAYS[kind].storage is Storage.MATRIX:
        return MATRIX_LIMITS
    return CLINICAL_LIMITS if kind in (CLINICAL_KIND, SAMPLE_SHEET_KIND) else TABLE_LIMITS
