"""Reads the mutations, the network and the clinical data, and runs the subtypes analysis."""

import pandas as pd

from methylhouse.analyses.framework.dependencies import Dependency
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Result
from methylhouse.analyses.subtypes.fit import fit_subtypes
from methylhouse.analyses.subtypes.inputs import SubtypesInputs
from methylhouse.analyses.subtypes.network import Network
from methylhouse.analyses.subtypes.params import SubtypesParams
from methylhouse.warehouse.assays import MUTATIONS


def run_analysis(inputs: Inputs, params: SubtypesParams, random_streams: RandomStreams) -> Result:
    """Read the cohort of `inputs`, and pass it to `fit_subtypes`.

    Raises:
        UsageError: The network is missing or empty, or too few tumors can be clustered.
    """
    tumors = _read_tumors(inputs, params)
    network = _read_network(inputs, params)
    calls = read_calls(inputs, params)
    return fit_subtypes(SubtypesInputs.from_calls(calls, tumors, network, params), params, random_streams)


def read_calls(inputs: Inputs, params: SubtypesParams) -> pd.DataFrame:
    """Read `sample_id`, `gene` and `variant_class` of the calls that `params.calls` and `params.drop_classes` keep."""
    view = "counted_mutations" if params.calls == "counted" else MUTATIONS.name
    gene_column = "gene" if params.symbols == "current" else "gene_id"
    calls = inputs.run_query(
        f"SELECT sample_id, {gene_column} AS gene, variant_class FROM {view} WHERE cohort = $cohort",
        reads=[Dependency.MUTATION_CALLS],
    )
    variant_classes = calls.variant_class.fillna("unclassified")
    is_dropped = variant_classes.str.lower().isin([name.lower() for name in params.drop_classes])
    return calls.assign(variant_class=variant_classes)[~is_dropped]


def _read_network(inputs: Inputs, params: SubtypesParams) -> Network:
    inputs.require_reference("network")
    columns = "gene_a, gene_b" if params.symbols == "current" else "gene_id_a AS gene_a, gene_id_b AS gene_b"
    edges = inputs.run_query(
        f"SELECT {columns} FROM network WHERE score > $score", reads=[Dependency.NETWORK], score=params.min_score
    )
    return Network.from_edges(edges)


def _read_tumors(inputs: Inputs, params: SubtypesParams) -> pd.DataFrame:
    endpoint = inputs.resolve_endpoint(params.endpoint, "os")
    tumors = inputs.read_samples_with_outcome(endpoint, MUTATIONS.name, columns=params.clinical)
    hypermutated = inputs.run_query(
        "SELECT sample_id FROM mutation_burden WHERE cohort = $cohort AND hypermutated",
        reads=[Dependency.MUTATION_CALLS],
    )
    tumors = tumors.assign(hypermutated=tumors.sample_id.isin(hypermutated.sample_id))
    inputs.record_step("Sequenced tumors", len(tumors))
    if endpoint:
        inputs.record_step(f"Tumors followed for {endpoint}", tumors.days.count(), f"{tumors.event.sum():,.0f} events")
    return tumors
