"""Kaplan-Meier medians and survival at set times, overall and by the levels of each variable."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from methylhouse.analyses.stats.grouping import convert_to_groups
from methylhouse.analyses.stats.survival import Outcome, fit_kaplan_meier, run_log_rank_test


def tabulate_curves(
    patients: pd.DataFrame, variables: Sequence[str], times: Sequence[float]
) -> dict[str, pd.DataFrame]:
    """Return the tables `medians`, `survival` and `patients`.

    Args:
        patients: One row per patient, with `patient_id`, `days`, `event` and `variables`.
        variables: Each defines groups: its categories, or its quartiles.
        times: The days at which survival is estimated.
    """
    outcome = Outcome.from_arrays(patients.days, patients.event)
    groups: list[tuple[str | None, str, Outcome, float]] = [(None, "all", outcome, np.nan)]
    patient_frames = []
    for name in variables:
        levels = convert_to_groups(patients[name])
        has_level = levels.notna().to_numpy()
        p = run_log_rank_test(levels.cat.codes[has_level], outcome[has_level]).p
        groups += [(name, level, outcome[(levels == level).to_numpy()], p) for level in levels.cat.categories]
        rows = patients[["patient_id", "days"]].assign(event=outcome.event, variable=name, level=levels.astype(object))
        patient_frames.append(rows[has_level])

    median_rows, survival_frames = [], []
    for variable, level, group_outcome, p in groups:
        curve, keys = fit_kaplan_meier(group_outcome), {"variable": variable, "level": level}
        median = dict(zip(("median_days", "lower", "upper"), curve.find_median(), strict=True))
        median_rows.append(
            keys | median | {"n": len(group_outcome), "events": group_outcome.event_count, "logrank_p": p}
        )
        estimates = pd.DataFrame(curve.evaluate_at(times)._asdict()).assign(at_risk=group_outcome.count_at_risk(times))
        estimates.loc[estimates.survival == 0, ["lower", "upper"]] = np.nan
        estimates.loc[(estimates.at_risk == 0) & (estimates.survival > 0), ["survival", "lower", "upper"]] = np.nan
        survival_frames.append(estimates.assign(**keys))
    return {
        "medians": pd.DataFrame(median_rows),
        "survival": pd.concat(survival_frames),
        "patients": pd.concat(patient_frames),
    }
