"""Exact statistics of 16-bit intensities, computed from their counts so that nothing is sorted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

type FloatArray = NDArray[np.float64]
type CountArray = NDArray[np.intp]

INTENSITY_COUNT = 2**16

_MAD_SCALE = 1.4826  # makes the MAD estimate the SD of a normal distribution
_HUBER_K = 1.5
_HUBER_TOLERANCE = 1e-6  # in SDs, as in MASS::huber


def count_intensities(*arrays: NDArray[np.integer[Any]]) -> CountArray:
    """Count each raw intensity in `arrays`. The result has shape (`INTENSITY_COUNT`,)."""
    return np.bincount(np.concatenate(arrays, axis=None), minlength=INTENSITY_COUNT)


@dataclass(frozen=True)
class Histogram:
    """A sample of numbers.

    Attributes:
        values: The numbers, in ascending order.
        counts: How often each occurs, at least once.
    """

    values: FloatArray
    counts: CountArray

    @classmethod
    def from_counts(cls, counts: CountArray, lookup_table: FloatArray | None = None) -> Self:
        """Convert a result of `count_intensities`, mapping each intensity through the ascending `lookup_table`."""
        intensities = np.flatnonzero(counts > 0)
        values = intensities.astype(float) if lookup_table is None else lookup_table[intensities]
        return cls(values, counts[intensities])

    @cached_property
    def cumulative_counts(self) -> CountArray:
        """The sample size before each value, then the total. Its shape is (values + 1,)."""
        return np.concatenate([[0], self.counts.cumsum()])

    def __len__(self) -> int:
        return int(self.cumulative_counts[-1])

    def compute_quantiles(self, probabilities: ArrayLike) -> FloatArray:
        """Compute quantiles by linear interpolation between order statistics, which is R's type 7."""
        ranks = np.asarray(probabilities) * (len(self) - 1)
        floors = ranks.astype(np.intp)
        lower, upper = (
            self.values[self.cumulative_counts.searchsorted(rank, "right") - 1]
            for rank in (floors, np.minimum(floors + 1, len(self) - 1))
        )
        return np.asarray(lower + (ranks - floors) * (upper - lower))

    def compute_median(self) -> float:
        """Compute the median."""
        return float(self.compute_quantiles(0.5))

    def estimate_huber(self) -> tuple[float, float]:
        """Return Huber's M-estimate of location, and the MAD scale that it uses, as MASS::huber does."""
        location = self.compute_median()
        deviations = np.abs(self.values - location)
        order = deviations.argsort(kind="stable")
        scale = _MAD_SCALE * Histogram(deviations[order], self.counts[order]).compute_median()
        counts, sums = self.cumulative_counts, np.concatenate([[0], (self.values * self.counts).cumsum()])
        while scale:
            low, high = location - _HUBER_K * scale, location + _HUBER_K * scale
            start, stop = self.values.searchsorted([low, high])
            clipped_sum = low * counts[start] + sums[stop] - sums[start] + high * (len(self) - counts[stop])
            if abs(clipped_sum / len(self) - location) < _HUBER_TOLERANCE * scale:
                break
            location = float(clipped_sum / len(self))
        return location, scale
