"""The writer lock, and commits by copy: copy the file, modify the copy, and rename it over the file.

Readers keep the inode that they opened, so they neither wait for a write nor make it fail. A crash leaves the last
commit intact. `in_place.py` avoids the copy of a large file.
"""

import fcntl
import glob
import os
import shutil
import struct
import subprocess
import sys
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from methylhouse.warehouse import undo_journal
from methylhouse.warehouse.connection import (
    Connection,
    FileBusyError,
    connect_with_retry,
    get_file_identity,
    get_in_place_directory,
    get_journal_path,
)
from methylhouse.warehouse.errors import StoreError
from methylhouse.warehouse.permissions import copy_permissions, create_directory_like, is_writable


@dataclass
class Replacement:
    """A private copy of the warehouse file.

    Attributes:
        path: The location of the copy.
        should_commit: Whether the copy is renamed over the file when the `with` block exits.
    """

    path: Path
    should_commit: bool = False


class ConcurrentWriteError(StoreError):
    """Another program modified or replaced the file during a commit."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"Another program wrote to {path} during the commit, so nothing was changed. Try again.")


@contextmanager
def acquire_writer_lock(path: Path) -> Iterator[None]:
    """Block until the exclusive writer lock is acquired, and clean up after interrupted commits.

    Args:
        path: The warehouse file, with symlinks resolved. It need not exist.

    Raises:
        StoreError: The file is read-only, or only its write-ahead log exists.
    """
    wal_path = get_wal_path(path)
    if path.exists() and not is_writable(path):
        raise StoreError(f"{path} is read-only. Change its permissions, or open a writable copy.")
    if wal_path.exists() and not path.exists():
        raise StoreError(f"{wal_path} is the write-ahead log of a missing file. Delete it, or restore that file.")
    with _create_lock(path):
        _clean_up_commits(path)
        try:
            yield
        finally:
            _clean_up_commits(path)


def recover_interrupted_commit(path: Path) -> None:
    """Undo a checkpoint that a crash interrupted. It does nothing while a writer is active, or without write access."""
    if is_writable(path) and is_writable(path.parent):
        with suppress(Timeout), _create_lock(path).acquire(blocking=False):
            _clean_up_commits(path)


@contextmanager
def replace_atomically(path: Path, *, empty: bool = False) -> Iterator[Replacement]:
    """Yield a replacement for `path`. The caller holds the writer lock, whose release deletes an unused replacement.

    Args:
        path: The warehouse file, with symlinks resolved. It need not exist.
        empty: Skip the copy. The caller creates the replacement file.

    Raises:
        ConcurrentWriteError: Another program modified the file before the rename.
    """
    with ExitStack() as exit_stack:
        # DuckDB creates files, such as the copy's write-ahead log, with the umask's mode. The directory restricts them.
        directory = path.with_name(f".{path.name}.copy-{uuid.uuid4().hex}")
        create_directory_like(path, directory)
        replacement = Replacement(directory / path.name)
        if path.exists():
            exit_stack.enter_context(acquire_read_lock(path))
        original_identity = get_file_identity(path)
        background_flush = None
        if original_identity and not empty:
            copy_file(path, replacement.path)
            # Flushing the copy while it is being modified leaves few dirty pages for the final fsync.
            background_flush = exit_stack.enter_context(ThreadPoolExecutor(1)).submit(flush_to_disk, replacement.path)
        yield replacement
        if not replacement.should_commit:
            return
        if background_flush:
            background_flush.result()
        if original_identity:
            copy_permissions(path, replacement.path)
        flush_to_disk(replacement.path)
        if original_identity:
            # Reacquire the read lock: closing any other connection of this process has released it.
            exit_stack.enter_context(connect_with_retry(path))
        if get_file_identity(path) != original_identity or get_wal_path(path).exists():
            raise ConcurrentWriteError(path)
        replacement.path.replace(path)
        flush_to_disk(path.parent)


def copy_file(source: Path, target: Path) -> None:
    """Copy `source` to `target` with its mode and group.

    A child process does the copy, because closing any descriptor of a file releases this process's POSIX locks on it.
    """
    result = subprocess.run(["cp", "-p", "--", source, target], capture_output=True, text=True, check=False)
    if result.returncode:
        raise StoreError(f"Cannot copy {source}, so nothing was changed: {result.stderr.strip()}")


def acquire_read_lock(path: Path) -> Connection:
    """Attach `path` read-only, which locks out other programs' writers until the connection is closed.

    Waits for a writer that has the file open, and checkpoints a write-ahead log that one left behind.
    """
    connection = connect_with_retry(path)
    if not get_wal_path(path).exists():
        return connection
    connection.close()
    with connect_with_retry(path, write=True) as connection:
        connection.execute("CHECKPOINT")
    return connect_with_retry(path)


def flush_to_disk(path: Path) -> None:
    """Write the file or directory at `path` through to permanent storage."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":
            # There fsync leaves the data in the drive's cache. Network and some external file systems lack F_FULLFSYNC.
            with suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)


def set_descriptor_lock(descriptor: int, lock_type: int) -> None:
    """Set `F_RDLCK`, `F_WRLCK` or `F_UNLCK` on a whole file, as an open file description lock. Linux only.

    It conflicts with DuckDB's POSIX locks, also within this process, and outlasts the closing of other descriptors.

    Raises:
        BlockingIOError: A conflicting lock is held.
    """
    fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", lock_type, os.SEEK_SET, 0, 0, 0))


def get_wal_path(path: Path) -> Path:
    """Return the path of the write-ahead log that DuckDB keeps for the file `path`."""
    return path.with_name(path.name + ".wal")


def _create_lock(path: Path) -> BaseFileLock:
    # Mode 0o666: any user who may write the warehouse must be able to open a lock file that another user created.
    return FileLock(path.with_name(f".{path.name}.lock"), mode=0o666)


def _clean_up_commits(path: Path) -> None:
    """Apply the undo journal of an interrupted in-place commit, then delete every commit's temporary files."""
    link_path = get_in_place_directory(path) / path.name
    if get_journal_path(path).exists() and link_path.exists():
        with link_path.open("r+b") as file:
            try:
                set_descriptor_lock(file.fileno(), fcntl.F_RDLCK)
            except BlockingIOError:
                raise FileBusyError(f"Another program holds {path}. Close it, or open it read-only.") from None
            undo_journal.apply_journal(path, file.fileno())
    for copy_path in path.parent.glob(f".{glob.escape(path.name)}.copy-*"):
        if copy_path.is_dir():
            shutil.rmtree(copy_path, ignore_errors=True)
        else:  # left by release 0.1.0
            copy_path.unlink(missing_ok=True)
