"""Graph-regularized non-negative matrix factorization (GNMF)."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.analyses.subtypes.kernels import update_gene_factors, update_tumor_factors

_MAX_SPARSE_DENSITY = 0.12  # below this fraction of non-zero values, sparse products are faster than BLAS


def build_neighbor_graph(values: FloatArray, neighbor_count: int) -> sparse.csr_array:
    """Build the symmetric k-nearest-neighbor graph of tumors, by Euclidean distance. Ties resolve to the lower index.

    Args:
        values: Shape (genes, tumors).
        neighbor_count: Two tumors are adjacent if either is among this many nearest neighbors of the other.

    Returns:
        The 0/1 adjacency matrix, of shape (tumors, tumors).
    """
    tumor_count = values.shape[1]
    values = values.astype(np.float64)
    squared_distances = values.T @ values
    squared_norms = squared_distances.diagonal().copy()
    squared_distances *= -2
    squared_distances += squared_norms
    squared_distances += squared_norms[:, None]
    squared_distances.round(12, out=squared_distances)
    np.fill_diagonal(squared_distances, np.inf)

    tumor_indexes, neighbors_by_rank = np.arange(tumor_count), []
    for _ in range(min(neighbor_count, tumor_count - 1)):
        nearest_indexes = squared_distances.argmin(axis=1)
        squared_distances[tumor_indexes, nearest_indexes] = np.inf
        neighbors_by_rank.append(nearest_indexes)
    sources, targets = np.tile(tumor_indexes, len(neighbors_by_rank)), np.concatenate(neighbors_by_rank)
    directed_graph = sparse.csr_array((np.ones(len(sources)), (sources, targets)), shape=(tumor_count, tumor_count))
    return ((directed_graph + directed_graph.T) > 0).astype(np.float32)


def fit_gnmf(
    x: FloatArray, graph: sparse.csr_array, u: FloatArray, v: FloatArray, ranks: Sequence[int], iterations: int
) -> FloatArray:
    """Minimize |X - UV'|^2 + tr(V'LV) by multiplicative updates, where L is the Laplacian of `graph`.

    One independent factorization per rank is stored in adjacent columns of U and V, so that all share the products
    with X. Those products use float32. V uses float64: with large graph weights, its rows differ only in the seventh
    significant digit.

    Args:
        x: The non-negative matrix, of shape (genes, tumors).
        graph: The weighted adjacency matrix, of shape (tumors, tumors).
        u: The initial gene factors, of shape (genes, sum of ranks).
        v: The initial tumor factors, of shape (tumors, sum of ranks).
        ranks: The rank of each factorization.
        iterations: The number of updates.

    Returns:
        The fitted V, scaled so that the columns of U have unit length.
    """
    factorization_indexes = np.repeat(np.arange(len(ranks)), ranks)
    block_diagonal_mask = (factorization_indexes[:, None] == factorization_indexes).astype(np.float32)
    is_sparse = np.count_nonzero(x) < _MAX_SPARSE_DENSITY * x.size
    convert_layout = sparse.csr_array if is_sparse else np.ascontiguousarray
    x_float32, x_transposed = convert_layout(x.astype(np.float32)), convert_layout(x.T.astype(np.float32))
    csr_arrays = graph.indptr.astype(np.int64), graph.indices.astype(np.int64), graph.data.astype(np.float64)

    u_norms = np.linalg.norm(u, axis=0)
    u, v = np.ascontiguousarray(u / u_norms, np.float32), np.ascontiguousarray(v * u_norms, np.float64)
    v_float32, next_v = v.astype(np.float32), np.empty_like(v)
    for _ in range(iterations):
        update_tumor_factors(
            *csr_arrays, x_transposed @ u, v_float32 @ (u.T @ u * block_diagonal_mask), v, next_v, v_float32
        )
        v, next_v = next_v, v
        update_gene_factors(x_float32 @ v_float32, u @ (v_float32.T @ v_float32 * block_diagonal_mask), u)
    return np.asarray(v * np.linalg.norm(u, axis=0))
