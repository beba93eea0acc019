"""Hartigan's k-means, for many small problems."""

import numpy as np

from methylhouse.analyses.framework.arrays import FloatArray, IntArray, compile_kernel

_MAX_KMEANS_ITERATIONS = 50


@compile_kernel
def run_hartigan_kmeans(points: FloatArray, centers: FloatArray, labels: IntArray) -> float:
    """Run Hartigan's k-means: assign each point to its nearest center, then move single points while inertia falls.

    Args:
        points: Shape (points, dimensions).
        centers: The initial centers, of shape (dimensions, clusters). Updated in place.
        labels: Receives the cluster of each point.

    Returns:
        The inertia, the within-cluster sum of squares.
    """
    point_count, dimension_count = points.shape
    k = centers.shape[1]
    sizes, squared_distances, coordinate_sums = np.zeros(k), np.zeros(k), np.zeros((dimension_count, k))
    inertia = 0.0
    for iteration in range(_MAX_KMEANS_ITERATIONS):
        has_changed, inertia = iteration == 0, 0.0
        for point in range(point_count):
            for cluster in range(k):
                squared_distance = 0.0
                for dimension in range(dimension_count):
                    squared_distance += (points[point, dimension] - centers[dimension, cluster]) ** 2
                squared_distances[cluster] = squared_distance
            if iteration == 0:
                target = 0
                for cluster in range(k):
                    if squared_distances[cluster] < squared_distances[target]:
                        target = cluster
                labels[point] = target
                sizes[target] += 1
                for dimension in range(dimension_count):
                    coordinate_sums[dimension, target] += points[point, dimension]
                continue
            target = current = labels[point]
            inertia += squared_distances[current]
            # The inertia saved by removing the point, less a margin so that rounding errors cannot cause a move.
            cost = (
                squared_distances[current] * sizes[current] / (sizes[current] - 1) * (1 - 1e-9)
                if sizes[current] > 1
                else 0.0
            )
            for cluster in range(k):
                if cluster != current and squared_distances[cluster] * sizes[cluster] < cost * (sizes[cluster] + 1):
                    target, cost = cluster, squared_distances[cluster] * sizes[cluster] / (sizes[cluster] + 1)
            if target != current:
                has_changed, labels[point] = True, target
                sizes[current] -= 1
                sizes[target] += 1
                for dimension in range(dimension_count):
                    centers[dimension, current] += (centers[dimension, current] - points[point, dimension]) / sizes[
                        current
                    ]
                    centers[dimension, target] += (points[point, dimension] - centers[dimension, target]) / sizes[
                        target
                    ]
        if iteration == 0:
            for cluster in range(k):
                for dimension in range(dimension_count):
                    centers[dimension, cluster] = coordinate_sums[dimension, cluster] / max(sizes[cluster], 1.0)
        if not has_changed:
            break
    return inertia


def fit_kmeans(points: FloatArray, initial_center_indexes: IntArray) -> IntArray:
    """Run k-means from several initializations, and return the labels with the lowest inertia.

    Args:
        points: Shape (points, dimensions).
        initial_center_indexes: Row indexes into `points`, of shape (initializations, k).
    """
    points = np.ascontiguousarray(points)
    candidate_labels = np.empty((len(initial_center_indexes), len(points)), np.int64)
    inertias = [
        run_hartigan_kmeans(points, points[center_indexes].T.copy(), labels)
        for center_indexes, labels in zip(initial_center_indexes, candidate_labels, strict=True)
    ]
    return np.asarray(candidate_labels[np.argmin(inertias)])
