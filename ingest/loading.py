"""Loading of sources into a warehouse. If no file has changed, no parser is imported and nothing is written."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace as replace_fields
from typing import Self

from methylhouse.ingest import matching
from methylhouse.ingest.changes import Changes, FileKey, SourceFile, find_changes, find_replaced_files
from methylhouse.ingest.options import IDAT_KIND, Source
from methylhouse.ingest.shrinkage import reject_shrinkage
from methylhouse.ingest.summary import LoadSummary, Progress, format_count
from methylhouse.warehouse import loads
from methylhouse.warehouse.assays import ASSAYS, FeatureType
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.store import Store
from methylhouse.warehouse.variant_files import LoadScope
from methylhouse.warehouse.writer import Writer
lazy from methylhouse.ingest.formats.idat.catalog import DesignCatalog, list_stored_files
lazy from methylhouse.ingest.staging import ParsedFiles

_MANUAL_FILES_QUERY = "SELECT cohort, kind, path FROM _store.loads ANTI JOIN _store.synced_loads USING (load_id)"


class StagedLoad:
    """The changed files of some sources, parsed without a lock. Closing it deletes its spool files.

    Args:
        store: The warehouse. The spool files are created in its directory.
        changes: The files to parse and the loads to remove.
        progress: Receives the progress of reading and storing.
        pending_loads: Earlier staged loads of the same commit, whose address tables IDAT files may need.

    Attributes:
        summary: The file counts, and after `apply_changes` the stored data and diagnostics.
    """

    def __init__(
        self, store: Store, changes: Changes, progress: Progress | None = None, pending_loads: Sequence[StagedLoad] = ()
    ) -> None:
        self.changes = changes
        self.summary = LoadSummary(
            files_read=len(changes.to_read), files_unchanged=len(changes.unchanged), files_removed=len(changes.vanished)
        )
        if skipped_paths := changes.other_kind_paths:
            skipped_files = format_count(len(skipped_paths), "file")
            self.summary.notes.append(f"Skipped {skipped_files} named as other data, such as {skipped_paths[0].name}.")
        files_by_target = defaultdict(list)
        for file in changes.to_read:
            files_by_target[file.source.cohort, file.source.kind].append(file)
        self._groups: list[ParsedFiles] = []
        try:
            for (_, kind), files in sorted(files_by_target.items(), key=lambda item: item[0][1] == IDAT_KIND):
                store.check_writable()
                with open_designs(store, [*pending_loads, self]) if kind == IDAT_KIND else nullcontext() as designs:
                    self._groups.append(ParsedFiles(files, store.path.parent, progress or _ignore_progress, designs))
        except BaseException:
            self.close()
            raise

    def apply_changes(
        self, writer: Writer, *, replace: bool = False, allow_unmatched: bool = False, is_synced: bool = False
    ) -> None:
        """Store the parsed files, validate the result and complete `summary`.

        Args:
            writer: A writer with an open transaction.
            replace: Whether to replace a sample's existing profile of the same assay from another file.
            allow_unmatched: Whether to skip the checks that IDs match the clinical data and the probe manifest.
            is_synced: Whether a sync makes the loads, and may prune them. A file that was loaded manually stays manual.

        Raises:
            InputError: The genome builds differ, a sample has two profiles, or the IDs do not match.
        """
        manual_keys = set(writer.fetch_rows(_MANUAL_FILES_QUERY)) if is_synced else set()
        loads.remove_loads(writer, [load["load_id"] for load in self.changes.vanished])
        for group in self._groups:
            group.store_results(writer)
        if is_synced:
            self._record_synced_loads(writer, manual_keys)
        loads.require_one_genome(writer)
        scope = LoadScope(
            sources={file.source.name for file in (*self.changes.to_read, *self.changes.unchanged)},
            load_ids={load_id for group in self._groups for load_id in group.load_ids},
        )
        restored_ids = {file.restored_load_id for file in self.changes.to_read if file.restored_load_id}
        replaced_count = loads.enforce_single_profile(writer, scope, replace=replace, restored_load_ids=restored_ids)
        writer.refresh_derived_tables()
        if replaced_count:
            self.summary.notes.append(f"Replaced {format_count(replaced_count, 'profile')} that other files had given.")
        if not allow_unmatched:
            self._require_matching_ids(writer)
        for group in self._groups:
            group.update_summary(writer, self.summary)

    def close(self) -> None:
        """Delete the spool files."""
        for group in self._groups:
            group.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _record_synced_loads(self, writer: Writer, manual_keys: set[FileKey]) -> None:
        synced_keys = {file.key for file in self.changes.to_read} - manual_keys
        stored_loads = writer.fetch_rows("SELECT load_id, (cohort, kind, path) FROM _store.loads")
        rows = [{"load_id": load_id} for load_id, key in stored_loads if key in synced_keys]
        writer.insert_rows("_store.synced_loads", rows)

    def _require_matching_ids(self, writer: Writer) -> None:
        for cohort in {group.cohort for group in self._groups if group.cohort}:
            matching.require_patient_overlap(writer, cohort)
        for group in self._groups:
            if group.kind in ASSAYS and ASSAYS[group.kind].feature_type is FeatureType.PROBE:
                matching.require_manifest_coverage(writer, group.load_ids)


@contextmanager
def open_designs(store: Store, staged_loads: Sequence[StagedLoad]) -> Iterator[DesignCatalog]:
    """Open the array designs as they will be once `staged_loads` are applied to `store`."""
    with store.open_snapshot() if store.exists() else nullcontext() as snapshot:
        files_by_path = {file.path: file for file in (list_stored_files(snapshot) if snapshot else ())}
        for staged in staged_loads:
            for load in staged.changes.vanished:
                files_by_path.pop(load["path"], None)
            files_by_path |= {file.path: file for group in staged._groups for file in group.list_address_files()}
        yield DesignCatalog(files_by_path.values())


def load_sources(
    store: Store,
    sources: Sequence[Source],
    *,
    replace: bool = False,
    allow_unmatched: bool = False,
    allow_shrink: bool = False,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> LoadSummary:
    """Load the changed files of `sources` in one atomic commit.

    Args:
        store: The warehouse, which is created if it does not exist.
        sources: The files and directories to load.
        replace: Whether to replace a sample's existing profile of the same assay from another file.
        allow_unmatched: Whether to skip the checks that IDs match the clinical data and the probe manifest.
        allow_shrink: Whether to accept a changed source that lost over a quarter of its data or of its samples.
        dry_run: Whether to parse and validate without committing.
        progress: Receives the progress of reading and storing.

    Raises:
        InputError: A file cannot be parsed, or conflicts with the stored data.
    """
    replaced_files: list[SourceFile] = []
    if store.exists():
        with store.open_snapshot() as snapshot:
            changes = find_changes(snapshot, sources, reread_unverified=True)
            replaced_files = find_replaced_files(snapshot, changes)
    else:
        changes = find_changes(None, sources)
    if replace:
        # Under a new load ID, a file takes precedence over the files that replaced its profiles.
        changes.to_read = [replace_fields(file, restored_load_id=None) for file in (*replaced_files, *changes.to_read)]
        changes.unchanged = [file for file in changes.unchanged if file not in replaced_files]
    with StagedLoad(store, changes, progress) as staged:
        staged.summary.dry_run = dry_run
        if replaced_files and not replace:
            staged.summary.notes.append(
                t"Another file replaces profiles of {replaced_files[0].path.name}. "
                t"Drop that file, or pass {Option('replace', True)}, to use them again."
            )
        if staged.summary.changed:
            guarded_files = {} if allow_shrink else _map_files_to_sources(changes)
            with (
                store.begin_commit(dry_run=dry_run) as writer,
                writer.begin_transaction(),
                reject_shrinkage(writer, guarded_files, allow_option_changes=True),
            ):
                staged.apply_changes(writer, replace=replace, allow_unmatched=allow_unmatched)
        return staged.summary


def _map_files_to_sources(changes: Changes) -> dict[FileKey, str]:
    """Return the source name of each current or vanished file."""
    vanished = {(load["cohort"], load["kind"], load["path"]): load["source"] for load in changes.vanished}
    return vanished | {file.key: file.source.name for file in (*changes.to_read, *changes.unchanged)}


def _ignore_progress(stage: str, fraction: float) -> None:
    """Discard a progress update."""
