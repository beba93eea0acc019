"""The references that lists are tested against: gene sets, region sets and probe positions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import IntArray
from methylhouse.analyses.framework.dependencies import Dependency
from methylhouse.warehouse.errors import UnknownNameError

ISLAND_COLLECTION = "island relation"
_ALL_COLLECTIONS = "all"


class QueryRunner(Protocol):
    """Runs a query on the public views, as `Inputs.run_query` does."""

    def __call__(self, sql: str, /, *, reads: Iterable[Dependency]) -> pd.DataFrame: ...


@dataclass(frozen=True)
class FeatureSets:
    """Sets of genes or probes, with their memberships in coordinate format.

    Attributes:
        labels: One row per set, with the columns that identify it.
        features: The unique feature names.
        set_indexes: The row of `labels` of each membership.
        feature_indexes: The index into `features` of each membership.
    """

    labels: pd.DataFrame
    features: pd.Index
    set_indexes: IntArray
    feature_indexes: IntArray

    @classmethod
    def from_frame(cls, rows: pd.DataFrame) -> Self:
        """Convert a frame with one row per set, whose column `members` holds arrays of feature names."""
        feature_indexes, features = pd.factorize(np.concatenate([np.empty(0, object), *rows.members]))
        set_indexes = np.repeat(np.arange(len(rows)), [len(members) for members in rows.members])
        return cls(rows.drop(columns="members"), pd.Index(features), set_indexes, feature_indexes)

    def restrict_to_background(self, background: pd.Index, min_size: int, max_size: int) -> FeatureSets:
        """Intersect each set with `background`, and drop those whose size is then outside [min_size, max_size]."""
        feature_indexes = background.get_indexer(self.features)[self.feature_indexes]
        in_background = feature_indexes >= 0
        sizes = np.bincount(self.set_indexes[in_background], minlength=len(self.labels))
        set_mask = (sizes >= min_size) & (sizes <= max_size)
        membership_mask = in_background & set_mask[self.set_indexes]
        new_set_indexes = np.cumsum(set_mask) - 1
        return FeatureSets(
            self.labels[set_mask].reset_index(drop=True),
            background,
            new_set_indexes[self.set_indexes[membership_mask]],
            feature_indexes[membership_mask],
        )


class Annotation:
    """The loaded references. Each is queried on first use, so a run depends only on those that it uses.

    Args:
        run_query: Runs a query and records its dependencies.
        collections: The names of the gene-set and region collections to use, or `all`.

    Raises:
        UnknownNameError: One of `collections` is not loaded.
    """

    def __init__(self, run_query: QueryRunner, collections: Sequence[str] = (_ALL_COLLECTIONS,)) -> None:
        self._run_query, self._collections = run_query, collections
        if requested_names := set(collections) - {_ALL_COLLECTIONS}:
            loaded_names = run_query(
                "SELECT collection FROM gene_sets UNION SELECT collection FROM probe_regions",
                reads=[Dependency.GENE_SETS, Dependency.REGIONS],
            ).collection
            if unknown_names := requested_names - set(loaded_names):
                raise UnknownNameError("collection", min(unknown_names), loaded_names)

    @classmethod
    def from_untracked_query(cls, fetch_frame: Callable[[str], pd.DataFrame]) -> Self:
        """Use every collection outside a run, where `fetch_frame` records no dependencies."""
        return cls(lambda sql, *, reads: fetch_frame(sql))

    @cached_property
    def gene_sets(self) -> FeatureSets:
        """The gene sets, labeled by collection, set_id and description."""
        sql = """SELECT collection, set_id, min(description) AS description, list(DISTINCT gene) AS members
                 FROM gene_sets GROUP BY 1, 2 ORDER BY 1, 2"""
        return FeatureSets.from_frame(self._query_collections(sql, Dependency.GENE_SETS))

    @cached_property
    def region_sets(self) -> FeatureSets:
        """The probe sets, labeled by collection and region_set. North and south shores, and shelves, are pooled."""
        islands = self._run_query(
            f"""SELECT '{ISLAND_COLLECTION}' AS collection, regexp_replace(island_relation, '^[NS]_', '') AS region_set,
                       list(probe_id) AS members
                FROM probes WHERE island_relation IS NOT NULL GROUP BY 2 ORDER BY 2""",
            reads=[Dependency.PROBES],
        )
        regions = self._query_collections(
            "SELECT collection, region_set, list(probe_id) AS members FROM probe_regions GROUP BY 1, 2 ORDER BY 1, 2",
            Dependency.REGIONS,
        )
        return FeatureSets.from_frame(pd.concat([islands, regions], ignore_index=True))

    @cached_property
    def probes_by_position(self) -> pd.Index:
        """The IDs of the annotated probes, in genomic order."""
        sql = "SELECT probe_id FROM probes WHERE pos IS NOT NULL ORDER BY chrom, pos, probe_id"
        return pd.Index(self._run_query(sql, reads=[Dependency.PROBES]).probe_id, dtype=object)

    @cached_property
    def intervals(self) -> pd.DataFrame:
        """The BED intervals: rows of the view `regions`."""
        return self._query_collections("FROM regions", Dependency.REGIONS)

    @cached_property
    def nearest_gene(self) -> pd.Series:
        """The nearest gene by probe ID. With one gene per probe, a CpG in a cluster of related genes counts once."""
        links = self._run_query("SELECT probe_id, gene FROM probe_genes WHERE nearest", reads=[Dependency.PROBE_GENES])
        return links.set_index("probe_id").gene.astype("category")

    @cached_property
    def probe_positions(self) -> pd.DataFrame:
        """By probe ID: chrom, pos, the nearest gene, and that gene's nearest tss."""
        return self._run_query(
            """SELECT p.probe_id, p.chrom, p.pos, g.gene, arg_min(t.tss, (abs(t.tss - p.pos), t.tss)) AS tss
               FROM probes p
               LEFT JOIN (FROM probe_genes WHERE nearest) g USING (probe_id)
               LEFT JOIN tss t ON t.gene = g.gene AND t.chrom = p.chrom
               WHERE p.pos IS NOT NULL GROUP BY ALL""",
            reads=[Dependency.PROBE_GENES],  # It includes the references behind `probes` and `tss`.
        ).set_index("probe_id")

    def _query_collections(self, sql: str, dependency: Dependency) -> pd.DataFrame:
        rows = self._run_query(sql, reads=[dependency])
        return rows if _ALL_COLLECTIONS in self._collections else rows[rows.collection.isin(self._collections)]
