"""One Cox model per feature, vectorized across features."""

from dataclasses import dataclass

import numpy as np

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.analyses.stats.cox import MAX_ITERATIONS, compute_wald_p, fit_cox
from methylhouse.analyses.stats.cox_kernels import accumulate_derivatives
from methylhouse.analyses.stats.design import find_independent_columns
from methylhouse.analyses.stats.survival import Outcome

_VALUES_PER_CHUNK = 400_000  # a chunk of this size fits in the CPU cache
_CHUNK_ALIGNMENT_FEATURES = 128


@dataclass(frozen=True)
class CoxScreenResult:
    """The estimates of a Cox screen, each of shape (features,).

    Attributes:
        coefficient: The log hazard ratio per unit. NaN without convergence.
        se: Its standard error. NaN without convergence.
        sd: The sample standard deviation of the feature.
    """

    coefficient: FloatArray
    se: FloatArray
    sd: FloatArray

    @property
    def converged(self) -> BoolArray:
        """Whether each fit converged."""
        return ~np.isnan(self.se)

    @property
    def z(self) -> FloatArray:
        """The Wald statistics."""
        return self.coefficient / self.se

    @property
    def p(self) -> FloatArray:
        """The two-sided Wald p values."""
        return compute_wald_p(self.z)


def fit_cox_screen(
    values: FloatArray, outcome: Outcome, covariates: FloatArray | None = None, strata: IntArray | None = None
) -> CoxScreenResult:
    """Fit one Cox model per feature, with Efron ties.

    A fit does not converge if its feature is constant, is collinear with `covariates`, or orders the events perfectly.

    Args:
        values: Shape (features, patients), without missing values.
        outcome: Follow-up of the same patients.
        covariates: Shape (patients, terms). Every model is adjusted for them.
        strata: An integer code per patient. Each stratum has its own baseline hazard.
    """
    strata = np.zeros(len(outcome), dtype=np.int64) if strata is None else strata.astype(np.int64)
    order = np.lexsort((outcome.event, -outcome.days, strata))
    remaining_ties = _count_remaining_ties(outcome[order], strata[order])

    if covariates is None:
        covariates = np.empty((len(outcome), 0))
    else:
        covariates = covariates[:, find_independent_columns(covariates)]
    covariates = (covariates - covariates.mean(axis=0)) / covariates.std(axis=0)
    initial_coefficients = np.r_[0.0, fit_cox(covariates, outcome).coefficient if covariates.size else []]
    sorted_covariates = np.ascontiguousarray(covariates[order], dtype=float)

    coefficient, se, sd = np.empty((3, len(values)))
    chunk_size = max(1, _VALUES_PER_CHUNK // len(outcome) // _CHUNK_ALIGNMENT_FEATURES) * _CHUNK_ALIGNMENT_FEATURES
    for start in range(0, len(values), chunk_size):
        chunk = slice(start, start + chunk_size)
        x = values[chunk].T[order].astype(float, order="C")
        x -= x.mean(axis=0)
        sd[chunk] = np.sqrt(np.einsum("ij,ij->j", x, x) / max(len(x) - 1, 1))
        inverse_sd = 1 / np.where(sd[chunk] > 1e-12, sd[chunk], np.inf)
        x *= inverse_sd
        estimates = _fit_chunk(x, sorted_covariates, remaining_ties, strata[order], initial_coefficients)
        coefficient[chunk], se[chunk] = estimates * inverse_sd
    return CoxScreenResult(coefficient, se, sd)


def _count_remaining_ties(outcome: Outcome, strata: IntArray) -> IntArray:
    """Count down to 1 over the sorted events of each stratum and day. A censored patient gets 0."""
    events = np.flatnonzero(outcome.event)
    is_last = (np.diff(outcome.days[events], append=np.inf) != 0) | (np.diff(strata[events], append=-1) != 0)
    last_events = events[is_last]
    remaining_ties = np.zeros(len(outcome), dtype=np.int64)
    remaining_ties[events] = last_events[np.searchsorted(last_events, events)] - events + 1
    return remaining_ties


def _fit_chunk(
    x: FloatArray, covariates: FloatArray, remaining_ties: IntArray, strata: IntArray, initial_coefficients: FloatArray
) -> FloatArray:
    """Run Newton's method on all columns of `x` at once, dropping each column when it converges or becomes singular.

    A step is halved if the directional derivative at its end is below -0.7 times that at its start.

    Returns:
        Shape (2, features): the coefficients and their standard errors, NaN without convergence.
    """
    estimates = np.full((2, x.shape[1]), np.nan)
    active_columns = np.arange(x.shape[1])
    coefficients = np.repeat(initial_coefficients[:, None], len(active_columns), axis=1)
    step, initial_slope = np.zeros_like(coefficients), np.full(len(active_columns), np.inf)
    for _ in range(MAX_ITERATIONS):
        gradient, information = np.zeros_like(coefficients), np.zeros((len(coefficients), *coefficients.shape))
        accumulate_derivatives(x, covariates, coefficients, remaining_ties, strata, gradient, information)
        newton_step, precision = _solve_newton_systems(information, gradient)
        step_norm = np.abs(newton_step).max(axis=0)
        has_converged = step_norm < 1e-6
        estimates[0, active_columns[has_converged]] = (coefficients[0] + newton_step[0])[has_converged]
        estimates[1, active_columns[has_converged]] = precision[has_converged] ** -0.5

        has_overshot = (gradient * step).sum(axis=0) < -0.7 * initial_slope
        update = np.where(has_overshot, -step / 2, newton_step / np.maximum(step_norm, 1))
        coefficients = coefficients + update
        step = np.where(has_overshot, step / 2, update)
        initial_slope = np.where(has_overshot, initial_slope / 2, (gradient * step).sum(axis=0))

        is_active = ~has_converged & (has_overshot | np.isfinite(step_norm))
        if not is_active.any():
            break
        if not is_active.all():
            active_columns, initial_slope = active_columns[is_active], initial_slope[is_active]
            x, coefficients, step = (array.compress(is_active, axis=1) for array in (x, coefficients, step))
    return estimates


def _solve_newton_systems(information: FloatArray, gradient: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Solve each feature's system by Gaussian elimination from the last term, overwriting `information`.

    Returns:
        The Newton steps and the precision of term 0. Both are NaN for a singular system.
    """
    step = gradient.copy()
    for i in reversed(range(len(step))):
        pivot = information[i, i]
        pivot[~(pivot > 1e-7)] = np.nan
        factor = information[i, :i] / pivot
        information[:i, :i] -= factor[:, None] * information[i, :i]
        step[:i] -= factor * step[i]
    for i in range(len(step)):
        step[i] = (step[i] - (information[i, :i] * step[:i]).sum(axis=0)) / information[i, i]
    return step, information[0, 0]
