"""The k and the verdict of `run cluster` on simulated cohorts: `python -m validation.cluster [--first-seed N]`."""

import argparse
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from methylhouse.analyses.cluster.features import select_variable_features
from methylhouse.analyses.cluster.fit import ClusterInputs, fit_clusters
from methylhouse.analyses.cluster.params import ClusterParams
from methylhouse.analyses.framework.arrays import FloatArray, IntArray
from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Result
from methylhouse.analyses.framework.verdicts import apply_verdict

SEED_COUNT = 20
SCENARIOS: dict[str, dict[str, Any]] = {
    "null": {},
    "null, 30 tumors": {"sample_count": 30},
    "null, five correlated factors": {"factor_count": 5},
    "uniform purity": {"purity": "uniform"},
    "skewed purity": {"purity": "skewed"},
    "uniform purity, 500 tumors": {"purity": "uniform", "sample_count": 500},
    "curved gradient": {"is_curved": True},
    "2 clusters, 90% and 10%": {"fractions": (0.9, 0.1)},
    "3 clusters, 40 tumors": {"fractions": (0.4, 0.3, 0.3), "sample_count": 40},
    "3 clusters and purity": {"fractions": (0.5, 0.3, 0.2), "purity": "uniform"},
    "5 clusters and factors": {"fractions": (0.3, 0.25, 0.2, 0.15, 0.1), "factor_count": 5},
    "plate": {"plate_shift": 1.5},
    "2 clusters and plate": {"fractions": (0.5, 0.5), "plate_shift": 1.5},
    "two levels of purity": {"purity": "bimodal"},
}


def simulate_cohort(
    seed: int,
    *,
    sample_count: int = 150,
    probe_count: int = 1000,
    fractions: tuple[float, ...] = (1.0,),
    factor_count: int = 0,
    purity: str | None = None,
    is_curved: bool = False,
    plate_shift: float = 0,
) -> tuple[FloatArray, pd.DataFrame]:
    """Simulate betas of shape (probes, samples), and each sample's `cluster`, `plate` and measured `purity`.

    Args:
        seed: The seed of every draw.
        sample_count: The number of tumors.
        probe_count: The number of probes.
        fractions: The share of each cluster. A cluster shifts the logits of its own 10% of the probes by 2.
        factor_count: The number of Gaussian factors that correlate the probes.
        purity: The distribution of purity: uniform, skewed or bimodal. By default tumors are pure.
        is_curved: Whether probes gain methylation one after another along a uniform gradient.
        plate_shift: The shift of 15% of the logits on two of four plates.
    """
    rng = np.random.default_rng(seed)
    shape = (probe_count, sample_count)

    def draw_effects(fraction: float, size: float, count: int) -> FloatArray:
        return size * rng.choice([-1, 0, 1], (probe_count, count), p=[fraction / 2, 1 - fraction, fraction / 2])

    clusters: IntArray = np.searchsorted(np.cumsum(fractions), (np.arange(sample_count) + 0.5) / sample_count)
    plates = rng.integers(4, size=sample_count)
    normal_logits = rng.normal(0, 1.5, (probe_count, 1))
    logits = normal_logits + draw_effects(0.3, 3, 1) + draw_effects(0.1, 2, len(fractions))[:, clusters]
    logits += draw_effects(0.2, 0.5, factor_count) @ rng.normal(size=(factor_count, sample_count))
    logits += draw_effects(0.15, plate_shift, 1) * (plates < 2) + rng.normal(0, 0.5, shape)
    if is_curved:
        logits[: probe_count // 3] += 12 * (rng.random(sample_count) - rng.random((probe_count // 3, 1)))
    purities = {
        None: np.ones(sample_count),
        "uniform": rng.uniform(0.3, 1, sample_count),
        "skewed": rng.beta(5, 1.5, sample_count),
        "bimodal": rng.choice([0.35, 0.85], sample_count) + rng.normal(0, 0.04, sample_count),
    }[purity]
    betas = purities * expit(logits) + (1 - purities) * expit(normal_logits) + rng.normal(0, 0.02, shape)
    samples = pd.DataFrame({"cluster": clusters, "plate": [f"P{plate}" for plate in plates]})
    samples["purity"] = (purities + rng.normal(0, 0.08, sample_count)).clip(0.05, 1)
    return betas.clip(0, 1).astype(np.float32), samples


def fit_cohort(betas: FloatArray, samples: pd.DataFrame, **options: Any) -> tuple[str | None, Result]:
    """Return the verdict and the result for the output of `simulate_cohort`. `options` are those of the analysis."""
    params = ClusterParams.from_mapping(options)
    sample_ids = [f"S{index:04}" for index in range(len(samples))]
    probes = np.array([f"cg{index:08}" for index in range(len(betas))], object)
    matrix = Matrix.from_block(Block(probes, betas), sample_ids)
    inputs = ClusterInputs(
        block=select_variable_features(matrix, params.top, params.max_missing),
        samples=pd.DataFrame({"sample_id": sample_ids, "patient_id": sample_ids, "days": np.nan, "event": np.nan}),
        clinical=samples[[]],
        batches=samples[["plate"]],
        purities=samples[["purity"]],
    )
    with threadpool_limits(1):
        result, diagnostics = fit_clusters(inputs, params, RandomStreams(params.seed))
    return apply_verdict(result, diagnostics, {}, params.protocol)


def main() -> None:
    """Print one row of a Markdown table per scenario."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=SCENARIOS)
    arguments = parser.parse_args()
    for name in arguments.scenarios:
        k_counts, verdict_counts, rand_indexes = Counter[int](), Counter[str | None](), []
        for seed in range(arguments.first_seed, arguments.first_seed + SEED_COUNT):
            betas, samples = simulate_cohort(seed, **SCENARIOS[name])
            verdict, result = fit_cohort(betas, samples, top=500, runs=20, nulls=39, seed=seed)
            clusters = result.tables["samples"].cluster
            k_counts[clusters.nunique()] += 1
            verdict_counts[verdict] += 1
            rand_indexes.append(adjusted_rand_score(samples.cluster, clusters))
        print(f"| {name} | {dict(k_counts)} | {dict(verdict_counts)} | {np.mean(rand_indexes):.2f} |", flush=True)


if __name__ == "__main__":
    main()
