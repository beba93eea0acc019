"""The consensus of repeated clusterings (Monti et al., 2003), its partition and its stability."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray

NOT_SAMPLED = -1  # the label of a tumor outside a run's subsample


@dataclass(frozen=True)
class ConsensusSolution:
    """The consensus partition at one k.

    Attributes:
        k: The number of subtypes.
        labels: The subtype of each tumor, numbered from 0 in order of decreasing size.
        silhouettes: The silhouette width of each tumor.
        cophenetic: The tree's cophenetic correlation, or NaN if all merge heights are equal.
    """

    k: int
    labels: IntArray
    silhouettes: FloatArray
    cophenetic: float

    @property
    def subtype_sizes(self) -> IntArray:
        """The number of tumors in each subtype."""
        return np.bincount(self.labels)


def compute_consensus_matrix(run_labels: IntArray) -> FloatArray:
    """Compute how often two tumors share a cluster, as a fraction of the runs that sampled both.

    Args:
        run_labels: Cluster labels or `NOT_SAMPLED`, of shape (runs, tumors).

    Returns:
        Shape (tumors, tumors), with 1 on the diagonal.
    """
    membership = _encode_membership(run_labels).astype(np.float32)
    is_sampled = (run_labels != NOT_SAMPLED).astype(np.float32)
    consensus = (membership.T @ membership) / np.maximum(is_sampled.T @ is_sampled, 1).astype(np.float64)
    np.fill_diagonal(consensus, 1)
    return np.asarray(consensus)


def cut_consensus_tree(run_labels: IntArray, k: int) -> ConsensusSolution:
    """Cut the average-linkage tree of 1 - consensus into `k` subtypes. `run_labels` has shape (runs, tumors)."""
    distances = 1 - compute_consensus_matrix(run_labels)
    condensed_distances = squareform(distances, checks=False)
    tree = hierarchy.linkage(condensed_distances, "average")
    cophenetic = float(hierarchy.cophenet(tree, condensed_distances)[0]) if np.ptp(tree[:, 2]) > 1e-12 else np.nan
    tree[:, 2] = np.arange(len(tree))  # tied merge heights could yield fewer than k clusters
    clusters = hierarchy.fcluster(tree, k, "maxclust") - 1
    size_ranks = np.argsort(np.argsort(-np.bincount(clusters), kind="stable"))
    labels = size_ranks[clusters]
    return ConsensusSolution(k, labels, compute_silhouettes(distances, labels), cophenetic)


def compute_stability(run_labels: IntArray) -> float:
    """Compute the mean adjusted Rand index over all pairs of runs, each on the tumors that both sampled.

    The index is corrected for chance, so it is comparable across k. Its expectation does not depend on the number of
    runs, so a shuffled cohort can use fewer runs than the observed one.

    Args:
        run_labels: Cluster labels or `NOT_SAMPLED`, of shape (runs, tumors).
    """
    run_count, k = len(run_labels), int(run_labels.max()) + 1
    membership = _encode_membership(run_labels).astype(np.float64)
    overlaps = (membership @ membership.T).reshape(run_count, k, run_count, k).swapaxes(1, 2)
    contingency_tables = overlaps[np.triu_indices(run_count, 1)]

    def count_pairs(counts: FloatArray) -> FloatArray:
        return np.asarray((counts * (counts - 1) / 2).reshape(len(contingency_tables), -1).sum(axis=1))

    row_pairs, column_pairs = count_pairs(contingency_tables.sum(axis=2)), count_pairs(contingency_tables.sum(axis=1))
    expected_index = row_pairs * column_pairs / np.maximum(count_pairs(contingency_tables.sum(axis=(1, 2))), 1)
    index_range = (row_pairs + column_pairs) / 2 - expected_index
    return float(
        np.mean((count_pairs(contingency_tables) - expected_index) / np.where(index_range > 0, index_range, np.inf))
    )


def _encode_membership(run_labels: IntArray) -> BoolArray:
    """One-hot encode `run_labels` to shape (runs * clusters, tumors)."""
    is_member = run_labels[:, None, :] == np.arange(run_labels.max() + 1)[:, None]
    return np.asarray(is_member.reshape(-1, run_labels.shape[1]))


def compute_silhouettes(distances: FloatArray, labels: IntArray) -> FloatArray:
    """Compute Rousseeuw's silhouette widths, with 0 for a singleton cluster."""
    is_member = labels[:, None] == np.arange(labels.max() + 1)
    distance_sums, cluster_sizes = distances @ is_member, is_member.sum(axis=0)
    intra_distance = distance_sums[is_member] / np.maximum(cluster_sizes[labels] - 1, 1)
    nearest_distance = np.where(is_member, np.inf, distance_sums / cluster_sizes).min(axis=1)
    widths = (nearest_distance - intra_distance) / np.maximum(np.maximum(nearest_distance, intra_distance), 1e-300)
    return np.where(cluster_sizes[labels] > 1, widths, 0.0)
