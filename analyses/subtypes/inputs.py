"""A cohort's mutations mapped to the network, and their descriptive tables."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from methylhouse.analyses.framework.result import Step
from methylhouse.analyses.stats.group_association import melt_variables
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.analyses.subtypes.associations import ClinicalCovariates
from methylhouse.analyses.subtypes.network import Network
from methylhouse.analyses.subtypes.params import SubtypesParams
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option

_ONCOPLOT_GENE_COUNT = 20


@dataclass(frozen=True)
class SubtypesInputs:
    """The data that `fit_subtypes` reads.

    Attributes:
        tumors: One row per sequenced tumor, with `mutations`, `burden`, `hypermutated`, `clustered` and the outcome.
        calls: The `sample_id`, `gene` and `variant_class` of those tumors' mutations.
        network: The protein network.
        mutation_matrix: The 0/1 matrix of shape (clustered tumors, network genes).
        factors: The clinical columns that have any value, with one row per clustered tumor.
    """

    tumors: pd.DataFrame
    calls: pd.DataFrame
    network: Network
    mutation_matrix: sparse.csr_array
    factors: pd.DataFrame

    @classmethod
    def from_calls(cls, calls: pd.DataFrame, tumors: pd.DataFrame, network: Network, params: SubtypesParams) -> Self:
        """Map mutation calls to the network, and select the tumors to cluster.

        Args:
            calls: Mutation calls. Those of samples outside `tumors` are ignored.
            tumors: `sample_id`, `patient_id`, `hypermutated`, `days`, `event` and the columns of `params.clinical`.
            network: The protein network.
            params: The run's parameters.

        Raises:
            UsageError: The network is empty, or too few tumors can be clustered.
        """
        if not len(network.genes):
            raise UsageError(
                t"The network has no edge with a score above {params.min_score}. Lower {Option('min_score')}."
            )
        calls = calls[calls.sample_id.isin(tumors.sample_id)]
        tumor_indexes = pd.Index(tumors.sample_id).get_indexer(calls.sample_id)
        gene_indexes = pd.Index(network.genes).get_indexer(calls.gene)
        is_in_network = gene_indexes >= 0
        call_counts = sparse.csr_array(
            (np.ones(is_in_network.sum()), (tumor_indexes[is_in_network], gene_indexes[is_in_network])),
            shape=(len(tumors), len(network.genes)),
        )
        burden = np.diff(call_counts.indptr)
        is_clustered = burden > 0
        if params.hypermutated == "assign":
            is_clustered &= ~tumors.hypermutated.to_numpy()

        tumor_table = tumors[["sample_id", "patient_id", "hypermutated", "days", "event"]].assign(
            mutations=np.bincount(tumor_indexes, minlength=len(tumors)), burden=burden, clustered=is_clustered
        )
        _require_enough_tumors(tumor_table, params)
        factors = tumors[list(dict.fromkeys(params.clinical))][is_clustered]
        factors = factors.dropna(axis=1, how="all").reset_index(drop=True)
        return cls(tumor_table, calls, network, (call_counts[is_clustered] > 0).astype(np.float32), factors)

    @property
    def clustered_tumors(self) -> pd.DataFrame:
        """The rows of `tumors` that correspond to the rows of `mutation_matrix`."""
        return self.tumors[self.tumors.clustered]

    def build_covariates(self, params: SubtypesParams) -> ClinicalCovariates:
        """Collect the clinical factors, burden and outcome of the clustered tumors."""
        tumors = self.clustered_tumors
        return ClinicalCovariates(
            factors=self.factors,
            burden=tumors.burden.to_numpy(float),
            outcome=Outcome.from_arrays(tumors.days, tumors.event == 1),
            has_outcome=(tumors.days.notna() & tumors.event.notna()).to_numpy(),
            adjust=params.adjust,
            min_size=params.min_size,
        )

    def build_steps(self) -> list[Step]:
        """Count the mutations, network genes and tumors that enter the analysis."""
        tumors = self.tumors
        hypermutated = tumors[tumors.hypermutated]
        mutation_fraction = hypermutated.mutations.sum() / tumors.mutations.sum()
        handling = "clustered" if hypermutated.clustered.any() else "set aside from clustering"
        note = f"{mutation_fraction:.0%} of the mutations; {handling}" if mutation_fraction else None
        return [
            Step("Mutations counted", int(tumors.mutations.sum())),
            Step("Hypermutated tumors", len(hypermutated), note),
            Step("Network genes", len(self.network.genes), f"{self.network.adjacency.nnz // 2:,} edges"),
            Step("Tumors without a mutation in the network", int((tumors.burden == 0).sum())),
            Step("Tumors clustered", len(self.clustered_tumors)),
        ]

    def build_tables(self) -> dict[str, pd.DataFrame]:
        """Build the tables `frequency`, `oncoplot` and `factors`."""
        tumor_counts = self.calls.drop_duplicates(["sample_id", "gene"]).groupby("gene").size()
        tumor_counts = tumor_counts.sort_values(ascending=False, kind="stable")
        frequency = tumor_counts.rename("tumors").reset_index()
        frequency["frequency"] = tumor_counts.to_numpy() / len(self.tumors)

        top_gene_calls = self.calls[self.calls.gene.isin(tumor_counts.index[:_ONCOPLOT_GENE_COUNT])]
        calls_by_cell = top_gene_calls.groupby(["sample_id", "gene"])
        variant_classes = calls_by_cell.variant_class.first().where(calls_by_cell.size() == 1, "Multiple")
        return {
            "frequency": frequency,
            "oncoplot": variant_classes.reset_index(),
            "factors": melt_variables(self.factors, self.clustered_tumors.sample_id),
        }


def _require_enough_tumors(tumors: pd.DataFrame, params: SubtypesParams) -> None:
    """Require two subtypes of `min_size`, and more tumors per subsample than both `k` and `neighbors`."""
    required_count = max(2 * params.min_size, math.ceil((max(*params.k, params.neighbors) + 1) / params.resample))
    clustered_count, unmutated_count = tumors.clustered.sum(), (tumors.burden == 0).sum()
    if clustered_count < required_count:
        hypermutated_count = len(tumors) - clustered_count - unmutated_count
        raise UsageError(
            t"Subtypes need at least {required_count} tumors to cluster, and there are {clustered_count}: of "
            t"{len(tumors)} sequenced, {unmutated_count} have no mutation in a network gene and {hypermutated_count} "
            t"are excluded as hypermutated. Load more tumors, check that the mutations and the network use the same "
            t"gene symbols (`methylhouse reference load genes`), or see {Option('hypermutated')}."
        )
