"""The protein network, and the random walk with restart on it."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse

from methylhouse.analyses.framework.arrays import FloatArray, StringArray
from methylhouse.analyses.framework.tasks import map_tasks
from methylhouse.analyses.subtypes.kernels import WALK_BATCH_SIZE, run_gauss_seidel_sweep


@dataclass(frozen=True)
class Network:
    """An unweighted, undirected graph without self-loops.

    Attributes:
        genes: The node names, sorted.
        adjacency: The symmetric 0/1 matrix, of shape (genes, genes).
    """

    genes: StringArray
    adjacency: sparse.csr_array

    @classmethod
    def from_edges(cls, edges: pd.DataFrame) -> Self:
        """Build the graph from the columns `gene_a` and `gene_b`, ignoring direction, duplicates and self-loops."""
        endpoints = edges.loc[edges.gene_a != edges.gene_b, ["gene_a", "gene_b"]].to_numpy(object)
        codes, genes = pd.factorize(endpoints.ravel(), sort=True)
        directed = sparse.csr_array(
            (np.ones(len(endpoints)), (codes[::2], codes[1::2])), shape=(len(genes), len(genes))
        )
        return cls(genes, ((directed + directed.T) > 0).astype(np.float32))

    def create_random_walk(
        self, restart: float, normalization: Literal["column", "symmetric"], tolerance: float
    ) -> RandomWalk:
        """Create a random walk with restart on this graph.

        Args:
            restart: The restart probability.
            normalization: "column" for W = A D^-1, or "symmetric" for W = D^-1/2 A D^-1/2.
            tolerance: The convergence threshold on the L1 change per sweep.
        """
        degrees = self.adjacency.sum(axis=0, dtype=np.float64)
        row_exponent, column_exponent = (0.0, -1.0) if normalization == "column" else (-0.5, -0.5)
        transition = (
            sparse.diags_array(degrees**row_exponent) @ self.adjacency @ sparse.diags_array(degrees**column_exponent)
        )
        return RandomWalk(sparse.csr_array((1 - restart) * transition, dtype=np.float32), restart, tolerance)


@dataclass(frozen=True)
class RandomWalk:
    """Solves for the steady state of p <- (1 - r) W p + r p0.

    Attributes:
        damped_transition: (1 - r) W, of shape (genes, genes).
        restart: The restart probability r.
        tolerance: The convergence threshold on the L1 change per sweep.
    """

    damped_transition: sparse.csr_array
    restart: float
    tolerance: float

    def smooth_mutations(self, mutation_matrix: sparse.csr_array) -> FloatArray:
        """Compute the steady state of each tumor, restarting uniformly at its mutated genes.

        Args:
            mutation_matrix: The 0/1 matrix of shape (tumors, genes), without empty rows.

        Returns:
            float32 of shape (genes, tumors). Each column sums to 1.
        """
        smoothed = np.empty(mutation_matrix.shape[::-1], np.float32)

        def smooth_batch(start: int) -> FloatArray:
            batch = mutation_matrix[start : start + WALK_BATCH_SIZE]
            state = self._solve_steady_state((batch / batch.sum(axis=1)[:, None]).T.toarray())
            return np.asarray(state / state.sum(axis=0, dtype=np.float64).astype(np.float32))

        batch_starts = range(0, mutation_matrix.shape[0], WALK_BATCH_SIZE)
        return np.concatenate(map_tasks(smooth_batch, batch_starts), axis=1, out=smoothed)

    def apply_adjoint(self, weights: FloatArray) -> FloatArray:
        """Convert `weights` on the steady state, of shape (genes, columns), to equivalent weights on p0."""
        adjoint = RandomWalk(sparse.csr_array(self.damped_transition.T), self.restart, self.tolerance)
        l1_norms = np.maximum(np.abs(weights).sum(axis=0), 1e-300)
        normalized_weights = weights / l1_norms
        states = [
            adjoint._solve_steady_state(normalized_weights[:, start : start + WALK_BATCH_SIZE])
            for start in range(0, len(l1_norms), WALK_BATCH_SIZE)
        ]
        return np.asarray(np.hstack(states) * l1_norms)

    def _solve_steady_state(self, restart_vectors: FloatArray) -> FloatArray:
        """Solve for up to `WALK_BATCH_SIZE` columns by Gauss-Seidel, in about half the sweeps of power iteration."""
        gene_count, walk_count = restart_vectors.shape
        source = np.zeros((gene_count, WALK_BATCH_SIZE), np.float32)
        source[:, :walk_count] = self.restart * restart_vectors
        state = source.copy()
        transition = self.damped_transition
        indptr, indices = transition.indptr.astype(np.int64), transition.indices.astype(np.uint32)
        # Power iteration's convergence bound ends the loop when `tolerance` is below float32 precision.
        max_sweeps = 2 + int(np.log(self.tolerance / 2) / np.log1p(-self.restart))
        for _ in range(max_sweeps):
            l1_change = np.zeros(WALK_BATCH_SIZE, np.float32)
            run_gauss_seidel_sweep(indptr, indices, transition.data, source, state, l1_change)
            if l1_change.max() < self.tolerance:
                break
        return state[:, :walk_count]
