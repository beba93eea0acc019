"""The on-disk layout of the download cache.

A file appears under its final name only when it is complete, and `.NAME.json` then holds its metadata. During the
download, the content is in `.NAME.part` and the metadata in `.NAME.part.json`. These sidecar files are hidden, so a
cache directory can be loaded as it is.
"""

import filecmp
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NotRequired, TypedDict


class FileMetadata(TypedDict):
    """The content of a metadata sidecar.

    Attributes:
        url: The source URL.
        size: The size in bytes that the server declared.
        md5: The hexadecimal digest: the published one for a partial file, the computed one for a complete file.
        etag: The ETag header.
        modified: The Last-Modified header.
        stamp: The size and `st_mtime_ns` of a complete file, to detect local modification.
    """

    url: str
    size: int | None
    md5: str | None
    etag: str | None
    modified: str | None
    stamp: NotRequired[list[int]]


@dataclass(frozen=True)
class CacheEntry:
    """A cached file and its sidecars.

    Attributes:
        path: The location of the complete file.
    """

    path: Path

    @property
    def partial_path(self) -> Path:
        """The location of the content during a download."""
        return self._get_sidecar_path("part")

    @property
    def lock_path(self) -> Path:
        """The lock file that serializes writes to this entry."""
        return self._get_sidecar_path("lock")

    def get_partial_size(self) -> int:
        """Return the number of bytes received so far."""
        return self.partial_path.stat().st_size if self.partial_path.exists() else 0

    def read_metadata(self) -> FileMetadata | None:
        """Return the metadata of the complete file, or None if the file is missing or was modified locally."""
        metadata = self._read_sidecar("json")
        return metadata if metadata and self.path.exists() and metadata.get("stamp") == self._read_stamp() else None

    def read_partial_metadata(self) -> FileMetadata | None:
        """Return the metadata of an interrupted download, if there is one."""
        return self._read_sidecar("part.json")

    def start_partial(self, metadata: FileMetadata) -> None:
        """Discard any partial download, and record the `metadata` of a new one."""
        self.discard_partial()
        self._get_sidecar_path("part.json").write_text(json.dumps(metadata))

    def commit_partial(self, metadata: FileMetadata) -> None:
        """Move the partial file to `path`. An existing file with identical content keeps its modification time."""
        if not (self.path.exists() and filecmp.cmp(self.partial_path, self.path, shallow=False)):
            self.partial_path.replace(self.path)
        self._get_sidecar_path("json").write_text(json.dumps({**metadata, "stamp": self._read_stamp()}))
        self.discard_partial()

    def discard_partial(self) -> None:
        """Delete the partial file and its metadata."""
        self.partial_path.unlink(missing_ok=True)
        self._get_sidecar_path("part.json").unlink(missing_ok=True)

    def _get_sidecar_path(self, suffix: str) -> Path:
        return self.path.with_name(f".{self.path.name}.{suffix}")

    def _read_sidecar(self, suffix: str) -> FileMetadata | None:
        try:
            metadata: FileMetadata = json.loads(self._get_sidecar_path(suffix).read_text())
        except FileNotFoundError, ValueError:
            return None
        return metadata

    def _read_stamp(self) -> list[int]:
        stat = self.path.stat()
        return [stat.st_size, stat.st_mtime_ns]


def sanitize_file_name(remote_name: str) -> str:
    """Return the last path segment of a server-supplied name, restricted so that it cannot leave its directory."""
    return re.sub(r"[^\w.+-]", "_", remote_name.rsplit("/", 1)[-1]).lstrip(".") or "download"
