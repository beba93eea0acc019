"""Comparison of what a service publishes with what the warehouse stores from it."""

from collections import Counter
from collections.abc import Sequence

from methylhouse.operations.results import PlatformCoverage
from methylhouse.operations.source_loader import SourceLoad
from methylhouse.warehouse.connection import Connection

_ALIQUOTS_SQL = "SELECT assay, path, sample_id, used FROM _store.all_aliquots WHERE cohort = ? AND source = ?"


def count_coverage(connection: Connection | None, loads: Sequence[SourceLoad]) -> list[PlatformCoverage]:
    """Count the offered, loaded and used aliquots of each assay and platform that `loads` downloaded.

    Args:
        connection: The latest commit, or None if the warehouse does not exist.
        loads: The sources of a finished fetch, including those that were downloaded but not stored.
    """
    coverage = []
    for load in loads:
        offers = load.list_offers()
        parameters = [load.source.cohort, load.source.name]
        aliquots = connection.fetch_records(_ALIQUOTS_SQL, parameters) if connection and offers else []
        for offer in offers:
            paths = {str(path.parent.resolve() / path.name) for path in offer.paths}
            sample_ids = set(offer.sample_ids)
            matches = [row for row in aliquots if row["path"] in paths or row["sample_id"] in sample_ids]
            aliquots = [row for row in aliquots if row["path"] not in paths and row["sample_id"] not in sample_ids]
            used_count = sum(row["used"] for row in matches)
            coverage.append(
                PlatformCoverage(offer.assay, offer.platform, offer.aliquot_count, len(matches), used_count)
            )
        # The remaining aliquots are columns of a supplementary table whose names match no listed sample.
        used_counts = Counter(row["assay"] for row in aliquots if row["used"])
        for assay, loaded_count in Counter(row["assay"] for row in aliquots).items():
            coverage.append(PlatformCoverage(assay, None, None, loaded_count, used_counts[assay]))
    return coverage
