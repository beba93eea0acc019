"""Differences between a configuration and the warehouse: missing exclusions and splits, and undeclared data."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial

from methylhouse.operations.config_file import Config, ExclusionConfig, SplitConfig
from methylhouse.operations.results import ExclusionOutcome, SplitOutcome, StepReason, SyncStep, get_failure_outcome
from methylhouse.operations.source_loader import SourceLoad
from methylhouse.warehouse import curation
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.errors import MethylhouseError, UsageError
from methylhouse.warehouse.loads import drop_loads
from methylhouse.warehouse.writer import Writer

_RULE_KEYS = frozenset(field.name for table in (ExclusionConfig, SplitConfig) for field in fields(table))
_MANUALLY_EXCLUDED_IDS_QUERY = """
    SELECT declared_id FROM unnest($1::VARCHAR[]) AS declared (declared_id)
    WHERE _store.sample_key($2, declared_id) IN (
        SELECT _store.sample_key(cohort, id) FROM _store.exclusion_rules WHERE cohort = $2 AND NOT is_synced)"""


@dataclass(frozen=True)
class Edit:
    """A pending change to the warehouse.

    Attributes:
        cohort: None for a reference.
        subject: The subject of its step in a sync report.
        write_change: Makes the change and returns the step's outcome.
        is_manual: Whether it would remove something that no sync created. It is then listed, and never applied.
    """

    cohort: str | None
    subject: str
    write_change: Callable[[Writer], object]
    is_manual: bool = False

    def apply_change(self, writer: Writer) -> SyncStep:
        """Make the change in its own transaction. An error rolls it back and gives a failed step."""
        try:
            with writer.begin_transaction():
                return SyncStep(self.subject, "changed", self.write_change(writer))
        except MethylhouseError as error:
            return SyncStep(self.subject, "failed", get_failure_outcome(error), _RULE_KEYS)


def find_missing_rules(connection: Connection | None, config: Config) -> Iterator[Edit]:
    """Yield an edit for each declared exclusion or split that is absent from the warehouse or differs there.

    Args:
        connection: A snapshot, or None if the warehouse does not exist yet.
        config: The parsed configuration.
    """
    stored_exclusions, stored_splits = [], []
    if connection:
        stored_exclusions = connection.fetch_rows(
            "SELECT cohort, coalesce(id, condition), reason FROM _store.exclusion_rules"
        )
        stored_splits = connection.fetch_rows(
            "SELECT cohort, split, fraction, stratify, seed, query FROM _store.split_rules"
        )
    for cohort, cohort_config in config.cohorts.items():
        for declared in cohort_config.exclusions:
            exclusion = _omit_manual_targets(connection, cohort, declared) if connection else declared
            if exclusion and any(
                (cohort, target, exclusion.reason) not in stored_exclusions for target in _list_targets(exclusion)
            ):
                subject = f"{cohort} exclusion, {exclusion.reason}"
                yield Edit(cohort, subject, partial(_add_exclusion, cohort, exclusion))
        for split in cohort_config.splits:
            fraction = None if split.query else split.fraction or curation.DEFAULT_FRACTION
            if (cohort, split.name, fraction, list(split.stratify), split.seed, split.query) not in stored_splits:
                yield Edit(cohort, f"{cohort} split, {split.name}", partial(_create_split, cohort, split))


def find_undeclared_rules(connection: Connection, config: Config) -> Iterator[Edit]:
    """Yield an edit that removes each exclusion or split of a declared cohort that `config` does not declare."""
    for cohort, cohort_config in config.cohorts.items():
        declared_targets = {target for exclusion in cohort_config.exclusions for target in _list_targets(exclusion)}
        exclusions = connection.fetch_rows(
            "SELECT id, condition FROM _store.exclusion_rules WHERE cohort = ?", [cohort]
        )
        for subject_id, where in exclusions:
            if (target := subject_id or where) not in declared_targets:
                is_manual = curation.has_manual_exclusion(connection, cohort, subject_id, where)
                remove_exclusion = partial(_remove_exclusion, cohort, subject_id, where)
                yield Edit(cohort, f"{cohort} exclusion, {target}", remove_exclusion, is_manual)
        declared_splits = {split.name for split in cohort_config.splits}
        splits = connection.fetch_rows("SELECT split, NOT is_synced FROM _store.split_rules WHERE cohort = ?", [cohort])
        for split_name, is_manual in splits:
            if split_name not in declared_splits:
                yield Edit(cohort, f"{cohort} split, {split_name}", partial(_drop_split, cohort, split_name), is_manual)


def find_undeclared_sources(connection: Connection, source_loads: Sequence[SourceLoad]) -> Iterator[Edit]:
    """Yield an edit that removes each undeclared source of a cohort, or kind of reference, that has a declared one."""

    def get_scope(cohort: str | None, kind: str) -> tuple[str | None, str | None]:
        return (cohort, None) if cohort else (None, kind)

    declared_scopes = {get_scope(load.source.cohort, load.source.kind) for load in source_loads}
    synced_load_ids = set(connection.fetch_column("FROM _store.synced_loads"))
    load_ids_by_source = defaultdict(list)
    for record in connection.fetch_records("FROM _store.loads ORDER BY load_id"):
        is_in_scope = get_scope(record["cohort"], record["kind"]) in declared_scopes
        if is_in_scope and not any(load.owns_record(record) for load in source_loads):
            is_manual = record["load_id"] not in synced_load_ids
            load_ids_by_source[record["cohort"], record["kind"], record["source"], is_manual].append(record["load_id"])
    for (cohort, kind, source, is_manual), load_ids in load_ids_by_source.items():
        yield Edit(cohort, f"{cohort or 'reference'} {kind}, {source}", partial(_drop_loads, load_ids), is_manual)


def _list_targets(exclusion: ExclusionConfig) -> list[str]:
    """Return the IDs and the condition, each of which is stored as one rule."""
    return [*exclusion.ids, exclusion.where] if exclusion.where else list(exclusion.ids)


def _omit_manual_targets(connection: Connection, cohort: str, exclusion: ExclusionConfig) -> ExclusionConfig | None:
    """Return `exclusion` without the IDs and condition that have a manual rule, or None if all have one."""
    manual_ids = connection.fetch_column(_MANUALLY_EXCLUDED_IDS_QUERY, [list(exclusion.ids), cohort])
    ids = tuple(subject_id for subject_id in exclusion.ids if subject_id not in manual_ids)
    where = None if curation.has_manual_exclusion(connection, cohort, None, exclusion.where) else exclusion.where
    return replace(exclusion, ids=ids, where=where) if ids or where else None


def _add_exclusion(cohort: str, exclusion: ExclusionConfig, writer: Writer) -> ExclusionOutcome:
    counts = curation.add_exclusions(writer, cohort, exclusion.ids, exclusion.where, exclusion.reason, is_synced=True)
    return ExclusionOutcome(counts, was_removed=False)


def _remove_exclusion(cohort: str, subject_id: str | None, where: str | None, writer: Writer) -> ExclusionOutcome:
    counts = curation.remove_exclusions(writer, cohort, [subject_id] if subject_id else [], where)
    return ExclusionOutcome(counts, was_removed=True)


def _create_split(cohort: str, split: SplitConfig, writer: Writer) -> SplitOutcome:
    is_synced = writer.fetch_value(
        "SELECT is_synced FROM _store.split_rules WHERE cohort = ? AND split = ?", [cohort, split.name]
    )
    exists = is_synced is not None
    if exists:
        if not is_synced:
            raise UsageError(
                f"The split {split.name} was created manually, with other settings, and a sync does not redraw it. "
                "Drop it first, or declare another name."
            )
        _drop_split(cohort, split.name, writer)
    part_sizes = curation.create_split(
        writer, cohort, split.name, split.fraction, list(split.stratify), split.seed, split.query, is_synced=True
    )
    return SplitOutcome(part_sizes, was_recreated=exists)


def _drop_split(cohort: str, split_name: str, writer: Writer) -> curation.DropResult:
    return curation.drop_target(writer, cohort, None, split_name, None, None)


def _drop_loads(load_ids: list[int], writer: Writer) -> StepReason:
    drop_loads(writer, load_ids)
    return StepReason.LOADS_DROPPED
