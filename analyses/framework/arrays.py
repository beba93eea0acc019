"""Array type aliases, cache-sized chunking, and the compilation of numba kernels."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
lazy from numba import njit

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]
StringArray = NDArray[np.object_]

_VALUES_PER_CACHE_CHUNK = 100_000


def split_for_cache(rows: NDArray[Any]) -> list[NDArray[Any]]:
    """Split `rows` along the first axis into views that are small enough to stay in the CPU cache."""
    return np.array_split(rows, 1 + rows.size // _VALUES_PER_CACHE_CHUNK)


def compile_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile `function` with numba on its first call, and cache the machine code on disk.

    Kernels release the GIL, so the task map runs them in parallel. Sums may be reordered, which lets loops vectorize;
    NaN and infinity keep their semantics. A kernel called by another is inlined, because otherwise the process that
    compiles it would round differently from those that load it from the cache.
    """
    fastmath_flags = {"reassoc", "contract", "nsz"}
    decorator = njit(cache=True, nogil=True, error_model="numpy", fastmath=fastmath_flags, forceinline=True)
    return cast(F, decorator(function))
