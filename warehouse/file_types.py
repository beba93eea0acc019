"""The guard against an output that would replace a warehouse, a configuration or a file of another type."""

import csv
import gzip
import re
import zlib
from pathlib import Path

from methylhouse.warehouse.errors import UsageError

_HEAD_BYTES = 1 << 20
_GZIP_MAGIC = b"\x1f\x8b"
_WAREHOUSE_FILE_SUFFIXES = (".wal", ".sync.jsonl")
_DELIMITERS = frozendict(csv=",", tsv="\t")
_UNTYPED_SUFFIXES = ("", ".txt", ".out", ".tab", ".dat", ".tmp")

# The first pattern that matches the start of a file gives its type.
_SIGNATURES = frozendict(
    duckdb=rb"(?s).{8}DUCK",
    parquet=rb"PAR1[^\t,\w]",
    xlsx=rb"(?s)PK\x03\x04.*xl/(?:workbook|worksheets)",
    pdf=rb"%PDF-",
    png=rb"\x89PNG",
    svg=rb"\s*(?:<\?xml[^>]*>\s*)?<(?:!DOCTYPE )?svg",
    html=rb"(?i)\s*<(?:!doctype html|html)",
    json=rb'\s*(?:\[\s*[{\]]|\{\s*["}])',
    toml=rb"(?ms).*^\[\[?(?:cohorts|references|downloads)[].]",
    binary=rb"[^\0]*\0",
)


def check_output_target(target: Path, file_type: str, warehouse_path: Path) -> None:
    """Raise `UsageError` unless an output may be written to `target`.

    Args:
        target: The resolved path of the output. An existing file must be empty or of `file_type`.
        file_type: `csv`, `tsv`, `json`, `parquet`, `xlsx`, `html`, `pdf`, `svg`, `png`, `duckdb` or `log`.
        warehouse_path: The warehouse that the output describes.
    """
    # This precedes any read: closing a descriptor of the warehouse would release this process's locks on it.
    if target == warehouse_path or (target.exists() and warehouse_path.exists() and target.samefile(warehouse_path)):
        raise UsageError(f"{target} is the warehouse itself. Choose another path.")
    if str(target) in [f"{warehouse_path}{suffix}" for suffix in _WAREHOUSE_FILE_SUFFIXES]:
        raise UsageError(f"{target} belongs to the warehouse. Choose another path.")
    if not target.is_file():
        return
    head = _read_head(target)
    suffix = Path(target.name.lower().removesuffix(".gz")).suffix
    content_type = next((name for name, pattern in _SIGNATURES.items() if re.match(pattern, head)), None)
    if suffix == ".toml" or content_type == "toml":
        raise UsageError(f"{target} is a configuration file, which no output overwrites. Choose another path.")
    if not head or content_type == file_type or (content_type is None and _is_text_of_type(head, suffix, file_type)):
        return
    description = (
        "a DuckDB database" if content_type == "duckdb" else f"an existing file of another type than {file_type}"
    )
    raise UsageError(f"{target} is {description}, so it is not overwritten. Choose another path, or delete it first.")


def _read_head(path: Path) -> bytes:
    """Read the first `_HEAD_BYTES` of `path`, decompressed if it is gzipped."""
    try:
        with path.open("rb") as file:
            is_gzipped = file.peek().startswith(_GZIP_MAGIC)
            return (gzip.GzipFile(fileobj=file) if is_gzipped else file).read(_HEAD_BYTES)
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"Cannot read the existing file {path}, so it is not overwritten: {error}") from None


def _is_text_of_type(head: bytes, suffix: str, file_type: str) -> bool:
    """Test whether text without a signature is of `file_type`, by its file's `suffix` or else by its first rows."""
    if suffix == f".{file_type}":
        return True
    if file_type == "log":
        return suffix in _UNTYPED_SUFFIXES
    if file_type not in _DELIMITERS or not (suffix in _UNTYPED_SUFFIXES or suffix[1:] in _DELIMITERS):
        return False
    first_lines = head.decode(errors="replace").splitlines()[:2]
    widths = {len(row) for row in csv.reader(first_lines, delimiter=_DELIMITERS[file_type])}
    return len(widths) == 1 and widths != {1}
