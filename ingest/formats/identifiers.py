"""Patterns of sample and probe IDs, and the sample ID of a per-sample file."""

import re
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from methylhouse.ingest.table import cells
from methylhouse.ingest.table.files import strip_compression_suffix, strip_storage_suffixes

# A barcode of TCGA, whose participant codes have 4 characters, or of TARGET, whose codes have 6.
BARCODE_PATTERN = re.compile(
    r"(?:tcga|(?P<target>target))[-._][a-z0-9]{2}[-._](?P<participant>[a-z0-9]{4}(?(target)[a-z0-9]{2}))"
    r"(?P<sample>[-._]\d.*)?",
    re.IGNORECASE,
)
PROBE_PATTERN = r"cg\d+(?:_\w+)?|ch\.\S+|rs\d+(?:_\w+)?|nv-\S+"
REPLICATE_SUFFIX_PATTERN = r"_[TB][CON][12]\d+$"  # EPIC v2: strand, conversion, design and replicate number
UUID_PATTERN = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)

_FILE_NAME_BARCODE_PATTERN = re.compile(
    r"TCGA-[A-Z0-9]{2}-[A-Z0-9]{4}(-\d\d[A-Z]?(-\d\d[A-Z](-[A-Z0-9]{4}-\d\d)?)?)?", re.IGNORECASE
)
_FILE_NAME_FORMAT_PATTERN = re.compile(
    r"(?i)[._](methylation_array|sesame|level3betas|betas?$|rna_seq|augmented_star|htseq|fpkm|rsem|wxs|ReadsPerGene|"
    r"(all_)?counts$|genes\.results|(quant\.)?(genes\.)?sf$|abundance$).*"
)
# The names that tools give to every sample's output file or directory.
_GENERIC_NAME_PATTERN = re.compile(
    r"(?i)((quant|quants|abundances?|salmon|kallisto|rsem|star|htseq|featurecounts|readspergene|genes?|raw|counts?|"
    r"expression|tpm|fpkm|betas?|methylation|results?|output|out|sf|tab)([-_.]|$))+"
)
_CHROMOSOME_SYNONYMS = frozendict({"23": "X", "24": "Y", "MT": "M", "x": "X", "y": "Y"})


def is_probe(text: str) -> bool:
    """Test whether `text` is an Infinium probe ID, ignoring case."""
    return bool(re.fullmatch(PROBE_PATTERN, text, re.IGNORECASE))


def is_majority_match(values: Sequence[str], pattern: re.Pattern[str] | str) -> bool:
    """Test whether more than half of `values` match `pattern` in full."""
    return 2 * sum(bool(re.fullmatch(pattern, value)) for value in values) > len(values)


def strip_replicate_suffixes(probe_ids: pa.Array) -> pa.Array:
    """Remove the EPIC v2 replicate suffix from each of `probe_ids`."""
    return pc.replace_substring_regex(probe_ids, REPLICATE_SUFFIX_PATTERN, "")


def parse_reference_probe_ids(raw_ids: pa.Array) -> pa.Array:
    """Return `raw_ids` without replicate suffixes, with NULL for text that is not a probe ID."""
    return strip_replicate_suffixes(pc.if_else(cells.match_pattern(raw_ids, PROBE_PATTERN), raw_ids, None))


def normalize_chromosomes(names: pa.Array) -> pa.Array:
    """Convert chromosome `names` to UCSC style. The markers of an unmapped position, `*` and `0`, become NULL."""
    encoded = pc.dictionary_encode(names)
    return pa.array(map(_normalize_chromosome, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)


def _normalize_chromosome(name: str) -> str | None:
    name = re.sub("(?i)^chr", "", name)
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?([eE]\+?0*[01])?", name):  # a numeric column may be saved as 17.0 or 1.7E+01
        name = f"{float(name):.15g}"
    return None if name in ("*", "0") else f"chr{_CHROMOSOME_SYNONYMS.get(name, name)}"


def infer_sample_id(path: Path) -> str:
    """Return the TCGA barcode in the name of `path`, or else the name without its format suffixes.

    For a name that a tool gives to every sample's file, such as quant.sf, return the name of the sample's directory.
    """
    if barcode := _FILE_NAME_BARCODE_PATTERN.search(path.name):
        return barcode[0]
    name = strip_storage_suffixes(path)
    if _GENERIC_NAME_PATTERN.fullmatch(name):
        directories = (parent.name for parent in path.parents if not _GENERIC_NAME_PATTERN.fullmatch(parent.name))
        return next(filter(None, directories), name)
    return _FILE_NAME_FORMAT_PATTERN.sub("", name)


def infer_array_sample_id(array_name: str) -> str:
    """Return the GEO accession that begins the name of an IDAT pair, or the TCGA barcode in it, or else the name."""
    match = re.match(r"GSM\d+(?![^\W_])", array_name) or _FILE_NAME_BARCODE_PATTERN.search(array_name)
    return match[0] if match else array_name


def get_file_keys(path: Path, samples: Sequence[str]) -> tuple[str, ...]:
    """Return the keys by which a sample sheet may refer to the only sample of a file.

    Args:
        path: The file.
        samples: The samples in the file.

    Returns:
        The file name, and the name of its directory if that is a GDC file ID. Empty unless there is exactly one sample.
    """
    if len(samples) != 1:
        return ()
    name = strip_compression_suffix(path)
    return (name, path.parent.name) if UUID_PATTERN.fullmatch(path.parent.name) else (name,)
