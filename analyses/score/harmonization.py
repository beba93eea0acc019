"""Brings a cohort's betas to the scale that a stored model was trained on."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray
from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.prediction import ModelFeatures, Prediction
from methylhouse.analyses.framework.verdicts import CheckOutcome, Diagnostic
from methylhouse.analyses.preprocessing.technical import read_technical_variable
from methylhouse.analyses.preprocessing.values import convert_beta_to_m, convert_m_to_beta
from methylhouse.analyses.score.training import TrainingComparison, list_training_comparisons
from methylhouse.warehouse.assays import METHYLATION
from methylhouse.warehouse.runs import StoredRun
from methylhouse.warehouse.variables import TECHNICAL_VARIABLES

_MIN_GROUP_SIZE = 10
_MIN_SHIFT_SD = 0.2
_NULL_SHIFT_FACTOR = 3  # on the expected squared shift, which correlated features make vary widely
_MIN_CONTROL_PROBE_COUNT = 20
_UNKNOWN_BATCH = "(unknown)"


def predict_on_training_scale(
    run: StoredRun, inputs: Inputs, predict_cohort: Callable[[Inputs], Prediction], *, adjusts_shift: bool
) -> tuple[Prediction, list[TrainingComparison]]:
    """Apply a stored model after its batch correction and, if the laboratories differ, after centering.

    Args:
        run: The run that stores the model.
        inputs: The cohort to score.
        predict_cohort: Applies the model to a cohort.
        adjusts_shift: Whether to test for a shift between laboratories, and to remove it.

    Returns:
        The prediction, and its comparison with each training cohort, which keeps what it has read.
    """
    batch_column, corrections = run.params.get("batch"), run.batch_corrections
    corrected_inputs = inputs
    if len(corrections):
        batch_column = batch_column or "plate"  # `correct_plate` stores a correction without `batch`
        corrected_inputs = inputs.transform_matrices(partial(_add_stored_correction, inputs, batch_column, corrections))
    prediction = predict_cohort(corrected_inputs)
    training = list_training_comparisons(run, inputs, prediction)
    if prediction.assay != METHYLATION.name or prediction.model_features is None:
        return prediction, training
    model_features, sample_ids = prediction.model_features, pd.Index(prediction.samples)
    batches = _read_batches(inputs, batch_column, sample_ids)
    if batch_column:
        is_known = batches.isin(corrections.batches.iloc[0] if len(corrections) else [])
        message = f"{is_known.sum():,} of {len(batches):,} samples get the model's stored correction for their batch."
        outcome: CheckOutcome = "adjusted" if is_known.any() else "not_checked"
        inputs.record_diagnostic(
            Diagnostic(name="batch_correction", variable=batch_column, outcome=outcome, message=message)
        )
    if not adjusts_shift:
        return prediction, training
    if not prediction.allows_centering:
        message = "The betas were not centered, since an offset from training could be a class that the model lacks."
        inputs.record_diagnostic(Diagnostic(name="laboratory_shift", outcome="not_checked", message=message))
        return prediction, training

    offsets = pd.DataFrame(0.0, pd.Index(model_features.features, dtype=object), sample_ids)
    shifts = {}
    for batch in batches.unique():
        is_member = (batches == batch).to_numpy()
        if is_member.sum() >= _MIN_GROUP_SIZE:
            offset, shift = _measure_offset(model_features, is_member, len(prediction.training_patients))
            # A batch-corrected model expects every batch on one scale. Otherwise other probes must confirm the shift.
            if shift and (batch_column or any(_has_global_shift(cohort, model_features) for cohort in training)):
                offsets.loc[:, is_member] = np.broadcast_to(offset[:, None], (len(offset), is_member.sum()))
                shifts[batch] = shift
    if not shifts:
        is_checked = len(sample_ids) >= _MIN_GROUP_SIZE
        message = "No shift between laboratories was found, so the stored cut-off applies."
        message = message if is_checked else f"Detecting a shift between laboratories needs {_MIN_GROUP_SIZE} samples."
        outcome = "passed" if is_checked else "not_checked"
        inputs.record_diagnostic(Diagnostic(name="laboratory_shift", outcome=outcome, message=message))
        return prediction, training

    subject = f"The betas of {len(shifts):,} of its batches" if batch_column else "This cohort's betas"
    message = (
        f"{subject} lie up to {max(shifts.values()):.2f} SD from training, as between laboratories. They were centered "
        "on the training means before the cut-off was applied, which assumes a similar mix of patients."
    )
    inputs.record_diagnostic(
        Diagnostic(name="laboratory_shift", outcome="adjusted", statistic=max(shifts.values()), message=message)
    )
    centered = predict_cohort(corrected_inputs.transform_matrices(partial(_add_offsets, offsets)))
    # One offset for all samples only adds a constant to a linear score, so the model's own values are kept.
    keeps_values = prediction.is_log_hazard and batches.nunique() == 1
    result = replace(prediction, label=centered.label) if keeps_values else centered
    return replace(result, model_features=model_features, notes=[*result.notes, message]), training


def _read_batches(inputs: Inputs, column: str | None, sample_ids: pd.Index) -> pd.Series:
    if column == "cohort" and not inputs.has_attribute(column):
        return pd.Series(inputs.cohort, range(len(sample_ids)))
    if column is None or not (column.lower() in TECHNICAL_VARIABLES or inputs.has_attribute(column)):
        return pd.Series(_UNKNOWN_BATCH, range(len(sample_ids)))
    return read_technical_variable(inputs, METHYLATION.name, sample_ids, column).fillna(_UNKNOWN_BATCH)


def _add_stored_correction(inputs: Inputs, column: str | None, corrections: pd.DataFrame, matrix: Matrix) -> Matrix:
    """Apply the ComBat estimates of each sample's batch, if the model was trained on that batch."""
    codes = pd.Index(corrections.batches.iloc[0]).get_indexer(_read_batches(inputs, column, pd.Index(matrix.samples)))
    columns, features = np.flatnonzero(codes >= 0), pd.Index(corrections.feature, dtype=object)
    means, shifts, scales = (
        corrections.grand_mean.to_numpy(),
        np.stack(corrections.shifts),
        np.stack(corrections.scales),
    )

    def correct_block(block: Block) -> Block:
        indexes = features.get_indexer(pd.Index(block.features, dtype=object))
        cells, estimates = np.ix_(indexes >= 0, columns), np.ix_(indexes[indexes >= 0], codes[columns])
        mean = means[indexes[indexes >= 0], None]
        m_values = (convert_beta_to_m(block.values[cells]) - mean - shifts[estimates]) / scales[estimates] + mean
        block.values[cells] = convert_m_to_beta(m_values)
        return block

    return matrix.add_transform(correct_block)


