"""The differential CpGs of a stored run, as input to enrichment."""

from methylhouse.analyses.framework.result import Hits
from methylhouse.warehouse.runs import StoredRun


def list_hits(run: StoredRun) -> list[Hits]:
    """List the CpGs of `run` that are hyper- and hypomethylated in the cases, with all tested probes as background."""
    differential = run.read_table("differential")
    tested_probes = list(differential.probe_id)
    is_higher_in_cases = differential.mean_case > differential.mean_control
    masks = {
        "hypermethylated": differential.selected & is_higher_in_cases,
        "hypomethylated": differential.selected & ~is_higher_in_cases,
    }
    return [
        Hits(name, "probe", list(differential.probe_id[mask]), tested_probes)
        for name, mask in masks.items()
        if mask.any()
    ]
