"""Calibration of predicted survival probabilities."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.analyses.stats.survival import Outcome, fit_kaplan_meier


def compute_calibration(survival: FloatArray, outcome: Outcome, horizons: Sequence[float]) -> pd.DataFrame:
    """Compare predicted survival with the Kaplan-Meier estimate, in tertiles from the lowest risk.

    Args:
        survival: Predicted survival probabilities, of shape (patients, horizons).
        outcome: The observed outcome of the same patients.
        horizons: The prediction times in days.

    Returns:
        One row per horizon and tertile.
    """
    rows = []
    for predicted, horizon in zip(survival.T, horizons, strict=True):
        ranks = np.argsort(np.argsort(-predicted, kind="stable")) + 1
        tertiles = -(-3 * ranks // len(ranks))  # ceiling division
        for tertile in np.unique(tertiles):
            tertile_outcome = outcome[tertiles == tertile]
            _, observed, lower, upper = (
                float(value) for value in fit_kaplan_meier(tertile_outcome).evaluate_at(horizon)
            )
            at_risk_count = int(tertile_outcome.count_at_risk(horizon))
            mean_predicted = predicted[tertiles == tertile].mean()
            rows.append((horizon, tertile, len(tertile_outcome), at_risk_count, mean_predicted, observed, lower, upper))
    columns = ["horizon", "tertile", "patients", "at_risk", "predicted", "observed", "lower", "upper"]
    return pd.DataFrame(rows, columns=columns)
