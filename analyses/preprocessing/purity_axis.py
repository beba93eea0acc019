"""Tumor purity from a cohort's own probes, without a published probe list.

A bulk beta is the normal level plus purity times the cancer cells' change. The probes that changed most in a tumor have
changed in all of its cancer cells, so an upper quantile of the changes measures purity, whichever probes those are.
In a cohort with few sources of variation, the quantile picks up the others too. The average of the probes that
correlate with it best does not, and replaces it there.
"""

from typing import NamedTuple

import numpy as np

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray

_MIN_NORMALS = 3
_MIN_PROBES = 20
_MAX_CANDIDATE_PROBES = 4000
_MAX_CORRELATED_PROBES = 1000
_MAX_AVERAGED_PROBES = 200
_MAX_RESIDUAL_LOADING = 0.4
_CHANGE_QUANTILE = 0.9
_MIN_CHANGE_FROM_NORMAL = 0.05  # in beta, in three quarters of the tumors
_MIN_CORRELATION = 0.3
_MIN_Z_SCORE = 4.5
_MIN_RELATIVE_CORRELATION = 0.7  # of the `_MIN_PROBES`-th best probe's
_MIN_MEDIAN_CORRELATION = 0.3
_MIN_QUARTILE_CORRELATION = 0.55
# Two groups explain 0.64 of a normal variable's variance and 0.75 of a uniform one's.
_MAX_TWO_GROUP_FRACTION = 0.82
_MIN_QUANTILE_AGREEMENT = 0.6
_MIN_RESIDUAL_FRACTION = 0.2
_MIN_RESIDUAL_RELIABILITY = 0.5
_COMPONENT_COUNT = 3
_POWER_ITERATIONS = 8


class PurityEstimate(NamedTuple):
    """Estimated purities.

    Attributes:
        values: Shape (tumors,). They are not clipped to [0, 1].
        source: What they were estimated from, as a noun phrase.
        is_specific: Whether evidence beyond the tumors' own variation identifies the values as purity.
    """

    values: FloatArray
    source: str
    is_specific: bool


class _CandidateProbes(NamedTuple):
    """The most variable probes. Each matrix has shape (probes, tumors), and `sorted_betas` is sorted within rows."""

    betas: FloatArray
    sorted_betas: FloatArray
    z_scores: FloatArray
    is_continuous: BoolArray


def estimate_from_cohort(tumor_betas: FloatArray, normal_betas: FloatArray) -> PurityEstimate | None:
    """Estimate purity from the probes that differ from the normals or, without such probes, from those that vary.

    Args:
        tumor_betas: Shape (probes, tumors), without missing values.
        normal_betas: Shape (probes, normals). There may be no normals.

    Returns:
        None if no continuous axis is shared by 20 probes. An axis that splits the tumors in two, as CIMP or a subtype
        does, is accepted only if the probes behind it also differ from the normals in most tumors.
    """
    standard_deviations = tumor_betas.std(axis=1)
    rows = np.argsort(-standard_deviations, kind="stable")[:_MAX_CANDIDATE_PROBES]
    rows = rows[standard_deviations[rows] > 1e-6]
    if len(rows) < _MIN_PROBES:
        return None
    tumor_betas = tumor_betas[rows].astype(float)
    sorted_betas = np.sort(tumor_betas, axis=1)
    probes = _CandidateProbes(tumor_betas, sorted_betas, _standardize(tumor_betas), ~_is_two_groups(sorted_betas))
    if normal_betas.shape[1] >= _MIN_NORMALS and (
        estimate := _estimate_with_normals(probes, np.median(normal_betas[rows], axis=1))
    ):
        return estimate
    return _estimate_without_normals(probes)


def estimate_from_known_purity(tumor_betas: FloatArray, known_purity: FloatArray) -> PurityEstimate | None:
    """Average the probes that correlate with `known_purity`, which removes its measurement error and fills its gaps.

    Args:
        tumor_betas: Shape (probes, tumors), without missing values.
        known_purity: Shape (tumors,), with NaN where unknown.

    Returns:
        None if fewer than 20 probes correlate with it.
    """
    values = _average_correlated_probes(_standardize(tumor_betas.astype(float)), known_purity)
    return None if values is None else PurityEstimate(values, "the probes that follow the loaded purity", True)


