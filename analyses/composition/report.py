"""The report of `composition`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from methylhouse.analyses.composition.fit import MIN_FIT_CORRELATION
from methylhouse.analyses.figures.basic import draw_boxes, draw_points, draw_scatter
from methylhouse.analyses.figures.style import FULL_WIDTH_INCHES, assign_group_colors, create_axes, create_panels
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.preprocessing.prepare import describe_preprocessing
from methylhouse.warehouse.runs import StoredRun

_METHOD_DESCRIPTIONS = frozendict(
    robust="Huber regression with an intercept; negative coefficients were set to zero and the rest scaled to "
    "sum to one (robust partial correlations)",
    constrained="least squares, with fractions that are not negative and sum to one (constrained projection)",
)


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield the sections on the fractions of `run` and on their goodness of fit."""
    fractions, samples = run.read_table("fractions"), run.read_table("samples").fillna({"tissue": "unknown"})
    if fractions.empty:
        yield Section("Samples", items=[DataTable("Probes of the reference in each sample", samples.dropna(axis=1))])
        return
    fraction_matrix = fractions.pivot(index="sample_id", columns="cell_type", values="fraction")
    fraction_matrix = fraction_matrix[fraction_matrix.mean().sort_values(ascending=False).index]
    fitted_samples = samples.set_index("sample_id").loc[fraction_matrix.index]
    yield _build_fractions_section(fraction_matrix, fitted_samples)
    yield _build_fit_section(samples, fitted_samples)


def _build_fractions_section(fraction_matrix: pd.DataFrame, samples: pd.DataFrame) -> Section:
    charts = [
        Chart("Each sample's mixture", _plot_stacked_fractions(fraction_matrix)),
        Chart("Fractions by tissue", _plot_fractions_by_tissue(fraction_matrix, samples.tissue)),
    ]
    if samples.purity.count() > 2 and samples.purity.nunique() > 1:
        figure = _plot_fractions_against_purity(fraction_matrix, samples.purity)
        charts.append(Chart("Fractions against the stated purity", figure))
    return Section("Cell fractions", items=[*charts, DataTable("Fractions", fraction_matrix.reset_index())])


def _build_fit_section(samples: pd.DataFrame, fitted_samples: pd.DataFrame) -> Section:
    figure, axes = create_axes("Correlation with the fitted mixture", "Root mean square error")
    draw_scatter(axes, fitted_samples.r, fitted_samples.rmse, fitted_samples.tissue)
    text = (
        "Fractions always sum to one, even in a sample that resembles no reference cell type. "
        f"They are unreliable where r is below {MIN_FIT_CORRELATION:g}."
    )
    table = DataTable("Samples, the worst fit first", samples.sort_values("r", na_position="first"))
    return Section("Fit", text, [Chart("Fit of each sample", figure), table])


def _plot_stacked_fractions(fraction_matrix: pd.DataFrame) -> Figure:
    sample_count, cell_types = len(fraction_matrix), fraction_matrix.columns
    figure, axes = create_axes(f"{sample_count:,} samples", "Fraction", width=FULL_WIDTH_INCHES, height=3)
    sorted_fractions = fraction_matrix.sort_values(cell_types[0]).to_numpy()
    layers = np.r_[sorted_fractions, sorted_fractions[-1:]].T  # The repeated row closes the last step.
    colors = list(assign_group_colors(cell_types).values())
    axes.stackplot(range(sample_count + 1), layers, labels=cell_types, colors=colors, step="post", rasterized=True)
    axes.set(xlim=(0, sample_count), ylim=(0, 1), xticks=[])
    figure.legend(loc="outside right upper")
    return figure


def _plot_fractions_by_tissue(fraction_matrix: pd.DataFrame, tissues: pd.Series) -> Figure:
    figure, panels = create_panels(fraction_matrix.shape[1])
    for axes, (cell_type, fractions) in zip(panels, fraction_matrix.items(), strict=True):
        draw_boxes(axes, fractions, tissues)
        axes.set(title=cell_type, ylabel="Fraction")
    return figure


def _plot_fractions_against_purity(fraction_matrix: pd.DataFrame, purity: pd.Series) -> Figure:
    figure, panels = create_panels(fraction_matrix.shape[1])
    for axes, (cell_type, fractions) in zip(panels, fraction_matrix.items(), strict=True):
        draw_points(axes, purity, fractions)
        has_variance = fractions[purity.notna()].nunique() > 1
        title = f"{cell_type}, r = {fractions.corr(purity):.2f}" if has_variance else cell_type
        axes.set(title=title, xlabel="Purity", ylabel="Fraction")
    return figure


def describe_methods(run: StoredRun) -> str:
    """Return the methods paragraph of `run`."""
    params = run.params
    return (
        f"{describe_preprocessing(params)} Each sample with at least {params['min_probes']} of the reference's probes "
        f"was fitted on those to the betas of the pure cell types by {_METHOD_DESCRIPTIONS[params['method']]}."
    )
