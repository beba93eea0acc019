"""File permissions."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

_WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def is_writable(path: Path) -> bool:
    """Return whether `path` exists and this user may write it. A mode without write bits is read-only even for root."""
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & _WRITE_BITS)


def copy_permissions(source: Path, target: Path) -> None:
    """Give `target` the mode of `source` and, as far as this user is permitted, its group and owner.

    A file that replaces another, or describes its contents, must be accessible to the same users.
    """
    source_stat = source.stat()
    with suppress(PermissionError):
        os.chown(target, -1, source_stat.st_gid)
        os.chown(target, source_stat.st_uid, -1)
    shutil.copymode(source, target)


def restrict_permissions(warehouse_path: Path, target: Path) -> None:
    """Remove from `target` the access of users who may not read the file at `warehouse_path`."""
    warehouse_stat = warehouse_path.stat()
    if is_world_readable(warehouse_path):
        return
    allowed_bits = stat.S_IRWXU
    if warehouse_stat.st_mode & stat.S_IRGRP:
        with suppress(PermissionError):  # this user is not in the warehouse's group
            os.chown(target, -1, warehouse_stat.st_gid)
            allowed_bits |= stat.S_IRWXG
    target.chmod(target.stat().st_mode & allowed_bits)


def is_world_readable(path: Path) -> bool:
    """Return whether both the group of the file at `path` and all other users may read it."""
    return all(path.stat().st_mode & bit for bit in (stat.S_IRGRP, stat.S_IROTH))


def create_directory_like(warehouse_path: Path, directory: Path) -> None:
    """Create `directory`, accessible to the users who may write the file at `warehouse_path`, if that exists."""
    if not warehouse_path.exists():
        directory.mkdir()
        return
    directory.mkdir(stat.S_IRWXU)
    warehouse_stat = warehouse_path.stat()
    if warehouse_stat.st_mode & stat.S_IWGRP:  # any writer must be able to delete it after a crash
        with suppress(PermissionError):
            os.chown(directory, -1, warehouse_stat.st_gid)
            directory.chmod(stat.S_IRWXU | stat.S_IRWXG)
