"""Simulated copy number: whole cytobands that are gained or lost, more often in unstable tumors."""

import numpy as np
import pandas as pd

_BASE_ALTERATION_RATE = 0.05
_RATE_PER_INSTABILITY = 0.1
_NOISE_SD = 0.03
_CHANGE_SIZE_PROBABILITIES = frozendict({1: 0.9, 2: 0.07, 5: 0.03})  # copies


def simulate_segments(rng: np.random.Generator, bands: pd.DataFrame, latent_factors: pd.DataFrame) -> pd.DataFrame:
    """Return a SEG table. It is independent of the simulated expression.

    Args:
        rng: The random generator.
        bands: One row per cytoband, in genomic order, with chrom, start (0-based) and end.
        latent_factors: One row per tumor, with sample_id, instability and purity.
    """
    bands = bands.assign(gain_rate=rng.beta(0.5, 0.5, len(bands)), susceptibility=rng.gamma(2, 0.5, len(bands)))
    rows = latent_factors.merge(bands, how="cross")
    rates = (_BASE_ALTERATION_RATE + _RATE_PER_INSTABILITY * rows.instability) * rows.susceptibility
    sizes = rng.choice(list(_CHANGE_SIZE_PROBABILITIES), len(rows), p=list(_CHANGE_SIZE_PROBABILITIES.values()))
    changes = np.where(rng.random(len(rows)) < rows.gain_rate, sizes, -np.minimum(sizes, 2))
    rows["change"] = np.where(rng.random(len(rows)) < rates, changes, 0)
    keys = rows[["sample_id", "chrom", "change"]]
    segments = rows.groupby((keys != keys.shift()).any(axis=1).cumsum()).agg(
        {"sample_id": "first", "chrom": "first", "start": "min", "end": "max", "change": "first", "purity": "first"}
    )
    log2_ratios = np.log2(1 + segments.purity * segments.change / 2) + rng.normal(0, _NOISE_SD, len(segments))
    return segments[["sample_id", "chrom", "start", "end"]].assign(
        start=segments.start + 1, segment_mean=log2_ratios.round(3)
    )
