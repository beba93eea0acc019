"""Reads the tumors, their matched normals and the genome annotation, and runs the instability analysis."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import FloatArray, StringArray
from methylhouse.analyses.framework.dependencies import Dependency
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Result
from methylhouse.analyses.instability.copy_number import add_copy_number_comparison
from methylhouse.analyses.instability.fit import fit_instability
from methylhouse.analyses.instability.inputs import InstabilityInputs
from methylhouse.analyses.instability.params import InstabilityParams
from methylhouse.analyses.instability.plates import remove_plate_effect
from methylhouse.analyses.preprocessing import prepare
from methylhouse.analyses.preprocessing.confounding import find_batch_adjustment
from methylhouse.analyses.preprocessing.outcomes import record_encodings, select_clinical_columns
from methylhouse.analyses.preprocessing.purity import find_purity_adjustment
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.warehouse.assays import EXPRESSION, METHYLATION
from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.messages import Option


def run_analysis(inputs: Inputs, params: InstabilityParams, random_streams: RandomStreams) -> Result:
    """Read the cohort of `inputs`, and pass it to `fit_instability`.

    Raises:
        UsageError: A reference is missing, or the split, the endpoint or a covariate is invalid.
    """
    normals = inputs.read_samples(METHYLATION.name, tissue="normal", apply_run_filter=False, required=False)
    tumors = _read_tumors(inputs, normals, params)
    inputs.require_reference("probes", "tss", "cytobands")
    # Validate `adjust`, except for its default, age, which a cohort may lack.
    select_clinical_columns(tumors, [name for name in params.adjust if name != "age"], inputs.endpoints)
    record_encodings(inputs, tumors[list(dict.fromkeys(params.adjust))])
    matched_normals = tumors[["patient_id", "part"]].merge(normals[["patient_id", "sample_id", "tissue", "sex"]])
    samples = pd.concat([tumors, matched_normals]).sort_values(
        "part", ascending=False, kind="stable", ignore_index=True
    )
    tumors = samples[samples.tissue != "normal"]
    betas = remove_plate_effect(
        inputs, METHYLATION.name, prepare.prepare_betas(inputs, samples, params), samples, params
    )
    purity = find_purity_adjustment(inputs, tumors, betas, params.purity)
    tumor_betas = betas.select_subset(samples=tumors.sample_id.tolist())
    batch = find_batch_adjustment(inputs, METHYLATION.name, tumor_betas, _compute_outcome_residuals(tumors), params)
    instability_inputs = InstabilityInputs(
        samples=samples,
        clinical_columns=list(select_clinical_columns(tumors, params.clinical, inputs.endpoints)),
        purity_terms=pd.DataFrame(purity.terms, tumors.index),
        batch_terms=pd.DataFrame(batch.basis, tumors.index),
        betas=betas,
        expression=remove_plate_effect(
            inputs, EXPRESSION.name, prepare.prepare_expression(inputs, tumors, params), tumors, params
        ),
        cytobands=_read_cytobands(inputs),
        find_nearest_genes=partial(_read_nearest_genes, inputs, "probe_id"),
        find_gene_probes=partial(_read_nearest_genes, inputs, "gene"),
        record_diagnostic=inputs.record_diagnostic,
    )
    result = fit_instability(instability_inputs, params, random_streams)
    result = add_copy_number_comparison(
        result, inputs, pd.DataFrame(np.c_[purity.terms, batch.basis], tumors.sample_id)
    )
    return replace(result, scores=pd.concat([result.scores, purity.scores], ignore_index=True))


def _compute_outcome_residuals(tumors: pd.DataFrame) -> FloatArray:
    """Return the martingale residual of each tumor, which is 0 without follow-up."""
    is_followed = (tumors.days.notna() & tumors.event.notna()).to_numpy()
    residuals = np.zeros(len(tumors))
    if tumors.event[is_followed].any():
        outcome = Outcome.from_arrays(tumors.days[is_followed], tumors.event[is_followed])
        residuals[is_followed] = outcome.compute_martingale_residuals()
    return residuals


def _read_tumors(inputs: Inputs, normals: pd.DataFrame, params: InstabilityParams) -> pd.DataFrame:
    """Read the tumors with both assays whose `part` is train or test."""
    endpoint = inputs.resolve_endpoint(params.endpoint, "os")
    if params.split and params.split not in inputs.splits:
        raise UnknownNameError("split", params.split, inputs.splits)
    split_column = None if params.split in (None, "paired") else f"split:{params.split}"
    columns = [*params.adjust, *(params.clinical or ()), *params.subgroups]
    if split_column:
        columns.append(split_column)
    tumors = inputs.read_samples_with_outcome(endpoint, METHYLATION.name, EXPRESSION.name, columns=columns)

    if split_column:
        tumors = tumors.assign(part=tumors[split_column])
        if not (tumors.part == "train").any():
            raise UsageError(
                t"The split {params.split} puts none of these tumors in a part named train. Change {Option('split')}."
            )
    else:
        is_train = tumors.patient_id.isin(normals.patient_id) | (params.split is None)
        tumors = tumors.assign(part=np.where(is_train, "train", "test"))

    for part, step in (("train", "Training tumors"), ("test", "Test tumors")):
        part_tumors = tumors[tumors.part == part]
        follow_up = f"{part_tumors.days.count():,} followed for {endpoint}, {part_tumors.event.sum():,.0f} events"
        inputs.record_step(step, len(part_tumors), follow_up if endpoint else "the cohort has no endpoint os")
    return tumors[tumors.part.isin(["train", "test"])]


def _read_cytobands(inputs: Inputs) -> pd.Series:
    genes = inputs.run_query("SELECT gene, cytoband FROM genes WHERE cytoband IS NOT NULL", reads=[Dependency.GENES])
    return genes.set_index("gene").cytoband


def _read_nearest_genes(inputs: Inputs, filter_column: str, names: StringArray) -> pd.Series:
    """Read the nearest gene, indexed by probe ID, where `filter_column` (probe_id or gene) is in `names`."""
    sql = f"""SELECT probe_id, gene FROM probe_genes
              WHERE nearest AND {filter_column} IN (SELECT unnest(string_split($names, chr(10))))"""
    return inputs.run_query(sql, reads=[Dependency.PROBE_GENES], names="\n".join(names)).set_index("probe_id").gene
