"""Random-effects meta-analysis of many features at once, as metafor's `rma` with REML (Viechtbauer 2010)."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from methylhouse.analyses.framework.arrays import FloatArray, IntArray

_MAX_ITERATIONS = 200
_UNDAMPED_ITERATIONS = 20
_TOLERANCE = 1e-8  # of a step in tau squared, relative to the total variance


class MetaFit(NamedTuple):
    """The combined estimates. Each array but `weights` has shape (features,).

    Attributes:
        effect: The mean of the studies' true effects.
        se: Its standard error.
        tau2: The variance of the true effects.
        i2: That as a percentage of the total variance of a typical study.
        heterogeneity_p: The p of Cochran's Q.
        study_count: The number of studies with an estimate.
        weights: The share of each study in `effect`, of shape (features, studies).
    """

    effect: FloatArray
    se: FloatArray
    tau2: FloatArray
    i2: FloatArray
    heterogeneity_p: FloatArray
    study_count: IntArray
    weights: FloatArray


def fit_random_effects(effects: FloatArray, errors: FloatArray) -> MetaFit:
    """Combine each row's studies. Both arguments have shape (features, studies), with NaN where a study has none."""
    is_present = np.isfinite(effects) & np.isfinite(errors) & (errors > 0)
    y, variances = np.where(is_present, effects, 0), np.where(is_present, errors**2, np.inf)
    counts = is_present.sum(axis=1)
    tau2 = np.zeros(len(y))
    tau2[counts > 1] = _estimate_tau2(y[counts > 1], variances[counts > 1])
    with np.errstate(divide="ignore", invalid="ignore"):
        fixed_weights, weights = 1 / variances, 1 / (variances + tau2[:, None])
        totals, fixed_totals = weights.sum(axis=1), fixed_weights.sum(axis=1)
        q = np.vecdot(fixed_weights, _center_rows(y, fixed_weights) ** 2)
        df = np.where(counts > 1, counts - 1, np.nan)
        typical_variance = df / (fixed_totals - np.vecdot(fixed_weights, fixed_weights) / fixed_totals)
        se = np.where(counts > 0, totals**-0.5, np.nan)
        i2 = 100 * tau2 / (tau2 + typical_variance)
        return MetaFit(np.vecdot(weights, y) / totals, se, tau2, i2, chdtrc(df, q), counts, weights / totals[:, None])


def _center_rows(y: FloatArray, weights: FloatArray) -> FloatArray:
    return np.asarray(y - (np.vecdot(weights, y) / weights.sum(axis=1))[:, None])


def _estimate_tau2(y: FloatArray, variances: FloatArray) -> FloatArray:
    """Maximize the restricted likelihood by Fisher scoring from Hedges' estimate. An absent study has variance inf."""
    is_present = np.isfinite(variances)
    counts = is_present.sum(axis=1)
    spread = (_center_rows(y, is_present.astype(float)) ** 2).sum(axis=1, where=is_present) / (counts - 1)
    tau2 = np.maximum(spread - variances.mean(axis=1, where=is_present), 0)
    active = np.arange(len(y))
    for iteration in range(_MAX_ITERATIONS):
        weights = 1 / (variances[active] + tau2[active, None])
        squares, total = weights**2, weights.sum(axis=1)
        square_total = squares.sum(axis=1)
        score = np.vecdot(squares, _center_rows(y[active], weights) ** 2) - total + square_total / total
        information = square_total - 2 * np.vecdot(squares, weights) / total + (square_total / total) ** 2
        # Full steps can oscillate around the maximum.
        damping = 1 if iteration < _UNDAMPED_ITERATIONS else 0.5
        steps = np.maximum(damping * score / np.maximum(information, 1e-12 * square_total), -tau2[active])
        tau2[active] += steps
        active = active[np.abs(steps) * total > _TOLERANCE * counts[active]]
        if not len(active):
            break
    rows = np.flatnonzero(tau2 > 0)  # a local maximum may be lower than the boundary
    logliks = [_compute_loglik(y[rows], variances[rows] + offset) for offset in (0, tau2[rows, None])]
    tau2[rows[logliks[0] > logliks[1]]] = 0
    return np.asarray(tau2)


def _compute_loglik(y: FloatArray, variances: FloatArray) -> FloatArray:
    weights = 1 / variances
    log_determinant = np.log(variances).sum(axis=1, where=weights > 0) + np.log(weights.sum(axis=1))
    return np.asarray(-(log_determinant + np.vecdot(weights, _center_rows(y, weights) ** 2)) / 2)
