"""User-requested changes: exclusions, splits and drops.

Each function runs inside the transaction of its `writer`. `import methylhouse` loads this module for `DropResult`, so
the imports that need DuckDB are lazy.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.messages import Option, render_message
lazy from methylhouse.warehouse import loads, run_history, runs
lazy from methylhouse.warehouse.connection import Connection
lazy from methylhouse.warehouse.subjects import Subjects
lazy from methylhouse.warehouse.writer import Writer

DEFAULT_FRACTION = 0.7
_SAME_RULE_CONDITION = "cohort = ? AND (_store.sample_key(cohort, id) = _store.sample_key(cohort, ?) OR condition = ?)"


@dataclass(frozen=True)
class DropResult:
    """What a drop deleted. `str(result)` is the text that the command prints.

    Attributes:
        kind: The kind of target.
        name: The comma-separated run IDs, split name, source, reference kind or cohort name.
        load_count: The number of loaded files whose data was deleted.
        run_count: The number of runs deleted.
    """

    kind: Literal["run", "split", "source", "reference", "cohort"]
    name: str
    load_count: int = 0
    run_count: int = 0

    def __str__(self) -> str:
        return render_message(self)


def add_exclusions(
    writer: Writer, cohort: str, ids: Sequence[str], where: str | None, reason: str, *, is_synced: bool = False
) -> dict[str, int]:
    """Store exclusion rules, replacing the reason of any that already exist.

    Args:
        writer: The open commit.
        cohort: The cohort's name.
        ids: Patient, sample or aliquot IDs. Each must occur in the cohort.
        where: A SQL condition on the cohort's patients and samples.
        reason: Non-blank text, stored with each rule.
        is_synced: Whether a sync creates the rules, and may prune them.

    Returns:
        The cohort's totals of excluded `patients` and `samples`.
    """
    rules = _build_exclusion_rules(writer, cohort, ids, where)
    if not reason.strip():
        raise UsageError("An exclusion needs a reason.")
    for identifier, condition in rules:
        writer.delete_rows("_store.exclusion_rules", _SAME_RULE_CONDITION, [cohort, identifier, condition])
        rule = {"cohort": cohort, "id": identifier, "condition": condition, "reason": reason, "is_synced": is_synced}
        writer.insert_rows("_store.exclusion_rules", [rule])
    writer.apply_cohort_rules(cohort)
    matched_keys = writer.fetch_column(
        "SELECT _store.sample_key(cohort, rule) FROM _store.excluded WHERE cohort = ?", [cohort]
    )
    unmatched_ids = [
        identifier
        for identifier in ids
        if writer.fetch_value("SELECT _store.sample_key(?, ?)", [cohort, identifier]) not in matched_keys
    ]
    if unmatched_ids:
        valid_ids = writer.fetch_column(
            "SELECT unnest([patient_id, sample_id]) FROM _store.mentions WHERE cohort = ?", [cohort]
        )
        raise UnknownNameError(f"patient or sample of cohort {cohort}", unmatched_ids[0], filter(None, valid_ids))
    return _count_excluded(writer, cohort)


def remove_exclusions(writer: Writer, cohort: str, ids: Sequence[str], where: str | None) -> dict[str, int]:
    """Delete the exclusion rules of `cohort` that were stored with these `ids` or this `where`.

    Returns:
        The cohort's remaining totals of excluded `patients` and `samples`.

    Raises:
        UnknownNameError: One of the rules does not exist.
    """
    for identifier, condition in _build_exclusion_rules(writer, cohort, ids, where):
        deleted_count = writer.delete_rows(
            "_store.exclusion_rules", _SAME_RULE_CONDITION, [cohort, identifier, condition]
        )
        if not deleted_count:
            stored_rules = writer.fetch_column(
                "SELECT coalesce(id, condition) FROM _store.exclusion_rules WHERE cohort = ?", [cohort]
            )
            raise UnknownNameError("exclusion", identifier or condition, stored_rules)
    writer.apply_cohort_rules(cohort)
    return _count_excluded(writer, cohort)


def has_manual_exclusion(connection: Connection, cohort: str, identifier: str | None, condition: str | None) -> bool:
    """Test whether `cohort` has a rule for `identifier`, in any spelling, or for `condition` that no sync created."""
    query = f"FROM _store.exclusion_rules WHERE {_SAME_RULE_CONDITION} AND NOT is_synced"
    return bool(connection.fetch_rows(query, [cohort, identifier, condition]))


def _build_exclusion_rules(
    writer: Writer, cohort: str, ids: Sequence[str], where: str | None
) -> list[tuple[str | None, str | None]]:
    """Return (ID, condition) pairs, each with exactly one element set."""
    writer.require_cohort(cohort)
    if not ids and not where:
        raise UsageError(t"Name the patients or samples, or give a condition with {Option('where')}.")
    rules: list[tuple[str | None, str | None]] = [(identifier, None) for identifier in ids]
    if where:
        rules.append((None, where))
    return rules


def _count_excluded(writer: Writer, cohort: str) -> dict[str, int]:
    query = "SELECT (SELECT count(*) FROM _store.all_{0} WHERE cohort = $1) - count(*) FROM main.{0} WHERE cohort = $1"
    return {view: writer.fetch_value(query.format(view), [cohort]) for view in ("patients", "samples")}


def create_split(
    writer: Writer,
    cohort: str,
    name: str,
    fraction: float | None,
    stratify: list[str],
    seed: int,
    query: str | None,
    *,
    is_synced: bool = False,
) -> dict[str, int]:
    """Store a split rule and assign the cohort's patients to its parts.

    Args:
        writer: The open commit.
        cohort: The cohort's name.
        name: A name that no split of the cohort has.
        fraction: The training fraction, in (0, 1). None is `DEFAULT_FRACTION`.
        stratify: Columns within whose levels the fraction is maintained.
        seed: The seed of the hash that orders patients.
        query: A SELECT that returns patient_id and part, in place of `fraction` and `stratify`.
        is_synced: Whether a sync creates the split, and may redraw or prune it.

    Returns:
        The number of patients in each part.
    """
    writer.require_cohort(cohort)
    if name in Subjects(writer, cohort).splits or not name.strip():
        raise UsageError(f"Cohort {cohort} already has a split named {name!r}. Choose another name, or drop it first.")
    if query and (fraction is not None or stratify):
        raise UsageError("A split is defined by a query or by a fraction, not both.")
    if fraction is not None and not 0 < fraction < 1:
        raise UsageError(t"{Option('fraction')} must be between 0 and 1, not {fraction}.")
    fraction = None if query else fraction or DEFAULT_FRACTION
    rule = {"cohort": cohort, "split": name, "fraction": fraction, "stratify": stratify, "seed": seed, "query": query}
    writer.insert_rows("_store.split_rules", [rule | {"is_synced": is_synced}])
    writer.apply_cohort_rules(cohort)
    sizes_query = "SELECT part, count(*) FROM main.splits WHERE cohort = ? AND split = ? GROUP BY part ORDER BY part"
    part_sizes = dict(writer.fetch_rows(sizes_query, [cohort, name]))
    if not part_sizes:
        raise UsageError(f"The split assigns no patient of cohort {cohort}.")
    return part_sizes


def drop_target(
    writer: Writer,
    cohort: str | None,
    source: str | None,
    split: str | None,
    reference: str | None,
    run_keys: Sequence[int | str] | None,
    *,
    stale: bool = False,
    superseded: bool = False,
) -> DropResult:
    """Delete runs, or one split, source, kind of reference or cohort.

    Args:
        writer: The open commit.
        cohort: The scope of `source`, `split`, `stale` and `superseded`. On its own, the cohort to delete, with its
            runs and rules.
        source: A loaded file, directory or URL.
        split: The name of a user-defined split.
        reference: A kind of reference. With `source`, only that file of it.
        run_keys: Run IDs or names.
        stale: As in `run_history.find_obsolete_runs`.
        superseded: Likewise.

    Raises:
        UsageError: The arguments do not identify exactly one existing target.
    """
    if cohort is not None:
        writer.require_cohort(cohort)
    target_count = sum(target is not None for target in (run_keys, split, source or reference)) + (stale or superseded)
    if target_count == 0 and cohort is not None:
        return _drop_cohort(writer, cohort)
    if target_count != 1 or (reference and cohort):
        raise UsageError(
            t"Name one target to drop: {Option('run')}, {Option('stale', True)} or {Option('superseded', True)}, "
            t"{Option('reference')}, {Option('source')}, "
            t"{Option('split')} with {Option('cohort')}, or {Option('cohort')} alone."
        )
    if run_keys is not None:
        return _drop_runs(writer, sorted({runs.resolve_run_id(writer, key) for key in run_keys}))
    if stale or superseded:
        return _drop_runs(writer, run_history.find_obsolete_runs(writer, cohort, stale=stale, superseded=superseded))
    if split is not None:
        return _drop_split(writer, cohort, split)
    load_ids = _find_load_ids(writer, cohort, source, reference)
    loads.drop_loads(writer, load_ids)
    return DropResult("source" if source else "reference", str(source or reference), load_count=len(load_ids))


def _drop_runs(writer: Writer, run_ids: Sequence[int]) -> DropResult:
    runs.remove_runs(writer, run_ids)
    return DropResult("run", ", ".join(map(str, run_ids)), run_count=len(run_ids))


def _drop_split(writer: Writer, cohort: str | None, split: str) -> DropResult:
    stored_splits = writer.fetch_column("SELECT split FROM _store.split_rules WHERE cohort = ?", [cohort])
    if split not in stored_splits:
        raise UnknownNameError(f"user-defined split of cohort {cohort}", split, stored_splits)
    for table in ("_store.split_rules", "_store.split_members"):
        writer.delete_rows(table, "cohort = ? AND split = ?", [cohort, split])
    return DropResult("split", split)


def _drop_cohort(writer: Writer, cohort: str) -> DropResult:
    load_ids = _find_load_ids(writer, cohort, source=None, reference=None)
    loads.remove_loads(writer, load_ids)
    run_ids = writer.fetch_column("SELECT run_id FROM _store.studied_cohorts WHERE cohort = ? ORDER BY 1", [cohort])
    runs.remove_runs(writer, run_ids)
    for table in ("_store.exclusion_rules", "_store.split_rules", "_store.split_members", "_store.verbatim_cohorts"):
        writer.delete_rows(table, "cohort = ?", [cohort])
    return DropResult("cohort", cohort, load_count=len(load_ids), run_count=len(run_ids))


def _find_load_ids(writer: Writer, cohort: str | None, source: str | None, reference: str | None) -> list[int]:
    records = [record for record in writer.fetch_records("FROM main.loads") if cohort in (None, record["cohort"])]
    if reference is not None:
        loaded_kinds = {record["kind"] for record in records if record["cohort"] is None}
        if reference not in loaded_kinds:
            raise UnknownNameError("loaded reference", reference, loaded_kinds)
        records = [record for record in records if record["kind"] == reference]
    if source:
        spellings = {source, str(Path(source).expanduser().resolve())}
        matches = [record for record in records if spellings & {record["source"], record["path"]}]
        if not matches:
            raise UnknownNameError("source", source, {record["source"] for record in records})
        if len({record["cohort"] for record in matches}) > 1:
            raise UsageError(t"{source} is loaded into several cohorts. Select one with {Option('cohort')}.")
        records = matches
    return [record["load_id"] for record in records]
