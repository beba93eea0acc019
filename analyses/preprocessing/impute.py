"""Imputation of the missing values of a (features, samples) array from each feature's nearest neighbors."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
lazy from scipy.sparse import csr_array

from methylhouse.analyses.framework.arrays import FloatArray, IntArray
from methylhouse.analyses.framework.disk_backed import DiskBackedMatrix
from methylhouse.analyses.framework.tasks import stream_tasks

_MAX_GROUP_SIZE = 1500  # features within which the neighbor search is exact
_COMPONENT_COUNT = 16
_PCA_SAMPLE_ROWS = 2000
_PROJECTION_BLOCK_ROWS = 4096
_MAX_BUFFERED_VALUES = 2_000_000


def impute_knn(values: DiskBackedMatrix, k: int) -> None:
    """Replace each missing value, in place, by the mean of the `k` features nearest in mean squared difference.

    Up to 1,500 features the search is exact (Troyanskaya et al. 2001). More features are first partitioned into groups
    of similar ones, and searched within those. A value that is missing in all neighbors takes its feature's mean.
    """
    if not any(np.isnan(panel.sum()) for _, panel in values.iterate_panels()):
        return
    groups: list[IntArray] = [np.arange(len(values))]
    if len(values) > _MAX_GROUP_SIZE:
        groups = list(_partition_features(_project_features(values), groups[0]))
    imputations = stream_tasks(lambda group_values: _impute_group(group_values, k), map(values.read_rows, groups))
    buffer, buffered_count = [], 0  # groups are disjoint, so none reads a value that is still buffered
    for group, (rows, columns, imputed) in zip(groups, imputations, strict=True):
        buffer.append((group[rows], columns, imputed))
        buffered_count += len(imputed)
        if buffered_count >= _MAX_BUFFERED_VALUES or group is groups[-1]:
            values.write_values(*map(np.concatenate, zip(*buffer, strict=True)))
            buffer, buffered_count = [], 0


def _project_features(values: DiskBackedMatrix) -> FloatArray:
    """Project each feature on the leading principal components of a sample of the features."""
    rows = np.arange(len(values))
    sample = _fill_with_means(values.read_rows(rows[:: max(1, len(values) // _PCA_SAMPLE_ROWS)]))
    sample -= sample.mean(axis=0)
    if sample.shape[1] <= len(sample):
        axes = np.linalg.eigh(sample.T @ sample)[1][:, -_COMPONENT_COUNT:]
    else:  # the same axes from the smaller Gram matrix, as the cost is cubic
        axes = np.linalg.qr(sample.T @ np.linalg.eigh(sample @ sample.T)[1][:, -_COMPONENT_COUNT:])[0]
    starts = range(0, len(values), _PROJECTION_BLOCK_ROWS)
    blocks = (values.read_rows(rows[start : start + _PROJECTION_BLOCK_ROWS]) for start in starts)
    return np.concatenate(list(stream_tasks(lambda block: _fill_with_means(block) @ axes, blocks)))


def _fill_with_means(values: FloatArray) -> FloatArray:
    filled = values.copy()
    rows = np.flatnonzero(np.isnan(values.sum(axis=1)))
    filled[rows] = np.where(np.isnan(values[rows]), np.nanmean(values[rows], axis=1, keepdims=True), values[rows])
    return filled


def _partition_features(projection: FloatArray, rows: IntArray) -> Iterator[IntArray]:
    """Bisect `rows` along their first principal axis until each group has at most `_MAX_GROUP_SIZE` features."""
    if len(rows) <= _MAX_GROUP_SIZE:
        yield rows
        return
    points = projection[rows]
    points -= points.mean(axis=0)
    order = np.argpartition(points @ np.linalg.eigh(points.T @ points)[1][:, -1], len(rows) // 2)
    for half in np.split(order, [len(rows) // 2]):
        yield from _partition_features(projection, rows[np.sort(half)])


def _impute_group(values: FloatArray, k: int) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the row index, column index and imputed value of each missing element."""
    is_missing = np.isnan(values)
    rows, columns = np.divmod(np.flatnonzero(is_missing), values.shape[1])
    targets, target_indexes = np.unique(rows, return_inverse=True)
    x = values.astype(float)
    x[rows, columns] = 0
    # A sum over the samples that two features share is the sum over all, minus the few that the other is missing.
    missing = csr_array((np.ones(len(rows)), (rows, columns)), shape=x.shape)
    squares = np.square(x.T, order="C")
    norms, missing_counts = squares.sum(axis=0), np.bincount(rows, minlength=len(x))
    distances = (
        -2 * x[targets] @ x.T
        + norms
        + norms[targets, None]
        - missing[targets] @ squares
        - (missing @ squares[:, targets]).T
    )
    shared_counts = (
        x.shape[1] - missing_counts - missing_counts[targets, None] + (missing[targets] @ missing.T).toarray()
    )
    distances = np.where(shared_counts > 0, distances / np.maximum(shared_counts, 1), np.inf)
    distances[np.arange(len(targets)), targets] = np.inf
    neighbors = np.argpartition(distances, min(k, len(x) - 1), axis=1)[target_indexes, :k], columns[:, None]
    neighbor_counts = (~is_missing[neighbors]).sum(axis=1)
    neighbor_means = x[neighbors].sum(axis=1) / np.maximum(neighbor_counts, 1)
    feature_means = x.sum(axis=1)[rows] / (x.shape[1] - missing_counts[rows])
    return rows, columns, np.where(neighbor_counts > 0, neighbor_means, feature_means)


