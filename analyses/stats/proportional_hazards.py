"""The score test of proportional hazards (Grambsch and Therneau 1994), as R's `cox.zph` with its default transform."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.analyses.framework.verdicts import Diagnostic
from methylhouse.analyses.stats.cox import CoxFit, RiskSets, fit_cox
from methylhouse.analyses.stats.survival import Outcome

_ALPHA = 0.05
_MIN_RESIDUAL_INFORMATION = 1e-9


class ProportionalHazardsResult(NamedTuple):
    """One value per test in each array. NaN for terms without an estimate.

    Attributes:
        statistic: The chi-square statistic, with a degree of freedom per term.
        p: Its p value.
    """

    statistic: FloatArray
    p: FloatArray


def run_proportional_hazards_test(x: ArrayLike, outcome: Outcome) -> ProportionalHazardsResult:
    """Fit a Cox model, and test each term for an interaction with time, measured as 1 - Kaplan-Meier survival.

    Args:
        x: Shape (patients, terms), or (patients,) for one term, without missing values.
        outcome: Follow-up of the same patients.
    """
    terms = np.column_stack([np.asarray(x, dtype=float)])
    term_groups = list(np.eye(terms.shape[1], dtype=bool))
    return compute_time_interaction_tests(terms, fit_cox(terms, outcome), outcome, term_groups)


def check_proportional_hazards(
    score: ArrayLike, outcome: Outcome, variable: str, covariates: FloatArray | None = None
) -> Diagnostic:
    """Test whether the hazard ratio of `score` is constant over time. A failure does not change the verdict.

    Args:
        score: One finite value per patient.
        outcome: Follow-up of the same patients.
        variable: The name of `score`, which follows "The hazard ratio of" in the message.
        covariates: The other terms of the Cox model, of shape (patients, terms), without missing values.
    """
    terms = np.c_[np.empty((len(outcome), 0)) if covariates is None else covariates, np.asarray(score, dtype=float)]
    statistic, p = (float(values[-1]) for values in run_proportional_hazards_test(terms, outcome))
    return describe_proportional_hazards(variable, statistic, p)


def describe_proportional_hazards(variable: str, statistic: float, p: float) -> Diagnostic:
    """Return the diagnostic of the test of `variable`, whose result is `statistic` and `p`."""
    if np.isnan(p):
        message = f"The hazard ratio of {variable} has no estimate, so its change over time was not tested."
        return Diagnostic(
            name="proportional_hazards", outcome="not_checked", variable=variable, message=message, is_confounder=False
        )
    change = "changes over time, so it is an average over follow-up" if p < _ALPHA else "shows no change over time"
    return Diagnostic(
        name="proportional_hazards",
        outcome="failed" if p < _ALPHA else "passed",
        variable=variable,
        statistic=statistic,
        p=p,
        message=f"The hazard ratio of {variable} {change} (Grambsch-Therneau chi-square).",
        is_confounder=False,
    )


def compute_time_interaction_tests(
    x: FloatArray, cox_fit: CoxFit, outcome: Outcome, term_groups: Sequence[BoolArray], strata: IntArray | None = None
) -> ProportionalHazardsResult:
    """Test each group of terms of a fitted model for an interaction with time, by a score test.

    Args:
        x: Shape (patients, terms).
        cox_fit: The model of `x`.
        outcome: Follow-up of the same patients.
        term_groups: One mask of shape (terms,) per test.
        strata: The code of each patient's stratum in that model.
    """
    statistic, df = np.full(len(term_groups), np.nan), np.ones(len(term_groups))
    is_estimated = np.isfinite(cox_fit.se)
    if len(outcome.event_times) < 2 or not is_estimated.any():
        return ProportionalHazardsResult(statistic, statistic)
    terms = (x - cox_fit.center)[:, is_estimated]
    gradient, variance = _compute_score(terms / terms.std(axis=0), cox_fit.predict(x), outcome, strata)
    for index, group in enumerate(mask[is_estimated] for mask in term_groups):
        block = variance[np.ix_(group, group)]
        if group.any() and np.linalg.eigvalsh(block).min() > _MIN_RESIDUAL_INFORMATION:
            statistic[index], df[index] = gradient[group] @ np.linalg.solve(block, gradient[group]), group.sum()
    return ProportionalHazardsResult(statistic, chdtrc(df, statistic))


def _compute_score(
    x: FloatArray, predictor: FloatArray, outcome: Outcome, strata: IntArray | None
) -> tuple[FloatArray, FloatArray]:
    """Return the score of each column's interaction with time, and its covariance given the fitted `predictor`."""
    hazards = outcome.count_events(outcome.event_times) / outcome.count_at_risk(outcome.event_times)
    event_fractions = 1 - np.r_[1.0, np.cumprod(1 - hazards)]  # just before each event time
    patient_times = event_fractions[np.searchsorted(outcome.event_times, outcome.days)]
    patient_times -= patient_times[outcome.event].mean()
    codes = np.zeros(len(outcome)) if strata is None else strata
    gradient, information = np.zeros(x.shape[1]), np.zeros((3, x.shape[1], x.shape[1]))
    for code in np.unique(codes[outcome.event]):
        risk_sets = RiskSets(outcome[codes == code])
        rows = np.flatnonzero(codes == code)[risk_sets.order]
        means, covariances = risk_sets.compute_risk_set_moments(x[rows], risk_sets.evaluate_likelihood(predictor[rows]))
        event_rows = rows[risk_sets.event_indexes]
        gradient += patient_times[event_rows] @ (x[event_rows] - means)
        information += [np.tensordot(patient_times[event_rows] ** power, covariances, 1) for power in range(3)]
    return gradient, information[2] - information[1] @ np.linalg.solve(information[0], information[1])
