"""Checks agreement with instability.R, a planted marker and null cohorts, for docs/analyses/instability.md."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from cohorts import NULL_SEEDS, CohortCache

from methylhouse.api import Warehouse
from methylhouse.api.analyses import Run


def read_peer_table(directory: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(directory / f"{name}.tsv", sep="\t", index_col=0, keep_default_na=False, na_values="NA")


def print_max_difference(name: str, actual: pd.DataFrame, expected: pd.DataFrame) -> None:
    """Print the maximum difference, which is relative where the expected magnitude exceeds 1."""
    if set(actual.index) != set(expected.index):
        print(f"  {name}: ROWS DIFFER, {len(actual)} against {len(expected)}")
        return
    actual_values, expected_values = (
        actual.loc[expected.index, expected.columns].to_numpy(float),
        expected.to_numpy(float),
    )
    missing_mismatch_count = (np.isnan(actual_values) != np.isnan(expected_values)).sum()
    max_differences = pd.DataFrame(
        np.abs(actual_values - expected_values) / np.maximum(np.abs(expected_values), 1), columns=expected.columns
    ).max()
    print(
        f"  {name}: {len(actual_values):,} rows, {max_differences.max():.1e} ({max_differences.idxmax()}), "
        f"{missing_mismatch_count} missing values differ"
    )


def load_genes_without_aliases(db: Warehouse, cohorts: CohortCache) -> None:
    """Match the peer, which keeps apart the 22 retired symbols of the TSS table that the warehouse merges."""
    genes = pd.read_csv(
        cohorts.data_directory / "reference/genes/hgnc.tsv.gz", sep="\t", dtype=str, keep_default_na=False
    )
    with TemporaryDirectory() as scratch_directory:
        genes.assign(prev_symbol="", alias_symbol="").to_csv(f"{scratch_directory}/genes.tsv", sep="\t", index=False)
        db.drop(reference="genes")
        db.load_reference("genes", f"{scratch_directory}/genes.tsv")


def compare_with_peer(cohorts: CohortCache, name: str, cohort: str) -> None:
    peer_output = cohorts.run_peer("instability", name, "seed=1")
    draws = {
        "sam_signs": read_peer_table(peer_output, "sam_signs").to_numpy().T,
        "mfa_shuffles": read_peer_table(peer_output, "mfa_shuffles").to_numpy().T - 1,
    }
    with cohorts.open_warehouse(name) as db:
        load_genes_without_aliases(db, cohorts)
        run = db.run("instability", cohort=cohort, protocol="paper", correct_plate=False, draws=draws)
        print(f"{name} against R: {run.finding}")
        print_max_difference(
            "SAM", run.table("sam").set_index("probe_id"), read_peer_table(peer_output, "sam").drop(columns="s0")
        )
        terms = run.table("regression").set_index("probe_id").rename(columns={"coefficient": "coef"})
        print_max_difference("regressions", terms, read_peer_table(peer_output, "regression").set_index("probe"))
        scores = run.table("gene_scores").pivot(index="gene", columns="sample_id", values="score")
        print_max_difference("gene scores", scores, read_peer_table(peer_output, "scores"))
        print_max_difference(
            "bands",
            run.table("bands").pivot(index="cytoband", columns="sample_id", values="t"),
            read_peer_table(peer_output, "bands"),
        )
        print_max_difference(
            "MFA",
            run.table("samples").dropna(subset="mfa").set_index("sample_id"),
            read_peer_table(peer_output, "mfa")[["mfa"]],
        )
        genes = run.table("genes").set_index("gene").rename(columns={"related": "selected"})
        print_max_difference("genes against MFA", genes, read_peer_table(peer_output, "mfa_genes"))
        screen = run.table("screen").set_index("gene").rename(columns={"coefficient": "coef"})
        print_max_difference("log-rank", screen, read_peer_table(peer_output, "logrank"))
        if (peer_output / "markers.tsv").exists():
            print_max_difference(
                "Cox",
                screen[screen.logrank_p < 0.05],
                read_peer_table(peer_output, "cox")[["coef", "se", "p", "selected"]],
            )
            expected = read_peer_table(peer_output, "markers").set_index("set", append=True).drop(columns="cutoff")
            print_max_difference("markers", run.table("markers").set_index(["gene", "part"]), expected)


def describe_mfa_recovery(run: Run, directory: Path) -> str:
    mfa = run.scores.query("score == 'mfa'").set_index("sample_id").value
    correlation = mfa.corr(read_peer_table(directory, "truth_samples").instability)
    return f"|r| of MFA with the planted factor {abs(correlation):.3f}"


def check_planted_marker(cohorts: CohortCache, name: str) -> None:
    """Plant an endpoint whose hazard doubles with each SD of the CpG that drives the first unstable gene."""
    directory, rng = cohorts.generate_files(name), np.random.default_rng(1)
    drivers = read_peer_table(directory, "truth_drivers").sort_index()
    gene = drivers.index[drivers.unstable][0]
    with cohorts.open_warehouse(name) as db, TemporaryDirectory() as scratch_directory:
        sql = """SELECT patient_id, beta FROM methylation JOIN samples USING (cohort, sample_id)
                 WHERE probe_id = ? AND tissue = 'tumor' AND beta IS NOT NULL ORDER BY 1"""
        rows = db.sql(sql, [drivers.probe[gene]])
        event_days = rng.exponential(4000 / 2 ** ((rows.beta - rows.beta.mean()) / rows.beta.std()))
        censoring_days = rng.uniform(100, 4000, len(rows))
        outcome = {
            "planted_days": np.ceil(np.minimum(event_days, censoring_days)),
            "planted_event": (event_days <= censoring_days).astype(int),
        }
        rows[["patient_id"]].assign(**outcome).to_csv(Path(scratch_directory) / "planted.tsv", sep="\t", index=False)
        db.ingest("clinical", Path(scratch_directory) / "planted.tsv", cohort="sim")
        run = db.run("instability", cohort="sim", endpoint="planted")
        marker_rows = (
            run.table("markers").query("gene == @gene and part == 'test'")[["rank", "confirmed"]].to_numpy().tolist()
        )
        print(
            f"{name}: {describe_mfa_recovery(run, directory)}; rank and confirmation of {gene}: "
            f"{marker_rows}. {run.finding}"
        )


def check_null_cohorts(cohorts: CohortCache) -> None:
    counts = []
    for seed in NULL_SEEDS:
        with cohorts.open_warehouse(f"null{seed}") as db:
            for protocol in ("sound", "paper"):
                markers = db.run("instability", cohort="sim", protocol=protocol).table("markers")
                counts.append({"protocol": protocol, "passed": len(markers) > 0, "confirmed": markers.confirmed.any()})
    print(f"Of {len(NULL_SEEDS)} null cohorts, those with a marker:\n{pd.DataFrame(counts).groupby('protocol').sum()}")


if __name__ == "__main__":
    cohorts = CohortCache.from_command_line(__doc__)
    compare_with_peer(cohorts, "lusc", "lusc")
    compare_with_peer(cohorts, "full1", "sim")
    for name in ("full1", *(f"small{seed}" for seed in range(1, 6))):
        check_planted_marker(cohorts, name)
    check_null_cohorts(cohorts)
