"""The univariable and multivariable models, and their tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from methylhouse.analyses.cox.design import CoxDesign
from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.analyses.stats.contingency import ChiSquareResult
from methylhouse.analyses.stats.cox import CoxFit, build_wald_table, fit_cox
from methylhouse.analyses.stats.cox_model import count_estimable_terms, fit_cox_model
from methylhouse.analyses.stats.proportional_hazards import compute_time_interaction_tests
from methylhouse.analyses.stats.survival import Outcome


@dataclass(frozen=True)
class CoxModel:
    """One model of the patients who have all of its variables.

    Attributes:
        design: The encoded variables.
        outcome: The follow-up.
        strata: The code of each patient's stratum, or None.
    """

    design: CoxDesign
    outcome: Outcome
    strata: IntArray | None

    @classmethod
    def from_frame(
        cls,
        patients: pd.DataFrame,
        covariates: Sequence[str],
        strata: Sequence[str] = (),
        interactions: Sequence[tuple[str, str]] = (),
    ) -> CoxModel:
        """Build the model from `patients`, which has `days`, `event` and the variables, without missing values."""
        codes = patients.groupby(list(strata), observed=True).ngroup().to_numpy() if strata else None
        design = CoxDesign.from_frame(patients, covariates, interactions)
        return cls(design, Outcome.from_arrays(patients.days, patients.event), codes)

    @cached_property
    def cox_fit(self) -> CoxFit:
        """The fit of all terms."""
        return fit_cox_model(self.design.x, self.outcome, self.strata)

    @cached_property
    def time_tests(self) -> pd.DataFrame:
        """The `statistic` and `p` of each term's test of proportional hazards, indexed by term."""
        terms = list(self.design.variables_by_term)
        masks = [self.design.select_columns(term) for term in terms]
        tests = compute_time_interaction_tests(self.design.x, self.cox_fit, self.outcome, masks, self.strata)
        return pd.DataFrame(tests._asdict(), terms)

    def tabulate_estimates(self) -> pd.DataFrame:
        """Return the rows of the table `terms`."""
        coefficient = np.where(np.isnan(self.cox_fit.se), np.nan, self.cox_fit.coefficient)
        table = self.design.columns.join(build_wald_table(coefficient, self.cox_fit.se))
        return table.assign(
            ph_p=table.term.map(self.time_tests.p), n=len(self.outcome), events=self.outcome.event_count
        )

    def test_columns(self, is_tested: BoolArray, covariates: FloatArray | None = None) -> ChiSquareResult:
        """Test the columns `is_tested` by their likelihood ratio, with additional `covariates` in both models."""
        x = self.design.x if covariates is None else np.c_[covariates, self.design.x]
        reduced_x = x[:, np.r_[np.ones(x.shape[1] - len(is_tested), dtype=bool), ~is_tested]]
        codes = np.zeros(len(x), dtype=np.int64) if self.strata is None else self.strata
        df = count_estimable_terms(x, codes) - count_estimable_terms(reduced_x, codes)
        if not df:
            return ChiSquareResult(np.nan, 0, np.nan)
        full_fit = self.cox_fit if covariates is None else fit_cox_model(x, self.outcome, self.strata)
        # Only its likelihood is needed, once per term, so the faster solver fits it where it can.
        reduced_fit = (
            fit_cox(reduced_x, self.outcome)
            if self.strata is None
            else fit_cox_model(reduced_x, self.outcome, self.strata)
        )
        statistic = np.maximum(2 * (full_fit.loglik - reduced_fit.loglik), 0)
        return ChiSquareResult(float(statistic), df, float(chdtrc(df, statistic)))
