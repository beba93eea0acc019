"""The steps of the signature analysis, on arrays."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray, StringArray
from methylhouse.analyses.framework.blocks import Matrix
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Result, Step
from methylhouse.analyses.preprocessing.confounding import BatchAdjustment
from methylhouse.analyses.signature import result_tables
from methylhouse.analyses.signature.assessment import Assessment
from methylhouse.analyses.signature.finding import (
    build_claim,
    build_empty_claim,
    describe_empty_signature,
    describe_signature,
)
from methylhouse.analyses.signature.params import SignatureParams
from methylhouse.analyses.signature.preparation import preprocess_matrix
from methylhouse.analyses.signature.subgroups import evaluate_subgroups
from methylhouse.analyses.signature.training import Signature, train_signatures
from methylhouse.analyses.stats.survival import Outcome


@dataclass(frozen=True)
class SignatureInputs:
    """The data of a signature run. Every field lists the patients in the same order.

    Attributes:
        ids: The columns `sample_id` and `patient_id`.
        betas: Beta values, of shape (CpGs, patients).
        outcome: The survival outcome.
        stage: The tumor stage from 1 to 4, or NaN if unknown.
        clinical: The covariates of the clinical model.
        batch: The technical variables that go with the outcome.
        train_mask: The training patients of a single split, or None for nested cross-validation.
        cohorts: The cohort of each patient, if there are several. They are the outer folds.
    """

    ids: pd.DataFrame
    betas: Matrix
    outcome: Outcome
    stage: FloatArray
    clinical: pd.DataFrame
    batch: BatchAdjustment
    train_mask: BoolArray | None
    cohorts: StringArray | None = None


def fit_signature(inputs: SignatureInputs, params: SignatureParams, random_streams: RandomStreams) -> Result:
    """Train a LASSO-Cox signature, evaluate it on held-out patients, and fit its nomogram.

    Args:
        inputs: The betas, outcome and covariates.
        params: The run's parameters.
        random_streams: The source of the folds and the bootstrap resamples.

    Returns:
        The result, with `stopped_at` set if a selection step kept no CpG for the final model.
    """
    outcome = inputs.outcome
    all_patients = np.ones(len(outcome), dtype=bool)
    train_mask = all_patients if inputs.train_mask is None else inputs.train_mask
    screened_mask = all_patients if params.screen_on == "all" else train_mask
    folds = _assign_folds(outcome, train_mask, params.folds, random_streams)
    outer_folds = folds if inputs.cohorts is None else np.unique(inputs.cohorts, return_inverse=True)[1]
    outer_train_masks = [outer_folds != fold for fold in np.unique(outer_folds)] if inputs.train_mask is None else []

    with preprocess_matrix(inputs.betas, screened_mask, params) as (matrix, reference_quantiles):
        final_model, *fold_models = train_signatures(
            matrix, outcome, inputs.stage, inputs.batch, [train_mask, *outer_train_masks], folds, params
        )
    steps, stopped_at = _list_selection_steps(final_model, params)
    tables = result_tables.build_selection_tables(final_model, matrix.features)
    tables["folds"] = result_tables.build_fold_table(fold_models, outcome)
    if stopped_at and not fold_models:
        finding = describe_empty_signature(stopped_at, None, params)
        return Result(
            finding=finding, claim=build_empty_claim(params), tables=tables, steps=steps, stopped_at=stopped_at
        )

    assessment = Assessment(
        fold_models or [final_model], outcome, inputs.clinical, inputs.batch, params, inputs.cohorts
    )
    metrics = assessment.compute_metrics(random_streams)
    tables["patients"] = _build_patient_table(inputs, assessment, outer_folds, screened_mask)
    if stopped_at:
        finding = describe_empty_signature(stopped_at, metrics, params)
        return Result(
            finding=finding,
            claim=build_empty_claim(params),
            tables=tables,
            metrics=metrics,
            steps=steps,
            stopped_at=stopped_at,
        )

    tables |= result_tables.build_term_tables(final_model, fold_models, matrix.samples)
    intercept = assessment.compute_intercept(final_model)
    tables["model"] = result_tables.build_model_table(final_model, intercept, params.endpoint)
    if reference_quantiles is not None:
        tables["normalization"] = pd.DataFrame({"feature": matrix.features, "quantile": reference_quantiles})

    assessed_mask = assessment.assessed_mask
    assessed_risk = assessment.risk[assessed_mask]
    # Cohorts differ in their baseline hazards, so one nomogram would give their differences to the clinical factors.
    if np.ptp(assessed_risk) > 0 and inputs.cohorts is None:
        tables["subgroups"], members = evaluate_subgroups(
            inputs.clinical[assessed_mask],
            assessed_risk,
            assessment.is_high_risk[assessed_mask],
            outcome[assessed_mask],
            inputs.batch.select_samples(assessed_mask),
        )
        sample_ids = inputs.ids.sample_id.to_numpy()[assessed_mask][members.pop("patient_index").to_numpy(int)]
        tables["subgroup_members"] = members.assign(sample_id=sample_ids)
        nomogram_tables, nomogram_metrics, tables["patients"]["nomogram"] = assessment.evaluate_nomogram(random_streams)
        tables |= nomogram_tables
        metrics = pd.concat([table for table in (metrics, nomogram_metrics) if len(table)], ignore_index=True)
    return Result(
        finding=describe_signature(final_model, metrics, params),
        claim=build_claim(metrics, params),
        tables=tables,
        scores=_build_score_table(tables["patients"]),
        metrics=metrics,
        steps=steps,
    )


def _assign_folds(outcome: Outcome, train_mask: BoolArray, fold_count: int, random_streams: RandomStreams) -> IntArray:
    """Assign each training patient a 0-based fold, stratified by event. Test patients get -1."""
    folds = np.full(len(train_mask), -1)
    folds[train_mask] = random_streams.draw_folds("folds", int(train_mask.sum()), fold_count, outcome.event[train_mask])
    return folds


def _list_selection_steps(model: Signature, params: SignatureParams) -> tuple[list[Step], str | None]:
    """Count the CpGs after each selection step, up to the first step that kept none.

    Returns:
        The counts, and the name of that step, if any.
    """
    shortlist = model.candidates.shortlist
    measured_count = int(shortlist.measured_mask.sum())
    has_stage_filter = not np.isnan(shortlist.stage_p).all() or shortlist.differential_count < measured_count
    cpg_counts = {"missing-value filter": measured_count}
    if has_stage_filter:
        cpg_counts["stage filter"] = shortlist.differential_count
    cpg_counts["Cox screen"] = len(model.candidates.features)
    cpg_counts["LASSO"] = int(np.count_nonzero(model.path.coefficients[model.penalty_index]))
    if params.stepwise:
        cpg_counts["stepwise AIC"] = len(model.features)
    notes = {} if model.has_converged else {"stepwise AIC": "it did not converge, so the LASSO's model stands"}

    steps = []
    if params.stage_p < 1 and not has_stage_filter:
        steps.append(Step("Stage filter skipped", None, "too few early or advanced tumors"))
    for step_name, cpg_count in cpg_counts.items():
        steps.append(Step(f"CpGs after the {step_name}", cpg_count, notes.get(step_name)))
        if not cpg_count:
            return steps, step_name
    return steps, None


def _build_patient_table(
    inputs: SignatureInputs, assessment: Assessment, folds: IntArray, screened_mask: BoolArray
) -> pd.DataFrame:
    return inputs.ids.assign(
        days=inputs.outcome.days,
        event=inputs.outcome.event,
        part="cv" if inputs.train_mask is None else np.where(inputs.train_mask, "train", "test"),
        fold=pd.Series(folds + 1, dtype="Int64").where(folds >= 0),
        risk=assessment.risk,
        high=assessment.is_high_risk,
        learned=screened_mask,
        nomogram=np.nan,
    )


def _build_score_table(patients: pd.DataFrame) -> pd.DataFrame:
    labels = np.where(patients.high, "high", "low")
    return patients[["sample_id", "part"]].assign(score="risk", value=patients.risk, label=labels)
