"""The LASSO path of a Cox model and its cross-validation, with the conventions of glmnet (Simon et al. 2011).

Columns are standardized, ties are Breslow's, and the objective is -loglik / n + penalty * sum(abs(coefficients)).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray
from methylhouse.analyses.stats.cox import MAX_ITERATIONS, RiskSets
from methylhouse.analyses.stats.lasso_kernels import SWEEP_TOLERANCE, run_coordinate_descent
from methylhouse.analyses.stats.survival import Outcome

_PENALTY_COUNT = 100
_SWEEPS_PER_SOLVE = 60


@dataclass(frozen=True)
class LassoPath:
    """LASSO Cox models at a sequence of penalties.

    Attributes:
        penalties: The values of glmnet's lambda, in descending order.
        coefficients: Log hazard ratios per unit, of shape (penalties, terms). The first row is zero.
    """

    penalties: FloatArray
    coefficients: FloatArray

    def interpolate_coefficients(self, penalties: FloatArray) -> FloatArray:
        """Interpolate the coefficients linearly at `penalties`. They are constant outside the fitted range."""
        position = np.interp(-penalties, -self.penalties, np.arange(len(self.penalties)))
        left, right = np.floor(position).astype(int), np.ceil(position).astype(int)
        fraction = (position - left)[:, None]
        return np.asarray((1 - fraction) * self.coefficients[left] + fraction * self.coefficients[right])


def fit_lasso_path(x: FloatArray, outcome: Outcome, *, max_terms: int | None = None) -> LassoPath:
    """Fit up to 100 penalties, descending from the smallest at which all coefficients are zero.

    The path ends early when the explained deviance exceeds 99% or grows by less than 0.1% over four penalties, and
    before a fit that does not converge.

    Args:
        x: Shape (patients, terms), without missing values.
        outcome: Follow-up of the same patients.
        max_terms: The path also ends before a fit with more nonzero coefficients than this.
    """
    risk_sets = RiskSets(outcome, efron=False)
    patient_count, term_count = x.shape
    scale = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0, dtype=float), np.inf)
    features = np.ascontiguousarray(((x - x.mean(axis=0, dtype=float)) / scale)[risk_sets.order].T)
    null_state = risk_sets.evaluate_likelihood(np.zeros(patient_count))
    max_penalty = np.abs(features @ null_state.residuals).max(initial=0)
    if max_penalty < 1e-9:
        return LassoPath(np.zeros(1), np.zeros((1, term_count)))

    penalties = max_penalty * np.geomspace(1, 0.01 if patient_count < term_count else 1e-4, _PENALTY_COUNT)
    max_loglik_gain = _compute_saturated_loglik(risk_sets) - null_state.loglik
    path: list[FloatArray] = [np.zeros(term_count)]
    deviance_ratios = [0.0]
    for penalty in penalties[1:]:
        # The path is almost linear between consecutive penalties, so linear extrapolation is a good warm start.
        extrapolated = 2 * path[-1] - path[max(len(path) - 2, 0)]
        solution = _solve_at_penalty(
            features, risk_sets, np.where(extrapolated * path[-1] > 0, extrapolated, 0), penalty
        )
        if solution is None:
            break
        coefficients, loglik = solution
        if np.count_nonzero(coefficients) > (max_terms or term_count):
            break
        path.append(coefficients)
        ratio = (loglik - null_state.loglik) / max_loglik_gain
        deviance_ratios.append(ratio)
        if len(path) >= 5 and (ratio - deviance_ratios[-5] < 1e-3 * ratio or ratio > 0.99):
            break
    return LassoPath(penalties[: len(path)] / patient_count, np.array(path) / scale)


def _solve_at_penalty(
    features: FloatArray, risk_sets: RiskSets, coefficients: FloatArray, penalty: float
) -> tuple[FloatArray, float] | None:
    """Run proximal Newton steps on a working set: the nonzero coefficients and the violators of the KKT conditions.

    Returns:
        `coefficients`, updated in place, and their log likelihood; or None without convergence.
    """
    state = risk_sets.evaluate_likelihood(coefficients @ features)
    in_working_set, hessian = np.zeros(len(coefficients), dtype=bool), np.empty((0, 0))
    working_features, step_norm = features[in_working_set], 0.0
    for _ in range(2 * MAX_ITERATIONS):
        gradient = features @ state.residuals
        is_required = (coefficients != 0) | (np.abs(gradient) > penalty)
        if (is_required & ~in_working_set).any() or step_norm > 0.01:  # otherwise the previous Hessian is reused
            in_working_set = (coefficients != 0) | (np.abs(gradient) > 0.98 * penalty)
            working_features = features[in_working_set]
            hessian = risk_sets.compute_information(working_features.T, state) + 1e-9 * np.eye(len(working_features))
        current = coefficients[in_working_set]
        step = _minimize_penalized_quadratic(hessian, gradient[in_working_set], current, penalty) - current
        step_norm = np.abs(step).max(initial=0)
        min_objective = state.loglik - penalty * np.abs(coefficients).sum() - 1e-9
        for _ in range(MAX_ITERATIONS):
            candidate = current + step
            state = risk_sets.evaluate_likelihood(candidate @ working_features)
            if state.loglik - penalty * np.abs(candidate).sum() >= min_objective:
                break
            step /= 2
        coefficients[in_working_set] = candidate
        if step_norm < 1e-7:
            return coefficients, state.loglik
    return None


def _minimize_penalized_quadratic(
    hessian: FloatArray, gradient: FloatArray, initial_coefficients: FloatArray, penalty: float
) -> FloatArray:
    """Alternate coordinate descent, which identifies the active set, with a linear solve on that set.

    Coordinate descent alone converges slowly on correlated columns. `gradient` is overwritten.
    """
    coefficients = initial_coefficients.copy()
    for _ in range(MAX_ITERATIONS):
        if run_coordinate_descent(hessian, gradient, coefficients, penalty, _SWEEPS_PER_SOLVE) < SWEEP_TOLERANCE:
            break
        active = np.flatnonzero(coefficients)
        penalized_gradient = gradient[active] - penalty * np.sign(coefficients[active])
        step = np.linalg.solve(hessian[np.ix_(active, active)], penalized_gradient)
        step /= max(1, (-step / coefficients[active]).max(initial=0))  # truncate at the first sign change
        coefficients[active] += step
        gradient -= step @ hessian[active]
    return coefficients


def _compute_saturated_loglik(risk_sets: RiskSets) -> float:
    return float(-np.log(risk_sets.tie_sizes).sum())


class PenaltySelection(NamedTuple):
    """The cross-validation of a path.

    Attributes:
        deviance: The held-out deviance per event at each penalty.
        se: Its standard error across folds.
        best_index: The index of the penalty with the minimum deviance.
        one_se_index: The index of the largest penalty within one standard error of that minimum.
    """

    deviance: FloatArray
    se: FloatArray
    best_index: int
    one_se_index: int


def cross_validate(
    predictors: Sequence[FloatArray], fold_masks: Sequence[BoolArray], outcome: Outcome
) -> PenaltySelection:
    """Compare penalties by cross-validated partial likelihood (Verweij and van Houwelingen 1993).

    A fold contributes the deviance of all patients minus the deviance of its training patients.

    Args:
        predictors: For each fold, the linear predictors of the path fitted without it: shape (patients, penalties).
        fold_masks: For each fold, the mask of its held-out patients.
        outcome: Follow-up of all patients.
    """
    event_counts = np.array([outcome[is_held_out].event_count for is_held_out in fold_masks])
    fold_deviances = np.array(
        [
            _compute_deviance(predictor, outcome) - _compute_deviance(predictor[~is_held_out], outcome[~is_held_out])
            for predictor, is_held_out in zip(predictors, fold_masks, strict=True)
        ]
    )
    deviance = fold_deviances.sum(axis=0) / event_counts.sum()
    squared_errors = (fold_deviances / np.maximum(event_counts, 1)[:, None] - deviance) ** 2
    df = max(np.count_nonzero(event_counts) - 1, 1)
    se = np.sqrt(np.average(squared_errors, axis=0, weights=event_counts) / df)
    best_index = int(np.argmin(deviance))
    one_se_index = int(np.argmax(deviance <= deviance[best_index] + se[best_index]))
    return PenaltySelection(deviance, se, best_index, one_se_index)


def _compute_deviance(predictors: FloatArray, outcome: Outcome) -> FloatArray:
    risk_sets = RiskSets(outcome, efron=False)
    return 2 * (_compute_saturated_loglik(risk_sets) - risk_sets.compute_loglik(predictors[risk_sets.order]))
