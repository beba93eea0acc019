"""Detection of the files that differ from what the warehouse stores. Imports no numerical library.

A load's fingerprint is its options and the SHA-256 checksum of its files. A stamp of sizes and timestamps is stored
too, so that a file whose stamp is unchanged is not hashed.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from methylhouse.ingest.directories import get_file_group, list_source_files
from methylhouse.ingest.options import FRAME_PREFIX, Options, Source, get_source_kind
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.errors import InputError

type FileKey = tuple[str | None, str, str]  # the cohort, kind and path of a load

# A gap in the later load IDs means that a load was removed, which may have been a replacement.
_INCOMPLETE_LOADS_QUERY = """
    WITH load_counts AS (
        SELECT load_id, row_number() OVER (ORDER BY load_id DESC) - 1 AS later_count FROM _store.loads
    )
    SELECT load_id FROM _store.unverified_loads JOIN load_counts USING (load_id)
    WHERE is_incomplete OR (? AND load_id + later_count < (SELECT used FROM _store.counters WHERE name = 'load'))"""
_ARRAY_DESIGNS_QUERY = """
    SELECT DISTINCT load_id, platform, design_digest FROM _store.arrays JOIN _store.aliquots USING (load_id, item)"""
_MISSING_FILE_STAMP = "0 0 0"
_REPLACED_FILES_QUERY = """
    SELECT DISTINCT old.cohort, old.kind, old.path, new.path
    FROM _store.replacements r
    JOIN _store.loads old ON old.load_id = r.load_id
    JOIN _store.loads new ON new.load_id = r.replacement_load_id"""


@dataclass(frozen=True)
class SourceFile:
    """The unit of a load: one file, or a group of files that are parsed together.

    Attributes:
        source: The source that contains it.
        paths: Its data files, primary first.
        options_json: The non-default options, as stored in the fingerprint.
        stamps: The stamp of each data file and of each file that the options name, read before parsing.
        restored_load_id: The ID that the load keeps, if the file is unchanged and is read to restore deleted profiles,
            or because the address tables of its array have changed.
    """

    source: Source
    paths: tuple[Path, ...]
    options_json: str
    stamps: Mapping[Path, str]
    restored_load_id: int | None = None

    @property
    def key(self) -> FileKey:
        """The cohort, kind and path that identify its load."""
        return self.source.cohort, self.source.stored_kind, self.stored_path

    @property
    def stored_path(self) -> str:
        """The `path` of its load. For a DataFrame, whose file is temporary, that is the source's name."""
        address = self.source.address
        return address if address and address.startswith(FRAME_PREFIX) else str(self.path)

    @property
    def path(self) -> Path:
        """The primary file, whose path identifies the load."""
        return self.paths[0]

    @property
    def stamp(self) -> str:
        """The combined stamp of the data files."""
        return _combine_stamps(self.stamps[path] for path in self.paths)

    @property
    def size_bytes(self) -> int:
        """The total size of the data files."""
        return _parse_size(self.stamp)


@dataclass
class Changes:
    """The differences between some sources and the stored loads.

    Attributes:
        to_read: The new and changed files.
        unchanged: The files whose fingerprint is stored.
        vanished: The rows of `_store.loads` whose file is no longer in its source.
        other_kind_paths: The files in a source directory whose names indicate another kind of data.
    """

    to_read: list[SourceFile] = field(default_factory=list)
    unchanged: list[SourceFile] = field(default_factory=list)
    vanished: list[dict[str, Any]] = field(default_factory=list)
    other_kind_paths: list[Path] = field(default_factory=list)


def find_changes(
    snapshot: Connection | None,
    sources: Sequence[Source],
    *,
    reread_unverified: bool = False,
    design_digests: Mapping[str, str] | None = None,
) -> Changes:
    """Compare the files of `sources` with the stored loads.

    Args:
        snapshot: A connection to the warehouse, or None if it does not exist yet.
        sources: The sources. A file that several of them contain belongs to the first.
        reread_unverified: Read an unchanged file again if format 1 may have deleted one of its profiles, and not only
            if the stored rows show that it did.
        design_digests: The digest of each platform's address files after the commit, if it changes them.

    Raises:
        InputError: A file is missing or unreadable, or a directory contains no file of its source's kind.
    """
    load_rows = snapshot.fetch_records("FROM _store.loads") if snapshot else ()
    stored_loads = {(row["cohort"], row["kind"], row["path"]): row for row in load_rows}
    incomplete_ids = set(snapshot.fetch_column(_INCOMPLETE_LOADS_QUERY, [reread_unverified]) if snapshot else ())
    incomplete_ids.update(_find_outdated_arrays(snapshot, design_digests) if snapshot else ())
    changes = Changes()
    seen_keys = set()
    for source in sources:
        paths, other_kind_paths = list_source_files(source)
        changes.other_kind_paths += other_kind_paths
        option_stamps = {path: read_file_stamp(path) for path in source.options.input_paths}
        options_json = _serialize_options(source.options)
        for group in map(get_file_group, paths):
            key = SourceFile(source, group, options_json, {}).key
            if key in seen_keys:
                continue
            seen_keys.add(key)
            # The reader reports a missing mate, together with the other invalid arrays.
            stamps = {
                path: read_file_stamp(path) if len(group) == 1 or path.exists() else _MISSING_FILE_STAMP
                for path in group
            }
            file = SourceFile(source, group, options_json, stamps | option_stamps)
            if key not in stored_loads or not _matches_fingerprint(file, stored_loads[key]):
                changes.to_read.append(file)
            elif (load_id := stored_loads[key]["load_id"]) in incomplete_ids:
                changes.to_read.append(replace(file, restored_load_id=load_id))
            else:
                changes.unchanged.append(file)
    source_keys = {(source.cohort, source.kind, source.name) for source in sources}
    changes.vanished = [
        row
        for key, row in stored_loads.items()
        if key not in seen_keys and (row["cohort"], get_source_kind(row), row["source"]) in source_keys
    ]
    return changes


