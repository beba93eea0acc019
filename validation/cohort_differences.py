"""Simulated cohorts that differ in both betas and survival: python -m validation.cohort_differences"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import methylhouse
from methylhouse.ingest.options import Options, Source

PROBES = [f"cg{index:08d}" for index in range(200)]
PLANTED_PROBES = PROBES[:4]


def write_cohort(directory: Path, name: str, seed: int, level: float, effect: float) -> list[Source]:
    """Write 120 tumors, and return their sources.

    Args:
        directory: Where the files go.
        name: The cohort, and the prefix of its patients.
        seed: Seeds the cohort.
        level: Raises every beta, the hazard and the share of the treated.
        effect: The strength with which `PLANTED_PROBES` follow the hazard and the treatment.
    """
    rng = np.random.default_rng(seed)
    patient_ids = [f"{name}-{index:03}" for index in range(120)]
    risk, is_treated = rng.normal(size=120), rng.random(120) < expit(level)
    logits = level + rng.normal(0, 0.5, (len(PROBES), 120))
    logits[: len(PLANTED_PROBES)] += effect * (risk + is_treated)
    days = np.ceil(rng.exponential(1200 * np.exp(-0.8 * risk - level)))
    patients = {
        "patient": patient_ids,
        "age": rng.integers(40, 85, 120),
        "arm": np.where(is_treated, "treated", "control"),
    }
    patients |= {"os_days": np.minimum(days, 3000), "os_event": (days <= 3000).astype(int)}
    betas_path, patients_path = directory / f"{name}-betas.tsv", directory / f"{name}-patients.tsv"
    pd.DataFrame(expit(logits).round(4), pd.Index(PROBES, name="probe"), patient_ids).to_csv(betas_path, sep="\t")
    pd.DataFrame(patients).to_csv(patients_path, sep="\t", index=False)
    return [Source("methylation", betas_path, name, Options(tissue="tumor")), Source("clinical", patients_path, name)]


def main() -> None:
    for effect in (0, 0.35):
        counts = dict.fromkeys(("scan", "diff"), 0)
        with tempfile.TemporaryDirectory() as name, methylhouse.connect(Path(name, "cohorts.duckdb")) as db:
            levels = {
                f"s{seed}-{index}": (10 * seed + index, index - 1) for seed in range(101, 121) for index in range(3)
            }
            db.load(
                [
                    source
                    for cohort, level in levels.items()
                    for source in write_cohort(Path(name), cohort, *level, effect)
                ]
            )
            for seed in range(101, 121):
                for analysis, options in {"scan": {}, "diff": {"by": "arm"}}.items():
                    meta = db.run(analysis, cohort=[f"s{seed}-{index}" for index in range(3)], **options).table("meta")
                    counts[analysis] += bool(meta.significant[meta.feature.isin(PLANTED_PROBES) | (not effect)].any())
        print(f"Of 20, {'the shared effect is found' if effect else 'a false hit'}: {counts}", flush=True)


if __name__ == "__main__":
    main()
