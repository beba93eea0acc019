"""The runner of `signature`: reads the cohort, fits, and adds genes, the network and the protocol comparison."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray
from methylhouse.analyses.framework.dependencies import Dependency
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Result, Step
from methylhouse.analyses.preprocessing import prepare
from methylhouse.analyses.preprocessing.confounding import find_batch_adjustment
from methylhouse.analyses.preprocessing.outcomes import build_outcome, list_clinical_fields, select_clinical_columns
from methylhouse.analyses.signature.checks import check_held_out_risks
from methylhouse.analyses.signature.fit import SignatureInputs, fit_signature
from methylhouse.analyses.signature.network import find_hubs_and_modules
from methylhouse.analyses.signature.params import PAPER_CLINICAL_COLUMNS, PAPER_MODEL_NAME, SignatureParams
from methylhouse.analyses.stats.design import describe_encodings
from methylhouse.analyses.stats.verdicts import find_estimate
from methylhouse.warehouse.assays import METHYLATION
from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.messages import Option

_MIN_COHORT_EVENTS = 10
_BUILTIN_SPLITS = ("cv", "ordered", "random")
_PARAMS_SHARED_WITH_PAPER_RUN = ("endpoint", "seed", "horizons", "resamples", "min_events")


def run_analysis(inputs: Inputs, params: SignatureParams, random_streams: RandomStreams) -> Result:
    """Fit a survival signature to a cohort.

    Args:
        inputs: The cohort and the references.
        params: The run's parameters.
        random_streams: The source of the split, the folds and the bootstrap resamples.

    Raises:
        UsageError: The split is unknown or lacks a part, or a part has too few events.
    """
    signature_inputs = _read_signature_inputs(inputs, params, random_streams)
    result = fit_signature(signature_inputs, params, random_streams)
    tables = dict(result.tables)
    if "terms" in tables:
        has_signal = result.claim is not None and result.claim.has_signal
        for diagnostic in check_held_out_risks(signature_inputs, tables["patients"], params, has_signal=has_signal):
            inputs.record_diagnostic(diagnostic)
        tables["terms"] = _add_nearest_genes(inputs, tables["terms"])
    network_tables, network_step = _analyze_network(inputs, tables["screen"], params)
    result = replace(result, tables=tables | network_tables, steps=[*result.steps, network_step])
    return _add_paper_comparison(inputs, result, params) if params.compare_paper else result


def list_assays(params: SignatureParams) -> list[str]:
    """Return the assay of the signature."""
    return [METHYLATION.name]


def check_cohort(inputs: Inputs, params: SignatureParams) -> None:
    """Require options that allow holding out cohorts, and enough events to evaluate a model in this one."""
    if params.split != "cv" or params.compare_paper:
        raise UsageError(
            t"Several cohorts are validated by holding out each in turn. Omit {Option('split')}, "
            t"{Option('compare_paper', True)} and {Option('protocol', 'paper')}."
        )
    patients = inputs.read_samples_with_follow_up(params.endpoint, METHYLATION.name, fields=())
    build_outcome(patients, params.endpoint, _MIN_COHORT_EVENTS)


def _read_signature_inputs(inputs: Inputs, params: SignatureParams, random_streams: RandomStreams) -> SignatureInputs:
    patients = _read_patients(inputs, params)
    train_mask = _select_training_patients(patients, params, random_streams)
    outcome = build_outcome(patients, params.endpoint, params.min_events)
    if train_mask is not None:
        training_outcome = build_outcome(patients[train_mask], params.endpoint, params.min_events)
        if not outcome[~train_mask].event_count:
            raise UsageError(
                t"The test part has no events, so the model cannot be evaluated. Use {Option('split', 'cv')}."
            )
        inputs.record_step("Training patients", int(train_mask.sum()), f"{training_outcome.event_count:,} events")
    cohorts = inputs.read_cohort_labels(patients.sample_id)
    for name in () if cohorts is None else np.unique(cohorts):
        build_outcome(patients[cohorts != name], params.endpoint, params.min_events)
    clinical_columns = params.clinical
    if clinical_columns == PAPER_CLINICAL_COLUMNS:
        clinical_columns = tuple(name for name in PAPER_CLINICAL_COLUMNS if patients[name].nunique() > 1)
    clinical = select_clinical_columns(patients, clinical_columns, inputs.endpoints)
    inputs.record_step("Clinical columns", clinical.shape[1], describe_encodings(clinical) or None)
    betas = prepare.prepare_betas(inputs, patients, params, outcome=outcome.event)
    return SignatureInputs(
        ids=patients[["sample_id", "patient_id"]],
        betas=betas,
        outcome=outcome,
        stage=patients.stage.to_numpy(dtype=float, na_value=np.nan),
        clinical=clinical,
        batch=find_batch_adjustment(inputs, METHYLATION.name, betas, outcome.compute_martingale_residuals(), params),
        train_mask=train_mask,
        cohorts=cohorts,
    )


def _read_patients(inputs: Inputs, params: SignatureParams) -> pd.DataFrame:
    """Read the tumors with follow-up; under a stored split, only those in its train or test part."""
    columns = list(params.clinical or ())
    fields = ["stage", *params.filter_fields, *list_clinical_fields(params.clinical)]
    if params.split in _BUILTIN_SPLITS:
        return inputs.read_samples_with_follow_up(params.endpoint, METHYLATION.name, columns=columns, fields=fields)
    if params.split not in inputs.splits:
        raise UnknownNameError("split", params.split, [*_BUILTIN_SPLITS, *inputs.splits])
    split_column = f"split:{params.split}"
    patients = inputs.read_samples_with_follow_up(
        params.endpoint, METHYLATION.name, columns=[*columns, split_column], fields=fields
    )
    patients = patients[patients[split_column].isin(["train", "test"])].reset_index(drop=True)
    if patients[split_column].nunique() < 2:
        raise UsageError(f"Split {params.split} does not assign these patients to both a train and a test part.")
    return patients


def _select_training_patients(
    patients: pd.DataFrame, params: SignatureParams, random_streams: RandomStreams
) -> BoolArray | None:
    """Return the training mask of a single split, or None for cross-validation."""
    train_count = math.ceil(params.train * len(patients) - 1e-9)
    match params.split:
        case "cv":
            return None
        case "ordered":
            return np.arange(len(patients)) < train_count
        case "random":
            return np.asarray(random_streams.draw_subsets("split", len(patients), train_count, 1)[0])
        case stored_split:
            return np.asarray(patients[f"split:{stored_split}"] == "train")


def _read_probe_genes(inputs: Inputs, probe_ids: pd.Series) -> pd.DataFrame:
    return inputs.run_query(
        "SELECT probe_id, gene, nearest FROM probe_genes WHERE probe_id IN (SELECT unnest($probe_ids::VARCHAR[]))",
        reads=[Dependency.PROBE_GENES],
        probe_ids=list(probe_ids),
    )


def _add_nearest_genes(inputs: Inputs, terms: pd.DataFrame) -> pd.DataFrame:
    nearest_genes = _read_probe_genes(inputs, terms.feature).query("nearest").set_index("probe_id").gene
    return terms.assign(gene=terms.feature.map(nearest_genes).astype(object))


def _analyze_network(
    inputs: Inputs, screen: pd.DataFrame, params: SignatureParams
) -> tuple[dict[str, pd.DataFrame], Step]:
    """Build the network among the genes of the top CpGs: by stage p value, or without that filter by Cox p value."""
    step_name = "Protein interactions among the top genes"
    if not inputs.has_reference("network"):
        return {}, Step(step_name, None, "no network is loaded")
    if screen.stage_p.notna().any():
        ranked_cpgs = screen.sort_values("stage_p", kind="stable").feature
    else:
        ranked_cpgs = screen[screen.passed].sort_values("p").feature
    edges = inputs.run_query(
        """SELECT least(gene_a, gene_b) AS gene_a, greatest(gene_a, gene_b) AS gene_b, max(score) AS score FROM network
           WHERE gene_a <> gene_b AND score > $min_score
             AND gene_a IN (SELECT unnest($genes::VARCHAR[])) AND gene_b IN (SELECT unnest($genes::VARCHAR[]))
           GROUP BY ALL ORDER BY ALL""",
        reads=[Dependency.NETWORK],
        genes=list(_read_probe_genes(inputs, ranked_cpgs.head(params.network_sites)).gene.unique()),
        min_score=params.min_score,
    )
    min_loaded_score = inputs.run_query(
        "SELECT coalesce(min(score), 0) AS score FROM network", reads=[Dependency.NETWORK]
    ).score.iloc[0]
    note = None
    if min_loaded_score > params.min_score + 1:
        note = f"the loaded network starts at a score of {min_loaded_score:g}, above the {params.min_score} asked for"
    hubs, modules = find_hubs_and_modules(edges, params.hub_degree)
    return {"edges": edges, "hubs": hubs, "modules": modules}, Step(step_name, len(edges), note)


def _add_paper_comparison(inputs: Inputs, result: Result, params: SignatureParams) -> Result:
    """Fit the paper's protocol to the same cohort, and append its steps, metrics and C-index to `result`."""
    shared_params = {name: getattr(params, name) for name in _PARAMS_SHARED_WITH_PAPER_RUN}
    paper_params = SignatureParams.from_mapping({"protocol": "paper", **shared_params})
    random_streams = RandomStreams(params.seed)
    step_count, diagnostic_count = len(inputs.steps), len(inputs.diagnostics)
    paper_inputs = _read_signature_inputs(inputs, paper_params, random_streams)
    paper_result = fit_signature(paper_inputs, paper_params, random_streams)
    # Discard what reading the cohort a second time recorded.
    del inputs.steps[step_count:], inputs.diagnostics[diagnostic_count:]
    steps = [*result.steps, *(step._replace(step=f"Paper's protocol: {step.step}") for step in paper_result.steps)]
    if paper_result.stopped_at:
        sentence = f"The paper's protocol finds no signature: its {paper_result.stopped_at} kept no CpG."
        return replace(result, finding=f"{result.finding} {sentence}", steps=steps)
    paper_metrics = pd.DataFrame(paper_result.metrics).query("model == 'molecular'").assign(model=PAPER_MODEL_NAME)
    c_index = find_estimate(paper_metrics, PAPER_MODEL_NAME, "test", "c_index")
    sentence = f"The paper's protocol reports an optimistic test C-index of {c_index}."
    metric_tables = [table for table in (pd.DataFrame(result.metrics), paper_metrics) if len(table)]
    metrics = pd.concat(metric_tables, ignore_index=True)
    return replace(result, finding=f"{result.finding} {sentence}", metrics=metrics, steps=steps)
