"""Quantile normalization of a (features, samples) array, as in limma's normalizeQuantiles (Bolstad et al. 2003)."""

from functools import partial

import numpy as np

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.analyses.framework.disk_backed import STRIP_WIDTH, DiskBackedMatrix
from methylhouse.analyses.framework.tasks import stream_tasks


def compute_reference_quantiles(values: DiskBackedMatrix, samples: BoolArray) -> FloatArray:
    """Average the sorted values of some samples. A sample with missing values is interpolated to the full length.

    Args:
        values: Shape (features, samples).
        samples: A mask of the samples that define the reference.

    Returns:
        The reference distribution, of shape (features,).
    """

    def sum_sorted_samples(strip: FloatArray) -> FloatArray:
        sums = np.zeros(strip.shape[1])
        for sample in np.sort(strip, axis=1):
            measured = sample[: np.searchsorted(sample, np.float32(np.nan))]
            if len(measured) == len(sample):
                sums += sample
            else:
                sums += _interpolate_quantiles(measured, np.linspace(0, 1, len(sample)))
        return sums

    strips = (
        _transpose_strip(panel, start)[is_selected]
        for columns, panel in values.iterate_panels()
        for start in range(0, panel.shape[1], STRIP_WIDTH)
        if (is_selected := samples[columns][start : start + STRIP_WIDTH]).any()
    )
    return np.asarray(sum(stream_tasks(sum_sorted_samples, strips)) / samples.sum())


def normalize_quantiles(values: DiskBackedMatrix, reference: FloatArray) -> None:
    """Map every sample to the sorted `reference` distribution, in place. Ties take the value at their mean rank."""

    def normalize_strip(strip: FloatArray) -> FloatArray:
        for sample in strip:
            order = _argsort_float32(sample)[: len(sample) - np.count_nonzero(np.isnan(sample))]
            if len(order):
                sorted_values = sample[order]
                tie_bounds = np.flatnonzero(np.r_[True, sorted_values[1:] != sorted_values[:-1], True])
                mean_ranks = (tie_bounds[:-1] + tie_bounds[1:] - 1) / 2
                quantiles = _interpolate_quantiles(reference, mean_ranks / max(len(order) - 1, 1))
                sample[order] = np.repeat(quantiles, np.diff(tie_bounds))
        return strip

    for _, panel in values.iterate_panels():
        starts = range(0, panel.shape[1], STRIP_WIDTH)
        strips = stream_tasks(normalize_strip, map(partial(_transpose_strip, panel), starts))
        for start, strip in zip(starts, strips, strict=True):
            panel[:, start : start + STRIP_WIDTH] = strip.T


def _transpose_strip(panel: FloatArray, start: int) -> FloatArray:
    """Return a strip as (samples, features). Copying before transposing reads each row of `panel` only once."""
    return panel[:, start : start + STRIP_WIDTH].astype(np.float32).T.copy()


def _interpolate_quantiles(sorted_values: FloatArray, probabilities: FloatArray) -> FloatArray:
    positions = probabilities * (len(sorted_values) - 1)
    lower_indexes = positions.astype(np.intp)
    lower, upper = sorted_values[lower_indexes], sorted_values[np.minimum(lower_indexes + 1, len(sorted_values) - 1)]
    return np.asarray(lower + (positions - lower_indexes) * (upper - lower))


def _argsort_float32(values: FloatArray) -> IntArray:
    """Return the sort order, NaN last. Sorting keys that pack each value's bits and index is several times faster."""
    bits = values.view(np.int32)
    keys = np.where(values < 0, bits ^ 0x7FFFFFFF, bits & 0x7FFFFFFF).astype(np.int64) << 32
    keys |= np.arange(len(values))
    keys.sort()
    return keys & 0xFFFFFFFF
