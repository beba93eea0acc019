"""Lists of CpGs that come in runs of neighbors, as differential CpGs do, against sets of regions."""

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import IntArray
from validation.confounded.simulation import SimulatedCohort, build_beta_table, list_aliquot_ids, list_probe_ids
from validation.confounded.trials import Scenario, Setting

_PROBE_COUNT = 20_000
_SET_COUNT = 12
_MEAN_REGION_LENGTH = 25  # probes


def _assign_region_sets() -> IntArray:
    """Return the set of each probe: consecutive regions of random length, each in a random set."""
    rng = np.random.default_rng(0)
    regions = np.cumsum(rng.random(_PROBE_COUNT) < 1 / _MEAN_REGION_LENGTH)
    return np.asarray(rng.integers(_SET_COUNT, size=regions[-1] + 1)[regions])


def _build_references() -> dict[str, pd.DataFrame]:
    probe_ids = list_probe_ids(_PROBE_COUNT)
    return {
        "probes": pd.DataFrame({"probe_id": probe_ids, "chrom": "chr1", "pos": 100 * np.arange(1, _PROBE_COUNT + 1)}),
        "regions": pd.DataFrame({"probe_id": probe_ids, "state": [f"set{index}" for index in _assign_region_sets()]}),
    }


def _simulate_clustered_list(setting: Setting) -> SimulatedCohort:
    rng = setting.rng
    weights = np.where((_assign_region_sets() == 0) & setting.is_planted, 4.0, 1.0)
    starts = rng.choice(_PROBE_COUNT, setting.sample_count, p=weights / weights.sum())
    lengths = rng.geometric(1 / (4 * setting.strength), len(starts))
    indexes = np.concatenate([np.arange(start, start + length) for start, length in zip(starts, lengths, strict=True)])
    path = setting.directory / "cpgs.txt"
    path.write_text("\n".join(np.array(list_probe_ids(_PROBE_COUNT))[np.unique(indexes % _PROBE_COUNT)]))
    betas = build_beta_table(rng.normal(size=(_PROBE_COUNT, 1)), list_aliquot_ids(["TCGA-AA-0000"]))
    return SimulatedCohort({"methylation": betas}, ["set0"], {"file": path})


SCENARIOS = (
    Scenario(
        name="enrich/neighboring CpGs",
        simulate_cohort=_simulate_clustered_list,
        list_selected=lambda run: run.table("regions").query("significant").region_set,
        build_references=_build_references,
    ),
)
