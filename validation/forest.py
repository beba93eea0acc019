"""The forest against forest.R and ranger, on planted, null and real cohorts."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import NULL_SEEDS, CohortCache

from methylhouse.api.analyses import Run

RANGER_SEED_COUNT = 10

# ranger on a table of features, for each of several seeds: the out-of-bag error, then both importances.
RANGER_R = """
arguments <- commandArgs(TRUE)
x <- read.delim(arguments[1])
set.seed(1)  # ranger's trees for seeds 1, 2, 3 overlap, so draw large ones
for (seed in sample.int(1e9, as.integer(arguments[3]))) {
  grow <- function(kind) ranger::ranger(x = x[-1], y = factor(x[[1]]), num.trees = 10000, min.node.size = 1,
                                        mtry = as.integer(arguments[2]), importance = kind, seed = seed)
  gini <- grow("impurity")
  cat(gini$prediction.error, gini$variable.importance, grow("permutation")$variable.importance, "\\n")
}
"""


def compare_with_peer(cohorts: CohortCache, name: str, select_on: str = "all") -> None:
    directory = cohorts.run_peer("forest", name, *(["select_on=train"] if select_on == "train" else []))
    expected, splits, models = (
        pd.read_csv(directory / f"{table}.tsv", sep="\t") for table in ("differential", "splits", "models")
    )
    draws = {"splits": splits.drop(columns=["sample", "poor"]).to_numpy().T}
    with cohorts.open_warehouse(name) as db:
        run = db.run("forest", cohort="sim", protocol="paper", select_on=select_on, draws=draws)
        actual, split_models = run.table("differential").set_index("probe_id"), run.table("models")
        expected = expected.set_index("probe").rename(columns={"mean_good": "mean_control", "mean_poor": "mean_case"})
        max_differences = (
            (actual.drop(columns=["selected", "follows_t_stage"]) - expected.drop(columns="selected")).abs().max()
        )
        print(f"{name}, CpGs chosen on {select_on}: {len(actual):,} and {len(expected):,} probes")
        print(
            "  largest differences:",
            ", ".join(f"{column} {difference:.1e}" for column, difference in max_differences.items()),
        )
        print(f"  selected {actual.selected.sum()}, differently {(actual.selected ^ expected.selected).sum()}")
        print(f"  splits with R's number of CpGs: {(split_models.cpgs == models.sites).sum()} of {len(models)}")
        for metric in ("test_auc", "oob_error"):
            print(f"  mean {metric}: {split_models[metric].mean():.4f}, R {models[metric].mean():.4f}")
        if select_on == "all" and actual.selected.sum() <= 400:  # the table `betas` then holds every feature
            compare_with_ranger(run)


def compare_with_ranger(run: Run) -> None:
    """Fit ranger to the final training set, and compare our RMS distance to it with that between its seeds."""
    training = run.table("predictions").query("part == 'train'").set_index("sample_id")
    betas = run.table("betas").pivot(index="sample_id", columns="probe_id", values="beta").loc[training.index]
    mtry = run.table("mtry").query("chosen").iloc[0]
    with tempfile.TemporaryDirectory() as scratch_directory:
        path = Path(scratch_directory) / "features.tsv"
        training[["actual"]].join(betas.astype(float)).to_csv(path, sep="\t", index=False)
        arguments = ["Rscript", "-e", RANGER_R, path, str(mtry.mtry), str(RANGER_SEED_COUNT)]
        ranger_results = np.loadtxt(
            subprocess.run(arguments, check=True, capture_output=True, text=True).stdout.splitlines()
        )
    print(
        f"  out-of-bag error {mtry.oob_error:.4f}; ranger {ranger_results[:, 0].min():.4f} to "
        f"{ranger_results[:, 0].max():.4f}"
    )
    ranking = run.table("importance").set_index("feature").loc[betas.columns]
    for kind, expected in zip(("gini", "accuracy"), np.split(ranger_results[:, 1:], 2, axis=1), strict=True):
        seed_distances = np.sqrt(((expected[:, None] - expected) ** 2).mean(axis=2))[
            np.triu_indices(RANGER_SEED_COUNT, 1)
        ]
        distance = np.sqrt(((ranking[kind].to_numpy() - expected) ** 2).mean(axis=1)).mean()
        print(
            f"  {kind}: RMS distance to ranger {distance:.2e}; "
            f"between its seeds {seed_distances.min():.2e} to {seed_distances.max():.2e}"
        )


def check_planted_cohort(cohorts: CohortCache, name: str) -> None:
    with cohorts.open_warehouse(name) as db:
        print(db.run("forest", cohort="sim"))


def check_null_cohorts(cohorts: CohortCache) -> None:
    claim_counts = 0
    for seed in NULL_SEEDS:
        with cohorts.open_warehouse(f"null{seed}") as db:
            # The second run disables the selection thresholds, so that the cross-validation itself is tested.
            forced_options = {"fdr": 1, "min_delta": 0, "t_stage_p": 1, "max_cpgs": 400, "trees": 500}
            runs = [db.run("forest", cohort="sim", **options) for options in ({}, forced_options)]
        claim_counts += np.array([run.verdict == "signal" for run in runs])
        print(f"null{seed}:", *(run.finding[:110] for run in runs), sep="\n  ")
    print(f"Claims of signal by default and with 400 forced CpGs: {claim_counts} of {len(NULL_SEEDS)}")


def check_real_cohorts(cohorts: CohortCache) -> None:
    with cohorts.open_warehouse("glioma") as db:
        survival_options = {"endpoint": "os", "poor_days": 730, "good_days": 1096}
        print(db.run("forest", cohort="glioma", late_events=True, **survival_options))
        print(db.run("forest", cohort="glioma", **survival_options))
        print(db.run("forest", cohort="prad"))
        print(db.run("forest", cohort="prad", fdr=1, min_delta=0, t_stage_p=1))


if __name__ == "__main__":
    cohorts = CohortCache.from_command_line(__doc__)
    check_real_cohorts(cohorts)
    compare_with_peer(cohorts, "full1")
    compare_with_peer(cohorts, "small1")
    compare_with_peer(cohorts, "small1", "train")
    for seed in range(1, 5):
        check_planted_cohort(cohorts, f"full{seed}")
    check_null_cohorts(cohorts)
