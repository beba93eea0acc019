"""Numba kernels of the random walk, the factorization and the mutation shuffle."""

import numpy as np

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray, compile_kernel

WALK_BATCH_SIZE = 32  # walks per sweep; a compile-time constant, so that the loops over walks are vectorized
_MIN_DENOMINATOR = 1e-10
_MIN_FACTOR = 1e-18  # keeps the product of two factors a normal float32; subnormal arithmetic is many times slower


@compile_kernel
def run_gauss_seidel_sweep(
    indptr: IntArray, indices: IntArray, weights: FloatArray, source: FloatArray, p: FloatArray, l1_change: FloatArray
) -> None:
    """Run one Gauss-Seidel sweep of p <- W p + source.

    Args:
        indptr: The CSR row pointers of W.
        indices: The CSR column indexes of W.
        weights: The CSR values of W.
        source: Shape (genes, `WALK_BATCH_SIZE`).
        p: The state, of the same shape. Updated in place.
        l1_change: Incremented by the L1 change of each column of `p`.
    """
    inflow = np.empty(WALK_BATCH_SIZE, np.float32)
    for gene in range(len(source)):
        for walk in range(WALK_BATCH_SIZE):
            inflow[walk] = 0
        edge, end_edge = indptr[gene], indptr[gene + 1]
        while edge + 4 <= end_edge:  # unrolled over four edges
            p0, p1, p2, p3 = p[indices[edge]], p[indices[edge + 1]], p[indices[edge + 2]], p[indices[edge + 3]]
            w0, w1, w2, w3 = weights[edge], weights[edge + 1], weights[edge + 2], weights[edge + 3]
            for walk in range(WALK_BATCH_SIZE):
                inflow[walk] += w0 * p0[walk] + w1 * p1[walk] + w2 * p2[walk] + w3 * p3[walk]
            edge += 4
        for remaining_edge in range(edge, end_edge):
            p0, w0 = p[indices[remaining_edge]], weights[remaining_edge]
            for walk in range(WALK_BATCH_SIZE):
                inflow[walk] += w0 * p0[walk]
        for walk in range(WALK_BATCH_SIZE):
            updated_value = inflow[walk] + source[gene, walk]
            l1_change[walk] += abs(updated_value - p[gene, walk])
            p[gene, walk] = updated_value


@compile_kernel
def update_tumor_factors(
    indptr: IntArray,
    indices: IntArray,
    weights: FloatArray,
    xt_u: FloatArray,
    v_ut_u: FloatArray,
    v: FloatArray,
    next_v: FloatArray,
    next_v_float32: FloatArray,
) -> None:
    """Compute the GNMF update V * (X'U + AV) / (VU'U + DV), for the adjacency matrix A and its degree matrix D.

    Args:
        indptr: The CSR row pointers of A.
        indices: The CSR column indexes of A.
        weights: The CSR values of A.
        xt_u: X'U. This and the following arrays have shape (tumors, factors).
        v_ut_u: VU'U.
        v: The current V.
        next_v: Receives the updated V.
        next_v_float32: Receives its float32 copy.
    """
    tumor_count, factor_count = v.shape
    numerator = np.empty(factor_count)
    for tumor in range(tumor_count):
        degree = 0.0
        for factor in range(factor_count):
            numerator[factor] = xt_u[tumor, factor]
        for edge in range(indptr[tumor], indptr[tumor + 1]):
            neighbor_factors, weight = v[indices[edge]], weights[edge]
            degree += weight
            for factor in range(factor_count):
                numerator[factor] += weight * neighbor_factors[factor]
        for factor in range(factor_count):
            denominator = max(v_ut_u[tumor, factor] + degree * v[tumor, factor], _MIN_DENOMINATOR)
            next_v[tumor, factor] = max(v[tumor, factor] * numerator[factor] / denominator, _MIN_FACTOR)
        for factor in range(factor_count):
            next_v_float32[tumor, factor] = next_v[tumor, factor]


@compile_kernel
def update_gene_factors(x_v: FloatArray, u_vt_v: FloatArray, u: FloatArray) -> None:
    """Apply the update U <- U * XV / UV'V in place. All three arrays are float32, of shape (genes, factors)."""
    for gene in range(u.shape[0]):
        for factor in range(u.shape[1]):
            ratio = x_v[gene, factor] / max(u_vt_v[gene, factor], np.float32(_MIN_DENOMINATOR))
            u[gene, factor] = max(u[gene, factor] * ratio, np.float32(_MIN_FACTOR))


@compile_kernel
def swap_mutations(tumors: IntArray, genes: IntArray, is_mutated: BoolArray, partners: IntArray) -> None:
    """Exchange the gene of each mutation with its partner's, unless that would duplicate a (tumor, gene) pair.

    Args:
        tumors: The tumor index of each mutation.
        genes: The gene index of each mutation. Updated in place.
        is_mutated: The same mutations as a dense matrix of shape (tumors, genes). Updated in place.
        partners: For each mutation, the index of the mutation to swap with.
    """
    for index in range(len(partners)):
        partner = partners[index]
        tumor, partner_tumor, gene, partner_gene = tumors[index], tumors[partner], genes[index], genes[partner]
        if not (is_mutated[tumor, partner_gene] or is_mutated[partner_tumor, gene]):
            is_mutated[tumor, gene] = is_mutated[partner_tumor, partner_gene] = False
            is_mutated[tumor, partner_gene] = is_mutated[partner_tumor, gene] = True
            genes[index], genes[partner] = partner_gene, gene
