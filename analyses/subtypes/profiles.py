"""Network-smoothed mutation profiles, and the degree-preserving shuffle that generates their null distribution."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from methylhouse.analyses.framework.arrays import FloatArray, IntArray, StringArray, split_for_cache
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.subtypes.kernels import swap_mutations
from methylhouse.analyses.subtypes.network import RandomWalk
from methylhouse.analyses.subtypes.params import SubtypesParams

_SWAP_ROUNDS = 20  # each round attempts one swap per mutation


@dataclass(frozen=True, kw_only=True)
class SmoothedProfiles:
    """The profiles of the most variable genes, in order of decreasing dispersion.

    Attributes:
        gene_indexes: Indexes into the network's genes.
        dispersion: The variance or coefficient of variation of each gene.
        values: burden^burden_exponent * (smoothed - baseline), of shape (genes, tumors).
        baseline: The burden-weighted mean smoothed value of each gene, or 0 without `remove_burden`.
        burden_exponent: 0.5, or 0 without `remove_burden`.
    """

    gene_indexes: IntArray
    dispersion: FloatArray
    values: FloatArray
    baseline: FloatArray
    burden_exponent: float

    def build_clustering_matrix(self, params: SubtypesParams) -> FloatArray:
        """Return the first `params.top` rows, applying `params.center` unless `remove_burden` has centered them."""
        values = self.values[: params.top]
        if params.center == "clip" and not params.remove_burden:
            return np.maximum(values - np.median(values, axis=1, keepdims=True), 0)
        return values

    def build_feature_matrix(self, gene_count: int) -> FloatArray:
        """Return the values of the first `gene_count` genes, in shape (tumors, genes)."""
        return np.ascontiguousarray(self.values[:gene_count].T)

    def build_tables(
        self, network_genes: StringArray, sample_ids: StringArray, gene_count: int
    ) -> dict[str, pd.DataFrame]:
        """Build the tables `genes` and `smoothed`.

        Args:
            network_genes: The symbols that `gene_indexes` refers to.
            sample_ids: The ID of each column of `values`.
            gene_count: The maximum number of genes to include.
        """
        genes = network_genes[self.gene_indexes[:gene_count]]
        ranking = {"gene": genes, "rank": np.arange(len(genes)) + 1, "spread": self.dispersion[:gene_count]}
        smoothed = {
            "sample_id": np.tile(sample_ids, len(genes)),
            "gene": np.repeat(genes, len(sample_ids)),
            "value": self.values[:gene_count].ravel(),
        }
        return {"genes": pd.DataFrame(ranking), "smoothed": pd.DataFrame(smoothed)}


def compute_profiles(walk: RandomWalk, mutation_matrix: sparse.csr_array, params: SubtypesParams) -> SmoothedProfiles:
    """Smooth the mutations, optionally remove the effect of burden, and select the most variable genes.

    A smoothed profile is a mean over the tumor's mutations, so its distance from the profile of all the cohort's
    mutations is proportional to 1 / sqrt(burden), and tumors cluster by burden. `remove_burden` subtracts that pooled
    profile and multiplies by sqrt(burden), which makes the mean and variance independent of burden.

    Args:
        walk: The random walk on the network.
        mutation_matrix: The 0/1 matrix of shape (tumors, network genes).
        params: Supplies `remove_burden`, `rank_by`, `top` and `gene_counts`.
    """
    values = walk.smooth_mutations(mutation_matrix)
    gene_means, is_variable = values.mean(axis=1), np.ptp(values, axis=1) > 0
    baseline, burden_exponent = np.zeros(len(values), np.float32), 0.0
    if params.remove_burden:
        burden = mutation_matrix.sum(axis=1).astype(np.float32)
        baseline, burden_exponent = values @ (burden / burden.sum()), 0.5
        values -= baseline[:, None]
        values *= burden**burden_exponent

    dispersion = np.concatenate([chunk.var(axis=1, ddof=1) for chunk in split_for_cache(values)], dtype=np.float64)
    if params.rank_by == "cv":
        dispersion = np.sqrt(dispersion) / np.where(gene_means > 0, gene_means, np.inf)
    dispersion[~is_variable] = 0
    gene_indexes = np.argsort(-dispersion, kind="stable")[: max((params.top, *params.gene_counts))]
    gene_indexes = gene_indexes[dispersion[gene_indexes] > 0]
    return SmoothedProfiles(
        gene_indexes=gene_indexes,
        dispersion=dispersion[gene_indexes],
        values=values[gene_indexes].astype(np.float64),
        baseline=baseline[gene_indexes].astype(np.float64),
        burden_exponent=burden_exponent,
    )


def shuffle_mutations(
    mutation_matrix: sparse.csr_array, random_streams: RandomStreams, stream_name: str
) -> sparse.csr_array:
    """Randomize the 0/1 `mutation_matrix` by edge swaps drawn from `stream_name`, preserving row and column sums."""
    tumor_indexes, gene_indexes = (indexes.astype(np.int64) for indexes in mutation_matrix.nonzero())
    is_mutated = mutation_matrix.astype(bool).toarray()
    for partners in random_streams.draw_resamples(stream_name, len(gene_indexes), _SWAP_ROUNDS):
        swap_mutations(tumor_indexes, gene_indexes, is_mutated, partners)
    return sparse.csr_array((mutation_matrix.data, (tumor_indexes, gene_indexes)), shape=mutation_matrix.shape)
