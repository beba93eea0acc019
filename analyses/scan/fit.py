"""A Cox model for each feature, fitted block by block."""

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import FloatArray, StringArray
from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.preprocessing.values import fill_with_medians
from methylhouse.analyses.scan.model import ScanModel
from methylhouse.analyses.scan.params import ScanParams
from methylhouse.analyses.stats.cox import build_wald_table
from methylhouse.analyses.stats.multiple_testing import compute_q_values


def fit_scan(matrix: Matrix, model: ScanModel, params: ScanParams) -> pd.DataFrame:
    """Test each feature's association with survival.

    Args:
        matrix: Shape (features, patients).
        model: The outcome, covariates and batches of the patients.
        params: The thresholds `max_missing`, `fdr` and `clip`.

    Returns:
        The result table `features`.
    """

    def fit_block(block: Block) -> tuple[StringArray, FloatArray]:
        is_tested = np.count_nonzero(np.isnan(block.values), axis=1) <= params.max_missing * len(model.outcome)
        values = fill_with_medians(block.values[is_tested])
        screen = model.fit_features(values)
        clipped_p = np.full(len(values), np.nan)
        if params.clip and (is_candidate := screen.p < params.fdr).any():
            clipped_screen = model.fit_features(_winsorize_rows(values[is_candidate], params.clip))
            clipped_p[is_candidate] = np.nan_to_num(clipped_screen.p, nan=1)
        return block.features[is_tested], np.column_stack([screen.coefficient, screen.se, screen.sd, clipped_p])

    features, estimates = map(np.concatenate, zip(*matrix.map_blocks(fit_block), strict=True))
    effect, se, sd, clipped_p = estimates.T
    per_sd = build_wald_table(effect * sd, se * sd)
    p = per_sd.p.to_numpy()
    return per_sd[["hazard_ratio", "lower", "upper", "p"]].assign(
        feature=features,
        effect=effect,
        se=se,
        statistic=effect / se,
        q=compute_q_values(p),
        sd=sd,
        converged=~np.isnan(se),
        clipped_p=clipped_p,
        significant=compute_q_values(np.fmax(p, clipped_p)) < params.fdr,
    )


def _winsorize_rows(values: FloatArray, fraction: float) -> FloatArray:
    """Clip `fraction` of each row at both ends. One outlier with an early event can give a Wald p of 1e-8 by chance."""
    sorted_values, clipped_count = np.sort(values, axis=1), int(np.ceil(fraction * values.shape[1]))
    return np.asarray(np.clip(values, sorted_values[:, [clipped_count]], sorted_values[:, [-1 - clipped_count]]))
