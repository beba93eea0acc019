"""The random numbers of a run, all derived from its seed."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class RandomStreams:
    """One independent random stream per name, so that no draw depends on earlier draws or on a thread.

    In the `draw_*` methods, `name` selects the stream, `n` is the number of items and `count` the number of repeats.

    Attributes:
        seed: The run's seed.
        overrides: Arrays that are returned in place of the draws of the same names, to replay another program's.
    """

    seed: int
    overrides: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    def create_generator(self, name: str) -> np.random.Generator:
        """Create a generator at the start of the stream `name`."""
        return np.random.default_rng([self.seed, zlib.crc32(name.encode())])

    def draw_array(self, name: str, sampler: Callable[[np.random.Generator], NDArray[Any]]) -> NDArray[Any]:
        """Return the override of `name` if there is one, and otherwise `sampler(generator)`."""
        return np.asarray(self.overrides[name]) if name in self.overrides else sampler(self.create_generator(name))

    def draw_folds(self, name: str, n: int, k: int, strata: NDArray[Any] | None = None) -> IntArray:
        """Assign each of `n` items a fold from 0 to `k - 1`, balanced within each value of `strata`."""

        def assign_folds(rng: np.random.Generator) -> IntArray:
            order = rng.permutation(n)
            if strata is not None:
                order = order[np.argsort(strata[order], kind="stable")]
            return np.argsort(order) % k

        return self.draw_array(name, assign_folds)

    def draw_permutations(self, name: str, n: int, count: int) -> IntArray:
        """Draw an array of shape (count, n) whose rows are permutations of `range(n)`."""
        return self.draw_array(name, lambda rng: rng.permuted(np.tile(np.arange(n), (count, 1)), axis=1))

    def draw_subsets(self, name: str, n: int, size: int, count: int) -> BoolArray:
        """Draw a mask of shape (count, n) with `size` true values in each row."""
        return self.draw_array(name, lambda rng: rng.permuted(np.tile(np.arange(n) < size, (count, 1)), axis=1))

    def draw_resamples(self, name: str, n: int, count: int) -> IntArray:
        """Draw bootstrap indexes of shape (count, n)."""
        return self.draw_array(name, lambda rng: rng.integers(n, size=(count, n)))

    def draw_signs(self, name: str, n: int, count: int) -> FloatArray:
        """Draw an array of shape (count, n) whose values are -1 or 1."""
        return self.draw_array(name, lambda rng: rng.choice([-1.0, 1.0], size=(count, n)))
