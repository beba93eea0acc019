"""The neighbor graph, GNMF and k-means, against reference implementations."""

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.neighbors import kneighbors_graph

from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.stats.kmeans import fit_kmeans
from methylhouse.analyses.subtypes.factorization import build_neighbor_graph, fit_gnmf


def fit_reference_gnmf(x, adjacency, u, v, iterations):
    """Apply the multiplicative updates to one factorization, with dense float64 matrices."""
    u_norms = np.linalg.norm(u, axis=0)
    u, v = u / u_norms, v * u_norms
    for _ in range(iterations):
        v = v * (x.T @ u + adjacency @ v) / np.maximum(v @ u.T @ u + np.diag(adjacency.sum(axis=1)) @ v, 1e-10)
        u = u * (x @ v) / np.maximum(u @ v.T @ v, 1e-10)
    return v * np.linalg.norm(u, axis=0)


def test_neighbor_graph_matches_scikit_learn(seeded_rng):
    values = seeded_rng.random((20, 50))
    directed_graph = kneighbors_graph(values.T, 5).toarray()
    assert (build_neighbor_graph(values, 5).toarray() == np.maximum(directed_graph, directed_graph.T)).all()


@pytest.mark.parametrize(("density", "graph_weight", "iterations"), [(0.05, 2, 40), (0.6, 2, 40), (0.6, 1e5, 300)])
def test_batched_gnmf_matches_reference_updates(seeded_rng, density, graph_weight, iterations):
    x = seeded_rng.random((40, 50)) * (seeded_rng.random((40, 50)) < density)
    graph = graph_weight * build_neighbor_graph(x, 5)
    initial_u, initial_v = seeded_rng.random((40, 5)), seeded_rng.random((50, 5))
    fitted_v = fit_gnmf(x, graph, initial_u, initial_v, [2, 3], iterations)
    for columns in (slice(0, 2), slice(2, 5)):
        expected_v = fit_reference_gnmf(x, graph.toarray(), initial_u[:, columns], initial_v[:, columns], iterations)
        np.testing.assert_allclose(fitted_v[:, columns], expected_v, atol=1e-5, rtol=1e-4)
        # Clustering uses the deviations from the column mean, which a large `graph_weight` makes very small.
        errors = fitted_v[:, columns] - expected_v
        assert (errors.std(axis=0) < 0.01 * expected_v.std(axis=0)).all()


def test_kmeans_inertia_matches_scikit_learn(seeded_rng):
    points = seeded_rng.normal(size=(200, 4)) + 2 * seeded_rng.integers(2, size=(200, 4))
    labels = fit_kmeans(points, RandomStreams(1).draw_permutations("starts", 200, 10)[:, :5])
    clusters = [points[labels == label] for label in range(5)]
    inertia = sum(((cluster - cluster.mean(axis=0)) ** 2).sum() for cluster in clusters)
    assert inertia <= 1.01 * KMeans(5, n_init=10, random_state=0).fit(points).inertia_


def test_kmeans_terminates_on_identical_points():
    assert len(set(fit_kmeans(np.ones((10, 3)), np.array([[0, 1, 2]])))) == 1
