"""Commits to a large file without a copy. Linux only.

DuckDB writes new data to free blocks, and a checkpoint makes it visible by switching the file's header. With the
write-ahead log and automatic checkpoints off, the one explicit checkpoint is therefore the commit, however many
transactions precede it. Until then the file holds the last commit, so readers may open it under a shared lock.

The file is attached through a hard link in a private directory. That keeps DuckDB's checkpoint log away from the
warehouse's name, and ties the undo journal to one inode.
"""

import fcntl
import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from methylhouse.warehouse import commit, undo_journal
from methylhouse.warehouse.connection import FileBusyError, get_in_place_directory
from methylhouse.warehouse.definitions import Definitions
from methylhouse.warehouse.errors import StoreError
from methylhouse.warehouse.permissions import copy_permissions, create_directory_like
from methylhouse.warehouse.writer import Writer

MIN_FILE_BYTES = 256_000_000  # a smaller file is copied in about 0.2 s, which never locks a reader out
READER_TIMEOUT_SECONDS = 0.5  # the wait for short queries to finish, before a copy is made instead
_POLL_SECONDS = 0.02
_DESCRIPTOR_DIRECTORY = Path("/proc/self/fd")


@contextmanager
def attach_in_place(path: Path, definitions: Definitions) -> Iterator[InPlaceCommit | None]:
    """Yield a commit on the file `path` itself, or None if it has to be copied. The caller holds the writer lock."""
    # Another hard link may be a backup, which must not change.
    is_candidate = path.exists() and path.stat().st_size >= MIN_FILE_BYTES and path.stat().st_nlink == 1
    if not is_candidate or sys.platform != "linux":
        yield None
        return
    commit.acquire_read_lock(path).close()  # waits for another program's writer, and checkpoints its log
    link_path = get_in_place_directory(path) / path.name
    with ExitStack() as exit_stack:
        try:
            create_directory_like(path, link_path.parent)
            link_path.hardlink_to(path)
            writer = _retry_while_busy(lambda: Writer(link_path, definitions, defer_checkpoint=True))
        except OSError, FileBusyError:  # the file system has no hard links, or a reader has the file open
            shutil.rmtree(link_path.parent, ignore_errors=True)
        else:
            exit_stack.enter_context(writer)
            yield exit_stack.enter_context(closing(InPlaceCommit(path, writer)))
            return
    yield None


class InPlaceCommit:
    """Uncommitted changes in the free blocks of the warehouse file.

    Args:
        path: The warehouse file.
        writer: A new writer on a hard link to it.

    Attributes:
        writer: The connection that makes the changes.
    """

    def __init__(self, path: Path, writer: Writer) -> None:
        self.writer = writer
        self._path = path
        self._engine_descriptor = _find_descriptor(writer.path)
        # Replace DuckDB's exclusive lock with a shared one, without a gap for another program's writer.
        fcntl.lockf(self._engine_descriptor, fcntl.LOCK_SH)
        commit.set_descriptor_lock(self._engine_descriptor, fcntl.F_RDLCK)
        fcntl.lockf(self._engine_descriptor, fcntl.LOCK_UN)
        self._require_no_foreign_write()
        self._metadata_block_ids = writer.fetch_column("SELECT block_id FROM pragma_metadata_info()")
        self._block_bytes = writer.fetch_value("SELECT max(block_size) FROM pragma_database_size()")
        self._descriptor = os.dup(self._engine_descriptor)
        self._original_bytes = os.fstat(self._descriptor).st_size
        self._original_header = undo_journal.read_header(self._descriptor)

    def commit(self) -> None:
        """Checkpoint the changes into the file or, if a reader has it open, into a copy that replaces it.

        Raises:
            StoreError: Another program replaced the file, or the copy failed.
        """
        self._require_no_foreign_write()
        os.fsync(self._descriptor)  # here, so that readers are not locked out while a load's blocks are flushed
        undo_journal.write_journal(self._path, self._descriptor, self._metadata_block_ids, self._block_bytes)
        for directory in (self.writer.path.parent, self._path.parent):
            commit.flush_to_disk(directory)
        try:
            _retry_while_busy(self._acquire_exclusive_lock)
        except FileBusyError, OSError:  # OSError: leases need the file's owner and a local file system
            self._commit_to_copy()
        else:
            self.writer.execute("CHECKPOINT")

    def close(self) -> None:
        """Close the writer and release the lock. Without a commit, the file returns to its original size."""
        try:
            self.writer.close()
            undo_journal.apply_journal(self._path, self._descriptor)
            if undo_journal.read_header(self._descriptor) == self._original_header:
                os.ftruncate(self._descriptor, self._original_bytes)
        finally:
            commit.set_descriptor_lock(self._descriptor, fcntl.F_UNLCK)
            os.close(self._descriptor)

    def _acquire_exclusive_lock(self) -> None:
        """Lock the file, or raise `FileBusyError` if any process has it open.

        A reader's POSIX lock is no proof: its process loses it on closing any descriptor of the file, and `cp` takes
        none. The kernel grants a write lease only on the sole open file description.
        """
        # An open by another process signals the lease's holder. The default, SIGIO, would terminate this process.
        fcntl.fcntl(self._descriptor, fcntl.F_SETSIG, signal.SIGURG)
        try:
            fcntl.fcntl(self._descriptor, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        except BlockingIOError:
            raise FileBusyError(f"A reader has {self._path} open.") from None
        try:
            commit.set_descriptor_lock(self._descriptor, fcntl.F_WRLCK)
        finally:
            fcntl.fcntl(self._descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)

    def _commit_to_copy(self) -> None:
        """Redirect DuckDB's descriptor to a copy, which includes the uncommitted blocks, and checkpoint there."""
        undo_journal.remove_journal(self._path)
        copy_path = self.writer.path.with_name(self._path.name + ".copy")
        commit.copy_file(self.writer.path, copy_path)
        with copy_path.open("r+b") as copy:
            os.dup2(copy.fileno(), self._engine_descriptor, inheritable=False)
        self.writer.execute("CHECKPOINT")
        self.writer.close()
        copy_permissions(self._path, copy_path)
        commit.flush_to_disk(copy_path)
        self._require_no_foreign_write()
        copy_path.replace(self._path)
        commit.flush_to_disk(self._path.parent)

    def _require_no_foreign_write(self) -> None:
        if not self._path.samefile(self.writer.path) or commit.get_wal_path(self._path).exists():
            raise commit.ConcurrentWriteError(self._path)


def _find_descriptor(link_path: Path) -> int:
    """Return the descriptor through which DuckDB has opened `link_path`."""
    for entry in _DESCRIPTOR_DIRECTORY.iterdir():
        with suppress(FileNotFoundError):  # closed since the listing
            if entry.readlink() == link_path:
                return int(entry.name)
    raise StoreError(f"DuckDB holds no descriptor of {link_path}, so nothing was changed.")


def _retry_while_busy[T](operation: Callable[[], T]) -> T:
    deadline = time.monotonic() + READER_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        with suppress(FileBusyError):
            return operation()
        time.sleep(_POLL_SECONDS)
    return operation()
