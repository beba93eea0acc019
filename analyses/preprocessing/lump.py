"""Leukocytes unmethylation for purity (LUMP), of Aran, Sirota and Butte, Nature Communications 6:8971 (2015)."""

import numpy as np

from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.analyses.framework.blocks import Matrix
from methylhouse.analyses.preprocessing.values import fill_with_medians

# The published probes, which are unmethylated in leukocytes and methylated in tumors.
LUMP_PROBE_IDS = (
    *("cg00240653", "cg00450164", "cg00880290", "cg00933696", "cg01138020", "cg02026204", "cg02053964", "cg02167021"),
    *("cg02997560", "cg03431741", "cg03436397", "cg03841065", "cg04915566", "cg05199874", "cg05305434", "cg05769344"),
    *("cg05798125", "cg07002058", "cg07598052", "cg07641284", "cg08854008", "cg09302355", "cg09606470", "cg10511890"),
    *("cg10559416", "cg13030790", "cg13912307", "cg14076977", "cg14913777", "cg17518965", "cg19466818", "cg20170223"),
    *("cg20695297", "cg21164509", "cg21376733", "cg22331159", "cg23114964", "cg23553480", "cg24796554", "cg25384897"),
    *("cg25574765", "cg26427109", "cg26842802", "cg27215100"),
)
_PURE_TUMOR_BETA = 0.85
_MIN_PROBES = 10
_MAX_MISSING_FRACTION = 0.2
_MIN_SPLIT_HALF_CORRELATION = 0.5


def compute_lump(tumor_betas: Matrix) -> FloatArray | None:
    """Compute the mean beta of the LUMP probes over 0.85, which can exceed 1.

    Args:
        tumor_betas: Shape (probes, tumors).

    Returns:
        Shape (tumors,). None if fewer than 10 of the probes are measured, or if they do not vary together.
    """
    betas = tumor_betas.select_subset(features=LUMP_PROBE_IDS).load_values().values.astype(float)
    betas = fill_with_medians(betas[np.isnan(betas).mean(axis=1) <= _MAX_MISSING_FRACTION])
    if len(betas) < _MIN_PROBES:
        return None
    half_means = np.array([betas[::2].mean(axis=0), betas[1::2].mean(axis=0)])
    if not np.ptp(half_means, axis=1).all() or np.corrcoef(half_means)[0, 1] < _MIN_SPLIT_HALF_CORRELATION:
        return None
    return np.asarray(betas.mean(axis=0) / _PURE_TUMOR_BETA)
