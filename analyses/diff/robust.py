"""p values of a contrast that hold with skewed values and with unequal variances.

A pooled t test relies on the mean of the smaller group being normal, with the variance of the larger group. Either
assumption failing makes its far tail, where a genome-wide threshold lies, too light by orders of magnitude.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc, gammaincc, ndtri, stdtr

from methylhouse.analyses.diff.design import Contrast
from methylhouse.analyses.framework.arrays import BoolArray, FloatArray
from methylhouse.analyses.stats.linear import LeastSquaresSolution, TTestResult, estimate_variance_prior

_VALUES_PER_CHUNK = 100_000  # a chunk of this size fits in the CPU cache
_MIN_SKEWNESS = 1e-3
_MIN_GROUP_DF = 0.5
_MAX_PRIOR_DF = 1000


class ResidualMoments(NamedTuple):
    """Sums of powers of each feature's residuals.

    Attributes:
        squares: The sums of squares, of shape (features, groups).
        cubes: The sum of cubes of all samples, of shape (features,).
        counts: The numbers of observed samples, of shape (features, groups).
    """

    squares: FloatArray
    cubes: FloatArray
    counts: FloatArray


def compute_residual_powers(
    values: FloatArray, basis: FloatArray, solution: LeastSquaresSolution, memberships: BoolArray
) -> FloatArray:
    """Return the `squares` of `ResidualMoments`, with its `cubes` as one more column.

    Args:
        values: Shape (features, samples), with NaN for missing values.
        basis: The orthonormal design, of shape (samples, terms).
        solution: The fit of `values` to `basis`.
        memberships: Shape (samples, groups).
    """
    powers, indicators = np.empty((len(values), memberships.shape[1] + 1)), memberships.astype(float)
    chunk_size = max(1, _VALUES_PER_CHUNK // len(basis))
    for start in range(0, len(values), chunk_size):
        chunk = slice(start, start + chunk_size)
        residuals = solution.coefficients[chunk] @ basis.T
        np.subtract(values[chunk], residuals, out=residuals)
        np.copyto(residuals, 0, where=np.isnan(residuals))
        squares = np.square(residuals)
        powers[chunk, :-1], powers[chunk, -1] = squares @ indicators, np.vecdot(squares, residuals)
    return powers


def compute_robust_p(
    test: TTestResult, p: FloatArray, moments: ResidualMoments, contrast: Contrast, memberships: BoolArray
) -> FloatArray:
    """Return the largest of `p`, its correction for skewness, and its correction for unequal variances.

    Args:
        test: The pooled test of each feature.
        p: Its p values.
        moments: The moments of its residuals.
        contrast: The tested contrast.
        memberships: Shape (samples, groups).
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        skewed_p = _correct_for_skewness(p, np.sign(test.t), moments, contrast.weights)
        return np.asarray(np.fmax(np.fmax(p, skewed_p), _correct_for_variances(test, moments, contrast, memberships)))


def _correct_for_skewness(
    p: FloatArray, signs: FloatArray, moments: ResidualMoments, weights: FloatArray
) -> FloatArray:
    """Evaluate the normal quantile of `p` in a gamma distribution with the skewness of the effect's estimate.

    The result is NaN for an effect on the side of the short tail, which needs no correction.
    """
    sample_count = moments.counts.sum(axis=1)
    variance = moments.squares.sum(axis=1) / sample_count
    skewness = signs * (weights**3).sum() * moments.cubes / sample_count / variance**1.5
    corrected_p = np.full(len(p), np.nan)
    rows = np.flatnonzero((skewness > _MIN_SKEWNESS) & (p > 0))
    shape, z = 4 / skewness[rows] ** 2, -ndtri(p[rows] / 2)
    corrected_p[rows] = np.minimum(2 * gammaincc(shape, shape + z * np.sqrt(shape)), 1)
    return corrected_p


def _correct_for_variances(
    test: TTestResult, moments: ResidualMoments, contrast: Contrast, memberships: BoolArray
) -> FloatArray:
    """Apply Welch's test, with the smaller group's variance moderated as a ratio to that of the larger group.

    The prior of the ratios is estimated from all features. Where they agree, the smaller group borrows the degrees of
    freedom of the larger one, so that a group of three keeps its power.
    """
    residual_fractions = 1 - (contrast.basis**2).sum(axis=1)
    dfs, variances, weight_squares = [], [], []
    for group in sorted(contrast.groups, key=lambda code: memberships[:, code].sum()):
        is_member = memberships[:, group]
        df = residual_fractions[is_member].sum() - (is_member.sum() - moments.counts[:, group])
        dfs.append(np.where(df >= _MIN_GROUP_DF, df, np.nan))
        variances.append(moments.squares[:, group] / dfs[-1])
        weight_squares.append((contrast.weights[is_member] ** 2).sum())
    shares = np.array(weight_squares) / sum(weight_squares)
    ratios = variances[0] / variances[1]
    has_ratio = np.isfinite(ratios)
    if has_ratio.sum() < 2:
        return np.full(len(ratios), np.nan)
    prior_ratio, prior_df = estimate_variance_prior(ratios[has_ratio], dfs[0][has_ratio])
    prior_df = min(prior_df, _MAX_PRIOR_DF)
    # A ratio far above the prior may belong to a minority of features, so the prior counts less for it.
    prior_dfs = prior_df * np.minimum(2 * fdtrc(dfs[0], prior_df, ratios / prior_ratio), 1)
    data_weight = dfs[0] / (dfs[0] + prior_dfs)
    small_part = shares[0] * (data_weight * variances[0] + (1 - data_weight) * prior_ratio * variances[1])
    large_part = shares[1] * variances[1]
    pooled_df = residual_fractions.sum() - (len(memberships) - moments.counts.sum(axis=1))
    pooled_variance = moments.squares.sum(axis=1) / pooled_df
    # The groups share the degrees of freedom that moderation added to the pooled test. Ratios that agree have a prior
    # with those of the larger group, and the smaller group gets its share only to the extent that they agree.
    gain = np.maximum(test.df / pooled_df - 1, 0)
    small_df = dfs[0] * (1 + gain * np.minimum(prior_dfs / dfs[1], 1)) + prior_dfs
    df = (small_part + large_part) ** 2 / (small_part**2 / small_df + large_part**2 / (dfs[1] * (1 + gain)))
    return np.asarray(2 * stdtr(df, -np.abs(test.t) * np.sqrt(pooled_variance / (small_part + large_part))))
