"""Greedycut (Assenov et al. 2014): removal of the probes and samples with the most failed measurements."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from methylhouse.analyses.framework.arrays import BoolArray

_PROBES_PER_STEP = 256  # probes whose removal is evaluated in one vectorized step


def run_greedycut(failures: NDArray[np.uint8], sample_count: int) -> tuple[BoolArray, BoolArray]:
    """Choose the probes and samples to keep.

    The probe or sample with the highest failure rate is removed repeatedly. The cut is made at the step where the
    retained fraction of good values most exceeds the retained fraction of failures.

    Args:
        failures: A failure mask of shape (probes, samples), packed along the samples by `np.packbits`.
        sample_count: The number of samples before packing.

    Returns:
        Masks of the probes and of the samples to keep.
    """
    probe_count = len(failures)
    is_kept = np.ones(probe_count + sample_count, dtype=bool)
    failed_total = int(np.bitwise_count(failures).sum())
    good_total = probe_count * sample_count - failed_total
    if failed_total and good_total:
        indexes, failure_counts, lengths = np.concatenate(list(_iterate_removals(failures, sample_count)), axis=1)
        gain = np.r_[0, np.cumsum(failure_counts) / failed_total - np.cumsum(lengths - failure_counts) / good_total]
        is_kept[indexes[: np.argmax(gain)]] = False
    return is_kept[:probe_count], is_kept[probe_count:]


def _iterate_removals(failures: NDArray[np.uint8], sample_count: int) -> Iterator[NDArray[np.int64]]:
    """Yield consecutive removals as arrays of shape (3, removals).

    The rows are the index of the removed probe or sample (samples are numbered after the probes), its remaining
    failures, and its remaining length.
    """
    probe_failures = np.bitwise_count(failures).sum(axis=1, dtype=np.int64)
    sample_failures = np.zeros(sample_count, dtype=np.int64)
    queue = np.flatnonzero(probe_failures)
    for start in range(0, len(queue), _PROBES_PER_STEP):
        rows = queue[start : start + _PROBES_PER_STEP]
        sample_failures += np.unpackbits(failures[rows], axis=1, count=sample_count).sum(0, dtype=int)
    is_sample_kept = np.ones(sample_count, dtype=bool)
    remaining_probes = len(failures)
    while len(queue):
        queue = queue[np.lexsort((queue, -probe_failures[queue]))]
        remaining_samples = int(is_sample_kept.sum())
        while len(queue):
            rows = queue[:_PROBES_PER_STEP]
            is_failed = np.unpackbits(failures[rows], axis=1, count=sample_count) & is_sample_kept
            failures_before_removal = sample_failures - np.cumsum(is_failed, axis=0, dtype=int) + is_failed
            # Rates are compared as cross products, so a tie is exact. In a tie the probe is removed.
            sample_products = failures_before_removal.max(axis=1) * remaining_samples
            is_sample_worse = sample_products > probe_failures[rows] * (remaining_probes - np.arange(len(rows)))
            removed_count = int(np.argmax(is_sample_worse)) if is_sample_worse.any() else len(rows)
            removed_rows = rows[:removed_count]
            yield np.stack([removed_rows, probe_failures[removed_rows], np.full(removed_count, remaining_samples)])
            sample_failures -= is_failed[:removed_count].sum(axis=0, dtype=int)
            queue, remaining_probes = queue[removed_count:], remaining_probes - removed_count
            if removed_count < len(rows):
                worst_sample = int(np.argmax(sample_failures))
                yield np.array([[len(failures) + worst_sample], [sample_failures[worst_sample]], [remaining_probes]])
                sample_failures[worst_sample], is_sample_kept[worst_sample] = 0, False
                probe_failures[queue] -= (failures[queue, worst_sample // 8] >> (7 - worst_sample % 8)) & 1
                queue = queue[probe_failures[queue] > 0]
                break
