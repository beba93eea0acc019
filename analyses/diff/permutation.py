"""Permutation p values for a comparison of few samples, from a null distribution that is pooled over the features.

Ten samples do not reveal that a CpG is bimodal, and one random grouping in 126 separates its modes perfectly. The
permutations of one feature are too few for a genome-wide threshold, but those of all features together are enough.
"""

import numpy as np

from methylhouse.analyses.diff.design import Contrast
from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.analyses.stats.linear import LinearFit, estimate_variance_prior

MAX_SAMPLE_COUNT = 40
_MAX_GROUPING_COUNT = 50
_DRAW_COUNT = 1000
_MIN_FEATURE_COUNT = 100  # fewer give too coarse a null distribution
_ROWS_PER_CHUNK = 8192


def compute_permutation_p(
    residuals: FloatArray, fit: LinearFit, contrast: Contrast, rng: np.random.Generator
) -> FloatArray:
    """Rank each feature's moderated t among those of all features under other groupings.

    Args:
        residuals: The result of `compute_null_residuals`.
        fit: The fit of the same features, which gives the prior of their variances.
        contrast: The tested contrast.
        rng: The generator of the groupings.

    Returns:
        Shape (features,); all NaN if there are too few features or no other grouping.
    """
    has_variance = fit.df > 0
    weights = _draw_groupings(contrast.basis, contrast.term, rng)
    if has_variance.sum() < _MIN_FEATURE_COUNT or not weights.size:
        return np.full(len(residuals), np.nan)
    prior_variance, prior_df = estimate_variance_prior(fit.residual_variance[has_variance], fit.df[has_variance])
    prior_squares = prior_variance * min(prior_df, float(fit.df.sum()))

    def compute_statistics(rows: FloatArray, groupings: FloatArray) -> FloatArray:
        """Return an increasing function of the absolute moderated t, of shape (rows, groupings)."""
        return np.asarray((rows @ groupings) ** 2 / (np.vecdot(rows, rows)[:, None] + prior_squares))

    observed = compute_statistics(residuals, contrast.basis[:, -1:])[:, 0]
    order = np.argsort(observed)
    exceedance_counts = np.zeros(len(observed))
    null_statistics = np.concatenate(
        [
            compute_statistics(residuals[start : start + _ROWS_PER_CHUNK], weights).astype(np.float32).ravel()
            for start in range(0, len(residuals), _ROWS_PER_CHUNK)
        ]
    )
    null_statistics.sort()
    smaller_counts = np.searchsorted(null_statistics, observed[order].astype(np.float32))
    exceedance_counts[order] = len(null_statistics) - smaller_counts
    return (exceedance_counts + 1) / (len(null_statistics) + 1)


def _draw_groupings(basis: FloatArray, term: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Return distinct permutations of `term` other than itself, as unit columns orthogonal to the covariates."""
    groupings = rng.permuted(np.tile(term, (_DRAW_COUNT, 1)), axis=1)
    if np.isin(term, (0, 1)).all():
        groupings = groupings != groupings[:, :1]  # a grouping and its complement give the same test
    first_indexes = np.sort(np.unique(groupings, axis=0, return_index=True)[1])
    weights = groupings[first_indexes].T.astype(float)
    weights -= basis[:, :-1] @ (basis[:, :-1].T @ weights)
    norms = np.linalg.norm(weights, axis=0)
    weights = weights[:, norms > 1e-6] / norms[norms > 1e-6]
    return np.asarray(weights[:, np.abs(basis[:, -1] @ weights) < 1 - 1e-6][:, :_MAX_GROUPING_COUNT])
