"""Deletion of loads, and the constraints that hold across loads."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from methylhouse.warehouse.assays import ASSAYS, Storage
from methylhouse.warehouse.errors import InputError
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.variant_files import LoadScope, exclude_combinable_pairs
from methylhouse.warehouse.writer import Writer

# Two aliquots of one sample are replicates if they have distinct names and the same unit, and either share a source
# or are each identified at aliquot level. So are two aliquots on different arrays, of which the larger is used.
# Any other pair is a duplicate profile.
_DUPLICATE_PROFILES_QUERY = """
    WITH profiles AS (
        SELECT *, _store.barcode(cohort, aliquot) AS barcode,
               regexp_matches(_store.barcode(cohort, aliquot), '^([^-]+-){3}.{7}') AS has_portion,
               _store.profile_part(assay, batch_id, unit) AS part
        FROM _store.all_aliquots
    )
    SELECT old.load_id, old.item, old.cohort, old.sample_id, old.assay, old.path AS old_path, new.path AS new_path,
           old.source AS old_source, new.load_id AS new_load_id,
           coalesce(old.barcode = new.barcode, old.aliquot = new.aliquot) AS is_same_aliquot
    FROM profiles old
    JOIN profiles new USING (cohort, assay, sample_id)
    WHERE old.load_id < new.load_id AND coalesce(old.platform = new.platform, true) AND old.part = new.part AND NOT (
        (coalesce(old.barcode, old.aliquot) <> coalesce(new.barcode, new.aliquot)
         -- Files in the UUID directories of one download are replicates, even if their barcodes are equal.
         OR (old.source = new.source AND len(old.file_keys) > 1 AND len(new.file_keys) > 1))
        AND old.unit IS NOT DISTINCT FROM new.unit
        AND (old.source = new.source OR (
            old.platform IS NOT DISTINCT FROM new.platform
            AND coalesce(old.has_portion, len(old.file_keys) > 0)
            AND coalesce(new.has_portion, len(new.file_keys) > 0))))
    ORDER BY old.sample_id"""


def remove_loads(writer: Writer, load_ids: Sequence[int]) -> None:
    """Delete every row that belongs to one of `load_ids`, and the batches that no other load uses."""
    if load_ids:
        for table in writer.list_tables_with_column("load_id"):
            writer.delete_rows(table, "load_id IN (SELECT unnest(?::INTEGER[]))", [list(load_ids)])
        _remove_unused_batches(writer)


def drop_loads(writer: Writer, load_ids: Sequence[int]) -> None:
    """Remove `load_ids`, and restore each profile that they replaced and that no remaining load replaces."""
    remove_loads(writer, load_ids)
    if replacements := _clear_replacements(writer):
        pairs = _find_duplicate_profiles(writer)
        _record_replacements(writer, [pair for pair in pairs if _get_replacement(pair) in replacements])


def enforce_single_profile(
    writer: Writer, scope: LoadScope, *, replace: bool, restored_load_ids: Collection[int] = ()
) -> int:
    """Ensure that each sample has at most one profile per assay.

    A replaced aliquot stays stored. It is restored once no later load has a profile of its sample.

    Args:
        writer: The open commit, with the new loads inserted.
        scope: The current load, whose mutation files are combined.
        replace: Mark the older of two profiles as replaced instead of raising.
        restored_load_ids: Loads that were stored again under their IDs. Later loads replace them without `replace`.

    Returns:
        The number of aliquots that are newly replaced.

    Raises:
        InputError: A sample has two profiles, and `replace` is False.
    """
    replacements = _clear_replacements(writer)
    replaced_keys = {(load_id, item) for load_id, item, _ in replacements}
    stored_ids = set(writer.fetch_column("SELECT load_id FROM _store.loads"))
    orphaned_keys = {(load_id, item) for load_id, item, new_load_id in replacements if new_load_id not in stored_ids}
    duplicates, undecided_pairs = [], []
    for pair in _find_duplicate_profiles(writer):
        is_reloaded_replacement = _get_aliquot_key(pair) in orphaned_keys and pair["new_load_id"] in scope.load_ids
        if _get_replacement(pair) in replacements or is_reloaded_replacement or pair["load_id"] in restored_load_ids:
            duplicates.append(pair)
            replaced_keys.add(_get_aliquot_key(pair))
        else:
            undecided_pairs.append(pair)
    duplicates += exclude_combinable_pairs(writer, undecided_pairs, scope, replace=replace)
    new_duplicates = [pair for pair in duplicates if _get_aliquot_key(pair) not in replaced_keys]
    if new_duplicates and not replace:
        example = new_duplicates[0]
        sample_count = len({duplicate["sample_id"] for duplicate in new_duplicates})
        count_suffix = f" (and {sample_count - 1:,} more)" if sample_count > 1 else ""
        is_variants = ASSAYS[example["assay"]].storage is Storage.VARIANTS
        union_hint = " Files of one genome build that are loaded together are combined." if is_variants else ""
        raise InputError(
            t"sample {example['sample_id']}{count_suffix} of cohort {example['cohort']} already has {example['assay']} "
            t"from {example['old_path']}. Pass {Option('replace', True)} to use the new file for these samples, "
            t"or load it into another cohort.{union_hint}",
            path=Path(example["new_path"]),
        )
    _record_replacements(writer, duplicates)
    return len(set(map(_get_aliquot_key, new_duplicates)))


def require_one_genome(writer: Writer) -> None:
    """Raise `InputError` if the loads in `writer` state more than one genome build."""
    builds = writer.fetch_rows(
        "SELECT genome, arg_min(path, load_id) FROM _store.loads WHERE genome NOT NULL GROUP BY 1 ORDER BY min(load_id)"
    )
    if len(builds) > 1:
        (old_genome, old_path), (new_genome, new_path) = builds[:2]
        raise InputError(
            f"{new_path} is on {new_genome}, but this warehouse is on {old_genome} ({old_path}). "
            f"Load the {old_genome} version, or keep {new_genome} in another warehouse."
        )


def _find_duplicate_profiles(writer: Writer) -> list[dict[str, Any]]:
    # Exclusions and splits wait for the final refresh, so that no split assigns the patient of a replaced aliquot.
    writer.refresh_derived_tables(apply_rules=False)
    return writer.fetch_records(_DUPLICATE_PROFILES_QUERY)


def _get_aliquot_key(pair: dict[str, Any]) -> tuple[int, int]:
    return pair["load_id"], pair["item"]


def _get_replacement(pair: dict[str, Any]) -> tuple[int, int, int]:
    """Return the row of `_store.replacements` that resolves a pair of duplicate profiles."""
    return pair["load_id"], pair["item"], pair["new_load_id"]


def _clear_replacements(writer: Writer) -> set[tuple[int, int, int]]:
    """Delete every row of `_store.replacements`, and return them."""
    replacements = set(writer.fetch_rows("FROM _store.replacements"))
    if replacements:
        writer.delete_rows("_store.replacements", "true")
    return replacements


def _record_replacements(writer: Writer, pairs: Sequence[dict[str, Any]]) -> None:
    columns = ("load_id", "item", "replacement_load_id")
    rows = [dict(zip(columns, _get_replacement(pair), strict=True)) for pair in pairs]
    writer.insert_rows("_store.replacements", rows)


def _remove_unused_batches(writer: Writer) -> None:
    batch_ids = writer.fetch_column("SELECT batch_id FROM _store.batches ANTI JOIN _store.aliquots USING (batch_id)")
    for batch_id in batch_ids:
        for table in ("_store.matrix", "_store.batches"):
            writer.delete_rows(table, "batch_id = ?", [batch_id])
