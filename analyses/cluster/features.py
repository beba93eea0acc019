"""The most variable features of a matrix, and their principal components."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from methylhouse.analyses.framework.arrays import FloatArray, StringArray
from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.preprocessing.values import fill_with_medians

_MIN_VARIANCE = 1e-10
_MIN_EIGENVALUE_RATIO = 1e-10
_MIN_COMPONENT_COUNT = 2
_NOISE_MARGIN = 4 / 3  # over the largest eigenvalue of noise


class _Candidates(NamedTuple):
    features: StringArray
    values: FloatArray
    variances: FloatArray


def select_variable_features(matrix: Matrix, count: int, max_missing: float) -> Block:
    """Read the `count` features with the highest variance, in one pass that keeps no other rows in memory.

    Args:
        matrix: Shape (features, samples).
        count: The maximum number of features. Constant features are never selected.
        max_missing: The fraction of missing values above which a feature is skipped.

    Returns:
        The features by decreasing variance, with each missing value replaced by its feature's median.
    """
    candidates = matrix.stream_blocks(partial(_screen_block, count, max_missing))
    best = next(candidates)
    for block in candidates:
        is_better = block.variances > (best.variances[-1] if len(best.variances) == count else 0)
        merged: list[Any] = [np.concatenate([kept, new[is_better]]) for kept, new in zip(best, block, strict=True)]
        order = np.argsort(-merged[-1].astype(float), kind="stable")[:count]
        best = _Candidates(*(part[order] for part in merged))
    return Block(best.features, fill_with_medians(best.values))


def _screen_block(count: int, max_missing: float, block: Block) -> _Candidates:
    """Return the block's `count` most variable rows. Variances are those of the observed values."""
    values, sample_count = block.values, block.values.shape[1]
    is_missing = np.isnan(values)
    observed_counts = sample_count - np.count_nonzero(is_missing, axis=1)
    divisors = np.maximum(observed_counts, 1).astype(values.dtype)
    # The sums are taken around a value of the row, since float32 sums of squares around 0 lose a small variance.
    deviations = values - np.fmax.reduce(values, axis=1, keepdims=True)
    deviations[is_missing] = 0
    variances = np.vecdot(deviations, deviations) / divisors - (deviations.sum(axis=1) / divisors) ** 2
    rows = np.flatnonzero((sample_count - observed_counts <= max_missing * sample_count) & (variances > _MIN_VARIANCE))
    rows = rows[np.argsort(-variances[rows], kind="stable")[:count]]
    return _Candidates(block.features[rows], values[rows], variances[rows])


def compute_components(centered: FloatArray, count: int, rng: np.random.Generator) -> tuple[FloatArray, FloatArray]:
    """Compute the principal components that exceed the noise: at least 2, and at most `count`.

    In the other components, k-means would find gaps between small groups of samples by chance. The noise is
    measured by flipping the signs of random values, which keeps the variance of each sample and of each feature.

    Args:
        centered: Shape (features, samples), with row means of 0.
        count: The maximum number of components.
        rng: The source of the signs.

    Returns:
        The scores of shape (samples, components), and the orthonormal loadings of shape (features, components).
    """
    is_tall = centered.shape[0] > centered.shape[1]
    gram = centered.T @ centered if is_tall else centered @ centered.T
    eigenvalues, vectors = np.linalg.eigh(gram)
    noise = centered * rng.choice([-1.0, 1.0], centered.shape)
    threshold = _NOISE_MARGIN * np.linalg.eigvalsh(noise.T @ noise if is_tall else noise @ noise.T)[-1]
    signal_count = max(int((eigenvalues > threshold).sum()), _MIN_COMPONENT_COUNT)
    vectors = vectors[:, eigenvalues > _MIN_EIGENVALUE_RATIO * eigenvalues[-1]][:, ::-1][:, : min(signal_count, count)]
    loadings = centered @ vectors if is_tall else vectors
    loadings = loadings / np.linalg.norm(loadings, axis=0)
    loadings *= np.copysign(1, loadings.sum(axis=0))
    return centered.T @ loadings, loadings
