"""Consensus k-means on principal component scores."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from methylhouse.analyses.cluster.params import ClusterParams
from methylhouse.analyses.framework.arrays import FloatArray, IntArray
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.tasks import stream_tasks
from methylhouse.analyses.stats.consensus import (
    NOT_SAMPLED,
    compute_consensus_matrix,
    compute_silhouettes,
    compute_stability,
    cut_consensus_tree,
)
from methylhouse.analyses.stats.kmeans import fit_kmeans, run_hartigan_kmeans

_INITIALIZATION_COUNT = 3
_BYTES_PER_SAMPLE_PAIR = 32  # the consensus, its distances, and the copies that the linkage makes


@dataclass(frozen=True)
class Partition:
    """The clusters at one k. Each array has shape (samples,).

    Attributes:
        k: The number of clusters.
        labels: The cluster of each sample, numbered from 0 by decreasing size.
        silhouettes: The Euclidean silhouette widths.
        item_consensus: Each sample's mean consensus with the other members of its cluster.
        stability: The mean adjusted Rand index between two runs.
    """

    k: int
    labels: IntArray
    silhouettes: FloatArray
    item_consensus: FloatArray
    stability: float


def run_kmeans(
    points: FloatArray, k: int, rng: np.random.Generator, start_count: int = _INITIALIZATION_COUNT
) -> IntArray:
    """Label `points` (samples x components) by the best of `start_count` k-means runs from random samples."""
    return fit_kmeans(points, rng.random((start_count, len(points))).argpartition(k)[:, :k])


def compute_centers(points: FloatArray, labels: IntArray) -> FloatArray:
    """Return the mean of `points` per distinct label, as shape (clusters, components)."""
    is_member = labels == np.unique(labels)[:, None]
    return np.asarray(is_member @ points / is_member.sum(axis=1, keepdims=True))


def build_partitions(
    points: FloatArray, k_values: list[int], params: ClusterParams, random_streams: RandomStreams
) -> list[Partition]:
    """Cluster subsamples of `points` (samples x components), and cut their consensus, at each of `k_values`."""
    sample_count = len(points)
    subsample_size = int(np.ceil(params.resample * sample_count))
    subsamples = random_streams.draw_subsets("subsamples", sample_count, subsample_size, params.runs)

    def build_partition(k: int) -> Partition:
        rng = random_streams.create_generator(f"centers {k}")
        run_labels = np.full(subsamples.shape, NOT_SAMPLED)
        for labels, is_sampled in zip(run_labels, subsamples, strict=True):
            labels[is_sampled] = run_kmeans(points[is_sampled], k, rng)
        labels = _refine_labels(points, cut_consensus_tree(run_labels, k).labels)
        is_member = labels[:, None] == np.arange(labels.max() + 1)
        consensus_sums = (compute_consensus_matrix(run_labels) @ is_member)[is_member] - 1
        item_consensus = consensus_sums / np.maximum(np.bincount(labels)[labels] - 1, 1)
        silhouettes = compute_silhouettes(cdist(points, points), labels)
        return Partition(k, labels, silhouettes, item_consensus, compute_stability(run_labels))

    return list(stream_tasks(build_partition, k_values, task_bytes=_BYTES_PER_SAMPLE_PAIR * sample_count**2))


def _refine_labels(points: FloatArray, labels: IntArray) -> IntArray:
    """Run k-means from the centers of `labels`, so that the nearest centroid reproduces every sample's label."""
    refined = np.empty(len(points), np.int64)
    run_hartigan_kmeans(np.ascontiguousarray(points), compute_centers(points, labels).T.copy(), refined)
    return renumber_by_size(refined)


def renumber_by_size(labels: IntArray) -> IntArray:
    """Renumber non-negative `labels` from 0, by decreasing cluster size."""
    return np.asarray(np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels])
