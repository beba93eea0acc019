"""The significant features of a comparison, for enrichment."""

from methylhouse.analyses.framework.result import Hits
from methylhouse.analyses.preprocessing.levels import split_hits_by_sign
from methylhouse.warehouse.runs import StoredRun


def list_hits(run: StoredRun) -> list[Hits]:
    """List the significant features of `run` by contrast and direction."""
    level, contrasts = run.params["level"], run.read_table("contrasts")
    if len(contrasts):
        return [
            hits
            for name, rows in contrasts.groupby("contrast", sort=False)
            for hits in split_hits_by_sign(rows, level, f"higher, {name}", f"lower, {name}")
        ]
    if run.read_table("samples").value.notna().any():
        names = f"rising with {run.params['by']}", f"falling with {run.params['by']}"
    else:
        names = "higher in cases", "lower in cases"
    return split_hits_by_sign(run.read_table("features"), level, *names)
