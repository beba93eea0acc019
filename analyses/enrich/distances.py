"""Distances from CpGs, and from the TSSs of their genes, to sets of BED intervals."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from methylhouse.analyses.enrich.annotation import Annotation
from methylhouse.analyses.framework.arrays import FloatArray


def compute_region_distances(probe_ids: pd.Index, annotation: Annotation) -> Iterator[pd.DataFrame]:
    """Yield, for each set of intervals, the rows of the table `distances` for the `probe_ids` that have a position."""
    if annotation.intervals.empty:
        return
    positioned_ids = annotation.probe_positions.index.intersection(probe_ids).sort_values()
    probes = annotation.probe_positions.loc[positioned_ids].rename_axis("probe_id").reset_index()
    indexes_by_chrom = probes.groupby("chrom").indices
    cpg_positions, tss_positions = probes.pos.to_numpy(float), probes.tss.to_numpy(float)
    for (collection, region_set), intervals in annotation.intervals.groupby(["collection", "region_set"]):
        cpg_distances, tss_distances = np.full((2, len(probes)), np.nan)
        for chrom, chrom_intervals in intervals[intervals.chrom.isin(indexes_by_chrom)].groupby("chrom"):
            indexes = indexes_by_chrom[chrom]
            starts, ends = chrom_intervals.first_pos.to_numpy(float), chrom_intervals.last_pos.to_numpy(float)
            midpoints = (starts + ends) // 2
            cpg_distances[indexes] = _compute_nearest_distances(cpg_positions[indexes], starts, ends)
            tss_distances[indexes] = _compute_nearest_distances(tss_positions[indexes], midpoints, midpoints)
        yield probes[["probe_id", "gene"]].assign(
            collection=collection, region_set=region_set, distance=cpg_distances, tss_distance=tss_distances
        )


def _compute_nearest_distances(positions: FloatArray, starts: FloatArray, ends: FloatArray) -> FloatArray:
    """Return the distance from each position to the nearest closed interval, or 0 inside one. Intervals may overlap."""
    order = np.argsort(starts)
    preceding_counts = np.searchsorted(starts[order], positions, side="right")
    max_preceding_ends = np.r_[-np.inf, np.maximum.accumulate(ends[order])][preceding_counts]
    next_starts = np.r_[starts[order], np.inf][preceding_counts]
    return np.asarray(np.clip(positions - max_preceding_ends, 0, next_starts - positions))
