"""The figures of a silencing run."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from methylhouse.analyses.figures.basic import draw_bars, draw_boxes, draw_points, draw_roc_curves, draw_volcano
from methylhouse.analyses.figures.style import BLACK, BLUE, GRAY, ORANGE, create_axes, create_figure, create_panels
from methylhouse.analyses.silencing.calls import MIXTURE_CLASSIFIER
from methylhouse.analyses.silencing.mixtures import compute_component_densities
from methylhouse.analyses.silencing.prediction import CLINICAL_PROFILE, MOLECULAR_PROFILES

_MAX_BAR_COUNT = 25
_PART_LABELS = {"test": "held-out tumors", "external": "tumors", "normal": "normals"}


def plot_expression_volcano(genes: pd.DataFrame) -> Figure:
    """Plot the fold changes and p values of the result table `genes`, highlighting silenced and activated genes."""
    figure, axes = create_axes("Log2 fold change, methylated against unmethylated")
    tested_genes = genes.dropna(subset=["fc", "p"])
    is_selected = (tested_genes.silenced | tested_genes.activated).to_numpy(bool)
    draw_volcano(axes, tested_genes.fc.to_numpy(), tested_genes.p.to_numpy(), is_selected, list(tested_genes.gene))
    axes.margins(x=0.1)
    return figure


def plot_index_distributions(genes: list[str], mixtures: pd.DataFrame, calls: pd.DataFrame) -> Figure:
    """Plot a histogram of the methylation index per gene, with the fitted mixture where it made the calls.

    Args:
        genes: The gene of each panel.
        mixtures: The result table `mixtures`.
        calls: The result table `calls`.
    """
    figure, panels = create_panels(len(genes))
    for gene, axes in zip(genes, panels, strict=True):
        gene_calls, mixture = calls[calls.gene == gene], mixtures[mixtures.gene == gene]
        groups = [gene_calls.methylation_index[gene_calls.methylated == call] for call in (False, True)]
        _, bin_edges, _ = axes.hist(
            groups, 30, stacked=True, color=[GRAY, ORANGE], label=["unmethylated", "methylated"]
        )
        classifier = mixture.classifier.iloc[0]
        if classifier == MIXTURE_CLASSIFIER:
            grid = np.linspace(bin_edges[0], bin_edges[-1], 150)
            density = compute_component_densities(mixture, grid[None]).sum(axis=0)[0]
            expected_counts = density * len(gene_calls) * (bin_edges[1] - bin_edges[0])
            axes.plot(grid, expected_counts, color=BLACK, linewidth=1, label="fitted mixture", scaley=False)
            axes.axvline(mixture.cutoff.iloc[0], color=BLACK, linestyle=":", linewidth=1)
        axes.set(title=f"{gene}, classifier {classifier:.0f}", xlabel="Methylation index")
    panels[0].set_ylabel("Tumors")
    panels[0].legend(fontsize=8)
    return figure


def plot_prevalence(silenced_genes: pd.DataFrame) -> Figure:
    """Plot the percentage of methylated tumors for the 25 most prevalent rows of `silenced_genes`."""
    top_genes = silenced_genes.nlargest(_MAX_BAR_COUNT, "prevalence")
    figure, axes = create_axes("Tumors methylated, %", height=max(1.6, 0.8 + 0.14 * len(top_genes)))
    draw_bars(axes, list(top_genes.gene), 100 * top_genes.prevalence)
    return figure


def plot_prevalence_distribution(silenced_genes: pd.DataFrame) -> Figure:
    """Plot a histogram of the prevalence of `silenced_genes`."""
    figure, axes = create_axes("Tumors methylated, %", "Silenced genes", height=3)
    axes.hist(100 * silenced_genes.prevalence, bins=10, range=(0, 100), color=BLUE, edgecolor="white")
    axes.locator_params(axis="y", integer=True)
    return figure


def plot_expression_by_call(expression: pd.DataFrame, calls: pd.DataFrame, normal_ids: pd.Series) -> Figure:
    """Plot each gene's expression in methylated tumors, unmethylated tumors and normals.

    Args:
        expression: Log2 expression, with one row per sample and one column per gene.
        calls: The result table `calls`.
        normal_ids: The cohort's normal samples.
    """
    figure, panels = create_panels(expression.shape[1])
    for gene, axes in zip(expression, panels, strict=True):
        gene_calls = calls[calls.gene == gene]
        groups = [*np.where(gene_calls.methylated, "methylated", "unmethylated"), *["normal"] * len(normal_ids)]
        draw_boxes(axes, expression[gene].reindex([*gene_calls.sample_id, *normal_ids]), groups)
        axes.set_title(gene)
    panels[0].set_ylabel("Log2 expression")
    return figure


def plot_burden_against_mutations(tumors: pd.DataFrame) -> Figure:
    """Plot `tumors.burden` against `tumors.mutations`, the count of non-synonymous calls."""
    figure, axes = create_axes("Non-synonymous mutations", "Methylated silenced genes", height=3.2)
    draw_points(axes, tumors.mutations, tumors.burden, color=BLUE)
    axes.set_xscale("symlog", linthresh=1)
    axes.set_xlim(-0.2, 1.5 * tumors.mutations.max() + 1)
    axes.locator_params(axis="y", integer=True)
    return figure


def plot_correlation_volcanoes(correlations: pd.DataFrame, fdr: float) -> Figure:
    """Plot r against p for each part of the result table `correlations`, highlighting the genes with q < `fdr`."""
    figure, panels = create_panels(correlations.part.nunique(), columns=2, height=3.2)
    for (part, rows), axes in zip(correlations.groupby("part", sort=False), panels, strict=True):
        axes.set(title=_PART_LABELS[str(part)], xlabel="Correlation of methylation with expression", xlim=(-1, 1))
        draw_volcano(axes, rows.r.to_numpy(), rows.p.to_numpy(), (rows.q < fdr).to_numpy(), list(rows.gene))
    return figure


def plot_burden(burden: pd.DataFrame) -> Figure:
    """Plot the distribution of the result table `burden`, and burden against PSA if any PSA is above zero."""
    psa_rows = burden[burden.psa > 0]
    has_psa = not psa_rows.empty
    figure = create_figure(10.5 if has_psa else 5.2, 3.2)
    axes = figure.add_subplot(1, 2 if has_psa else 1, 1, xlabel="Methylated silenced genes", ylabel="Tumors")
    axes.bar(*np.unique(burden.burden, return_counts=True), color=BLUE)
    axes.locator_params(integer=True)
    if has_psa:
        psa_axes = figure.add_subplot(1, 2, 2, xlabel="Methylated silenced genes", ylabel="Log10 PSA")
        draw_points(psa_axes, psa_rows.burden, np.log10(psa_rows.psa))
    return figure


def plot_correlations(correlations: pd.DataFrame) -> Figure:
    """Plot one box per part of the result table `correlations`."""
    figure, axes = create_axes("", "Correlation of methylation with expression")
    draw_boxes(axes, correlations.r, correlations.part.map(_PART_LABELS))
    axes.axhline(0, linestyle=":", color=GRAY)
    return figure


def plot_roc_curves(decisions: pd.DataFrame) -> Figure:
    """Plot one panel per outcome and one ROC curve per profile of the result table `decisions`."""
    figure, panels = create_panels(decisions.outcome.nunique(), height=3.5)
    for (outcome, outcome_rows), axes in zip(decisions.groupby("outcome"), panels, strict=True):
        curves = {}
        for profile in (*MOLECULAR_PROFILES, CLINICAL_PROFILE):
            rows = outcome_rows[outcome_rows.profile == profile]
            if len(rows):
                curves[profile] = rows.decision.to_numpy(), rows.positive.to_numpy(bool)
        draw_roc_curves(axes, curves)
        axes.set_title(str(outcome))
    return figure
