"""The sound signature on planted and real cohorts, and the C-index lost to the stage filter and stepwise AIC."""

import numpy as np
import pandas as pd
from cohorts import CohortCache

from methylhouse.analyses.stats.concordance import compute_c_index
from methylhouse.analyses.stats.survival import Outcome

VARIANTS = {
    "sound": {"folds": 5},
    "stage filter": {"folds": 5, "stage_p": 0.005},
    "stepwise AIC": {"folds": 5, "stepwise": True},
}


def get_cross_validated_c_index(run):
    return run.metrics.query("model == 'molecular' and part == 'cv' and metric == 'c_index'").value.iloc[0]


def compute_true_c_index(cohorts, name, run):
    true_risk = pd.read_csv(cohorts.generate_files(name) / "truth_samples.tsv", sep="\t", index_col=0).risk
    patients = run.table("patients")
    return compute_c_index(true_risk[patients.sample_id].to_numpy(), Outcome.from_arrays(patients.days, patients.event))


def check_full_size(cohorts):
    with cohorts.open_warehouse("full1") as db:
        run = db.run("signature", cohort="sim")
        print(f"full1: true risk {compute_true_c_index(cohorts, 'full1', run):.3f}.", run.finding, flush=True)


def compare_variants(cohorts):
    c_indexes = {}
    for name in (f"small{seed}" for seed in range(1, 4)):
        with cohorts.open_warehouse(name) as db:
            runs = {variant: db.run("signature", cohort="sim", **options) for variant, options in VARIANTS.items()}
            c_indexes[name] = {variant: get_cross_validated_c_index(run) for variant, run in runs.items()}
            c_indexes[name]["true risk"] = compute_true_c_index(cohorts, name, runs["sound"])
        print(name, c_indexes[name], flush=True)
    c_indexes["planted, mean"] = pd.DataFrame(c_indexes).mean(axis=1)
    with cohorts.open_warehouse("glioma") as db:
        for name in ("glioma", "brca"):
            runs = {variant: db.run("signature", cohort=name, **options) for variant, options in VARIANTS.items()}
            c_indexes[name] = {variant: get_cross_validated_c_index(run) for variant, run in runs.items()}
            print(name, c_indexes[name], flush=True)
    print(np.round(pd.DataFrame(c_indexes).T, 3))


if __name__ == "__main__":
    cohorts = CohortCache.from_command_line(__doc__)
    check_full_size(cohorts)
    compare_variants(cohorts)
