"""Manhattan and Q-Q plots of genome-wide tests."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import betaincinv

from methylhouse.analyses.figures.basic import compute_negative_log10, draw_points
from methylhouse.analyses.figures.style import BLUE, FULL_WIDTH_INCHES, GRAY, ORANGE, SKY, create_axes
from methylhouse.analyses.framework.arrays import FloatArray, IntArray

_CHROMOSOMES = (*map(str, range(1, 23)), "X", "Y")
_CHROMOSOME_SPACING_BP = 1e7
_MAX_QQ_POINTS = 3000


def plot_manhattan(features: pd.DataFrame) -> Figure | None:
    """Plot -log10 p against genomic position.

    Args:
        features: One row per feature, with the columns chrom, pos, p and significant.

    Returns:
        None if no tested feature has a position.
    """
    positioned = features.dropna(subset=["chrom", "pos", "p"])
    by_chromosome = {str(chrom).removeprefix("chr"): rows for chrom, rows in positioned.groupby("chrom")}
    chromosomes = [chromosome for chromosome in _CHROMOSOMES if chromosome in by_chromosome]
    if not chromosomes:
        return None
    figure, axes = create_axes("Chromosome", "-log10 p", width=FULL_WIDTH_INCHES, height=3.2)
    offset, midpoints = 0.0, []
    for index, chromosome in enumerate(chromosomes):
        rows = by_chromosome[chromosome]
        x, y = offset + rows.pos.to_numpy(dtype=float), compute_negative_log10(rows.p.to_numpy())
        is_significant = rows.significant.to_numpy()
        color = SKY if index % 2 else BLUE
        axes.plot(x[~is_significant], y[~is_significant], ".", color=color, markersize=2, rasterized=True)
        axes.plot(x[is_significant], y[is_significant], ".", color=ORANGE, markersize=3.5, rasterized=True)
        midpoints.append((offset + x.max()) / 2)
        offset = x.max() + _CHROMOSOME_SPACING_BP
    axes.set_xticks(midpoints, chromosomes, fontsize=7)
    axes.set(xlim=(-_CHROMOSOME_SPACING_BP, offset), ylim=(0, None))
    return figure


def plot_qq(p_values: FloatArray) -> Figure:
    """Plot `p_values` against uniform quantiles, with the pointwise 95% band of independent tests. NaN is skipped."""
    sorted_p = np.sort(p_values[~np.isnan(p_values)])
    test_count = len(sorted_p)
    # Large p values overlap on the log scale, so the plotted ranks are spaced geometrically.
    ranks: IntArray = np.empty(0, dtype=int)
    if test_count:
        ranks = np.unique(np.geomspace(1, test_count, _MAX_QQ_POINTS).round().astype(int))
    expected = compute_negative_log10((ranks - 0.5) / test_count)
    # The order statistics of uniform variables are beta-distributed.
    upper, lower = (compute_negative_log10(betaincinv(ranks, test_count + 1 - ranks, q)) for q in (0.025, 0.975))
    figure, axes = create_axes("Expected -log10 p", "Observed -log10 p")
    axes.fill_between(expected, upper, lower, color=GRAY, alpha=0.25, linewidth=0, rasterized=True)
    diagonal = [0, float(expected.max(initial=1))]
    axes.plot(diagonal, diagonal, color=GRAY, linewidth=0.8)
    draw_points(axes, expected, compute_negative_log10(sorted_p[ranks - 1]), markersize=3)
    return figure
