"""The association of two variables of samples, by the test that fits their types."""

from typing import NamedTuple

import numpy as np
import pandas as pd
lazy from scipy.stats import wilcoxon

from methylhouse.analyses.stats.comparison import compare_groups
from methylhouse.analyses.stats.correlation import compute_pearson
from methylhouse.analyses.stats.grouping import is_continuous
from methylhouse.analyses.stats.ranks import compute_ranks


class Association(NamedTuple):
    """The result of a test.

    Attributes:
        test: Its name, or None if the variables vary too little.
        p: Its two-sided p value.
        patient_count: The number of patients that it used.
        rho: Spearman's correlation, if both variables are continuous.
    """

    test: str | None
    p: float
    patient_count: int
    rho: float = np.nan


def measure_association(x: pd.Series, y: pd.Series, patient_ids: pd.Series, rng: np.random.Generator) -> Association:
    """Test `y` against `x`. No patient counts as two independent observations.

    If at least half of the smaller of two groups has a sample in the other, the pairs are compared. Otherwise each
    patient contributes the first sample, or that of the smallest group.

    Args:
        x: Values without missing ones. If just one variable is continuous, it must be `y`.
        y: The other variable of the same samples.
        patient_ids: The patient of each sample.
        rng: The generator of a simulated test.
    """
    is_x_continuous, is_y_continuous = is_continuous(x), is_continuous(y)
    rows = pd.DataFrame({"x": x, "y": y, "patient_id": patient_ids})
    if not is_x_continuous:
        rows["x"] = pd.factorize(x)[0]
        group_sizes = rows.x.value_counts()
        if is_y_continuous and len(group_sizes) == 2:
            pairs = rows.groupby(["patient_id", "x"]).y.first().unstack().dropna()
            if len(pairs) >= group_sizes.min() / 2:
                return _compare_pairs((pairs[0] - pairs[1]).to_numpy(dtype=float))
        rows = rows.sort_values("x", key=lambda codes: codes.map(group_sizes), kind="stable")
    rows = rows.drop_duplicates("patient_id")
    if is_x_continuous:
        _, rho, p = compute_pearson(*(compute_ranks(rows[name].to_numpy(dtype=float)) for name in ("x", "y")))
        return Association("Spearman", float(p), len(rows), float(rho))
    return Association(*compare_groups(rows.y if is_y_continuous else rows.y.astype(str), rows.x, rng), len(rows))


def _compare_pairs(differences: np.ndarray) -> Association:
    if not differences.any():
        return Association(None, np.nan, len(differences))
    return Association("Wilcoxon signed-rank", float(wilcoxon(differences).pvalue), len(differences))
