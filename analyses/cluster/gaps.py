"""The test of k: whether neighboring clusters lie further apart than the parts of one continuous cloud do.

K-means cuts any elongated cloud into stable parts, so neither stability nor a Gaussian null can tell a gradient from
clusters. The null cohorts here are uniform along each principal component, as in the gap statistic (Tibshirani et
al., 2001), and have exactly the observed covariance. Two adjacent parts of a uniform gradient have a separation of
sqrt(3) wherever it is cut, and the halves of a Gaussian one 1.32.
"""

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from methylhouse.analyses.cluster.params import ClusterParams
from methylhouse.analyses.cluster.partitions import Partition, compute_centers, renumber_by_size, run_kmeans
from methylhouse.analyses.framework.arrays import FloatArray, IntArray
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.tasks import map_tasks

_EPSILON = 1e-9
_TEST_START_COUNT = 5


def measure_gaps(points: FloatArray, labels: IntArray, min_size: int) -> tuple[IntArray, FloatArray]:
    """Measure the separation of neighboring clusters: the distance of their centers over the sum of their SDs.

    Args:
        points: Shape (samples, components).
        labels: The cluster of each sample.
        min_size: Smaller clusters are ignored.

    Returns:
        The label pairs of the minimum spanning tree of the separations, of shape (gaps, 2), and their separations.
    """
    clusters, separations = _compute_separations(points, labels, min_size)
    if len(clusters) < 2:
        return np.empty((0, 2), np.int64), np.empty(0)
    # 1 is added because a weight near 0 would mean no edge.
    tree = minimum_spanning_tree(np.triu(separations + 1, 1)).tocoo()
    return clusters[np.sort(np.column_stack([tree.row, tree.col]), axis=1)], separations[tree.row, tree.col]


def _measure_widest_gap(points: FloatArray, labels: IntArray, min_size: int) -> float:
    """Return the largest separation of `measure_gaps`, or 0 if it has none. It is the largest minimax distance."""
    clusters, separations = _compute_separations(points, labels, min_size)
    for pivot in range(len(clusters)):  # Floyd-Warshall; a SciPy call per null partition would dominate the run
        separations = np.minimum(separations, np.maximum(separations[:, pivot, None], separations[pivot]))
    return float(separations.max(initial=0))


def _compute_separations(points: FloatArray, labels: IntArray, min_size: int) -> tuple[IntArray, FloatArray]:
    """Return the clusters of at least `min_size`, and their separations of shape (clusters, clusters)."""
    sizes = np.bincount(labels)
    clusters = np.flatnonzero(sizes >= min_size)
    weights = (labels == np.arange(len(sizes))[:, None]) / np.maximum(sizes, 1)[:, None]
    centers = weights @ points
    own_centers = centers[labels]
    residuals = points - own_centers
    # Each residual is projected on the offset to every center. That scales it by the offset's length, so the numerator
    # is the squared distance.
    projections = residuals @ centers.T - np.vecdot(residuals, own_centers)[:, None]
    spreads = np.sqrt(weights @ projections**2 * (sizes / np.maximum(sizes - 1, 1))[:, None])
    separations = ((centers - centers[:, None]) ** 2).sum(axis=2) / np.maximum(spreads + spreads.T, _EPSILON)
    return clusters, separations[clusters][:, clusters]