def _estimate_with_normals(probes: _CandidateProbes, normal_levels: FloatArray) -> PurityEstimate | None:
    is_gain = _get_quantile(probes.sorted_betas, 0.25) - normal_levels > _MIN_CHANGE_FROM_NORMAL
    is_loss = normal_levels - _get_quantile(probes.sorted_betas, 0.75) > _MIN_CHANGE_FROM_NORMAL
    is_differential = is_gain | is_loss
    if is_differential.sum() < _MIN_PROBES:
        return None
    changes = _scale_changes(probes.betas[is_differential], normal_levels[is_differential], is_gain[is_differential])
    z_scores, change_z_scores = probes.z_scores[is_differential | probes.is_continuous], _standardize(changes)
    upper_changes, median_changes = np.quantile(changes, [_CHANGE_QUANTILE, 0.5], axis=0)
    axes = [_average_correlated_probes(z_scores, values) for values in (upper_changes, median_changes)]
    if not (valid_axes := [axis for axis in axes if axis is not None]):
        return None
    # Purity dilutes every difference from the normals, whereas a process within cancer cells affects only some.
    correlations = [np.median(change_z_scores @ _standardize(axis)) / len(axis) for axis in valid_axes]
    values = _select_estimate(valid_axes[np.argmax(correlations)], changes, _compute_components(probes.z_scores))
    source = f"{is_differential.sum():,} probes that differ from the normals"
    return PurityEstimate(values, source, bool(max(correlations) >= _MIN_MEDIAN_CORRELATION))


def _estimate_without_normals(probes: _CandidateProbes) -> PurityEstimate | None:
    if probes.is_continuous.sum() < _MIN_PROBES:
        return None
    # The end of a probe's range that is nearer to 0 or 1 stands for its normal level.
    lower_levels, upper_levels = _get_quantile(probes.sorted_betas, 0.05), _get_quantile(probes.sorted_betas, 0.95)
    is_gain = lower_levels < 1 - upper_levels
    changes = _scale_changes(probes.betas, np.where(is_gain, lower_levels, upper_levels), is_gain)
    quantiles = np.quantile(changes, [_CHANGE_QUANTILE, 0.5], axis=0)
    z_scores, components = probes.z_scores[probes.is_continuous], _compute_components(probes.z_scores)
    signed_components = np.copysign(1, components @ quantiles[0])[:, None] * components
    axes = [_average_correlated_probes(z_scores, values) for values in (*quantiles, *signed_components)]
    if not (valid_axes := [axis for axis in axes if axis is not None and not _is_two_groups(np.sort(axis)[None])[0]]):
        return None
    # The first axis is used, unless another one is followed closely by three quarters of the probes.
    correlations = [np.quantile(np.abs(z_scores @ _standardize(axis)), 0.25) / len(axis) for axis in valid_axes]
    axis = valid_axes[0]
    if max(correlations) >= _MIN_QUARTILE_CORRELATION:
        axis = valid_axes[np.argmax(correlations)]
        axis = np.copysign(1, _standardize(axis) @ quantiles[1]) * axis  # the median probe then tells its direction
    return PurityEstimate(_select_estimate(axis, changes, components), "the probes that vary between tumors", False)


def _select_estimate(axis: FloatArray, changes: FloatArray, components: FloatArray) -> FloatArray:
    """Return the upper quantile of `changes` if it improves on `axis`, and otherwise `axis` on that quantile's scale.

    The quantile must agree with `axis`, and vary beyond it and the leading `components`, reproducibly between two
    halves of the probes, as it does where each tumor alters its own set of probes, which no linear model captures.
    """
    quantiles = np.array([np.quantile(rows, _CHANGE_QUANTILE, axis=0) for rows in (changes[::2], changes[1::2])])
    upper_changes = quantiles.mean(axis=0)
    z_axis = _standardize(axis)
    basis = np.linalg.qr(np.c_[np.vander(z_axis, 4), components.T]).Q
    residuals = quantiles - quantiles @ basis @ basis.T
    is_improvement = (
        (z_axis * _standardize(upper_changes)).mean() >= _MIN_QUANTILE_AGREEMENT
        and residuals.mean(axis=0).var() >= _MIN_RESIDUAL_FRACTION * upper_changes.var()
        and _standardize(residuals).prod(axis=0).mean() >= _MIN_RESIDUAL_RELIABILITY
    )
    return upper_changes if is_improvement else _match_scale(axis, upper_changes)


