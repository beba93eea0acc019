"""The green and red file of each array, on disk or in a tar archive."""

import io
import os
import shutil
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NamedTuple

from methylhouse.ingest.directories import IDAT_NAME_PATTERN
from methylhouse.ingest.limits import MATRIX_LIMITS, MAX_IDAT_BYTES
from methylhouse.ingest.table.files import open_decompressed
from methylhouse.warehouse.errors import InputError

_GZIP_MAGIC = b"\x1f\x8b"


class IdatFile(NamedTuple):
    """A file to read. For a member of an archive, `path` is the archive's path followed by the member's name."""

    path: Path
    open_file: Callable[[], BinaryIO]


class IdatPair(NamedTuple):
    """The files of one array. `name` is their common prefix. One of them may be missing."""

    name: str
    green: IdatFile | None
    red: IdatFile | None


def create_pair(green_path: Path, red_path: Path) -> IdatPair:
    """Return the pair of the files at `green_path` and `red_path`, which have IDAT names but may not exist."""
    green, red = (
        IdatFile(path, partial(_open_binary, path)) if path.exists() else None for path in (green_path, red_path)
    )
    return IdatPair(IDAT_NAME_PATTERN.sub(r"\g<array>", green_path.name), green, red)


@contextmanager
def open_archive(path: Path, temporary_directory: Path) -> Iterator[list[IdatPair]]:
    """List the pairs in the tar archive at `path`. No member is extracted, and any thread may read them.

    Args:
        path: The archive.
        temporary_directory: Receives an unnamed decompressed copy, if the archive itself is compressed.

    Raises:
        InputError: The archive is truncated or corrupt, or has no IDAT file.
    """
    with ExitStack() as stack:
        try:
            archive: BinaryIO = stack.enter_context(path.open("rb"))
        except OSError as error:
            raise InputError(f"{error.strerror}.", path=path) from None
        if path.suffix.lower() != ".tar" or os.pread(archive.fileno(), len(_GZIP_MAGIC), 0) == _GZIP_MAGIC:
            archive = stack.enter_context(tempfile.TemporaryFile(dir=temporary_directory))
            with open_decompressed(path, limits=MATRIX_LIMITS) as (stream, _):
                shutil.copyfileobj(stream, archive)
            archive.seek(0)

        def open_member(member: tarfile.TarInfo) -> BinaryIO:
            return io.BytesIO(os.pread(archive.fileno(), min(member.size, MAX_IDAT_BYTES + 1), member.offset_data))

        files_by_array: dict[tuple[PurePosixPath, str], dict[str, IdatFile]] = defaultdict(dict)
        for member in _list_members(archive, path):
            name = PurePosixPath(member.name)
            if member.isfile() and (match := IDAT_NAME_PATTERN.fullmatch(name.name)):
                file = IdatFile(Path(f"{path}/{name}"), partial(open_member, member))
                files_by_array[name.parent, match["array"]][match["channel"].lower()] = file
        if not files_by_array:
            raise InputError("the archive has no files named *_Grn.idat and *_Red.idat.", path=path)
        yield [
            IdatPair(name, files.get("grn"), files.get("red")) for (_, name), files in sorted(files_by_array.items())
        ]


def contains_idat_files(path: Path) -> bool:
    """Test whether the tar archive at `path` has an IDAT file before its end, or before any damage."""
    try:
        with tarfile.open(path) as archive:
            return any(IDAT_NAME_PATTERN.fullmatch(PurePosixPath(member.name).name) for member in archive)
    except tarfile.TarError, OSError, EOFError:
        return False


def _open_binary(path: Path) -> BinaryIO:
    return path.open("rb")


def _list_members(archive: BinaryIO, path: Path) -> list[tarfile.TarInfo]:
    remedy = "Download or copy it again."
    try:
        with tarfile.open(fileobj=archive, mode="r:") as reader:
            members, end_offset = reader.getmembers(), reader.offset
    except (tarfile.TarError, ValueError, OverflowError, OSError) as error:
        raise InputError(f"the archive is truncated or is not a tar file ({error}). {remedy}", path=path) from None
    # tarfile stops silently at a missing or damaged header, where a complete archive has a block of zeros.
    if os.pread(archive.fileno(), tarfile.BLOCKSIZE, end_offset) != bytes(tarfile.BLOCKSIZE):
        raise InputError(f"the archive is truncated or corrupt after {len(members):,} files. {remedy}", path=path)
    return members
