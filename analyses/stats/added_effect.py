"""Whether a held-out score predicts survival beyond other factors."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.special import fdtrc

from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.analyses.stats.cox import compute_wald_p, fit_cox
from methylhouse.analyses.stats.design import build_design_matrix
from methylhouse.analyses.stats.survival import Z95, Outcome

MIN_EVENT_COUNT = 10
_MAX_CATEGORY_COUNT = 5
# Keeps the coefficient of a level without events finite. A larger penalty would shift the factors' effect to the score.
_RIDGE_PENALTY = 0.1


class AddedEffect(NamedTuple):
    """The evidence among the patients who have every factor.

    Attributes:
        patient_count: The number of those patients.
        z: The Wald statistic of the score in a Cox model with the factors and the batches. NaN if it is collinear.
        dependence_p: The p value of the F test that the factors do not explain the score, given the batches.
    """

    patient_count: int
    z: float
    dependence_p: float

    @property
    def p(self) -> float:
        """The two-sided p value of `z`."""
        return float(compute_wald_p(np.asarray(self.z)))

    @property
    def is_significant(self) -> bool:
        """Whether the 95% interval of the score's hazard ratio lies above 1."""
        return self.z > Z95


def estimate_added_effect(
    score: FloatArray, factors: pd.DataFrame, outcome: Outcome, batch_terms: FloatArray
) -> AddedEffect | None:
    """Adjust `score` for `factors` and the batches, without imputation.

    A factor with at most five values is categorical, so that a score which mirrors a stage cannot profit from a
    nonlinear effect of that stage.

    Args:
        score: One out-of-sample value per patient; higher predicts an earlier event.
        factors: One row per patient.
        outcome: Follow-up of the same patients.
        batch_terms: The encoded batches, of shape (patients, terms).

    Returns:
        The evidence, or None if the complete cases have fewer than `MIN_EVENT_COUNT` events.
    """
    is_complete = factors.notna().all(axis=1).to_numpy()
    if outcome[is_complete].event_count < MIN_EVENT_COUNT:
        return None
    score, factors, batch_terms = score[is_complete], factors[is_complete], batch_terms[is_complete]
    categories = {
        name: factors[name].map("level {}".format) for name in factors if factors[name].nunique() <= _MAX_CATEGORY_COUNT
    }
    covariates = np.c_[batch_terms, build_design_matrix(factors.assign(**categories))]
    cox_fit = fit_cox(np.c_[covariates, score], outcome[is_complete], ridge=_RIDGE_PENALTY)
    z = float(cox_fit.coefficient[-1] / cox_fit.se[-1])
    return AddedEffect(len(score), z, _compute_f_test_p(score, batch_terms, covariates))


def _compute_f_test_p(y: FloatArray, reduced_terms: FloatArray, full_terms: FloatArray) -> float:
    """Compare the nested least-squares models of `y`, each with an intercept."""
    reduced, full = (orth(np.c_[np.ones(len(y)), terms], rcond=1e-9) for terms in (reduced_terms, full_terms))
    added_df, residual_df = full.shape[1] - reduced.shape[1], len(y) - full.shape[1]
    if added_df < 1 or residual_df < 1:
        return 1.0
    reduced_squares, full_squares = (np.square(y - basis @ (basis.T @ y)).sum() for basis in (reduced, full))
    statistic = (max(reduced_squares - full_squares, 0) / added_df) / (max(full_squares, 1e-12) / residual_df)
    return float(fdtrc(added_df, residual_df, statistic))
