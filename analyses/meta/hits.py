"""The significant features of a meta-analysis, for enrichment."""

from methylhouse.analyses.framework.result import Hits
from methylhouse.analyses.preprocessing.levels import split_hits_by_sign
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.runs import StoredRun


def list_meta_hits(run: StoredRun) -> list[Hits]:
    """List the significant features of `run`, which combines cohorts, by contrast and direction.

    Raises:
        UsageError: It did not combine tests of CpGs, promoters or genes.
    """
    if "level" not in run.params:
        raise UsageError(f"Run {run.run_id} has no combined list of CpGs or genes. Name a run of one cohort.")
    return [
        hits
        for name, rows in run.read_table("meta").fillna({"contrast": "combined"}).groupby("contrast")
        for hits in split_hits_by_sign(rows, run.params["level"], f"positive, {name}", f"negative, {name}")
    ]
