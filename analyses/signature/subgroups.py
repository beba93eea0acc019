"""Performance of the risk score within clinical subgroups."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray
from methylhouse.analyses.preprocessing.confounding import BatchAdjustment
from methylhouse.analyses.stats.concordance import compute_c_index
from methylhouse.analyses.stats.cox_model import fit_cox_model
from methylhouse.analyses.stats.multiple_testing import compute_q_values
from methylhouse.analyses.stats.survival import Outcome, run_log_rank_test

_MIN_EVENT_COUNT = 5
_MAX_NUMERIC_LEVELS = 5


def evaluate_subgroups(
    factors: pd.DataFrame, risk: FloatArray, is_high_risk: BoolArray, outcome: Outcome, batch: BatchAdjustment
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Compare the risk groups and compute the C-index at each level of each factor.

    A level with fewer than five events, or one that contains every patient, is skipped.

    Args:
        factors: One row per patient and one column per clinical factor.
        risk: The risk score of each patient.
        is_high_risk: The risk group of each patient.
        outcome: The survival outcome of each patient.
        batch: The batches of the same patients. If there are any, they are regressed out of `risk`, and the risk groups
            are the halves of the result.

    Returns:
        The result table `subgroups`, and the table `subgroup_members` with `patient_index` in place of `sample_id`.
    """
    if batch:
        risk = batch.remove_effects(risk[None])[0]
        is_high_risk = risk > np.median(risk)
    rows, members = [], []
    for factor in factors:
        for level, member_mask in _iterate_levels(factors[factor]):
            subgroup_outcome = outcome[member_mask]
            if subgroup_outcome.event_count < _MIN_EVENT_COUNT or member_mask.all():
                continue
            members += [(index, factor, level, is_high_risk[index]) for index in np.flatnonzero(member_mask)]
            estimate = fit_cox_model(is_high_risk[member_mask], subgroup_outcome).to_table([factor]).iloc[0]
            rows.append(
                {
                    "factor": factor,
                    "level": level,
                    "patients": len(subgroup_outcome),
                    "events": subgroup_outcome.event_count,
                    "c_index": compute_c_index(risk[member_mask], subgroup_outcome),
                    "hazard_ratio": np.nan if np.isnan(estimate.se) else estimate.hazard_ratio,
                    "lower": estimate.lower,
                    "upper": estimate.upper,
                    "p": run_log_rank_test(is_high_risk[member_mask], subgroup_outcome).p,
                }
            )
    subgroups = pd.DataFrame(rows).assign(q=compute_q_values(np.array([row["p"] for row in rows])))
    return subgroups, pd.DataFrame(members, columns=["patient_index", "factor", "level", "high"])


def _iterate_levels(column: pd.Series) -> Iterator[tuple[str, BoolArray]]:
    """Yield the label and patient mask of each value. A numeric column with many values is split at its median."""
    is_numeric = pd.api.types.is_numeric_dtype(column)
    if is_numeric and column.nunique() > _MAX_NUMERIC_LEVELS:
        median = column.median()
        yield f"up to {median:g}", (column <= median).to_numpy(dtype=bool, na_value=False)
        yield f"over {median:g}", (column > median).to_numpy(dtype=bool, na_value=False)
        return
    for value in sorted(column.dropna().unique()):
        label = f"{value:g}" if is_numeric else str(value)
        yield label, (column == value).to_numpy(dtype=bool, na_value=False)