def _find_outdated_arrays(snapshot: Connection, design_digests: Mapping[str, str] | None) -> set[int]:
    """Return the load IDs of arrays whose design differs from `design_digests`, by default the stored ones."""
    if design_digests is None:
        design_digests = dict(snapshot.fetch_rows("SELECT platform, design_digest FROM _store.design_digests"))
    rows = snapshot.fetch_rows(_ARRAY_DESIGNS_QUERY)
    return {load_id for load_id, platform, digest in rows if design_digests.get(platform, digest) != digest}


def find_replaced_files(snapshot: Connection, changes: Changes) -> list[SourceFile]:
    """Return the unchanged files of `changes` of which a file outside `changes` has replaced a profile."""
    own_keys = {file.key for file in (*changes.to_read, *changes.unchanged)}
    replaced_keys = {
        (cohort, kind, path)
        for cohort, kind, path, replacement_path in snapshot.fetch_rows(_REPLACED_FILES_QUERY)
        if (cohort, kind, replacement_path) not in own_keys
    }
    return [file for file in changes.unchanged if file.key in replaced_keys]


def compute_checksum(path: Path, algorithm: str = "sha256") -> str:
    """Compute the hexadecimal digest of the file at `path` with the `hashlib` algorithm named `algorithm`.

    Raises:
        InputError: The file cannot be read.
    """
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, algorithm).hexdigest()
    except OSError as error:
        raise InputError(f"{error.strerror}.", path=path) from None


def compute_load_checksum(path: Path) -> str:
    """Compute `_store.loads.sha256` for the primary file `path`.

    It is the SHA-256 digest of a single file, or that of the concatenated hexadecimal digests of a file group.

    Raises:
        InputError: A file of the group cannot be read.
    """
    checksums = [compute_checksum(member) for member in get_file_group(path)]
    return checksums[0] if len(checksums) == 1 else hashlib.sha256("".join(checksums).encode()).hexdigest()


def read_file_stamp(path: Path) -> str:
    """Read the size, mtime and ctime of `path`. Every write changes the stamp, because ctime cannot be reset.

    Raises:
        InputError: The file does not exist or is inaccessible.
    """
    try:
        stat = path.stat()
    except OSError as error:
        raise InputError(f"{error.strerror}.", path=path) from None
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def read_load_stamp(path: Path) -> str:
    """Read the current value of `_store.loads.stat` for the primary file `path`. It covers the whole file group.

    Raises:
        InputError: A file of the group does not exist or is inaccessible.
    """
    return _combine_stamps(map(read_file_stamp, get_file_group(path)))


def _combine_stamps(stamps: Iterable[str]) -> str:
    """Join the total size and each file's timestamps. A single stamp is returned unchanged."""
    sizes, timestamps = zip(*(stamp.split(maxsplit=1) for stamp in stamps), strict=True)
    return " ".join([str(sum(map(int, sizes))), *timestamps])


def _parse_size(stamp: str) -> int:
    return int(stamp.split()[0])


def _serialize_options(options: Options) -> str:
    """Serialize the non-default options, with the checksum of `gene_table` in place of its path."""
    values = options.get_non_defaults()
    if options.gene_table:
        values["gene_table"] = compute_checksum(Path(options.gene_table))
    return json.dumps(values, sort_keys=True)


def _matches_fingerprint(file: SourceFile, load: Mapping[str, Any]) -> bool:
    if load["options"] != file.options_json:
        return False
    if load["stat"] == file.stamp:
        return True
    return _parse_size(load["stat"]) == file.size_bytes and load["sha256"] == compute_load_checksum(file.path)
