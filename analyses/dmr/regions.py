"""Candidate regions, and their division into the sub-regions with the strongest evidence. Arrays only."""

from typing import NamedTuple

import numpy as np

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray

# The search of a candidate takes time to the fourth power of its size, so a longer one is cut into pieces.
MAX_CANDIDATE_SIZE = 300
# Added to the diagonal of each correlation matrix, as in dmrff. It keeps the matrix invertible.
_RIDGE = 0.05


class Intervals(NamedTuple):
    """Ranges of CpGs, as indexes into an array sorted by position. Both ends are inclusive."""

    first: IntArray
    last: IntArray


def find_candidates(chromosomes: IntArray, positions: IntArray, signs: FloatArray, max_gap: int) -> Intervals:
    """Find the runs of seeds with one sign, each at most `max_gap` bp from the next. CpGs between seeds are included.

    Args:
        chromosomes: The chromosome code of each CpG, sorted.
        positions: Its position, sorted within chromosomes.
        signs: The sign of a seed's effect, and 0 for any other CpG.
        max_gap: In bp.
    """
    seeds = np.flatnonzero(signs)
    is_break = (np.diff(chromosomes[seeds]) != 0) | (np.diff(positions[seeds]) > max_gap) | (np.diff(signs[seeds]) != 0)
    first, last = seeds[np.r_[True, is_break][: len(seeds)]], seeds[np.r_[is_break, True][: len(seeds)]]
    piece_counts = (last - first) // MAX_CANDIDATE_SIZE + 1
    piece_indexes = np.arange(piece_counts.sum()) - np.repeat(np.cumsum(piece_counts) - piece_counts, piece_counts)
    starts = np.repeat(first, piece_counts) + MAX_CANDIDATE_SIZE * piece_indexes
    return Intervals(starts, np.minimum(starts + MAX_CANDIDATE_SIZE - 1, np.repeat(last, piece_counts)))


def combine_intervals(
    estimates: FloatArray, errors: FloatArray, correlations: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Combine the estimates of every interval of each candidate, by generalized least squares.

    Where treating the CpGs as independent gives weaker evidence, that result is used.

    Args:
        estimates: Shape (candidates, CpGs).
        errors: Their standard errors.
        correlations: Shape (candidates, CpGs, CpGs).

    Returns:
        The combined estimates and their standard errors, each of shape (candidates, first CpG, last CpG). An entry
        whose last CpG precedes its first is NaN.
    """
    candidate_count, size = estimates.shape
    combined, combined_errors = np.full((2, candidate_count, size, size), np.nan)
    vectors = np.stack([1 / errors, estimates / errors], axis=2)
    covariances = correlations + _RIDGE * np.eye(size)
    for first in range(size):
        # The Cholesky factor of a leading block is the leading block of the factor, so one serves every last CpG.
        whitened = np.linalg.solve(np.linalg.cholesky(covariances[:, first:, first:]), vectors[:, first:])
        dependent, independent = (
            np.cumsum(terms[..., :1] * terms, axis=1) for terms in (whitened, vectors[:, first:] / np.sqrt(1 + _RIDGE))
        )
        is_weaker = independent[..., 1] ** 2 / independent[..., 0] < dependent[..., 1] ** 2 / dependent[..., 0]
        precisions, sums = np.moveaxis(np.where(is_weaker[..., None], independent, dependent), 2, 0)
        combined[:, first, first:], combined_errors[:, first, first:] = sums / precisions, precisions**-0.5
    return combined, combined_errors


def select_intervals(z: FloatArray) -> BoolArray:
    """Partition each candidate greedily, by taking the largest absolute `z` among the intervals that remain disjoint.

    Args:
        z: Shape (candidates, first CpG, last CpG), with NaN for no interval.

    Returns:
        The mask of the selected intervals, of the same shape.
    """
    strengths, is_selected = np.nan_to_num(np.abs(z), nan=-1), np.zeros(z.shape, dtype=bool)
    indexes, active = np.arange(z.shape[1]), np.arange(len(z))
    while len(active):
        first, last = np.divmod(strengths.reshape(len(active), -1).argmax(axis=1), len(indexes))
        is_selected[active, first, last] = True
        strengths[(indexes[:, None] <= last[:, None, None]) & (indexes >= first[:, None, None])] = -1
        has_remainder = strengths.max(axis=(1, 2)) >= 0
        strengths, active = strengths[has_remainder], active[has_remainder]
    return is_selected
