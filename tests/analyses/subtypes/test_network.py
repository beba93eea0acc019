"""The network and its random walk, against dense linear algebra."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from methylhouse.analyses.subtypes.network import Network


def create_network(edges):
    return Network.from_edges(pd.DataFrame(edges, columns=["gene_a", "gene_b"]))


def simulate_mutation_matrix(rng, tumor_count, gene_count):
    is_mutated = rng.random((tumor_count, gene_count)) < rng.uniform(0.02, 0.3, (tumor_count, 1))
    is_mutated[:, 0] = True
    return sparse.csr_array(is_mutated, dtype=np.float32)


def test_network_ignores_direction_duplicates_and_self_loops():
    network = create_network([("B", "A"), ("A", "B"), ("A", "B"), ("B", "C"), ("D", "D")])
    assert list(network.genes) == ["A", "B", "C"]
    assert network.adjacency.toarray().tolist() == [[0, 1, 0], [1, 0, 1], [0, 1, 0]]


@pytest.mark.parametrize(("normalization", "restart"), [("column", 0.75), ("symmetric", 0.75), ("column", 0.2)])
def test_walk_and_adjoint_match_direct_solution(seeded_rng, normalization, restart):
    network = create_network(seeded_rng.integers(120, size=(500, 2)).astype(str))
    gene_count = len(network.genes)
    mutation_matrix = simulate_mutation_matrix(seeded_rng, 45, gene_count)
    adjacency = network.adjacency.toarray().astype(float)
    degrees = adjacency.sum(axis=0)
    transition = adjacency / (degrees if normalization == "column" else np.sqrt(np.outer(degrees, degrees)))
    diffusion_kernel = restart * np.linalg.inv(np.eye(gene_count) - (1 - restart) * transition)
    expected = diffusion_kernel @ mutation_matrix.toarray().T

    walk = network.create_random_walk(restart, normalization, 1e-6)
    np.testing.assert_allclose(walk.smooth_mutations(mutation_matrix), expected / expected.sum(axis=0), atol=1e-6)
    weights = seeded_rng.normal(size=(gene_count, 3))
    np.testing.assert_allclose(walk.apply_adjoint(weights), diffusion_kernel.T @ weights, atol=1e-4)
