"""Transparent decompression and decoding within the size limits, and detection of unsupported file formats."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from xopen import xopen

from methylhouse.ingest.limits import DOCUMENT_LIMITS, FileLimits
from methylhouse.ingest.table.streams import LimitedStream, Utf8Stream
from methylhouse.warehouse.errors import InputError
from methylhouse.warehouse.messages import Option

# A pattern for the leading bytes -> the format's description and the remedy.
_UNSUPPORTED_FORMATS = frozendict(
    {
        rb"version https://git-lfs": "a Git LFS pointer, not the data. Run `git lfs pull`, or download the file itself",
        rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body)": "an HTML page, probably an error. Download it again",
        rb"\s*<\?xml": "an XML document, not a table. If it is a server's error response, download the file again",
        rb"IDAT": "a raw IDAT file. Load it with `ingest idat`",
        rb"PK\x03\x04|(?s:.{257})ustar": "an archive. Extract it, and load the extracted files",
        rb"RD[ABX][23]\n|X\n\x00\x00\x00[\x02\x03]": "a serialized R object. Export it from R with write.table",
        rb"%PDF": "a PDF, not a table",
    }
)


@contextmanager
def open_decompressed(
    path: Path, encoding: str | None = None, limits: FileLimits = DOCUMENT_LIMITS
) -> Iterator[tuple[BinaryIO, BinaryIO]]:
    """Open `path` for binary reading, decompressing it if necessary.

    Args:
        path: The file.
        encoding: The encoding from which to convert the content to UTF-8. If None, the bytes are unchanged.
        limits: Gives the maximum number of bytes to read.

    Yields:
        The decompressed stream, and the underlying file, whose position measures progress.

    Raises:
        InputError: Opening, decompressing or decoding fails, or a limit is exceeded, including inside the `with` block.
    """
    try:
        with path.open("rb") as raw_file, xopen(raw_file, "rb", threads=0) as stream:
            content = cast("io.BufferedReader", stream)
            if encoding:
                content = io.BufferedReader(Utf8Stream(io.TextIOWrapper(content, encoding, newline="")))
            yield io.BufferedReader(LimitedStream(content, path, limits.max_bytes)), raw_file
    except EOFError:
        raise InputError("the compressed file is cut off. Download or copy it again.", path=path) from None
    except UnicodeError:
        raise create_encoding_error(path, encoding) from None
    except OSError as error:
        if error.errno:
            raise InputError(f"{error.strerror}.", path=path) from None
        raise InputError(f"the compressed file is corrupt ({error}). Download or copy it again.", path=path) from None


def create_encoding_error(path: Path, encoding: str | None = None) -> InputError:
    """Create the error for a file that is not valid in `encoding`, by default UTF-8."""
    return InputError(
        t"this is not {encoding or 'UTF-8'} text. Name its encoding, such as {Option('encoding', 'cp1252')} for "
        t"Excel's CSV or {Option('encoding', 'utf-16')} for its Unicode text, or save it as UTF-8.",
        path=path,
    )


def reject_unsupported_format(path: Path, leading_bytes: bytes) -> None:
    """Raise `InputError` if the decompressed `leading_bytes` of `path` are blank or identify an unsupported format."""
    if not leading_bytes.strip():
        raise InputError("the file is empty.", path=path)
    if description := describe_unsupported_format(leading_bytes):
        raise InputError(f"this is {description}.", path=path)


def describe_unsupported_format(leading_bytes: bytes) -> str | None:
    """Return the format and the remedy for a file that begins with `leading_bytes`, if it is a known mistake."""
    return next((text for pattern, text in _UNSUPPORTED_FORMATS.items() if re.match(pattern, leading_bytes)), None)


def read_text(path: Path, encoding: str | None = None) -> str:
    """Read a small, possibly compressed, file in `encoding`, by default UTF-8, into memory.

    Raises:
        InputError: The file is unreadable, empty, too large, in another encoding, or in an unsupported format.
    """
    with open_decompressed(path, encoding) as (stream, _):
        data = stream.read()
        reject_unsupported_format(path, data[:1024])
        return data.decode("utf-8-sig")


def strip_compression_suffix(path: Path) -> str:
    """Return the file name of `path` without .gz, .bz2 or .xz."""
    return re.sub(r"\.(gz|bz2|xz)$", "", path.name, flags=re.IGNORECASE)


def strip_storage_suffixes(path: Path) -> str:
    """Return the file name of `path` without its compression and format suffixes."""
    return re.sub(r"(?i)\.(txt|tsv|csv|tab|xlsx?|parquet|maf|gmt|bed\d*)$", "", strip_compression_suffix(path))
