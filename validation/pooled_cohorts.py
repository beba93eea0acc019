"""False claims and power of the analyses that pool cohorts, on simulated cohorts that differ in betas and outcome.

Run as `python -m validation.pooled_cohorts`.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import methylhouse
from methylhouse.ingest.options import Source

type Cohort = tuple[pd.DataFrame | None, pd.DataFrame]

QUICK_PARAMS = {
    "cluster": {"k": "2,3,4", "runs": 10, "nulls": 19},
    "classify": {"folds": 3, "feature_counts": "20", "penalties": "10"},
    "signature": {"folds": 3, "resamples": 100, "max_screened": 50},
    "forest": {"trees": 100, "min_delta": 0.02},
}
# By analysis, the parameters of the null outcome and of the outcome with the planted effect.
_OUTCOMES = {
    "classify": ({"target": "arm"}, {"target": "subtype"}),
    "signature": ({"endpoint": "pfs"}, {"endpoint": "os"}),
    "forest": ({"by": "arm"}, {"by": "subtype"}),
}
_PROBE_COUNT = 300
_PLANTED_COUNT = 15
_SHIFTED_PROBES = slice(100, 200)


def simulate_cohorts(seed: int, cohort_count: int, patient_count: int) -> Iterator[Cohort]:
    """Yield the betas (probes x patients) and the clinical table of cohorts that all number their patients from 0.

    From the first cohort to the last, the hazards, the class frequencies and 100 probes rise together, and every probe
    has a random offset. Within a cohort, 15 other probes predict `os` and `subtype`, and none `pfs` or `arm`.
    """
    rng = np.random.default_rng(seed)
    patient_ids = [f"P{index:03d}" for index in range(patient_count)]
    probes = pd.Index([f"cg{index:08d}" for index in range(_PROBE_COUNT)], name="probe")
    for level in np.linspace(-1, 1, cohort_count):
        risk, unrelated_risk = rng.normal(size=(2, patient_count))
        logits = rng.normal(0, 0.5, (_PROBE_COUNT, patient_count)) + rng.normal(0, 0.3, (_PROBE_COUNT, 1))
        logits[:_PLANTED_COUNT] += 0.5 * risk
        logits[_SHIFTED_PROBES] += level
        clinical = pd.DataFrame({"patient": patient_ids, "age": rng.integers(40, 85, patient_count)})
        for endpoint, target, cause in (("os", "subtype", risk), ("pfs", "arm", unrelated_risk)):
            event_days = np.ceil(rng.exponential(1500 * np.exp(-cause - level)))
            censoring_days = rng.integers(300, 4000, patient_count)
            clinical[f"{endpoint}_days"] = np.minimum(event_days, censoring_days)
            clinical[f"{endpoint}_event"] = (event_days <= censoring_days).astype(int)
            clinical[target] = np.where(cause + 0.7 * level + rng.normal(0, 0.5, patient_count) > 0, "y", "x")
        yield pd.DataFrame(expit(logits).round(4), probes, patient_ids), clinical


def write_sources(directory: Path, cohorts: Mapping[str, Cohort]) -> list[Source]:
    """Write the files of `cohorts`. Each sample is the tumor of the patient with the same ID."""
    sources = []
    for name, (betas, clinical) in cohorts.items():
        tables = {"clinical": clinical}
        if betas is not None:
            samples = pd.DataFrame({"sample": betas.columns, "patient": betas.columns, "tissue": "tumor"})
            tables |= {"methylation": betas.reset_index(), "samples": samples}
        for kind, table in tables.items():
            table.to_csv(path := directory / f"{name}_{kind}.tsv", sep="\t", index=False)
            sources.append(Source(kind, path, name))
    return sources


def main() -> None:
    """Print how many of the seeds give the verdict `signal`. The seeds have 2, 3 and 4 cohorts of 100 in turn."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=101)
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    counts: Counter[tuple[str, str, str | None]] = Counter()
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.seeds):
        cohorts = {f"c{index}": cohort for index, cohort in enumerate(simulate_cohorts(seed, 2 + seed % 3, 100))}
        with tempfile.TemporaryDirectory() as directory, methylhouse.connect(Path(directory) / "pooled.duckdb") as db:
            db.load(write_sources(Path(directory), cohorts))
            counts["cluster", "null", db.run("cluster", all_cohorts=True, **QUICK_PARAMS["cluster"]).verdict] += 1
            for analysis, outcomes in _OUTCOMES.items():
                for scenario, params in zip(("null", "planted"), outcomes, strict=True):
                    run = db.run(analysis, all_cohorts=True, **params, **QUICK_PARAMS[analysis])
                    counts[analysis, scenario, run.verdict] += 1
    print(pd.Series(counts).unstack(fill_value=0))


if __name__ == "__main__":
    main()
