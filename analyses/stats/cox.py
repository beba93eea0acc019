"""The partial likelihood of the Cox model (Cox 1972), and a solver for fits in loops, folds and screens.

A model whose estimates are reported is fitted by `cox_model.fit_cox_model`, which takes about 50 times as long.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.analyses.stats.design import find_independent_columns
from methylhouse.analyses.stats.survival import Z95, Outcome

MAX_ITERATIONS = 30
_MIN_LOG_WEIGHT = -600


class LikelihoodState(NamedTuple):
    """The log partial likelihood at one linear predictor, and the terms of its derivatives.

    Attributes:
        loglik: The log partial likelihood.
        residuals: Martingale residuals, one per patient. The gradient is `x.T @ residuals`.
        weights: The hazard of each patient, relative to the largest.
        risk_set_weights: The total weight of each event's risk set.
    """

    loglik: float
    residuals: FloatArray
    weights: FloatArray
    risk_set_weights: FloatArray


class RiskSets:
    """The risk sets of an outcome, and its partial likelihood. All methods take patients sorted by `order`.

    Args:
        outcome: Follow-up of the patients.
        efron: Whether ties use Efron's approximation rather than Breslow's.

    Attributes:
        order: The permutation that sorts patients by descending follow-up, with events last within a day.
        outcome: The sorted outcome.
        event_indexes: The sorted positions of the patients with an event.
        last_tied_indexes: For each event, the sorted position of the last event on the same day.
        tie_sizes: For each event, the number of events on the same day.
    """

    def __init__(self, outcome: Outcome, *, efron: bool = True) -> None:
        self.order: IntArray = np.lexsort((outcome.event, -outcome.days))
        self.outcome = outcome[self.order]
        self.event_indexes: IntArray = np.flatnonzero(self.outcome.event)
        negated_event_days = -self.outcome.days[self.event_indexes]  # ascending, as `searchsorted` requires
        self._tie_starts = np.searchsorted(negated_event_days, negated_event_days)
        self._tie_stops = np.searchsorted(negated_event_days, negated_event_days, side="right")
        # Events come last within a day, so tied events are a contiguous range of patients.
        self._first_tied_indexes = self.event_indexes[self._tie_starts]
        self.last_tied_indexes: IntArray = self.event_indexes[self._tie_stops - 1]
        self.tie_sizes: IntArray = self._tie_stops - self._tie_starts
        # For each event, the fraction of the tied events' weight that is removed from its risk set.
        self._efron_fractions: FloatArray = (
            (self.event_indexes - self._first_tied_indexes) / self.tie_sizes
            if efron
            else np.zeros(len(self.event_indexes))
        )
        self._corrected_events = np.flatnonzero(self._efron_fractions)
        # For each patient, the first of the events whose risk sets contain that patient.
        self._first_event_at_risk = np.searchsorted(negated_event_days, -self.outcome.days)

    def compute_loglik(self, predictors: FloatArray) -> FloatArray:
        """Compute the log partial likelihood of each column of `predictors`, of shape (patients, models)."""
        log_weights = _compute_log_weights(predictors)
        risk_set_weights = self._sum_over_risk_sets(np.exp(log_weights))
        return np.asarray((log_weights[self.event_indexes] - np.log(risk_set_weights)).sum(axis=0))

    def evaluate_likelihood(self, predictor: FloatArray) -> LikelihoodState:
        """Evaluate the likelihood and the terms of its derivatives at `predictor`, of shape (patients,)."""
        log_weights = _compute_log_weights(predictor)
        weights = np.exp(log_weights)
        risk_set_weights = self._sum_over_risk_sets(weights)
        cumulative_hazard = _compute_suffix_sums(1 / risk_set_weights)[self._first_event_at_risk]
        if len(self._corrected_events):
            correction = _compute_suffix_sums(self._efron_fractions / risk_set_weights)
            cumulative_hazard[self.event_indexes] -= correction[self._tie_starts] - correction[self._tie_stops]
        loglik = float(log_weights[self.event_indexes].sum() - np.log(risk_set_weights).sum())
        return LikelihoodState(loglik, self.outcome.event - weights * cumulative_hazard, weights, risk_set_weights)

    def compute_information(self, x: FloatArray, state: LikelihoodState) -> FloatArray:
        """Compute the observed information matrix of `x`, of shape (patients, terms), at `state`."""
        risk_set_means = self._sum_over_risk_sets(x * state.weights[:, None]) / state.risk_set_weights[:, None]
        weighted_x = x * np.sqrt(np.maximum(self.outcome.event - state.residuals, 0))[:, None]
        return weighted_x.T @ weighted_x - risk_set_means.T @ risk_set_means

    def compute_risk_set_moments(self, x: FloatArray, state: LikelihoodState) -> tuple[FloatArray, FloatArray]:
        """Compute the hazard-weighted moments of `x`, of shape (patients, terms), in each event's risk set.

        Returns:
            The means, of shape (events, terms), and the covariances, of shape (events, terms, terms).
        """
        weighted_x = x * state.weights[:, None]
        means = self._sum_over_risk_sets(weighted_x) / state.risk_set_weights[:, None]
        product_sums = self._sum_over_risk_sets(weighted_x[:, :, None] * x[:, None, :])
        return means, product_sums / state.risk_set_weights[:, None, None] - means[:, :, None] * means[:, None, :]

    def _sum_over_risk_sets(self, values: FloatArray) -> FloatArray:
        """Sum `values` over each event's risk set, minus Efron's fraction of the sum over its tied events."""
        prefix_sums = np.cumsum(values, axis=0)
        sums = prefix_sums[self.last_tied_indexes]
        if len(events := self._corrected_events):
            first, last = self._first_tied_indexes[events], self.last_tied_indexes[events]
            tie_sums = prefix_sums[last] - prefix_sums[first] + values[first]
            sums[events] -= (tie_sums.T * self._efron_fractions[events]).T
        return sums


def _compute_log_weights(predictor: FloatArray) -> FloatArray:
    """Shift and clip `predictor` so that `exp` cannot overflow or underflow. The likelihood is shift-invariant."""
    return np.asarray(np.maximum(predictor - predictor.max(axis=0), _MIN_LOG_WEIGHT))


def _compute_suffix_sums(values: FloatArray) -> FloatArray:
    """Return the sum of `values[i:]` for each i from 0 to `len(values)` inclusive."""
    return np.append(np.cumsum(values[::-1])[::-1], 0)


@dataclass(frozen=True)
class CoxFit:
    """A fitted Cox model.

    Attributes:
        coefficient: The log hazard ratio per unit of each term. 0 for a term that is constant, or collinear with
            earlier terms.
        se: The standard errors. NaN for such a term, and for all terms without convergence.
        center: The training mean of each term.
        loglik: The unpenalized log partial likelihood.
        converged: Whether Newton's method converged.
    """

    coefficient: FloatArray
    se: FloatArray
    center: FloatArray
    loglik: float
    converged: bool

    def predict(self, x: FloatArray) -> FloatArray:
        """Predict the log hazard of each row of `x`, relative to the mean training patient."""
        return (x - self.center) @ self.coefficient

    def to_table(self, terms: Sequence[str]) -> pd.DataFrame:
        """Return `build_wald_table` with `terms` as the first column. A term without a `se` has no ratio."""
        table = build_wald_table(self.coefficient, self.se if self.converged else np.full_like(self.se, np.nan))
        table["hazard_ratio"] = table.hazard_ratio.where(table.p.notna())
        table.insert(0, "term", list(terms))
        return table


def fit_cox(x: ArrayLike, outcome: Outcome, *, ridge: float = 0.0) -> CoxFit:
    """Fit a Cox model by Newton's method, with Efron ties.

    Args:
        x: Shape (patients, terms), or (patients,) for one term, without missing values.
        outcome: Follow-up of the same patients.
        ridge: The precision of a normal prior on each log hazard ratio per standard deviation.
    """
    terms = np.asarray(x, dtype=float)
    if terms.ndim == 1:
        terms = terms[:, None]
    is_estimable = find_independent_columns(terms)
    center, scale = terms.mean(axis=0), terms[:, is_estimable].std(axis=0)
    risk_sets = RiskSets(outcome)
    standardized = ((terms - center)[:, is_estimable] / scale)[risk_sets.order]
    solution = _maximize_likelihood(standardized, risk_sets, ridge)
    coefficient, se = np.zeros(len(is_estimable)), np.full(len(is_estimable), np.nan)
    coefficient[is_estimable] = solution.coefficients / scale
    se[is_estimable] = np.sqrt(solution.variances) / scale
    return CoxFit(coefficient, se, center, solution.loglik, solution.converged)


class _NewtonSolution(NamedTuple):
    coefficients: FloatArray
    variances: FloatArray
    loglik: float
    converged: bool


def _maximize_likelihood(x: FloatArray, risk_sets: RiskSets, ridge: float) -> _NewtonSolution:
    """Run Newton's method with step halving on `x`, whose rows are sorted by `risk_sets.order`."""
    coefficients = np.zeros(x.shape[1])
    state = risk_sets.evaluate_likelihood(x @ coefficients)
    for _ in range(MAX_ITERATIONS):
        information = risk_sets.compute_information(x, state) + ridge * np.eye(len(coefficients))
        eigenvalues, eigenvectors = np.linalg.eigh(information)
        if not np.all(eigenvalues > 1e-9):
            break
        covariance = eigenvectors / eigenvalues @ eigenvectors.T
        step = covariance @ (x.T @ state.residuals - ridge * coefficients)
        if np.all(np.abs(step) < 1e-8):
            return _NewtonSolution(coefficients + step, np.diag(covariance), state.loglik, converged=True)
        min_objective = state.loglik - ridge / 2 * coefficients @ coefficients - 1e-9
        for _ in range(MAX_ITERATIONS):
            candidate = coefficients + step
            state = risk_sets.evaluate_likelihood(x @ candidate)
            if state.loglik - ridge / 2 * candidate @ candidate >= min_objective:
                break
            step /= 2
        coefficients = candidate
    return _NewtonSolution(coefficients, np.full(len(coefficients), np.nan), state.loglik, converged=False)


