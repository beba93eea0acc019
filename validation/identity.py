"""The view `identity_checks` on simulated genotypes: `python -m validation.identity [--patients N] [--seeds N]`."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import methylhouse

SNP_COUNT = 65


def simulate_snp_betas(seed: int, patient_count: int) -> pd.DataFrame:
    """Simulate a normal `P<i>N` and a tumor `P<i>T` per unrelated patient, as betas of shape (SNPs, samples).

    A tumor has a purity of 0.3 to 1, and has lost one allele at up to 40% of the SNPs. 3% of the betas are missing.
    """
    rng = np.random.default_rng(seed)
    shape = SNP_COUNT, patient_count
    normal = rng.binomial(2, rng.uniform(0.3, 0.7, (SNP_COUNT, 1)), shape) / 2
    is_lost = (normal == 0.5) & (rng.random(shape) < rng.uniform(0, 0.4, patient_count))
    purity = rng.uniform(0.3, 1, patient_count)
    tumor = normal + is_lost * rng.choice([-0.5, 0.5], shape) * purity / (2 - purity)
    fractions = np.hstack([normal, tumor])
    betas = np.clip(0.05 + 0.9 * fractions + rng.normal(0, 0.04, fractions.shape), 0, 1).round(4)
    betas[rng.random(betas.shape) < 0.03] = np.nan
    probes = pd.Index([f"rs{1000 + index}" for index in range(SNP_COUNT)], name="probe")
    return pd.DataFrame(betas, probes, [f"P{index}{suffix}" for suffix in "NT" for index in range(patient_count)])


def load_snp_betas(db: methylhouse.Warehouse, cohort: str, betas: pd.DataFrame) -> None:
    """Load `betas` as `cohort`. A sample's patient is its ID without the last letter."""
    directory = db.path.parent / cohort
    directory.mkdir()
    betas.to_csv(directory / "betas.tsv", sep="\t", na_rep="NA")
    tissues = np.where(betas.columns.str.endswith("N"), "normal", "tumor")
    sheet = pd.DataFrame({"sample": betas.columns, "patient": betas.columns.str[:-1], "tissue": tissues})
    sheet.to_csv(directory / "samples.tsv", sep="\t", index=False)
    db.ingest("study", directory, cohort=cohort)


def main() -> None:
    """Swap the tumors of 20 patients in pairs, give 10 more tumors a new patient ID, and count the statuses."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=2500)
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    for seed in range(1, arguments.seeds + 1):
        labels = {f"P{index}T": f"P{index ^ 1}T" for index in range(20)}
        labels |= {f"P{index}T": f"Q{index}T" for index in range(20, 30)}
        original_ids = {label: original for original, label in labels.items()}
        with tempfile.TemporaryDirectory() as directory, methylhouse.connect(Path(directory) / "snps.duckdb") as db:
            load_snp_betas(db, "c", simulate_snp_betas(seed, arguments.patients).rename(columns=labels))
            start = time.process_time()
            pairs = db.sql("FROM identity_checks")
            cpu_seconds = time.process_time() - start
        first, second = (ids.replace(original_ids).str[:-1] for ids in (pairs.sample_id, pairs.other_sample_id))
        print(f"Seed {seed}, {cpu_seconds:.1f} CPU s")
        print(pd.crosstab(pairs.status, np.where(first == second, "one person", "two people"), colnames=["truth"]))


if __name__ == "__main__":
    main()
