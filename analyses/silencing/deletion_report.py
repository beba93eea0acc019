"""The report section on methylation and deletion."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from methylhouse.analyses.figures.basic import draw_boxes
from methylhouse.analyses.figures.style import create_panels
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.silencing.deletions import DELETION_CAUSE
from methylhouse.warehouse.runs import StoredRun

_MAX_PANELS_PER_CAUSE = 3


def build_deletion_sections(run: StoredRun) -> Iterator[Section]:
    """Yield one section if `run` had copy number."""
    deletions, mechanisms = run.read_table("deletions"), run.read_table("mechanisms")
    if deletions.empty:
        return
    text = (
        f"Deletion could explain {(deletions.cause == DELETION_CAUSE).sum():,} of {len(deletions):,} candidate genes. "
        "A gene is deleted in a tumor if its call is a loss or a deep deletion. The betas of a deeply deleted promoter "
        "are background, so those tumors are counted but not tested."
    )
    chart = Chart("Expression by mechanism", _plot_mechanisms(deletions, mechanisms))
    tables = [
        DataTable("Candidate genes, given their copy number", deletions),
        DataTable("Tumors with both methylation and deletion", mechanisms[mechanisms.mechanism == "both"]),
    ]
    yield Section("Methylation or deletion", text, [chart, *(table for table in tables if len(table.rows))])


def describe_deletion_methods(run: StoredRun) -> str:
    """Return the methods of the check for deletions, or an empty string if `run` had no copy number."""
    if run.read_table("deletions").empty:
        return ""
    consequence = "was not counted as silenced" if run.params["copy_number"] == "adjust" else "was flagged"
    return (
        "Each candidate was tested again without deeply deleted tumors, adjusted for its log2 copy ratio, loss and "
        f"gain. A gene whose methylation went with lost copies, and that failed this test, {consequence}."
    )


def _plot_mechanisms(deletions: pd.DataFrame, mechanisms: pd.DataFrame) -> Figure:
    shown = deletions.sort_values("both_hits", ascending=False).groupby("cause").head(_MAX_PANELS_PER_CAUSE)
    figure, panels = create_panels(len(shown), height=3)
    for axes, (gene, cause) in zip(panels, zip(shown.gene, shown.cause, strict=True), strict=True):
        rows = mechanisms[mechanisms.gene == gene]
        draw_boxes(axes, rows.expression, rows.mechanism)
        axes.set(title=f"{gene}: {cause}", ylabel="Expression (log2)")
    return figure
