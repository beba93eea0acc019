"""The loading phase of a sync. Each source is parsed and then applied; a failure affects no other source."""

import copy
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, fields
from typing import Any

from methylhouse.ingest.changes import find_changes
from methylhouse.ingest.loading import StagedLoad, open_designs
from methylhouse.ingest.options import ADDRESSES_KIND, IDAT_KIND, SAMPLE_SHEET_KIND, Options, get_source_kind
from methylhouse.ingest.services.errors import DownloadRequiredError, NotPublishedError
from methylhouse.ingest.services.remote import Offer
from methylhouse.ingest.shrinkage import reject_shrinkage
from methylhouse.ingest.summary import Progress
from methylhouse.operations.config_file import SourceConfig
from methylhouse.operations.declared_sources import DeclaredSource
from methylhouse.operations.results import StepReason, StepState, SyncStep, get_failure_outcome
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.errors import InputError, MethylhouseError
from methylhouse.warehouse.store import Store
from methylhouse.warehouse.writer import Writer

logger = logging.getLogger(__name__)

type LoadRecord = dict[str, Any]

_SOURCE_KEYS = frozenset(key.name for table in (SourceConfig, Options) for key in fields(table))


@dataclass(eq=False)
class SourceLoad:
    """The progress of one declared source through a sync.

    Attributes:
        source: The declared source.
        state: The state of its step so far.
        outcome: The outcome of its step so far.
        staged: Its parsed files, or None if none changed or parsing failed.
        files: The (kind, path) of its current files and of those that it no longer has.
        list_offers: Returns what its service publishes, once it is downloaded.
        design_loads: The loads of this sync whose address tables its IDAT files are processed with.
    """

    source: DeclaredSource
    state: StepState = "unchanged"
    outcome: object = ""
    staged: StagedLoad | None = None
    files: set[tuple[str, str]] = field(default_factory=set)
    list_offers: Callable[[], Sequence[Offer]] = tuple
    design_loads: Sequence[SourceLoad] = ()

    @property
    def step(self) -> SyncStep:
        """Its step for a sync report."""
        return SyncStep(self.source.label, self.state, self.outcome, _SOURCE_KEYS)

    def owns_record(self, record: LoadRecord) -> bool:
        """Test whether a row of `_store.loads` came from this source."""
        if record["cohort"] != self.source.cohort:
            return False
        owner_kinds = {get_source_kind(record), "study", *([IDAT_KIND] if record["kind"] == SAMPLE_SHEET_KIND else [])}
        has_same_name = record["source"] == self.source.name and self.source.kind in owner_kinds
        return has_same_name or _get_file_key(record) in self.files

    def apply_staged(self, writer: Writer, *, allow_shrink: bool, is_synced: bool) -> None:
        """Store the staged files in their own transaction, and set `state` and `outcome`. It may be called again."""
        assert self.staged
        if any(load.state == "failed" for load in self.design_loads):
            self.state, self.outcome = "failed", StepReason.BLOCKED_BY_FAILED_ADDRESSES
            return
        source, initial_summary = self.source, copy.deepcopy(self.staged.summary)
        guarded_files = {} if allow_shrink else {(source.cohort, *file): source.name for file in self.files}
        try:
            with writer.begin_transaction(), reject_shrinkage(writer, guarded_files):
                self.staged.apply_changes(
                    writer, replace=source.replace, allow_unmatched=source.allow_unmatched, is_synced=is_synced
                )
        except MethylhouseError as error:
            self.state, self.outcome = "failed", get_failure_outcome(error)
        else:
            self.state, self.outcome = "changed", self.staged.summary
        finally:
            self.staged.summary = initial_summary


@contextmanager
def stage_sources(
    store: Store, snapshot: Connection | None, sources: Sequence[DeclaredSource], progress: Progress | None
) -> Iterator[list[SourceLoad]]:
    """Download and parse the changed files of each source, without the writer lock.

    Args:
        store: The warehouse.
        snapshot: Its latest commit, or None if it does not exist yet.
        sources: The declared sources.
        progress: The progress callback.

    Yields:
        One load per source. Their temporary files are deleted when the block exits.
    """
    records = snapshot.fetch_records("FROM _store.loads") if snapshot else []
    loads = [SourceLoad(source) for source in sources]
    with ExitStack() as stack:
        for load in loads:
            logger.info("Checking the source %s", load.source.label)
            try:
                _stage_source(load, store, snapshot, records, loads, progress)
                if load.staged:
                    stack.enter_context(load.staged)
            except DownloadRequiredError:
                load.state, load.outcome = "planned", StepReason.DOWNLOAD_REQUIRED
            except Exception as error:  # a sync runs unattended, so even a bug must not stop the other sources
                was_never_published = isinstance(error, NotPublishedError) and not any(map(load.owns_record, records))
                load.state = "absent" if was_never_published and load.source.bundle else "failed"
                load.outcome = get_failure_outcome(error)
        # A project with no published part is misnamed or has moved.
        published_bundles = {load.source.bundle for load in loads if load.state != "absent"}
        for load in loads:
            if load.source.bundle not in published_bundles:
                load.state = "failed"
        yield loads


def _stage_source(
    load: SourceLoad,
    store: Store,
    snapshot: Connection | None,
    records: list[LoadRecord],
    all_loads: list[SourceLoad],
    progress: Progress | None,
) -> None:
    sources, notes, load.list_offers = load.source.resolve_files()
    design_loads = [other for other in all_loads if other.staged and other.source.kind == ADDRESSES_KIND]
    design_digests = None
    if design_loads and any(source.kind == IDAT_KIND for source in sources):
        with open_designs(store, [other.staged for other in design_loads if other.staged]) as designs:
            design_digests = designs.compute_digests()
        load.design_loads = design_loads
    changes = find_changes(snapshot, sources, design_digests=design_digests)
    files = {(file.source.stored_kind, str(file.path)) for file in (*changes.to_read, *changes.unchanged)}
    for other in all_loads:
        if other.source.cohort == load.source.cohort and (shared_files := other.files & files):
            _, path = min(shared_files)
            raise InputError(f"{path} is also a file of {other.source.name}. Declare it once.")
    # A study directory may have lost every file of one kind, and then has no source of that kind to compare with.
    missing_records = [record for record in records if load.owns_record(record) and _get_file_key(record) not in files]
    changes.vanished = list({record["load_id"]: record for record in (*changes.vanished, *missing_records)}.values())
    load.files = files | {_get_file_key(record) for record in changes.vanished}
    if changes.to_read or changes.vanished:
        load.staged = StagedLoad(store, changes, progress, [other.staged for other in all_loads if other.staged])
        load.staged.summary.notes += notes


def apply_sources(writer: Writer, loads: Sequence[SourceLoad], *, allow_shrink: bool, is_synced: bool) -> None:
    """Apply every staged load, retrying a failed one if another succeeded after it.

    The later load may have added data that the failed one required, or removed data that it conflicted with.
    """
    pending = [load for load in loads if load.staged]
    while pending:
        for load in pending:
            load.apply_staged(writer, allow_shrink=allow_shrink, is_synced=is_synced)
        failed = [load for load in pending if load.state == "failed"]
        has_success_after_failure = failed != pending[len(pending) - len(failed) :]
        pending = failed if has_success_after_failure else []


def _get_file_key(record: LoadRecord) -> tuple[str, str]:
    return record["kind"], record["path"]
