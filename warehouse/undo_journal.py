"""The undo journal of an in-place commit.

A DuckDB checkpoint rewrites partly used metadata blocks of the last commit. A kill or power failure in the middle of
such a write leaves a block with a wrong checksum, so their previous contents are saved first.

The journal is the file's header, followed by one record per block: offset, length and contents.
"""

import os
import struct
from collections.abc import Iterable
from pathlib import Path

from methylhouse.warehouse.connection import get_journal_path

_HEADER_BYTES = 3 * 4096  # the main header and both database headers; every checkpoint changes one of the latter
_RECORD_PREFIX = struct.Struct("<QQ")


def read_header(descriptor: int) -> bytes:
    """Return the header of an open DuckDB file, which identifies its commit."""
    return os.pread(descriptor, _HEADER_BYTES, 0)


def write_journal(path: Path, descriptor: int, block_ids: Iterable[int], block_bytes: int) -> None:
    """Save blocks of the warehouse `path`. The journal appears under its name only when it is complete.

    Args:
        path: The warehouse file.
        descriptor: An open descriptor of it.
        block_ids: The blocks to save.
        block_bytes: The size of a block.
    """
    journal_path = get_journal_path(path)
    partial_path = journal_path.with_name(journal_path.name + ".partial")
    with partial_path.open("wb") as journal:
        journal.write(read_header(descriptor))
        for block_id in block_ids:
            offset = _HEADER_BYTES + block_id * block_bytes
            block = os.pread(descriptor, block_bytes, offset)
            journal.write(_RECORD_PREFIX.pack(offset, len(block)) + block)
        journal.flush()
        os.fsync(journal.fileno())
    partial_path.replace(journal_path)


def apply_journal(path: Path, descriptor: int) -> None:
    """Restore the saved blocks through `descriptor` unless a checkpoint has completed since, and delete the journal."""
    journal_path = get_journal_path(path)
    if not journal_path.exists():
        return
    with journal_path.open("rb") as journal:
        if journal.read(_HEADER_BYTES) == read_header(descriptor):
            while prefix := journal.read(_RECORD_PREFIX.size):
                offset, length = _RECORD_PREFIX.unpack(prefix)
                block = journal.read(length)
                if os.pread(descriptor, length, offset) != block and os.pwrite(descriptor, block, offset) != length:
                    raise OSError(f"The block at offset {offset} of {path} was only partly restored")
    os.fsync(descriptor)
    remove_journal(path)


def remove_journal(path: Path) -> None:
    """Delete the journal of the warehouse `path`."""
    get_journal_path(path).unlink()