def build_wald_table(coefficient: FloatArray, se: FloatArray) -> pd.DataFrame:
    """Tabulate Wald statistics of log hazard ratios `coefficient` with standard errors `se`.

    Returns:
        Columns coefficient, se, hazard_ratio, lower and upper (95% limits of the ratio), and p.
    """
    with np.errstate(over="ignore"):
        ratios = {
            "hazard_ratio": np.exp(coefficient),
            "lower": np.exp(coefficient - Z95 * se),
            "upper": np.exp(coefficient + Z95 * se),
        }
    return pd.DataFrame({"coefficient": coefficient, "se": se, **ratios, "p": compute_wald_p(coefficient / se)})


def compute_wald_p(z: FloatArray) -> FloatArray:
    """Compute two-sided p values of the standard normal statistics `z`."""
    return np.asarray(2 * ndtr(-np.abs(z)))


def compute_implied_errors(estimates: ArrayLike, p: ArrayLike) -> FloatArray:
    """Compute the standard errors with which `estimates` would have the two-sided normal `p`."""
    return np.asarray(np.abs(estimates) / -ndtri(np.clip(p, 1e-300, 1 - 1e-6) / 2))


def compute_baseline_survival(predictor: FloatArray, outcome: Outcome, days: ArrayLike) -> FloatArray:
    """Estimate the survival probability at a linear predictor of 0.

    Args:
        predictor: The linear predictor of each training patient.
        outcome: Follow-up of the same patients.
        days: The times to evaluate.

    Returns:
        One probability per time. For a linear predictor `eta`, raise it to the power `exp(eta)`.
    """
    risk_sets = RiskSets(outcome)
    state = risk_sets.evaluate_likelihood(predictor[risk_sets.order])
    hazard_increments = np.exp(-predictor.max()) / state.risk_set_weights
    has_occurred = risk_sets.outcome.days[risk_sets.event_indexes] <= np.asarray(days)[:, None]
    return np.asarray(np.exp(-(has_occurred @ hazard_increments)))


def select_by_stepwise_aic(x: FloatArray, outcome: Outcome) -> BoolArray:
    """Select terms by bidirectional stepwise AIC, starting from the full model.

    Args:
        x: Shape (patients, terms), without missing values.
        outcome: Follow-up of the same patients.

    Returns:
        The mask of the selected columns.
    """
    risk_sets = RiskSets(outcome)
    standardized = ((x - x.mean(axis=0)) / x.std(axis=0))[risk_sets.order]

    def compute_aic(column_mask: BoolArray) -> float:
        loglik = _maximize_likelihood(standardized[:, column_mask], risk_sets, ridge=0.0).loglik
        return float(2 * column_mask.sum() - 2 * loglik)

    is_selected = find_independent_columns(x)
    toggles = np.eye(len(is_selected), dtype=bool)[is_selected]
    best_aic = compute_aic(is_selected)
    while len(toggles):
        candidate_aics = [compute_aic(is_selected ^ toggle) for toggle in toggles]
        if min(candidate_aics) >= best_aic - 1e-7:
            break
        is_selected = is_selected ^ toggles[np.argmin(candidate_aics)]
        best_aic = min(candidate_aics)
    return is_selected
