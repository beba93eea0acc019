"""The Cox models whose estimates are reported, fitted by lifelines with Efron's approximation for ties."""

import warnings

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from lifelines import CoxPHFitter
lazy from lifelines.exceptions import ConvergenceError

from methylhouse.analyses.framework.arrays import FloatArray, IntArray
from methylhouse.analyses.stats.cox import CoxFit, RiskSets
from methylhouse.analyses.stats.design import find_independent_columns
from methylhouse.analyses.stats.survival import Outcome

# The defaults of lifelines stop about 1e-4 short of the maximum.
_FIT_OPTIONS = frozendict(precision=1e-12, r_precision=1e-14, step_size=1.0, max_steps=60)
# Per standard deviation of a term. A larger standard error belongs to a coefficient that diverges.
_MAX_STANDARD_ERROR = 50


def fit_cox_model(x: ArrayLike, outcome: Outcome, strata: IntArray | None = None) -> CoxFit:
    """Fit one Cox model. A term whose coefficient diverges, such as a level without events, has no standard error.

    Args:
        x: Shape (patients, terms), or (patients,) for one term, without missing values.
        outcome: Follow-up of the same patients.
        strata: The code of each patient's stratum, which has a baseline hazard of its own.
    """
    terms = np.column_stack([np.asarray(x, dtype=float)])
    codes = np.zeros(len(outcome), dtype=np.int64) if strata is None else strata
    is_estimable = find_independent_columns(_center_within_strata(terms, codes))
    coefficient, se = np.zeros(terms.shape[1]), np.full(terms.shape[1], np.nan)
    center = terms.mean(axis=0) if len(terms) else coefficient.copy()
    if not is_estimable.any() or not outcome.event_count:
        return CoxFit(coefficient, se, center, _compute_null_loglik(outcome, codes), converged=True)
    scale = terms[:, is_estimable].std(axis=0)
    frame = pd.DataFrame((terms - center)[:, is_estimable] / scale).rename(columns="term_{}".format)
    frame = frame.assign(days=outcome.days, event=outcome.event, **({} if strata is None else {"stratum": strata}))
    fitter = CoxPHFitter(strata=None if strata is None else ["stratum"])
    try:
        # Divergence is read from the standard errors.
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            fitter.fit(frame, "days", "event", batch_mode=True, fit_options=dict(_FIT_OPTIONS))
    except ConvergenceError:
        return CoxFit(coefficient, se, center, np.nan, converged=False)
    standard_errors = fitter.standard_errors_.to_numpy()
    coefficient[is_estimable] = fitter.params_.to_numpy() / scale
    se[is_estimable] = np.where(standard_errors < _MAX_STANDARD_ERROR, standard_errors, np.nan) / scale
    return CoxFit(coefficient, se, center, float(fitter.log_likelihood_), converged=True)


def count_estimable_terms(x: FloatArray, strata: IntArray) -> int:
    """Return the rank of `x`, of shape (patients, terms), given an intercept for each of `strata`."""
    return int(find_independent_columns(_center_within_strata(x, strata)).sum())


def _center_within_strata(x: FloatArray, strata: IntArray) -> FloatArray:
    if not x.size:
        return x
    # Subtracting a member's value, and not the mean, leaves exact zeros for a term that is constant within strata.
    _, first_indexes, codes = np.unique(strata, return_index=True, return_inverse=True)
    shifted = x - x[first_indexes[codes]]
    return np.asarray(shifted - pd.DataFrame(shifted).groupby(codes).transform("mean").to_numpy())


def _compute_null_loglik(outcome: Outcome, strata: IntArray) -> float:
    outcomes = (outcome[strata == code] for code in np.unique(strata))
    return sum(RiskSets(part).evaluate_likelihood(np.zeros(len(part))).loglik for part in outcomes)
