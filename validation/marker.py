"""Marker validation on a planted CpG and on null cohorts."""

import pandas as pd
from cohorts import NULL_SEEDS, CohortCache


def check_null_cohorts(cohorts: CohortCache) -> None:
    """Test each null cohort's first CpG without missing values as the marker."""
    p_values = []
    for seed in NULL_SEEDS:
        with cohorts.open_warehouse(f"null{seed}") as db:
            betas = pd.read_csv(cohorts.generate_files(f"null{seed}") / "betas.tsv", sep="\t", index_col=0, nrows=50)
            run = db.run("marker", cohort="sim", marker=betas.dropna().index[0])
            p_values.append([*run.table("survival").loc[0, ["p", "adjusted_p"]], run.table("associations").q.min()])
    significant_counts = (pd.DataFrame(p_values, columns=["log-rank", "multivariable", "any factor"]) < 0.05).sum()
    print(f"Below 0.05, of {len(p_values)} null cohorts:", significant_counts.to_dict())


def check_planted_marker(cohorts: CohortCache) -> None:
    probe = pd.read_csv(cohorts.generate_files("small1") / "truth_prognostic.tsv", sep="\t").iloc[0, 0]
    with cohorts.open_warehouse("small1") as db:
        print(db.run("marker", cohort="sim", marker=probe))


if __name__ == "__main__":
    cohorts = CohortCache.from_command_line(__doc__)
    check_planted_marker(cohorts)
    check_null_cohorts(cohorts)
