"""Selection of k: by cophenetic correlation, or by stability against cohorts with shuffled mutations."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from scipy import sparse

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.stats.consensus import ConsensusSolution, compute_stability
from methylhouse.analyses.subtypes.consensus import run_factorizations
from methylhouse.analyses.subtypes.network import RandomWalk
from methylhouse.analyses.subtypes.params import SubtypesParams
from methylhouse.analyses.subtypes.profiles import compute_profiles, shuffle_mutations

_MIN_SHUFFLES = 5  # enough to show the location of the null distribution
_STABILITY_TOLERANCE = 0.05
_SILHOUETTE_TOLERANCE = 0.1
_MIN_SUBTYPE_FRACTION = 0.02  # of the tumors; a smaller cluster is a group of outliers


def compute_null_stability(
    walk: RandomWalk,
    mutation_matrix: sparse.csr_array,
    observed_stability: FloatArray,
    params: SubtypesParams,
    random_streams: RandomStreams,
) -> FloatArray:
    """Repeat the whole pipeline, including gene selection, on cohorts with shuffled mutations.

    Args:
        walk: The random walk on the network.
        mutation_matrix: The observed 0/1 matrix, of shape (tumors, network genes).
        observed_stability: The observed stability per k. Shuffling stops early once no k can reach `significance`.
        params: Supplies `shuffles`, `shuffle_runs` and the clustering settings.
        random_streams: Supplies the shuffles and the factorizations' draws.

    Returns:
        The stability, of shape (completed shuffles, values of k).
    """
    null_stability = np.empty((0, len(params.k)))
    for shuffle_index in range(params.shuffles):
        stream_name = f"shuffle {shuffle_index}"
        shuffled_matrix = shuffle_mutations(mutation_matrix, random_streams, stream_name)
        values = compute_profiles(walk, shuffled_matrix, params).build_clustering_matrix(params)
        run_labels = run_factorizations(values, params, random_streams, stream_name, params.shuffle_runs)
        null_stability = np.vstack([null_stability, [compute_stability(labels) for labels in run_labels]])
        min_attainable_p = (1 + (null_stability >= observed_stability).sum(axis=0).min()) / (1 + params.shuffles)
        if len(null_stability) >= _MIN_SHUFFLES and min_attainable_p > params.significance:
            break
    return null_stability


def compute_max_t_p_values(observed_stability: FloatArray, null_stability: FloatArray) -> FloatArray:
    """Compute one p value per k, corrected for all k by the max-T method.

    It is the fraction of cohorts, including the observed one, whose maximum z score over k reaches the observed z.

    Args:
        observed_stability: Shape (values of k,).
        null_stability: Shape (shuffles, values of k).
    """
    pooled = np.vstack([observed_stability, null_stability])
    z_scores = (pooled - pooled.mean(axis=0)) / np.maximum(pooled.std(axis=0), 1e-12)
    return np.asarray((z_scores.max(axis=1)[:, None] >= z_scores[0] - 1e-9).mean(axis=0))


def select_by_cophenetic_correlation(solutions: Sequence[ConsensusSolution]) -> ConsensusSolution | None:
    """Return the solution with the highest cophenetic correlation, as the paper does, or None if all are NaN."""
    candidates = (solution for solution in solutions if not np.isnan(solution.cophenetic))
    return max(candidates, key=lambda solution: solution.cophenetic, default=None)


def select_by_stability(
    solutions: Sequence[ConsensusSolution], stability: FloatArray, is_significant: BoolArray, min_size: int
) -> ConsensusSolution | None:
    """Return the largest eligible k within `_STABILITY_TOLERANCE` of the most stable, or None if none is eligible.

    Splitting one subtype at random barely lowers overall stability, so the lowest mean silhouette width of any subtype
    must also be within `_SILHOUETTE_TOLERANCE` of that of the most stable solution.

    Args:
        solutions: One solution per k.
        stability: The stability of each.
        is_significant: Whether each is more stable than the null. Only those are eligible.
        min_size: The minimum subtype size of an eligible solution, raised to `_MIN_SUBTYPE_FRACTION` of the tumors.
    """
    required_size = max(min_size, _MIN_SUBTYPE_FRACTION * len(solutions[0].labels))
    is_eligible = is_significant & np.array([solution.subtype_sizes.min() >= required_size for solution in solutions])
    best_index = np.where(is_eligible, stability, -np.inf).argmax()
    min_silhouettes = np.array(
        [(np.bincount(solution.labels, solution.silhouettes) / solution.subtype_sizes).min() for solution in solutions]
    )
    is_near_best = (
        is_eligible
        & (stability >= stability[best_index] - _STABILITY_TOLERANCE)
        & (min_silhouettes >= min_silhouettes[best_index] - _SILHOUETTE_TOLERANCE)
    )
    return max(compress(solutions, is_near_best), key=lambda solution: solution.k, default=None)