def _compute_components(z_scores: FloatArray) -> FloatArray:
    """Approximate the leading principal components by subspace iteration, as shape (components, tumors)."""
    basis = z_scores[np.linspace(0, len(z_scores) - 1, _COMPONENT_COUNT, dtype=int)].T
    for _ in range(_POWER_ITERATIONS):
        basis = np.linalg.qr(z_scores.T @ (z_scores @ basis)).Q
    return basis.T


def _average_correlated_probes(z_scores: FloatArray, initial_values: FloatArray) -> FloatArray | None:
    """Average the rows of `z_scores` that correlate best with the non-NaN `initial_values`, on the scale of those."""
    is_known = ~np.isnan(initial_values)
    known_count = int(is_known.sum())
    if known_count <= 3:
        return None
    known_z_scores = z_scores if is_known.all() else _standardize(z_scores[:, is_known])
    initial_z_scores = _standardize(initial_values[is_known])
    correlations = known_z_scores @ initial_z_scores / known_count
    strengths = np.abs(correlations)
    rows = np.argsort(-strengths, kind="stable")[:_MAX_CORRELATED_PROBES]
    rows = rows[strengths[rows] >= max(_MIN_CORRELATION, np.tanh(_MIN_Z_SCORE / np.sqrt(known_count - 3)))]
    if len(rows) < _MIN_PROBES:
        return None
    # A minority of probes that share a second source of variation would carry it into the average.
    residuals = _standardize(known_z_scores[rows] - np.outer(correlations[rows], initial_z_scores))
    loadings = residuals @ _standardize(_compute_components(residuals)[0]) / known_count
    specific_rows = rows[np.abs(loadings) < _MAX_RESIDUAL_LOADING]
    if len(specific_rows) >= max(_MIN_PROBES, len(rows) / 2):
        rows = specific_rows
    rows = rows[strengths[rows] >= _MIN_RELATIVE_CORRELATION * strengths[rows[_MIN_PROBES - 1]]][:_MAX_AVERAGED_PROBES]
    return _match_scale(correlations[rows] @ z_scores[rows], initial_values)


def _scale_changes(betas: FloatArray, normal_levels: FloatArray, is_gain: BoolArray) -> FloatArray:
    """Express each row's change from its normal level as a fraction of the largest possible gain or loss."""
    max_changes = np.where(is_gain, np.maximum(1 - normal_levels, 1e-6), -np.maximum(normal_levels, 1e-6))
    return np.asarray((betas - normal_levels[:, None]) / max_changes[:, None])


def _is_two_groups(sorted_values: FloatArray) -> BoolArray:
    """Mark the rows for which the best split into two groups explains more variance than in a continuous variable."""
    count = sorted_values.shape[1]
    lower_counts = np.arange(1, count)
    lower_sums = np.cumsum(_standardize(sorted_values), axis=1)[:, :-1]
    return np.asarray((lower_sums**2 / (lower_counts * (count - lower_counts))).max(axis=1) > _MAX_TWO_GROUP_FRACTION)


def _get_quantile(sorted_values: FloatArray, quantile: float) -> FloatArray:
    return sorted_values[:, round(quantile * (sorted_values.shape[1] - 1))]


def _standardize(values: FloatArray) -> FloatArray:
    centered = values - values.mean(axis=-1, keepdims=True)
    return np.asarray(centered / np.maximum(centered.std(axis=-1, keepdims=True), 1e-9))


def _match_scale(values: FloatArray, reference: FloatArray) -> FloatArray:
    """Transform `values` linearly to the mean and standard deviation of `reference`, where that is not NaN."""
    is_known = ~np.isnan(reference)
    z_scores = (values - values[is_known].mean()) / values[is_known].std()
    return np.asarray(reference[is_known].mean() + reference[is_known].std() * z_scores)
