"""The rule by which several mutation files of one aliquot form one profile instead of conflicting."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from methylhouse.warehouse.assays import ASSAYS, Storage
from methylhouse.warehouse.connection import Connection

# `has_substitutions` is NULL for a file that has both substitutions and indels, or no alleles.
_FILE_CONTENTS_QUERY = """
    SELECT load_id, min(genome) AS genome,
           CASE WHEN bool_and(is_substitution) = bool_or(is_substitution) THEN bool_or(is_substitution) END
               AS has_substitutions
    FROM (SELECT load_id, genome, length(ref) = length(alt) AND '-' NOT IN (ref, alt) AS is_substitution
          FROM _store.variants WHERE load_id IN (SELECT unnest(?::INTEGER[])))
    GROUP BY load_id"""


@dataclass(frozen=True)
class LoadScope:
    """The extent of one load.

    Attributes:
        sources: The names of its sources, including those without a changed file.
        load_ids: The IDs of the files that it read.
    """

    sources: Collection[str]
    load_ids: Collection[int]


def exclude_combinable_pairs(
    connection: Connection, pairs: Sequence[dict[str, Any]], scope: LoadScope, *, replace: bool
) -> list[dict[str, Any]]:
    """Return the `pairs` of duplicate profiles that conflict.

    Two mutation files of one aliquot are combined if they are loaded together, or if one has only substitutions and
    the other only indels. Any other later file may be a revision, whose union with the original would be wrong. Files
    on different genome builds are never combined.

    Args:
        connection: The open commit.
        pairs: Records with `assay`, `is_same_aliquot`, `load_id` and `old_source` of the older file, and `new_load_id`.
        scope: The current load.
        replace: Whether the current load replaces other sources, even complementary ones.
    """
    candidates = [
        pair for pair in pairs if ASSAYS[pair["assay"]].storage is Storage.VARIANTS and pair["is_same_aliquot"]
    ]
    if not candidates:
        return list(pairs)
    load_pairs = {(pair["load_id"], pair["new_load_id"], pair["old_source"]) for pair in candidates}
    load_ids = [load_id for old_id, new_id, _ in load_pairs for load_id in (old_id, new_id)]
    contents = {load_id: values for load_id, *values in connection.fetch_rows(_FILE_CONTENTS_QUERY, [load_ids])}
    combinable_ids = set()
    for old_id, new_id, old_source in load_pairs:
        genomes, has_substitutions = zip(*(contents.get(key, (None, None)) for key in (old_id, new_id)), strict=True)
        is_complementary = not replace and set(has_substitutions) == {True, False}
        is_same_build = len(set(genomes) - {None}) <= 1
        was_accepted = new_id not in scope.load_ids
        if was_accepted or (is_same_build and (old_source in scope.sources or is_complementary)):
            combinable_ids.add((old_id, new_id))
    return [
        pair
        for pair in pairs
        if not (pair["is_same_aliquot"] and (pair["load_id"], pair["new_load_id"]) in combinable_ids)
    ]
