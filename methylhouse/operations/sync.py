"""Bringing a warehouse to the state that a configuration declares."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from methylhouse.ingest.summary import Progress
from methylhouse.operations import reruns, rules
from methylhouse.operations.config_file import Config
from methylhouse.operations.declared_sources import list_declared_sources
from methylhouse.operations.results import RunOutcome, StepReason, SyncReport, SyncStep, get_failure_outcome
from methylhouse.operations.source_loader import SourceLoad, apply_sources, stage_sources
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.errors import StoreError
from methylhouse.warehouse.store import Store
lazy from methylhouse.ingest.services.download import Downloader

logger = logging.getLogger(__name__)


class _UnsafePruneError(Exception):
    """A source failed after undeclared data was dropped, and it may have been that data's replacement."""


@dataclass
class Synchronizer:
    """The state of one sync. The options are those of `Warehouse.sync`.

    Attributes:
        store: The warehouse.
        config: The parsed configuration.
        base_directory: The directory against which the configuration's relative paths are resolved.
        is_manual: Whether the loads count as manual, as those of a fetch do, so that no sync prunes them.
    """

    store: Store
    config: Config
    base_directory: Path
    dry_run: bool = False
    prune: bool = False
    allow_shrink: bool = False
    progress: Progress | None = None
    is_manual: bool = False
    _runs: list[reruns.RunRecord] = field(default_factory=list, init=False)
    # Cohorts in which an exclusion or split was not applied. No analysis runs on them.
    _blocked_cohorts: set[str | None] = field(default_factory=set, init=False)

    def run_steps(self, report: SyncReport) -> list[SourceLoad]:
        """Load the sources, apply the rules and run the due analyses, appending each step to `report` when it ends.

        Returns:
            The finished load of each source. Their steps are the first of `report`, in the same order.
        """
        logger.info("Started: %s", report.title)
        tasks = reruns.list_run_tasks(self.config)
        with ExitStack() as stack:
            get_downloader = cache(lambda: stack.enter_context(self._create_downloader()))
            snapshot = stack.enter_context(self.store.open_snapshot() if self.store.exists() else nullcontext())
            platforms = snapshot.fetch_column("SELECT DISTINCT platform FROM _store.aliquots") if snapshot else []
            sources = list_declared_sources(self.config, self.base_directory, get_downloader, platforms)
            self._runs = reruns.read_runs(snapshot)
            current_run_ids = {run["run_id"] for run in self._runs if not run["stale"]}
            loads = stack.enter_context(stage_sources(self.store, snapshot, sources, self.progress))
            steps = self._apply_sources_and_rules(snapshot, loads)
        for step in steps:
            report.steps.append(replace(step, state="planned") if self.dry_run and step.state == "changed" else step)
        if newly_stale_ids := sorted(current_run_ids & {run["run_id"] for run in self._runs if run["stale"]}):
            report.steps.append(SyncStep("runs", "stale", ", ".join(map(str, newly_stale_ids))))
        for task in tasks:
            try:
                report.steps += self._run_task_if_due(task, loads)
            except Exception as error:  # a sync runs unattended, so even a bug must not stop the other runs
                report.steps.append(task.create_step("failed", get_failure_outcome(error)))
        logger.info("Finished: %s, %d changed, %d failed", report.title, len(report.changes), len(report.failures))
        return loads

    def _create_downloader(self) -> Downloader:
        downloads = self.config.downloads
        if downloads.cache:
            cache_directory = self.base_directory / Path(downloads.cache).expanduser()
        else:
            cache_directory = self.store.path.with_name("methylhouse-downloads")
        return Downloader(
            cache_directory,
            downloads.addresses,
            retries=downloads.retries,
            dry_run=self.dry_run,
            progress=self.progress,
        )

    def _apply_sources_and_rules(self, snapshot: Connection | None, loads: Sequence[SourceLoad]) -> list[SyncStep]:
        """Apply the sources, the rules and any pruning in one commit. Closes `snapshot` first."""
        edits = list(rules.find_missing_rules(snapshot, self.config))
        undeclared: list[rules.Edit] = []
        if snapshot:
            undeclared += rules.find_undeclared_rules(snapshot, self.config)
            undeclared += rules.find_undeclared_sources(snapshot, loads)
            snapshot.close()
        removals = [edit for edit in undeclared if not edit.is_manual]
        is_pruning = self.prune and not any(load.state in ("failed", "planned") for load in loads)
        try:
            try:
                steps = self._commit_changes(removals if is_pruning else [], loads, edits)
            except _UnsafePruneError:
                is_pruning = False
                steps = self._commit_changes([], loads, edits)
        except StoreError as error:
            is_pruning = False
            steps = [SyncStep("commit", "failed", get_failure_outcome(error))]
            self._blocked_cohorts = set(self.config.cohorts)
            for load in loads:
                if load.staged:
                    load.state, load.outcome = "failed", StepReason.COMMIT_FAILED
        if not is_pruning:
            reason = StepReason.PRUNE_BLOCKED if self.prune else StepReason.PRUNE_NOT_REQUESTED
            steps += [SyncStep(removal.subject, "undeclared", reason) for removal in removals]
        steps += [
            SyncStep(edit.subject, "undeclared", StepReason.CREATED_MANUALLY) for edit in undeclared if edit.is_manual
        ]
        return [*(load.step for load in loads), *steps]

    def _commit_changes(
        self, removals: list[rules.Edit], loads: Sequence[SourceLoad], edits: list[rules.Edit]
    ) -> list[SyncStep]:
        """Apply `removals`, `loads` and `edits` in that order, and return the steps of the removals and edits."""
        staged_loads = [load.staged for load in loads if load.staged]
        if not (removals or edits or staged_loads):
            return []
        for staged_load in staged_loads:
            staged_load.summary.dry_run = self.dry_run
        with self.store.begin_commit(dry_run=self.dry_run) as writer:
            removal_steps = [removal.apply_change(writer) for removal in removals]
            apply_sources(writer, loads, allow_shrink=self.allow_shrink, is_synced=not self.is_manual)
            if removals and any(load.state == "failed" for load in loads):
                raise _UnsafePruneError
            edit_steps = [edit.apply_change(writer) for edit in edits]
            runs = reruns.read_runs(writer)
        self._blocked_cohorts = {
            edit.cohort for edit, step in zip(edits, edit_steps, strict=True) if step.state == "failed"
        }
        self._runs = runs
        return removal_steps + edit_steps

    def _run_task_if_due(self, declared_task: reruns.RunTask, loads: Sequence[SourceLoad]) -> Iterator[SyncStep]:
        """Yield the task's step, or nothing if its last run is current."""
        if declared_task.is_for_all_cohorts:
            with self.store.open_snapshot() if self.store.exists() else nullcontext() as connection:
                names = connection.list_cohorts() if connection else []
            planned_names = self.config.cohorts if self.dry_run else ()
            declared_task = replace(declared_task, cohorts=tuple(sorted({*names, *planned_names})))
        source_states = {
            load.state
            for load in loads
            if declared_task.is_for_all_cohorts or load.source.cohort in (None, *declared_task.cohorts)
        }
        due_run = reruns.find_due_run(declared_task, self._runs)
        if due_run is None:
            if "planned" in source_states:
                yield declared_task.create_step("planned", StepReason.AWAITING_DOWNLOADS)
            return
        task = due_run.task
        if self._blocked_cohorts.intersection(task.cohorts):
            yield task.create_step("failed", StepReason.BLOCKED_BY_FAILED_RULE)
        elif task.name and "failed" in source_states:
            yield task.create_step("failed", StepReason.BLOCKED_BY_FAILED_SOURCE)
        elif self.dry_run:
            yield task.create_step("planned", RunOutcome(due_run.stale_run_id))
        else:
            yield reruns.execute_due_run(self.store, due_run)
            with self.store.open_snapshot() as connection:
                self._runs = reruns.read_runs(connection)
