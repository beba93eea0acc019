"""scan, diff and signature on the 20 null cohorts, and scan and diff on real betas with shuffled outcomes."""

import numpy as np
import pandas as pd
from cohorts import NULL_SEEDS, CohortCache

from methylhouse.analyses.diff.design import DiffDesign
from methylhouse.analyses.diff.fit import fit_diff
from methylhouse.analyses.diff.params import DiffParams
from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.preprocessing.confounding import BatchAdjustment
from methylhouse.analyses.preprocessing.values import convert_beta_to_m, convert_m_to_beta
from methylhouse.analyses.scan.fit import fit_scan
from methylhouse.analyses.scan.model import ScanModel
from methylhouse.analyses.scan.params import ScanParams
from methylhouse.analyses.stats.multiple_testing import compute_q_values
from methylhouse.analyses.stats.survival import Outcome


def summarize_null_cohort(db):
    signature = db.run("signature", cohort="sim", compare_paper=True)
    metrics = signature.metrics[signature.metrics.horizon.isna()].set_index(["model", "part", "metric"])
    return {
        "c_index": metrics.value["molecular", "cv", "c_index"],
        "signal_claimed": "better than chance" in signature.finding,
        "gain_claimed": metrics.lower["combined", "cv", "c_index_gain"] > 0,
        "no_signature": bool(signature.stopped_at),
        "paper_test_c_index": metrics.value.get(("paper_optimistic", "test", "c_index"), np.nan),
        "scan_found": db.run("scan", cohort="sim").table("features").significant.any(),
        "diff_found": db.run("diff", cohort="sim", by="stage").table("features").significant.any(),
    }


def check_shuffled_scans(directory, shuffle_count=100):
    """Scan real betas, whose skew and outliers simulated ones lack, against shuffled outcomes."""
    betas = pd.read_csv(directory / "betas.tsv", sep="\t", index_col=0).sort_index()
    patients = pd.read_csv(directory / "samples.tsv", sep="\t").merge(pd.read_csv(directory / "patients.tsv", sep="\t"))
    patients = patients[(patients.tissue == "tumor") & (patients.os_days > 0) & patients["sample"].isin(betas.columns)]
    block = Block(betas.index.to_numpy(), betas[patients["sample"]].to_numpy(dtype=np.float32))
    matrix, outcome = (
        Matrix.from_block(block, patients["sample"]),
        Outcome.from_arrays(patients.os_days, patients.os_event),
    )
    rng, no_covariates = np.random.default_rng(1), np.empty((len(outcome), 0))
    no_batches = BatchAdjustment(pd.DataFrame(index=range(len(outcome))))
    scans = (
        fit_scan(matrix, ScanModel(outcome[rng.permutation(len(outcome))], no_covariates, no_batches), ScanParams())
        for _ in range(shuffle_count)
    )
    unclipped_count, clipped_count = np.sum([((scan.q < 0.05).any(), scan.significant.any()) for scan in scans], axis=0)
    print(
        f"{directory.name}: of {shuffle_count} shuffles, "
        f"{unclipped_count} have a q below 0.05 and {clipped_count} a significant CpG",
        flush=True,
    )


def check_random_groups(directory, case_count, sample_count=None, grouping_count=100):
    """Compare random tumors with the others; then again with every 50th CpG of the cases shifted by 2 SD of M."""
    betas = pd.read_csv(directory / "betas.tsv", sep="\t", index_col=0).sort_index()
    samples = pd.read_csv(directory / "samples.tsv", sep="\t")
    tumor_betas = betas.loc[:, betas.columns.isin(samples["sample"][samples.tissue == "tumor"])].to_numpy(np.float32)
    rng, rates = np.random.default_rng(1), []

    def list_hits(values):
        """Return the hits of limma's p and of the default, of shape (2, CpGs)."""
        columns = np.arange(values.shape[1])
        matrix = Matrix.from_block(Block(betas.index.to_numpy(), values), columns)
        codes = (columns < case_count).astype(int)
        design = DiffDesign.from_groups(codes, ["controls", "cases"], np.empty((len(columns), 0)))
        [features] = fit_diff(matrix, design, DiffParams(max_missing=0.9), rng).contrasts
        return np.array([compute_q_values(features.p) < 0.05, features.significant])

    for _ in range(grouping_count):
        values = tumor_betas[:, rng.permutation(tumor_betas.shape[1])[:sample_count]]
        has_false_hit = list_hits(values).any(axis=1)
        m_values = convert_beta_to_m(values[::50])
        shifts = rng.choice([-2, 2], len(m_values)) * np.nanstd(m_values, axis=1)
        values[::50, :case_count] = convert_m_to_beta(m_values[:, :case_count] + shifts[:, None])
        rates.append([*has_false_hit, *list_hits(values)[:, ::50].mean(axis=1)])
    limma_error, error, limma_power, power = np.mean(rates, axis=0)
    print(
        f"{directory.name}, {case_count} of {values.shape[1]} tumors: a hit in {error:.0%} of the groupings "
        f"(limma {limma_error:.0%}); {power:.0%} of the shifted CpGs found (limma {limma_power:.0%})",
        flush=True,
    )


def check_null_cohorts(cohorts):
    rows = []
    for seed in NULL_SEEDS:
        with cohorts.open_warehouse(f"null{seed}") as db:
            rows.append(summarize_null_cohort(db))
        print(seed, rows[-1], flush=True)
    print(pd.DataFrame(rows).astype(float).agg(["mean", "sum", "count"]).T)


if __name__ == "__main__":
    cohorts = CohortCache.from_command_line(__doc__)
    for name in ("brca", "lusc"):
        check_shuffled_scans(cohorts.generate_files(name))
    for case_count, sample_count in ((12, None), (4, None), (8, 48), (5, 10)):
        check_random_groups(cohorts.generate_files("brca"), case_count, sample_count)
    check_null_cohorts(cohorts)
