"""The figures of an instability report."""

from collections.abc import Mapping
from statistics import NormalDist

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from methylhouse.analyses.figures.basic import draw_boxes, draw_points, draw_roc_curves
from methylhouse.analyses.figures.style import BLUE, GRAY, ORANGE, create_axes, create_figure, create_panels
from methylhouse.analyses.figures.survival import DAYS_PER_YEAR
from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.analyses.stats.concordance import compute_time_dependent_auc, compute_time_dependent_roc
from methylhouse.analyses.stats.survival import Outcome


def plot_cpg_effects(regression: pd.DataFrame) -> Figure:
    """Plot the selected CpGs' coefficients, and each gene's selected fraction, by their direction of change in tumors.

    Args:
        regression: The table `regression`. Where SAM was skipped, all CpGs form one group.
    """
    directions = np.sign(regression.delta).map({-1: "hypomethylated", 1: "hypermethylated"}).fillna("all")
    figure, panels = create_panels(2 * directions.nunique(), columns=2)
    for index, (direction, rows) in enumerate(regression.groupby(directions)):
        coefficient_axes, fraction_axes = panels[2 * index : 2 * index + 2]
        coefficients = rows.coefficient[rows.selected]
        coefficient_axes.hist(coefficients, bins=40, color=BLUE)
        title = f"{direction} CpGs: {(coefficients < 0).sum():,} negative, {(coefficients > 0).sum():,} positive"
        coefficient_axes.set(title=title, xlabel="Log2 expression per unit of beta", ylabel="CpGs")
        fraction_axes.hist(100 * rows.groupby("gene").selected.mean(), bins=20, range=(0, 100), color=BLUE)
        fraction_axes.set(xlabel=f"A gene's CpGs ({direction}) related to its expression, %", ylabel="Genes")
    return figure


def plot_score_distribution(scores: FloatArray) -> Figure:
    """Plot a histogram of gene `scores`, with the normal density of the same mean and standard deviation."""
    figure, axes = create_axes("Gene score", "Density")
    bin_edges = axes.hist(scores, bins=60, density=True, color=BLUE)[1]
    if standard_deviation := float(scores.std()):
        distribution = NormalDist(float(scores.mean()), standard_deviation)
        axes.plot(bin_edges, [distribution.pdf(edge) for edge in bin_edges], color=ORANGE)
    return figure


def plot_mfa_histogram(tumors: pd.DataFrame) -> Figure:
    """Plot a histogram of `tumors.mfa`, stacked by `tumors.part`."""
    figure, axes = create_axes("MFA", "Tumors")
    mfa_by_part = dict(list(tumors.groupby("part").mfa))
    axes.hist(list(mfa_by_part.values()), bins=30, stacked=True, label=list(mfa_by_part))
    axes.legend()
    return figure


def plot_correlation_histogram(genes: pd.DataFrame) -> Figure:
    """Plot a histogram of the correlations with MFA in the table `genes`, stacked by significance and sign."""
    figure, axes = create_axes("Correlation of a gene's score with MFA", "Genes")
    correlations_by_label = {
        "not related": genes.r[~genes.related],
        "falls with MFA": genes.r[genes.related & (genes.r < 0)],
        "rises with MFA": genes.r[genes.related & (genes.r > 0)],
    }
    axes.hist(
        list(correlations_by_label.values()),
        bins=np.linspace(-1, 1, 61).tolist(),
        stacked=True,
        color=[GRAY, BLUE, ORANGE],
        label=[f"{label} ({len(correlations):,})" for label, correlations in correlations_by_label.items()],
    )
    axes.legend(fontsize=8)
    return figure


def plot_scores_against_mfa(scores: pd.DataFrame, genes: pd.DataFrame, mfa: pd.Series) -> Figure:
    """Plot one scatter panel of score against MFA per gene.

    Args:
        scores: Gene scores, indexed by gene, with one column per sample.
        genes: The rows of the table `genes` to plot.
        mfa: MFA, indexed by sample ID.
    """
    figure, panels = create_panels(len(genes), columns=4)
    for axes, row in zip(panels, genes.itertuples(), strict=True):
        draw_points(axes, mfa, scores.loc[row.gene, mfa.index], color=BLUE)
        axes.set(title=f"{row.gene}, r = {row.r:.2f}", xlabel="MFA", ylabel="Gene score")
    return figure


def plot_risk_profile(tumors: pd.DataFrame, cutoff: float) -> Figure:
    """Plot risk, follow-up, methylation and expression for tumors sorted by risk.

    Args:
        tumors: One marker's rows of the table `profiles`, with `days` and `event`.
        cutoff: The training median of risk.
    """
    sorted_tumors = tumors.sort_values("risk", ignore_index=True)
    tracks = {
        "Risk": sorted_tumors.risk,
        "Years": sorted_tumors.days / DAYS_PER_YEAR,
        sorted_tumors.probe_id[0]: sorted_tumors.beta,
        "Mean beta": sorted_tumors.mean_beta,
        "Expression": sorted_tumors.expression,
    }
    has_event = sorted_tumors.event == 1
    figure = create_figure(height=6)
    panels = figure.subplots(len(tracks), sharex=True)
    for axes, (track_label, values) in zip(panels, tracks.items(), strict=True):
        for mask, color, label in ((~has_event, GRAY, "no event"), (has_event, ORANGE, "event")):
            draw_points(axes, sorted_tumors.index[mask], values[mask], color=color, label=label, markersize=3)
        axes.axvline((sorted_tumors.risk <= cutoff).sum() - 0.5, color="black", linestyle=":", linewidth=1)
        axes.set_ylabel(track_label, fontsize=8)
    panels[0].legend(fontsize=8, ncols=2)
    panels[-1].set_xlabel("Tumors in order of risk; the line is the training cut-off")
    return figure


def plot_by_stage(values: pd.Series, stages: pd.Series, y_label: str, kruskal_p: float) -> Figure:
    """Plot one box of `values` per non-missing stage, titled with `kruskal_p` unless it is NaN."""
    figure, axes = create_axes("Stage", y_label)
    draw_boxes(axes, values[stages.notna()], stages.dropna().astype(int))
    axes.set_title("" if np.isnan(kruskal_p) else f"Kruskal-Wallis p = {kruskal_p:.2g}")
    return figure


def plot_marker_roc_curves(risk_by_gene: Mapping[str, FloatArray], outcome: Outcome, horizon_days: float) -> Figure:
    """Plot each marker's time-dependent ROC curve at `horizon_days`."""
    figure, axes = create_axes()
    for gene, risk in risk_by_gene.items():
        auc = compute_time_dependent_auc(risk, outcome, horizon_days)
        axes.plot(*compute_time_dependent_roc(risk, outcome, horizon_days), label=f"{gene}: AUC {auc:.2f}")
    draw_roc_curves(axes, {})
    return figure
