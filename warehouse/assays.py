"""The assay registry: one entry per kind of measurement that a sample can have. Imports no numerical library."""

from dataclasses import dataclass
from enum import StrEnum

from methylhouse.warehouse.errors import UnknownNameError


class Storage(StrEnum):
    """The table of the `_store` schema that holds an assay's values."""

    MATRIX = "matrix"
    VARIANTS = "variants"
    SEGMENTS = "segments"  # or the matrix, for a file of values by gene


class FeatureType(StrEnum):
    """What a row of an assay is keyed by."""

    PROBE = "probe"
    GENE = "gene"


@dataclass(frozen=True, kw_only=True)
class Assay:
    """A kind of measurement.

    Attributes:
        name: The stored and public name: the view, and the value of `profiles.assay`.
        storage: The table that holds its values.
        feature_type: What its rows are keyed by. Gene IDs are mapped to current symbols.
        row_noun: The singular noun for one row of its files, for counts in summaries.
        reader: The `module:function` that parses a `ReadRequest`. It is imported when the first file is read.
        summary: The help text of its `ingest` subcommand.
        example_path: A typical file name, for that subcommand's example.
        file_pattern: A regular expression for the lowercase names of its files in a study directory.
        options: The ingest options that apply to it.
        units: The units that its files may have.
        value_range: The inclusive bounds of a stored value, if it has any.
        is_log2_scaled: Whether analyses read its values converted to the log2 scale.
    """

    name: str
    storage: Storage
    feature_type: FeatureType
    row_noun: str
    reader: str
    summary: str
    example_path: str
    file_pattern: str
    options: frozenset[str]
    units: tuple[str, ...] = ()
    value_range: tuple[float, float] | None = None
    is_log2_scaled: bool = False

    @property
    def command_name(self) -> str:
        """The name of its `ingest` subcommand."""
        return self.name.replace("_", "-")


_MATRIX_OPTIONS = frozenset({"where", "tissue", "unit", "samples_in_rows", "sheet", "map", "priority"})

METHYLATION = Assay(
    name="methylation",
    storage=Storage.MATRIX,
    feature_type=FeatureType.PROBE,
    row_noun="probe",
    reader="methylhouse.ingest.formats.methylation:read_methylation",
    summary="Load beta values: matrices, per-sample files, or directories of them.",
    example_path="betas.tsv.gz",
    file_pattern=r".*(methylation|betas|gdc_hg38\.txt).*",
    options=_MATRIX_OPTIONS | {"platform", "detection_p"},
    units=("beta", "m"),
    value_range=(0, 1),
)
EXPRESSION = Assay(
    name="expression",
    storage=Storage.MATRIX,
    feature_type=FeatureType.GENE,
    row_noun="gene",
    reader="methylhouse.ingest.formats.expression:read_expression",
    summary="Load gene expression: matrices, per-sample files, or directories of them.",
    example_path="rnaseq.tsv",
    file_pattern=r".*(rna_?seq|htseq|fpkm|star_|rsem|expression|hiseq|counts|tpm|\.sf$|abundance\.tsv|genes\.results).*",
    options=_MATRIX_OPTIONS | {"gene_table"},
    units=("counts", "tpm", "fpkm", "fpkm_uq", "rsem", "linear", "log2", "log2_counts"),
    is_log2_scaled=True,
)
MUTATIONS = Assay(
    name="mutations",
    storage=Storage.VARIANTS,
    feature_type=FeatureType.GENE,
    row_noun="mutation",
    reader="methylhouse.ingest.formats.mutations:read_mutations",
    summary="Load MAF files or mutation tables.",
    example_path="mc3.maf.gz",
    file_pattern=r".*\.maf(\.txt)?|.*mutation.*|.*_mc3\..*|.*multianno\.(txt|tsv|csv)",
    options=frozenset({"where", "sheet", "sequenced", "map"}),
)
COPY_NUMBER = Assay(
    name="copy_number",
    storage=Storage.SEGMENTS,
    feature_type=FeatureType.GENE,
    row_noun="row",
    reader="methylhouse.ingest.formats.copy_number:read_copy_number",
    summary="Load copy number: SEG files, or tables by gene from GISTIC, cBioPortal or the GDC.",
    example_path="snp6.seg.gz",
    file_pattern=(
        r"(?!.*(clinical|phenotype|survival|purity))"
        r"(.*\.cns|.*all_(data|thresholded)[._]by_genes.*|(.*[._-])?(seg|segments|cna|cnv|copy.?number)([._-].*)?)"
    ),
    options=frozenset({"where", "sheet", "tissue", "unit", "genome"}),
    units=("log2", "ratio", "copies", "relative_copies", "gistic", "call"),
)

ASSAYS = frozendict({assay.name: assay for assay in (METHYLATION, EXPRESSION, MUTATIONS, COPY_NUMBER)})


def normalize_kind(kind: str) -> str:
    """Return the name of the assay whose `command_name` is `kind`, or else `kind` unchanged."""
    return next((assay.name for assay in ASSAYS.values() if assay.command_name == kind), kind)


def get_assay(name: str) -> Assay:
    """Return the registered assay called `name`.

    Raises:
        UnknownNameError: No assay has that name.
    """
    if name not in ASSAYS:
        raise UnknownNameError("assay", name, ASSAYS)
    return ASSAYS[name]
