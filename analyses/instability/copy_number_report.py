"""The report section on MFA and copy number."""

from collections.abc import Iterator

from methylhouse.analyses.figures.basic import draw_points
from methylhouse.analyses.figures.style import create_axes
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.instability.copy_number import describe_correlations
from methylhouse.warehouse.runs import StoredRun


def build_copy_number_sections(run: StoredRun) -> Iterator[Section]:
    """Yield one section if `run` compared MFA with copy number."""
    tumors, correlations = run.read_table("copy_number"), run.read_table("copy_number_correlation")
    if tumors.empty:
        return
    figure, axes = create_axes("Fraction of the genome altered", "MFA")
    draw_points(axes, tumors.fraction_altered, tumors.mfa)
    text = (
        "The fraction altered is the share of the covered genome with an absolute log2 copy ratio above 0.2. "
        f"MFA rests on {len(run.read_table('genes')):,} scored genes, and reflects only the cytobands that they lie in."
    )
    items: list[Chart | DataTable] = [
        Chart("MFA against copy number", figure),
        DataTable("Spearman correlation", correlations),
    ]
    yield Section("Copy number", " ".join([*describe_correlations(correlations), text]), items)
