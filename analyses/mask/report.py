"""The report of a batch mask."""

from collections.abc import Iterator

from methylhouse.analyses.figures.basic import draw_points, draw_scatter
from methylhouse.analyses.figures.style import GRAY, ORANGE, create_axes
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.preprocessing import prepare
from methylhouse.warehouse.runs import StoredRun


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield the principal components and, if one is associated with the batch, the probes that load on it."""
    components, samples, probes = (run.read_table(name) for name in ("components", "samples", "probes"))
    component = run.params["component"] or components.component[components.batch_share.argmax()]
    figure, axes = create_axes(f"Component {component}", f"Component {2 if component == 1 else 1}")
    draw_scatter(axes, samples.position, samples.other, samples.batch)
    yield Section("Components", items=[Chart("Samples by batch", figure), DataTable("Leading components", components)])
    if len(probes):
        figure, axes = create_axes(f"Loading on component {component}", "Share of variance between batches")
        for is_masked, rows in probes.groupby("masked"):
            label, color = ("masked", ORANGE) if is_masked else ("kept", GRAY)
            draw_points(axes, rows.loading, rows.batch_share, color=color, label=label)
        axes.legend(markerscale=3)
        table = DataTable("Masked probes", probes[probes.masked].drop(columns="masked"))
        yield Section("Probes", items=[Chart("Decomposed probes", figure), table])


def describe_methods(run: StoredRun) -> str:
    """Return the methods paragraph of `run`."""
    params = run.params
    batches = f"the values of {params['by']}" if params["by"] else f"the cohorts {' and '.join(run.cohorts)}"
    component = "the one of the first ten that differs most by batch"
    if params["component"]:
        component = f"component {params['component']}"
    text = (
        f"The batches were {batches}. {prepare.describe_preprocessing(params)} Of the probes with at most "
        f"{params['max_missing']:.0%} missing values, which were imputed with their cohort's median, the betas of the "
        f"{params['variable']:,} most variable were centered and decomposed into principal components. At most "
        f"{params['probes']:,} probes were masked: those with the largest absolute loadings on {component}."
    )
    if params["fdr"] < 1:
        text += f" The component and each probe had to differ between batches (F test, q ≤ {params['fdr']:g})."
    return text
