"""Complete-case Cox regression of a marker, adjusted for other factors."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from methylhouse.analyses.stats.cox_model import fit_cox_model
from methylhouse.analyses.stats.design import Design, find_independent_columns
from methylhouse.analyses.stats.survival import Outcome


@dataclass(frozen=True)
class AdjustedCoxResult:
    """The estimates of an adjusted Cox model.

    Attributes:
        terms: Columns term, hazard_ratio, lower, upper, p, n and events. The marker's terms are the first rows.
        p: The likelihood-ratio p value of all marker terms. NaN if the marker is collinear with the factors.
    """

    terms: pd.DataFrame
    p: float


def fit_adjusted_cox(
    marker: pd.DataFrame, factors: pd.DataFrame, outcome: Outcome, *, events_per_term: float
) -> AdjustedCoxResult | None:
    """Fit a Cox model of `marker` and `factors` to the patients who have every factor.

    Args:
        marker: Numeric terms without missing values, one row per patient.
        factors: Numeric or categorical adjustment columns, one row per patient.
        outcome: Follow-up of the same patients.
        events_per_term: The minimum number of events per model term.

    Returns:
        The estimates, or None if the complete cases have fewer events than `events_per_term` requires.
    """
    is_complete = factors.notna().all(axis=1).to_numpy()
    outcome = outcome[is_complete]
    design = Design.from_frame(factors[is_complete])
    factor_matrix = design.build_matrix(factors[is_complete])
    marker_matrix = marker[is_complete].to_numpy(dtype=float)
    # The marker columns come last, so that a marker collinear with a factor is the term without an estimate.
    term_names = [*design.names, *marker.columns]
    if outcome.event_count < events_per_term * len(term_names):
        return None

    x = np.c_[factor_matrix, marker_matrix]
    full_model = fit_cox_model(x, outcome)
    marker_df = find_independent_columns(x)[factor_matrix.shape[1] :].sum()
    p = np.nan
    if marker_df:
        likelihood_ratio = 2 * (full_model.loglik - fit_cox_model(factor_matrix, outcome).loglik)
        p = chdtrc(marker_df, max(likelihood_ratio, 0))

    table = full_model.to_table(term_names).assign(n=len(outcome), events=outcome.event_count)
    marker_first_order = np.roll(np.arange(len(term_names)), marker_matrix.shape[1])
    table = table.iloc[marker_first_order].reset_index(drop=True)
    return AdjustedCoxResult(table.drop(columns=["coefficient", "se"]), float(p))
