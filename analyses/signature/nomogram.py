"""Cox models of the risk score and the clinical factors: the nomogram and its calibration."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray
from methylhouse.analyses.signature.params import SignatureParams
from methylhouse.analyses.stats.clinical import RIDGE_PENALTY
from methylhouse.analyses.stats.cox import CoxFit, compute_baseline_survival, fit_cox
from methylhouse.analyses.stats.design import Design
from methylhouse.analyses.stats.survival import Outcome

RISK_COLUMN = "risk"


@dataclass(frozen=True)
class FactorModel:
    """A Cox model of numeric and categorical factors.

    Attributes:
        design: The encoding of the factors as terms.
        cox_fit: The fit of those terms.
        fitted_mask: The patients that it was fitted to.
    """

    design: Design
    cox_fit: CoxFit
    fitted_mask: BoolArray

    @classmethod
    def from_factors(cls, factors: pd.DataFrame, outcome: Outcome, *, impute: bool = False, ridge: float = 0.0) -> Self:
        """Fit the complete cases, or all patients if those have no more events than there are factors.

        Args:
            factors: One row per patient and one column per factor.
            outcome: The survival outcome of the same patients.
            impute: Whether to always fit all patients, imputing missing values.
            ridge: The L2 penalty.
        """
        fitted_mask = factors.notna().all(axis=1).to_numpy()
        if impute or outcome[fitted_mask].event_count <= factors.shape[1]:
            fitted_mask = np.ones(len(factors), dtype=bool)
        design = Design.from_frame(factors[fitted_mask])
        cox_fit = fit_cox(design.build_matrix(factors[fitted_mask]), outcome[fitted_mask], ridge=ridge)
        return cls(design, cox_fit, fitted_mask)

    def predict_risk(self, factors: pd.DataFrame) -> FloatArray:
        """Return the centered linear predictor of each row of `factors`."""
        return self.cox_fit.predict(self.design.build_matrix(factors))

    def to_table(self, model_name: str) -> pd.DataFrame:
        """Return one row of the result table `clinical` per term, with `model_name` in the column `model`."""
        return self.cox_fit.to_table(self.design.names).assign(model=model_name, patients=int(self.fitted_mask.sum()))

    def list_significant_factors(self, alpha: float) -> list[str]:
        """List the factors that have a term with a Wald p value below `alpha`."""
        p_values = self.cox_fit.to_table(self.design.names).p
        factors = (term.column for term, p_value in zip(self.design.terms, p_values, strict=True) if p_value < alpha)
        return list(dict.fromkeys(factors))


@dataclass(frozen=True)
class Nomogram:
    """A Cox model that predicts survival from the risk score and the clinical factors.

    Attributes:
        model: The final Cox model.
        baseline_survival: The survival probability at each horizon, at the mean of every term.
        cox_table: The result table `clinical`: the univariate, multivariate and final models.
    """

    model: FactorModel
    baseline_survival: FloatArray
    cox_table: pd.DataFrame

    def predict_survival(self, factors: pd.DataFrame) -> FloatArray:
        """Return the survival probabilities of the rows of `factors`, of shape (patients, horizons)."""
        return np.asarray(self.baseline_survival ** np.exp(self.model.predict_risk(factors))[:, None])

    def build_term_table(self, factors: pd.DataFrame) -> pd.DataFrame:
        """Build the result table `nomogram`, from which the figure and the calculator are drawn.

        Args:
            factors: The table that was passed to `build_nomogram`.
        """
        design, cox_fit = self.model.design, self.model.cox_fit
        design_matrix = design.build_matrix(factors[self.model.fitted_mask])
        reference_levels = [
            None if term.level is None else _find_reference_level(factors[term.column], design) for term in design.terms
        ]
        return pd.DataFrame(
            {
                "factor": [term.column for term in design.terms],
                "level": [term.level for term in design.terms],
                "reference": reference_levels,
                "coefficient": cox_fit.coefficient,
                "mean": cox_fit.center,
                "low": design_matrix.min(axis=0),
                "high": design_matrix.max(axis=0),
            }
        )


def build_nomogram(factors: pd.DataFrame, outcome: Outcome, params: SignatureParams) -> Nomogram:
    """Fit a univariate Cox model per factor, then the multivariate model, then the nomogram's model.

    Args:
        factors: One row per patient, with the column `risk` and the clinical factors.
        outcome: The survival outcome of the same patients.
        params: `nomogram` and `clinical_p` select the factors; `horizons` gives the prediction times in days.
    """
    univariate_models = [
        FactorModel.from_factors(factors[[name]], outcome) for name in factors if factors[name].nunique() > 1
    ]
    if params.nomogram == "combined":
        multivariate_model = FactorModel.from_factors(factors, outcome, impute=True)
        final_model = FactorModel.from_factors(factors, outcome, impute=True, ridge=RIDGE_PENALTY)
    else:
        multivariate_model = _refit_significant_factors(univariate_models, factors, outcome, params.clinical_p)
        final_model = _refit_significant_factors([multivariate_model], factors, outcome, params.clinical_p)
    cox_tables = [
        *(model.to_table("univariate") for model in univariate_models),
        multivariate_model.to_table("multivariate"),
        final_model.to_table("nomogram"),
    ]
    fitted_mask = final_model.fitted_mask
    fitted_risk = final_model.predict_risk(factors[fitted_mask])
    baseline_survival = compute_baseline_survival(fitted_risk, outcome[fitted_mask], params.horizons)
    return Nomogram(final_model, baseline_survival, pd.concat(cox_tables, ignore_index=True))


def _refit_significant_factors(
    models: Sequence[FactorModel], factors: pd.DataFrame, outcome: Outcome, alpha: float
) -> FactorModel:
    """Fit the risk score together with every factor that is significant in one of `models`."""
    significant_factors = (name for model in models for name in model.list_significant_factors(alpha))
    return FactorModel.from_factors(factors[list(dict.fromkeys([RISK_COLUMN, *significant_factors]))], outcome)


def _find_reference_level(column: pd.Series, design: Design) -> str:
    """Return the most frequent level of `column` that has no term in `design`."""
    encoded_levels = [term.level for term in design.terms if term.column == column.name]
    return str(column.dropna().astype(str).value_counts().drop(encoded_levels).idxmax())
