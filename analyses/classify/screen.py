"""Feature selection for all training sets of a nested cross-validation, in one pass over the matrix."""

from functools import partial
from typing import NamedTuple

import numpy as np

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray, StringArray
from methylhouse.analyses.framework.blocks import Block, Matrix

_MAX_PENDING_FEATURES = 8192


class ScreenResult(NamedTuple):
    """The features that any training set selected.

    Attributes:
        features: Their names.
        values: Shape (features, samples), with NaN for missing values.
        rankings: For each training set, row indexes of `values` from the best feature on.
    """

    features: StringArray
    values: FloatArray
    rankings: list[IntArray]


class _Candidates(NamedTuple):
    """Features with `values` of shape (features, samples) and `scores` of shape (sets x classes, features)."""

    features: StringArray
    values: FloatArray
    scores: FloatArray


def screen_features(
    matrix: Matrix, codes: IntArray, masks: BoolArray, *, feature_count: int, max_missing: float, sd_floor: float
) -> ScreenResult:
    """Rank the features within each training set, with the classes taking turns to contribute their next marker.

    A marker's score is the absolute difference between its class's mean and the mean of the other classes' means,
    divided by the pooled within-class SD plus `sd_floor`.

    Args:
        matrix: Shape (features, samples).
        codes: The class of each sample, from 0.
        masks: Shape (sets, samples). Each row selects one training set.
        feature_count: The maximum length of a ranking.
        max_missing: Features missing in a larger fraction of all samples are skipped, as are constant ones.
        sd_floor: In the units of `matrix`. It keeps tiny differences from ranking high.
    """
    class_count = int(codes.max()) + 1
    # Classes share markers, so each nominates twice its share.
    quota = min(feature_count, -(-2 * feature_count // class_count))
    # Samples that are in the same training sets form a group, whose sums are computed once.
    membership, groups = np.unique(masks, axis=1, return_inverse=True)
    cell_count = membership.shape[1] * class_count
    indicators = (np.arange(cell_count)[:, None] == groups * class_count + codes).astype(np.float32)
    score_block = partial(_score_block, indicators, membership.astype(np.float32), max_missing, sd_floor)

    pending: list[_Candidates] = []
    thresholds: FloatArray = np.zeros((len(masks) * class_count, 1), np.float32)
    for block in matrix.stream_blocks(score_block):
        pending.append(_filter_candidates(block, thresholds))
        if sum(len(part.features) for part in pending[1:]) > _MAX_PENDING_FEATURES:
            merged, thresholds = _merge_candidates(pending, quota)
            pending = [merged]
    candidates, _ = _merge_candidates(pending, quota)

    rankings: list[IntArray] = []
    for scores in np.split(candidates.scores, len(masks)):
        order = np.argsort(-scores, axis=1, kind="stable")[:, :quota]
        interleaved = order.T[np.take_along_axis(scores, order, axis=1).T > 0]
        rankings.append(interleaved[np.sort(np.unique(interleaved, return_index=True)[1])][:feature_count])
    return ScreenResult(candidates.features, candidates.values, rankings)


def _score_block(
    indicators: FloatArray, membership: FloatArray, max_missing: float, sd_floor: float, block: Block
) -> _Candidates:
    """Score one block. `indicators` has shape (groups x classes, samples), and `membership` (sets, groups)."""
    values = block.values.astype(np.float32, copy=False)
    (set_count, group_count), (row_count, sample_count) = membership.shape, values.shape
    shape = (set_count, len(indicators) // group_count, row_count)

    def sum_by_class(terms: FloatArray) -> FloatArray:
        return (membership @ (indicators @ terms.T).reshape(group_count, -1)).reshape(shape)

    is_missing = np.isnan(values)
    # Subtracting the row's maximum limits float32 cancellation, and makes a constant row exactly zero.
    shifted = values - np.fmax.reduce(values, axis=1, keepdims=True)
    shifted[is_missing] = 0
    counts, sums = sum_by_class((~is_missing).astype(np.float32)), sum_by_class(shifted)
    is_observed = counts > 0
    means = sums / np.maximum(counts, 1)
    squares = (sum_by_class(shifted * shifted) - sums * means).sum(axis=1, keepdims=True)
    observed_count = is_observed.sum(axis=1, keepdims=True, dtype=np.float32)
    sd = np.sqrt(np.maximum(squares, 0) / np.maximum(counts.sum(axis=1, keepdims=True) - observed_count, 1))
    scores = np.abs(means * observed_count - means.sum(axis=1, keepdims=True))
    scores *= is_observed
    scores /= np.maximum(observed_count - 1, 1) * (sd + sd_floor)
    scores[:, :, is_missing.sum(axis=1) > max_missing * sample_count] = 0
    return _Candidates(block.features, values, scores.reshape(set_count * shape[1], row_count))


def _filter_candidates(candidates: _Candidates, thresholds: FloatArray) -> _Candidates:
    """Keep the features with a positive score that reaches its row's threshold."""
    is_kept = ((candidates.scores >= thresholds) & (candidates.scores > 0)).any(axis=0)
    return _Candidates(candidates.features[is_kept], candidates.values[is_kept], candidates.scores[:, is_kept])


def _merge_candidates(parts: list[_Candidates], quota: int) -> tuple[_Candidates, FloatArray]:
    """Return the features among the top `quota` of any row of scores, and each row's threshold."""
    scores = np.hstack([part.scores for part in parts])
    thresholds = np.zeros((len(scores), 1), np.float32)
    if scores.shape[1] > quota:
        thresholds = np.partition(scores, -quota, axis=1)[:, [-quota]]
    features, values, kept_scores = zip(*(_filter_candidates(part, thresholds) for part in parts), strict=True)
    return _Candidates(np.concatenate(features), np.vstack(values), np.hstack(kept_scores)), thresholds
