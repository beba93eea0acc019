"""Contingency tables of the marker against clinical factors, with Pearson's chi-square test."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
lazy from scipy.stats import random_table

from methylhouse.analyses.framework.arrays import BoolArray, IntArray
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.stats.contingency import run_chi_square_test
from methylhouse.analyses.stats.multiple_testing import compute_q_values

MIN_EXPECTED_COUNT = 5  # A table with a smaller expected cell count is sparse.
_SIMULATION_COUNT = 9999


def tabulate_associations(
    levels: pd.Series,
    factors: Mapping[str, pd.Series],
    subgroup_masks: Mapping[str, BoolArray],
    random_streams: RandomStreams,
    *,
    simulate_sparse: bool,
) -> dict[str, pd.DataFrame]:
    """Cross-tabulate and test the marker against each factor in each subgroup.

    Args:
        levels: The marker level of each patient.
        factors: The category of each patient, by factor. A missing value omits the patient from that factor only.
        subgroup_masks: The patient mask of each subgroup. A factor is skipped in the subgroups that it defines.
        random_streams: The source of the simulated tables.
        simulate_sparse: Whether a sparse table gets a Monte Carlo p value, from random tables with the same margins.

    Returns:
        The tables `counts` and `associations`, or no table if nothing can be tested.
    """
    count_frames, test_rows = [], []
    for subgroup, mask in subgroup_masks.items():
        for factor_name, categories in factors.items():
            if subgroup.startswith(f"{factor_name} = ") or not categories[mask].count():
                continue
            table = pd.crosstab(categories[mask].rename("category"), levels[mask].rename("level"))
            keys = {"subgroup": subgroup, "factor": factor_name}
            cells = table.stack().rename("n").reset_index().astype({"category": str, "level": str})
            count_frames.append(cells.assign(**keys, share=cells.n / cells.groupby("category").n.transform("sum")))
            rng = random_streams.create_generator(f"tables {subgroup} {factor_name}")
            test_rows.append(keys | _test_independence(table.to_numpy(), simulate_sparse, rng))
    if not test_rows:
        return {}
    associations = pd.DataFrame(test_rows)
    return {
        "counts": pd.concat(count_frames),
        "associations": associations.assign(q=compute_q_values(associations.p.to_numpy())),
    }


def _test_independence(counts: IntArray, simulate_sparse: bool, rng: np.random.Generator) -> dict[str, object]:
    statistic, degrees_of_freedom, p_value = run_chi_square_test(counts)
    row_totals, column_totals, total = counts.sum(axis=1), counts.sum(axis=0), int(counts.sum())
    expected = np.outer(row_totals, column_totals) / total
    is_simulated = simulate_sparse and degrees_of_freedom > 0 and expected.min() < MIN_EXPECTED_COUNT
    if is_simulated:
        null_tables = random_table.rvs(row_totals, column_totals, size=_SIMULATION_COUNT, random_state=rng)
        null_statistics = ((null_tables - expected) ** 2 / expected).sum(axis=(1, 2))
        exceedance_count = (null_statistics >= statistic * (1 - 1e-9)).sum()  # The tolerance keeps rounded ties.
        p_value = (1 + exceedance_count) / (1 + _SIMULATION_COUNT)
    return {
        "n": total,
        "chi_square": statistic,
        "df": degrees_of_freedom,
        "test": "simulated" if is_simulated else "chi-square",
        "p": p_value,
        "cramers_v": np.sqrt(statistic / total / (min(counts.shape) - 1)) if degrees_of_freedom else np.nan,
    }