@dataclass(frozen=True)
class NeighborImputer:
    """An imputer that is fitted once and then imputes each new sample independently.

    Each of a feature's most correlated neighbors predicts it by simple linear regression. A missing value takes the
    mean prediction of the measured neighbors or, if there are none, the feature's training mean.

    Attributes:
        mean: The training means, of shape (features,).
        nearest: The row indexes of each feature's neighbors, of shape (features, k).
        slope: The regression slope on each neighbor, of shape (features, k).
    """

    mean: FloatArray
    nearest: IntArray
    slope: FloatArray

    @classmethod
    def from_training_values(cls, values: FloatArray, k: int) -> NeighborImputer:
        """Fit the imputer on `values` of shape (features, samples), with up to `k` neighbors per feature."""
        mean = np.nanmean(values, axis=1, dtype=float)
        centered = np.nan_to_num(values - mean[:, None])
        norms = np.maximum(np.linalg.norm(centered, axis=1), 1e-12)
        normalized = centered / norms[:, None]
        k = max(0, min(k, len(values) - 1))
        nearest, nearest_correlations = np.empty((len(values), k), dtype=np.intp), np.empty((len(values), k))
        for start in range(0, len(values), _MAX_GROUP_SIZE):
            rows = slice(start, start + _MAX_GROUP_SIZE)
            correlations = normalized[rows] @ normalized.T
            np.fill_diagonal(correlations[:, start:], 0)
            nearest[rows] = np.argpartition(-np.abs(correlations), k, axis=1)[:, :k]
            nearest_correlations[rows] = np.take_along_axis(correlations, nearest[rows], axis=1)
        return cls(mean, nearest, nearest_correlations * norms[:, None] / norms[nearest])

    def impute_values(self, values: FloatArray) -> FloatArray:
        """Return a float64 copy of `values` without NaN. Its rows must be the training features, in order."""
        rows, columns = np.nonzero(np.isnan(values))
        nearest = self.nearest[rows]
        deviations = self.slope[rows] * (values[nearest, columns[:, None]] - self.mean[nearest])
        measured_counts = np.maximum(np.isfinite(deviations).sum(1), 1)
        imputed = values.astype(float)
        imputed[rows, columns] = self.mean[rows] + np.nansum(deviations, axis=1) / measured_counts
        return imputed
