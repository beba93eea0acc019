"""The significant features of a scan, for enrichment."""

from methylhouse.analyses.framework.result import Hits
from methylhouse.analyses.preprocessing.levels import split_hits_by_sign
from methylhouse.warehouse.runs import StoredRun


def list_hits(run: StoredRun) -> list[Hits]:
    """List the significant features of `run` by the direction of their hazard ratio."""
    return split_hits_by_sign(run.read_table("features"), run.params["level"], "higher hazard", "lower hazard")
