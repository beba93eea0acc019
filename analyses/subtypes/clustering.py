"""Consensus clustering at every k, and the selection of one k."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from methylhouse.analyses.framework.arrays import FloatArray, IntArray, StringArray
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.tasks import map_tasks
from methylhouse.analyses.stats.consensus import NOT_SAMPLED, ConsensusSolution, compute_stability, cut_consensus_tree
from methylhouse.analyses.subtypes.consensus import run_factorizations
from methylhouse.analyses.subtypes.network import RandomWalk
from methylhouse.analyses.subtypes.params import SubtypesParams
from methylhouse.analyses.subtypes.selection import (
    compute_max_t_p_values,
    compute_null_stability,
    select_by_cophenetic_correlation,
    select_by_stability,
)


@dataclass(frozen=True)
class ClusteringResult:
    """The consensus clustering at every k.

    Attributes:
        run_labels: The cluster labels, of shape (values of k, runs, tumors).
        solutions: One solution per k.
        stability: The mean adjusted Rand index between runs, per k.
        null_stability: The same in shuffled cohorts, of shape (shuffles, values of k).
        p_values: The p value of `stability` per k, or NaN without shuffles.
        selected: The solution at the selected k, or None for k = 1.
    """

    run_labels: IntArray
    solutions: list[ConsensusSolution]
    stability: FloatArray
    null_stability: FloatArray
    p_values: FloatArray
    selected: ConsensusSolution | None

    @property
    def best_index(self) -> int:
        """The index of the selected solution or, if there is none, of the most stable."""
        if self.selected is None:
            return int(self.stability.argmax())
        return [solution.k for solution in self.solutions].index(self.selected.k)

    def build_tables(self, sample_ids: StringArray) -> dict[str, pd.DataFrame]:
        """Build the tables `stability`, `shuffles`, `members` and `assignments` for the clustered `sample_ids`."""
        k_values = np.array([solution.k for solution in self.solutions])
        stability = {
            "k": k_values,
            "stability": self.stability,
            "null_stability": self.null_stability.mean(axis=0) if len(self.null_stability) else np.nan,
            "p": self.p_values,
            "cophenetic": [solution.cophenetic for solution in self.solutions],
            "silhouette": [solution.silhouettes.mean() for solution in self.solutions],
            "smallest": [solution.subtype_sizes.min() for solution in self.solutions],
            "chosen": [solution is self.selected for solution in self.solutions],
        }

        shuffle_indexes, k_indexes = np.indices(self.null_stability.shape).reshape(2, -1)
        shuffles = {"shuffle": shuffle_indexes + 1, "k": k_values[k_indexes], "stability": self.null_stability.ravel()}

        members = [
            {
                "k": solution.k,
                "sample_id": sample_ids,
                "subtype": solution.labels + 1,
                "silhouette": solution.silhouettes,
            }
            for solution in self.solutions
        ]

        best_labels = self.run_labels[self.best_index]
        run_indexes, tumor_indexes = np.nonzero(best_labels != NOT_SAMPLED)
        assignments = {
            "k": k_values[self.best_index],
            "factorization": run_indexes + 1,
            "sample_id": sample_ids[tumor_indexes],
            "cluster": best_labels[run_indexes, tumor_indexes],
        }
        return {
            "stability": pd.DataFrame(stability),
            "shuffles": pd.DataFrame(shuffles),
            "members": pd.concat(map(pd.DataFrame, members)),
            "assignments": pd.DataFrame(assignments),
        }


def cluster_tumors(
    values: FloatArray,
    walk: RandomWalk,
    mutation_matrix: sparse.csr_array,
    params: SubtypesParams,
    random_streams: RandomStreams,
) -> ClusteringResult:
    """Run consensus clustering at each `params.k`, and select one k.

    Args:
        values: The profiles to cluster, of shape (genes, tumors).
        walk: The random walk that produced `values`, which is reapplied to shuffled cohorts.
        mutation_matrix: The 0/1 matrix to shuffle, of shape (tumors, network genes).
        params: With `shuffles` = 0, the highest cophenetic correlation selects k.
        random_streams: Supplies the initializations, subsamples and shuffles.
    """
    run_labels = run_factorizations(values, params, random_streams, "run", params.runs)
    solutions = map_tasks(lambda index: cut_consensus_tree(run_labels[index], params.k[index]), range(len(params.k)))
    stability = np.array([compute_stability(labels) for labels in run_labels])
    null_stability = compute_null_stability(walk, mutation_matrix, stability, params, random_streams)
    if params.shuffles:
        p_values = compute_max_t_p_values(stability, null_stability)
        selected = select_by_stability(solutions, stability, p_values <= params.significance, params.min_size)
    else:
        p_values = np.full(len(solutions), np.nan)
        selected = select_by_cophenetic_correlation(solutions)
    return ClusteringResult(run_labels, solutions, stability, null_stability, p_values, selected)
