"""The queries for the genomic coordinates of probes and genes."""

from typing import NamedTuple

from methylhouse.analyses.framework.dependencies import Dependency
from methylhouse.warehouse.assays import FeatureType


class CoordinateQuery(NamedTuple):
    """A query with the columns `feature`, `chrom` and `pos`, and the data that it reads."""

    sql: str
    dependency: Dependency


COORDINATE_QUERIES = frozendict(
    {
        FeatureType.PROBE: CoordinateQuery(
            "SELECT probe_id AS feature, chrom, pos FROM main.probes", Dependency.PROBES
        ),
        FeatureType.GENE: CoordinateQuery(
            "SELECT gene AS feature, chrom, tss AS pos FROM main.genes", Dependency.GENES
        ),
    }
)