def simulate_null_points(points: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Draw a cohort without clusters whose covariance equals that of the component scores `points`."""
    uniform = rng.random(points.shape)
    return np.asarray(np.linalg.qr(uniform - uniform.mean(axis=0)).Q * np.linalg.norm(points, axis=0))


def run_gap_tests(
    points: FloatArray, partitions: list[Partition], params: ClusterParams, random_streams: RandomStreams
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Test each gap against the widest gap of each null cohort, standardized per k and maximized over k (max-T).

    Args:
        points: The component scores, of shape (samples, components).
        partitions: One per k.
        params: Supplies `nulls`, `significance` and `min_size`.
        random_streams: Supplies the null cohorts.

    Returns:
        The tables `solutions`, without `chosen`, and `gaps`.
    """

    def measure_null_cohort(index: int) -> list[float]:
        rng = random_streams.create_generator(f"null {index}")
        null_points = simulate_null_points(points, rng)
        # Betas saturate, which bends a gradient into a horseshoe. Its first component is the cosine of the position.
        clouds = (null_points, np.cos(np.pi * rng.random((len(points), 1))))
        return [
            max(
                _measure_widest_gap(cloud, run_kmeans(cloud, partition.k, rng, _TEST_START_COUNT), params.min_size)
                for cloud in clouds
            )
            for partition in partitions
        ]

    null = np.array(map_tasks(measure_null_cohort, range(params.nulls)))
    null_means, null_sds = null.mean(axis=0), np.maximum(null.std(axis=0), _EPSILON)
    null_maxima = np.sort(((null - null_means) / null_sds).max(axis=1))
    critical_z = null_maxima[-min(int(params.significance * (params.nulls + 1) + _EPSILON), params.nulls)]

    solutions, gap_tables = [], []
    for index, partition in enumerate(partitions):
        pairs, separations = measure_gaps(points, partition.labels, params.min_size)
        # A consensus puts its boundaries at chance gaps, which the k-means of the null cohorts does not. So no gap
        # counts for more than the widest one that the same k-means finds in this cohort.
        rng = random_streams.create_generator(f"test {partition.k}")
        test_labels = run_kmeans(points, partition.k, rng, _TEST_START_COUNT)
        separations = np.minimum(separations, _measure_widest_gap(points, test_labels, params.min_size))
        z_scores = (separations - null_means[index]) / null_sds[index]
        p_values = (1 + (null_maxima >= z_scores[:, None]).sum(axis=1)) / (1 + params.nulls)
        gaps = pd.DataFrame(pairs + 1, columns=["cluster_a", "cluster_b"]).assign(
            k=partition.k, separation=separations, p=p_values, significant=p_values <= params.significance
        )
        gap_tables.append(gaps)
        solutions.append(
            {
                "k": partition.k,
                "separation": gaps.separation.max(),
                "null_separation": np.median(null[:, index]),
                "critical_separation": null_means[index] + critical_z * null_sds[index],
                "p": p_values.min(initial=1),
                "significant": gaps.significant.any(),
                "distinct_clusters": gaps.significant.sum() + 1,
                "silhouette": partition.silhouettes.mean(),
                "stability": partition.stability,
                "smallest": np.bincount(partition.labels).min(),
            }
        )
    return pd.DataFrame(solutions), pd.concat(gap_tables, ignore_index=True)


def select_k(solutions: pd.DataFrame) -> int:
    """Return the smallest k among those with the most significant gaps, or 1 if no gap is significant."""
    return int(solutions.k[solutions.distinct_clusters.idxmax()]) if solutions.significant.any() else 1


def merge_indistinct_clusters(points: FloatArray, labels: IntArray, gaps: pd.DataFrame) -> IntArray:
    """Merge the clusters that no significant gap divides, such as the pure and impure tumors of one subtype.

    Args:
        points: Shape (samples, components).
        labels: The 0-based clusters of one k. One that was too small to test joins the nearest tested one.
        gaps: That k's rows of the table `gaps`, of which there is at least one.

    Returns:
        The merged labels, numbered from 0 by decreasing size.
    """
    pairs, centers = gaps[["cluster_a", "cluster_b"]].to_numpy(int) - 1, compute_centers(points, labels)
    tested = np.unique(pairs)
    groups = tested[cdist(centers, centers[tested]).argmin(axis=1)]
    for first, second in pairs[~gaps.significant.to_numpy(bool)]:
        groups[groups == groups[second]] = groups[first]
    return renumber_by_size(groups[labels])
