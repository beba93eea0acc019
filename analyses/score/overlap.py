"""Detection of a model's training patients in a cohort, by patient ID or by a duplicated profile."""

from typing import Literal

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray
from methylhouse.analyses.framework.shared_patients import has_conflicting_demographics
from methylhouse.analyses.score.training import TrainingComparison
from methylhouse.warehouse.assays import Storage, get_assay

_MIN_COMPARED_FEATURES = 20
# Two profiles are duplicates if their RMS difference is below this fraction of the features' pooled SD among tumors.
_DUPLICATE_TOLERANCE = 0.05


def find_training_overlap(
    training: TrainingComparison, tumors: pd.DataFrame, shared_ids: Literal["auto", "same", "different"]
) -> pd.Series:
    """Find the tumors that belong to a training patient or duplicate a training sample.

    Args:
        training: The two cohorts. A step is recorded if shared IDs are treated as different patients.
        tumors: One row for each of `training.sample_ids`, with `patient_id`, `age` and `sex`.
        shared_ids: Whether an ID that occurs in both cohorts identifies the same patient. "auto" assumes so unless age
            or sex contradicts it; TCGA barcodes always do.

    Returns:
        For each row of `tumors`: "training patient", "copy of a training sample", or a missing value.
    """
    reasons = pd.Series(None, tumors.index, dtype=object)
    inputs = training.inputs
    is_training_patient = tumors.patient_id.isin(training.training_patient_ids)
    if training.training_cohort != inputs.cohort:
        training_tumors = training.training_tumors
        if is_training_patient.any() and (note := _explain_id_collision(tumors, training_tumors, shared_ids)):
            collision_count = int(is_training_patient.sum())
            inputs.record_step("Patients who share only an ID with a training patient", collision_count, note)
            is_training_patient[:] = False
        is_matrix = get_assay(training.assay).storage is Storage.MATRIX
        if is_matrix and len(training_tumors) and not is_training_patient.all():
            # Public data is often redeposited under new IDs.
            profiles = training.shared_profiles
            is_duplicate = _find_duplicate_columns(profiles.values, profiles.training_values)
            reasons[is_duplicate] = "copy of a training sample"
    reasons[is_training_patient] = "training patient"
    return reasons


def _explain_id_collision(tumors: pd.DataFrame, training_tumors: pd.DataFrame, shared_ids: str) -> str | None:
    """Return why the shared IDs identify different patients, or None if they identify the same ones."""
    if shared_ids == "different":
        return "as asked"
    if shared_ids == "auto" and has_conflicting_demographics(tumors, training_tumors):
        return "age or sex differs"
    return None


def _find_duplicate_columns(values: FloatArray, training_values: FloatArray) -> BoolArray:
    """Mark the columns of `values` that equal one of `training_values`, up to rounding, where both are measured."""
    row_means = pd.DataFrame(training_values, dtype=float).mean(axis=1).to_numpy()[:, None]
    centered, training_centered = values - row_means, training_values - row_means
    measured, training_measured = np.isfinite(centered).astype(float), np.isfinite(training_centered).astype(float)
    centered, training_centered = np.nan_to_num(centered), np.nan_to_num(training_centered)
    shared_counts = measured.T @ training_measured
    squared_distances = (
        (centered**2).T @ training_measured + measured.T @ training_centered**2 - 2 * centered.T @ training_centered
    )
    pooled_variance = (training_centered**2).sum() / max(training_measured.sum(), 1)
    is_close = squared_distances < _DUPLICATE_TOLERANCE**2 * pooled_variance * shared_counts
    return np.asarray(((shared_counts >= _MIN_COMPARED_FEATURES) & is_close).any(axis=1))
