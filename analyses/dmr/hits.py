"""The CpGs of the significant regions, for enrichment."""

from methylhouse.analyses.framework.result import Hits
from methylhouse.analyses.preprocessing.levels import split_hits_by_sign
from methylhouse.warehouse.runs import StoredRun


def list_hits(run: StoredRun) -> list[Hits]:
    """List the CpGs of significant regions by contrast and direction, with all tested CpGs as the background."""
    regions = run.read_table("regions").query("significant").set_index("region")
    probes = run.read_table("features")
    probes = probes.assign(effect=probes.region.map(regions.coefficient), significant=probes.region.isin(regions.index))
    return [
        hits
        for name, rows in probes.groupby("contrast", sort=False)
        for hits in split_hits_by_sign(rows, "cpg", f"higher regions, {name}", f"lower regions, {name}")
    ]
