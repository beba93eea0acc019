"""Samples of one person under different patient IDs, found from their methylation."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from methylhouse.analyses.framework.arrays import FloatArray, IntArray
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.verdicts import CheckOutcome, Diagnostic
from methylhouse.analyses.preprocessing.feature_sample import load_feature_sample
from methylhouse.warehouse.assays import METHYLATION

_MIN_SAMPLES = 10
_MIN_FEATURES = 100
_MAX_FEATURES = 2000
_MAX_COMPONENTS = 10
_POWER_ITERATIONS = 4
_MAX_Z_SCORE = 3
_MAX_COPIES = 3
_MIN_CORRELATION = 0.5
_MIN_ISOLATED_CORRELATION = 0.75
_MIN_SERIES_FRACTION = 0.04
_MIN_SERIES_SIZE = 6
_MIN_MARGIN = 0.3
_MIN_OUTLIER_SCORE = 9
_MAD_TO_SD = 1.4826


def merge_duplicate_patients(inputs: Inputs) -> None:
    """Find the run's samples that are one person, so that `Inputs.read_samples` returns only the first of them."""
    samples = inputs.read_samples(METHYLATION.name, fields=(), required=False)
    values: FloatArray = np.empty((0, 0))
    if len(samples) >= _MIN_SAMPLES:
        values = load_feature_sample(inputs.open_matrix(METHYLATION.name, samples.sample_id))
    if len(values) < _MIN_FEATURES:
        message = f"Finding one person under two IDs needs {_MIN_SAMPLES} arrays with {_MIN_FEATURES} variable probes."
        inputs.record_diagnostic(Diagnostic(name="duplicates", outcome="not_checked", message=message))
        return
    first_patients = samples.patient_id.groupby(find_persons(values)).transform("first")
    is_copy = first_patients != samples.patient_id
    inputs.person_by_patient.update(zip(samples.patient_id[is_copy], first_patients[is_copy], strict=True))
    copy_count = int(is_copy.sum())
    message = f"No two of the {len(samples):,} samples have the methylation of one person."
    if copy_count:
        message = (
            f"{copy_count:,} of {len(samples):,} samples repeat the methylation of another patient's sample. "
            "Each person is counted once, with the first sample by name."
        )
        inputs.record_step("Left out as the same person as another sample", copy_count)
    outcome: CheckOutcome = "adjusted" if copy_count else "passed"
    inputs.record_diagnostic(Diagnostic(name="duplicates", outcome=outcome, statistic=copy_count, message=message))


def find_persons(values: FloatArray) -> IntArray:
    """Label each sample with its person.

    Two samples are one person if their residual correlation is at least 0.5, lies 9 robust standard deviations
    of all correlations above zero (on Fisher's z scale), and exceeds by 0.3 that of each with its third-nearest sample.
    The members of a tight subtype correlate with many samples, and so are not merged.
    Two tumors of very low purity can resemble each other, so unless 4% of the samples match, as when a series was
    processed twice, the correlation must reach 0.75.

    Args:
        values: Shape (features, samples), without missing values or constant features.

    Returns:
        Shape (samples,). Samples of one person share a label.
    """
    correlations = _compute_residual_correlations(values)
    neighbor_correlations = np.r_[*(np.diagonal(correlations, offset) for offset in range(1, _MIN_SAMPLES))]
    null_sd = _MAD_TO_SD * np.median(np.abs(neighbor_correlations))
    threshold = max(_MIN_CORRELATION, np.tanh(_MIN_OUTLIER_SCORE * null_sd))
    np.fill_diagonal(correlations, -1)
    background = np.partition(correlations, -_MAX_COPIES, axis=1)[:, -_MAX_COPIES]
    is_close = correlations >= np.maximum(threshold, background + _MIN_MARGIN)[:, None]
    is_match = is_close & is_close.T
    if is_match.any(axis=1).sum() < max(_MIN_SERIES_SIZE, _MIN_SERIES_FRACTION * len(is_match)):
        is_match &= correlations >= _MIN_ISOLATED_CORRELATION
    return np.asarray(connected_components(coo_array(is_match), directed=False)[1])


def _compute_residual_correlations(values: FloatArray) -> FloatArray:
    """Correlate samples on their most variable features, after removing the leading principal components.

    Those components hold subtype, purity and batch, which unrelated samples share and a reprocessed array may not.
    """
    values = values[np.argsort(values.std(axis=1), kind="stable")[-_MAX_FEATURES:]]
    scores = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    scores = np.clip(scores, -_MAX_Z_SCORE, _MAX_Z_SCORE)
    scores -= scores.mean(axis=1, keepdims=True)
    basis = scores[-min(_MAX_COMPONENTS, scores.shape[1] // _MIN_SAMPLES) :].T
    for _ in range(_POWER_ITERATIONS):
        basis = np.linalg.qr(scores.T @ (scores @ basis)).Q
    scores -= (scores @ basis) @ basis.T
    scores -= scores.mean(axis=0)
    scores /= np.maximum(np.linalg.norm(scores, axis=0), 1e-12)
    return np.asarray(scores.T @ scores)