def _add_offsets(offsets: pd.DataFrame, matrix: Matrix) -> Matrix:
    """Add `offsets` (features x samples, labeled) to the betas."""
    aligned = offsets[~offsets.index.duplicated()].reindex(columns=matrix.samples, fill_value=0.0)
    return matrix.add_transform(
        lambda block: Block(
            block.features, block.values + aligned.reindex(block.features, fill_value=0.0).to_numpy(np.float32)
        )
    )


def _measure_offset(features: ModelFeatures, is_member: BoolArray, training_count: int) -> tuple[FloatArray, float]:
    """Return what centers the members on the training means, and its RMS size in SDs, or 0 if chance explains it."""
    training_sd = np.asarray(features.training_sd, dtype=float)
    means = pd.DataFrame(features.values[:, is_member], dtype=float).mean(axis=1).to_numpy()
    z_scores = (np.asarray(features.training_mean) - means) / np.where(training_sd > 0, training_sd, np.nan)
    is_measured = np.isfinite(z_scores)
    z_scores = np.where(is_measured, z_scores, 0)
    if features.class_difference is not None:
        # Another mix of the classes moves the means along these directions, and is no technical shift.
        differences = features.class_difference.reshape(len(means), -1)[is_measured]
        directions = differences / training_sd[is_measured, None]
        z_scores[is_measured] -= directions @ np.linalg.lstsq(directions, z_scores[is_measured])[0]
    shift = _summarize_shift(z_scores[is_measured], int(is_member.sum()), training_count)
    return np.nan_to_num(z_scores * training_sd), shift


def _summarize_shift(z_scores: FloatArray, sample_count: int, training_count: int) -> float:
    mean_square = float(np.mean(z_scores**2)) if len(z_scores) else 0.0
    null_mean_square = 1 / sample_count + 1 / max(training_count, 1)
    return mean_square**0.5 if mean_square > max(_MIN_SHIFT_SD**2, _NULL_SHIFT_FACTOR * null_mean_square) else 0.0


def _has_global_shift(training: TrainingComparison, model_features: ModelFeatures) -> bool:
    """Test whether probes outside the model are shifted too. If only its own are, these patients differ in risk."""
    if len(training.training_tumors) < _MIN_GROUP_SIZE:
        return True
    profiles = training.shared_profiles
    is_control = ~pd.Index(profiles.features, dtype=object).isin(model_features.features)
    if is_control.sum() < _MIN_CONTROL_PROBE_COUNT:
        return True
    betas, training_betas = (
        pd.DataFrame(values[is_control].T) for values in (profiles.values, profiles.training_values)
    )
    z_scores = ((betas.mean() - training_betas.mean()) / training_betas.std()).to_numpy()
    z_scores = np.abs(z_scores[np.isfinite(z_scores)])
    # The lower 80% are used, since the model's correlates among the probes follow the patients' risk too.
    bulk = np.sort(z_scores)[: int(0.8 * len(z_scores))] / 0.66  # the RMS of that part of a standard normal
    return _summarize_shift(bulk, len(betas), len(training_betas)) > 0
