"""The genome-wide frequency of gains and losses, and the colors of copy number calls."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from methylhouse.analyses.figures.style import (
    AMBER,
    BLUE,
    FULL_WIDTH_INCHES,
    GRAY,
    LIGHT_GRAY,
    ORANGE,
    SKY,
    create_axes,
)
from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.warehouse.chromosomes import CHROMOSOMES

CALL_LABELS = frozendict({-2: "deep deletion", -1: "loss", 0: "neutral", 1: "gain", 2: "amplification"})
CALL_COLORS = frozendict({-2: BLUE, -1: SKY, 0: GRAY, 1: AMBER, 2: ORANGE})

_POSITION_COUNT = 6000
_MIN_RELATIVE_COVERAGE = 0.5


def compute_alteration_frequencies(segments: pd.DataFrame, positions: FloatArray) -> pd.DataFrame:
    """Compute the share of gains and of losses among the segments that cover each position of one chromosome.

    Args:
        segments: The chromosome's segments of all samples, with the columns start, end and call.
        positions: Shape (positions,), in base pairs.

    Returns:
        One row per position, with the columns gain and loss. They are NaN where under half as many segments cover
        it as cover the best covered position.
    """

    def count_covering(rows: pd.DataFrame) -> FloatArray:
        started = np.sort(rows.start).searchsorted(positions, "right")
        return np.asarray(started - np.sort(rows.end).searchsorted(positions, "left"), float)

    coverage = count_covering(segments)
    coverage[coverage < max(_MIN_RELATIVE_COVERAGE * float(coverage.max()), 1.0)] = np.nan
    gains, losses = segments[segments.call > 0], segments[segments.call < 0]
    return pd.DataFrame({"gain": count_covering(gains) / coverage, "loss": count_covering(losses) / coverage})


def plot_alteration_frequencies(segments: pd.DataFrame) -> Figure:
    """Plot gains upward and losses downward along the genome.

    Args:
        segments: The columns chrom, start, end and call, with at least one row on `CHROMOSOMES`.
    """
    lengths = segments.groupby("chrom").end.max().reindex(CHROMOSOMES).dropna()
    step_bp, offsets = lengths.sum() / _POSITION_COUNT, lengths.cumsum() - lengths
    figure, axes = create_axes("Chromosome", "Tumors with a loss or a gain", width=FULL_WIDTH_INCHES, height=3.2)
    for chrom, length in lengths.items():
        positions = np.arange(0, length, step_bp)
        frequencies = compute_alteration_frequencies(segments[segments.chrom == chrom], positions)
        for values, color in ((frequencies.gain, ORANGE), (-frequencies.loss, BLUE)):
            axes.fill_between(offsets[chrom] + positions, values, color=color, linewidth=0, rasterized=True)
        axes.axvline(offsets[chrom], color=LIGHT_GRAY, linewidth=0.5)
    axes.axhline(0, color=GRAY, linewidth=0.6)
    axes.set_xticks(offsets + lengths / 2, lengths.index.str.removeprefix("chr"), fontsize=7)
    limit = max(0.1, *np.abs(axes.get_ylim()))
    axes.set(xlim=(0, lengths.sum()), ylim=(-limit, limit))
    axes.yaxis.set_major_formatter(lambda value, _: f"{abs(value):.0%}")
    figure.legend(axes.collections[:2], ["gain", "loss"], loc="outside upper center", ncols=2)
    return figure
