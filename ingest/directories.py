"""Classification of the files in a directory by name."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from methylhouse.ingest.options import CLINICAL_KIND, IDAT_KIND, SAMPLE_SHEET_KIND, Source
from methylhouse.warehouse.assays import ASSAYS, Storage
from methylhouse.warehouse.errors import InputError

MANIFEST_PATTERN = r"(gdc_)?manifest.*"

_COMPRESSION_PATTERN = r"\.(gz|bz2|xz)"
_COMPRESSION_SUFFIXES = ("", ".gz", ".bz2", ".xz")
IDAT_NAME_PATTERN = re.compile(
    rf"(?i)(?P<array>(?!\._).+)_(?P<channel>Grn|Red)(?P<suffix>\.idat)({_COMPRESSION_PATTERN})?"
)
ARCHIVE_NAME_PATTERN = re.compile(rf"(?i).+\.(tgz|tar({_COMPRESSION_PATTERN})?)")
_NON_DATA_PATTERN = (
    rf"{MANIFEST_PATTERN}|annotations\.txt|readme.*|license.*|sources\.md|meta_.*|cases_.*|md5sums?.*|~\$.*|"
    r".*\.(meta|parcel|partial|part|log|md5|md|pdf|toml|duckdb|lock|jsonl|wal|svs|xml|bam|bai)|"
    r"(cmd_info|lib_format_counts|run_info)\.json|abundance\.h5"  # written by Salmon and kallisto
)
_NON_DATA_DIRECTORY_PATTERN = r"\..*|logs|aux_info|libParams|.*\.stat"
# The suffix of a quantifier's table of transcripts -> that of its table of genes.
_GENE_LEVEL_SUFFIXES = frozendict({"quant.sf": "quant.genes.sf", "isoforms.results": "genes.results"})
_UNSUPPORTED_PATTERN = r".*(\.(tar|tgz|zip)|splice_junctions.*|fusion.*|mirna.*|isoforms.*)|clinical.*\.json"
_SAMPLE_SHEET_PATTERN = r".*sample_?sheet.*|metadata.*\.json|samples\.\w+"
_CLINICAL_PATTERN = (
    r".*(clinical|follow_?up|survival|phenotype|purity|tcga.cdr|_slide|biospecimen_sample).*|"
    r"(patients|slide|sample|pathology_detail|exposure)\.\w+"
)
# In order of precedence: clinical_mutations.maf contains variants, and methylation_purity.tsv is a clinical table.
_KIND_PATTERNS = (
    (IDAT_KIND, r".*\.idat"),
    (None, _UNSUPPORTED_PATTERN),
    (SAMPLE_SHEET_KIND, _SAMPLE_SHEET_PATTERN),
    *((assay.name, assay.file_pattern) for assay in ASSAYS.values() if assay.storage is not Storage.MATRIX),
    (CLINICAL_KIND, _CLINICAL_PATTERN),
    *((assay.name, assay.file_pattern) for assay in ASSAYS.values() if assay.storage is Storage.MATRIX),
)


def detect_kind(path: Path) -> str | None:
    """Return the kind of data that the name of `path` indicates, or None if it is unrecognized or unsupported."""
    name = re.sub(f"{_COMPRESSION_PATTERN}$", "", path.name.lower())
    return next((kind for kind, pattern in _KIND_PATTERNS if re.fullmatch(pattern, name)), None)


def list_data_files(directory: Path) -> list[Path]:
    """List the files under `directory` recursively, except hidden files, logs, manifests and documentation."""
    return [
        path
        for path in sorted(directory.rglob("*"))
        if not any(re.fullmatch(_NON_DATA_DIRECTORY_PATTERN, part) for part in path.relative_to(directory).parts)
        and not re.fullmatch(_NON_DATA_PATTERN, path.name.lower())
        and path.is_file()
        and not _has_gene_level_sibling(path)
    ]


def _has_gene_level_sibling(path: Path) -> bool:
    """Test whether `path` quantifies transcripts, and the same sample's table of genes is beside it."""
    return any(
        suffix in path.name and path.with_name(path.name.replace(suffix, gene_suffix)).exists()
        for suffix, gene_suffix in _GENE_LEVEL_SUFFIXES.items()
    )


