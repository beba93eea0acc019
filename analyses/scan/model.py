"""The terms that the Cox models of all features share: the clinical covariates and the batches."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import FloatArray, IntArray
from methylhouse.analyses.preprocessing.confounding import BatchAdjustment
from methylhouse.analyses.stats.cox import RiskSets, fit_cox
from methylhouse.analyses.stats.cox_screen import CoxScreenResult, fit_cox_screen
from methylhouse.analyses.stats.design import find_independent_columns
from methylhouse.analyses.stats.survival import Outcome


@dataclass(frozen=True)
class ScanModel:
    """A Cox model without its feature.

    It is stratified by the strongest batch variable, which costs no time however many levels that has. Further
    variables are regressed out of the features: their joint strata would hold too few patients.

    Attributes:
        outcome: The follow-up of each patient.
        covariates: Shape (patients, terms).
        batches: The technical variables to adjust for.
    """

    outcome: Outcome
    covariates: FloatArray
    batches: BatchAdjustment

    @cached_property
    def strata(self) -> IntArray | None:
        """The stratum of each patient; None without batches, or if a covariate has no estimate within the strata."""
        if not self.batches:
            return None
        strata = np.asarray(pd.factorize(self.batches.factors.iloc[:, 0])[0])
        terms = self.covariates[:, find_independent_columns(self.covariates)]
        is_estimable = not terms.size or fit_cox_screen(terms.T[:1], self.outcome, terms[:, 1:], strata).converged.all()
        return strata if is_estimable else None

    @property
    def needs_residuals(self) -> bool:
        """Whether `strata` leave a batch variable unadjusted."""
        return len(self.batches.factors.columns) > (0 if self.strata is None else 1)

    def fit_features(self, values: FloatArray) -> CoxScreenResult:
        """Fit the model with each row of `values`, of shape (features, patients), without missing values."""
        adjusted_values = self.batches.remove_effects(values.astype(float)) if self.needs_residuals else values
        return fit_cox_screen(adjusted_values, self.outcome, self.covariates, self.strata)


def compute_martingale_residuals(outcome: Outcome, covariates: FloatArray) -> FloatArray:
    """Return each patient's observed minus expected events under a Cox model of `covariates` (patients x terms)."""
    predictor = fit_cox(covariates, outcome).predict(covariates) if covariates.size else np.zeros(len(outcome))
    risk_sets = RiskSets(outcome)
    return risk_sets.evaluate_likelihood(predictor[risk_sets.order]).residuals[np.argsort(risk_sets.order)]
