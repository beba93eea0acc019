"""Cell fractions on simulated mixtures of EpiDISH's reference, and on real breast tumors against their purity."""

import numpy as np
import pandas as pd
from cohorts import CohortCache

from methylhouse.analyses.composition import deconvolve

PANEL_FILE = "reference/deconvolution/epidish_centEpiFibIC.tsv"


def check_simulated_mixtures(cohorts: CohortCache) -> None:
    """Deconvolve 500 mixtures with noise of SD 0.05, then with 20% of the probes set to random values."""
    rng = np.random.default_rng(1)
    reference_betas = pd.read_csv(cohorts.data_directory / PANEL_FILE, sep="\t", index_col=0).to_numpy()
    true_fractions = rng.dirichlet(np.ones(reference_betas.shape[1]), 500)
    noisy_betas = np.clip(true_fractions @ reference_betas.T + rng.normal(0, 0.05, (500, len(reference_betas))), 0, 1)
    aberrant_betas = np.where(rng.random(noisy_betas.shape) < 0.2, rng.random(noisy_betas.shape), noisy_betas)
    for name, betas in {"noise": noisy_betas, "noise and aberrant probes": aberrant_betas}.items():
        for method in (deconvolve.fit_robust_fractions, deconvolve.fit_constrained_fractions):
            error = np.array([method(reference_betas, beta) for beta in betas]) - true_fractions
            print(f"{name}, {method.__name__}: RMS error {np.sqrt(np.mean(error**2)):.4f}")


def check_breast_tumors(cohorts: CohortCache) -> None:
    purity_path = cohorts.data_directory / "cohorts/tcga_reference/TCGA_mastercalls.abs_tables_JSedit.fixed.txt.gz"
    purity = pd.read_csv(purity_path, sep="\t", index_col="array").purity
    with cohorts.open_warehouse("brca") as db:
        db.load_reference("cell-types", cohorts.data_directory / PANEL_FILE)
        for method in ("robust", "constrained"):
            run = db.run("composition", cohort="brca", method=method, min_probes=15)
            fractions = run.scores.pivot(index="sample_id", columns="score", values="value")
            print(run, f"\n{len(fractions.join(purity).dropna())} tumors with ABSOLUTE purity; r:")
            print(fractions.corrwith(purity).round(2).to_dict())


if __name__ == "__main__":
    cohorts = CohortCache.from_command_line(__doc__)
    check_simulated_mixtures(cohorts)
    check_breast_tumors(cohorts)