def list_source_files(source: Source) -> tuple[list[Path], list[Path]]:
    """List the files of `source`.

    Returns:
        The absolute paths to load, and those in the source directory whose names indicate another kind of data.

    Raises:
        InputError: The path does not exist, or the directory contains no file to load.
    """
    path = source.path.expanduser().resolve()
    if source.files is not None:
        return [file.parent.resolve() / file.name for file in source.files], []
    if not path.exists():
        raise InputError("there is no such file or directory.", path=source.path)
    if not path.is_dir():
        return [path], []
    data_paths = list_data_files(path)
    if source.kind == IDAT_KIND:
        if not (array_paths := select_array_files(data_paths)):
            raise InputError("the directory holds no IDAT files, which are named *_Grn.idat and *_Red.idat.", path=path)
        return array_paths, []
    other_kind_paths = [file for file in data_paths if source.cohort and detect_kind(file) not in (None, source.kind)]
    if len(other_kind_paths) == len(data_paths):
        raise InputError(f"the directory holds no {source.kind} files.", path=path)
    return sorted(set(data_paths) - set(other_kind_paths)), other_kind_paths


def select_array_files(paths: Sequence[Path]) -> list[Path]:
    """Select the IDAT files among `paths` or, if they have not been extracted, the archives."""
    selected = [path for path in paths if detect_kind(path) == IDAT_KIND]
    return selected or [path for path in paths if ARCHIVE_NAME_PATTERN.fullmatch(path.name)]


def get_file_group(path: Path) -> tuple[Path, ...]:
    """Return the files that are parsed together with `path`, primary first, whether or not they exist.

    An IDAT file's group is the green and the red channel of its array. Any other file is a group of one.
    """
    if not (match := IDAT_NAME_PATTERN.fullmatch(path.name)):
        return (path,)
    green_path, red_path = (_locate_channel(path, match, channel) for channel in ("Grn", "Red"))
    return green_path, red_path


def _locate_channel(path: Path, match: re.Match[str], channel: str) -> Path:
    """Find the file of `channel` for the array of `path`, preferring its compression, and `match` its name."""
    own_compression = path.name[match.end("suffix") :]
    names = [
        f"{match['array']}_{spelling}{match['suffix']}{compression}"
        for compression in (own_compression, *_COMPRESSION_SUFFIXES)
        for spelling in (channel, channel.lower(), channel.upper())
    ]
    if mate := next(filter(Path.exists, map(path.with_name, names)), None):
        return mate
    # The GDC puts each file in a directory named by its UUID.
    if re.fullmatch(r"[0-9a-f-]{36}", path.parent.name) and (download := path.parent.parent).is_dir():
        paths_by_name = _index_subdirectories(download, download.stat().st_mtime_ns)
        mate = next((paths_by_name[name] for name in names if name in paths_by_name), None)
    return mate or path.with_name(names[0])


@lru_cache(maxsize=1)
def _index_subdirectories(directory: Path, modification_time_ns: int) -> dict[str, Path]:
    """Index the files one level below `directory` by name. `modification_time_ns` is only part of the cache key."""
    return {path.name: path for path in sorted(directory.glob("*/*"))}


def find_string_info_files(links: Path) -> list[Path]:
    """Find the STRING info file that maps the protein IDs in the file `links` to genes.

    Returns:
        At most one path: the info file of the same organism and release in the same directory.
    """
    release = re.match(r"(\d+)\.protein\.(?:physical\.)?links(?:\.detailed|\.full)?\.(v\d+\.\d+)", links.name)
    return sorted(links.parent.glob(f"{release[1]}.protein.info.{release[2]}.txt*"))[:1] if release else []
