"""Consensus clustering over factorizations with random initializations and, optionally, subsampled tumors and genes."""

import numpy as np
from scipy import sparse

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.tasks import map_tasks
from methylhouse.analyses.stats.consensus import NOT_SAMPLED
from methylhouse.analyses.stats.kmeans import fit_kmeans
from methylhouse.analyses.subtypes.factorization import build_neighbor_graph, fit_gnmf
from methylhouse.analyses.subtypes.params import SubtypesParams

_KMEANS_INITIALIZATIONS = 5


def run_factorizations(
    values: FloatArray, params: SubtypesParams, random_streams: RandomStreams, stream_prefix: str, run_count: int
) -> IntArray:
    """Cluster the tumors repeatedly by graph-regularized NMF, at every `params.k`.

    Args:
        values: The profiles, of shape (genes, tumors).
        params: The settings of the subsampling, the factorization and the label assignment.
        random_streams: Supplies the subsamples and initializations.
        stream_prefix: Distinguishes these runs' random streams from those of other calls.
        run_count: The number of runs.

    Returns:
        Cluster labels or `NOT_SAMPLED`, of shape (values of k, runs, tumors).
    """
    gene_count, tumor_count = values.shape
    total_rank = sum(params.k)
    full_problem = _prepare_factorization(values, params) if params.resample == 1 else None

    def draw_subsample(stream_name: str, population_size: int) -> BoolArray:
        sample_size = int(np.ceil(params.resample * population_size))
        return np.asarray(random_streams.draw_subsets(stream_name, population_size, sample_size, 1)[0])

    def cluster_once(run_index: int) -> IntArray:
        run_prefix = f"{stream_prefix} {run_index}"
        gene_mask = draw_subsample(f"{run_prefix} genes", gene_count)
        tumor_mask = draw_subsample(f"{run_prefix} tumors", tumor_count)
        matrix, graph = full_problem or _prepare_factorization(values[gene_mask][:, tumor_mask], params)
        initial_u = random_streams.draw_array(f"{run_prefix} u", lambda rng: rng.random((matrix.shape[0], total_rank)))
        initial_v = random_streams.draw_array(f"{run_prefix} v", lambda rng: rng.random((matrix.shape[1], total_rank)))
        fitted_v = fit_gnmf(matrix, graph, initial_u, initial_v, params.k, params.iterations)

        permutations = random_streams.draw_permutations(f"{run_prefix} centers", len(fitted_v), _KMEANS_INITIALIZATIONS)
        labels = np.full((len(params.k), tumor_count), NOT_SAMPLED)
        for k_index, factors in enumerate(np.split(fitted_v, np.cumsum(params.k)[:-1], axis=1)):
            labels[k_index, tumor_mask] = _assign_clusters(factors, permutations[:, : params.k[k_index]], params.assign)
        return labels

    return np.stack(map_tasks(cluster_once, range(run_count)), axis=1)


def _prepare_factorization(values: FloatArray, params: SubtypesParams) -> tuple[FloatArray, sparse.csr_array]:
    """Return the non-negative, unit-length profiles and the weighted nearest-neighbor graph."""
    # Build the graph before clipping: clipped profiles make high-burden tumors the nearest neighbors of all others.
    graph = build_neighbor_graph(scale_to_unit_length(values), params.neighbors)
    return scale_to_unit_length(np.maximum(values, 0)), params.smoothness * graph


def _assign_clusters(factors: FloatArray, initial_center_indexes: IntArray, method: str) -> IntArray:
    if method == "argmax":
        return np.asarray(factors.argmax(axis=1))
    points = scale_to_unit_length(factors.T).T if method == "direction" else factors
    return fit_kmeans(points, initial_center_indexes)


def scale_to_unit_length(matrix: FloatArray) -> FloatArray:
    """Divide each column of `matrix` by its L2 norm. A zero column stays zero."""
    return np.asarray(matrix / np.maximum(np.linalg.norm(matrix, axis=0), 1e-300))
