"""scan, diff and signature against R on real STAD, LUSC and BRCA. Both get the same single-precision betas."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import CohortCache

from methylhouse.analyses.framework.disk_backed import DiskBackedMatrix
from methylhouse.analyses.preprocessing.quantiles import compute_reference_quantiles, normalize_quantiles
from methylhouse.analyses.stats.lasso import fit_lasso_path
from methylhouse.analyses.stats.survival import Outcome

# These cohorts have few probes, so the paper's thresholds select too few. The second pair reaches every step.
THRESHOLDS = ((0.005, 0.01), (0.3, 0.1))


def read_tsv(path, **options):
    return pd.read_csv(path, sep="\t", float_precision="round_trip", **options)


def format_max_difference(actual, expected):
    """Format the maximum difference, which is relative where the expected magnitude exceeds 1."""
    actual, expected = np.asarray(actual, dtype=float), np.asarray(expected, dtype=float)
    assert actual.shape == expected.shape and actual.size, (actual.shape, expected.shape)
    return f"{np.max(np.abs(actual - expected) / np.maximum(np.abs(expected), 1)):.1e}"


def write_float32_cohort(cohorts, name, *, keep_missing):
    directory = cohorts.work_directory / "r" / f"{name}-{'rounded' if keep_missing else 'complete'}"
    shutil.copytree(cohorts.generate_files(name), directory, dirs_exist_ok=True)
    betas = read_tsv(directory / "betas.tsv", index_col=0).astype(np.float32).astype(float).sort_index()
    (betas if keep_missing else betas.dropna()).to_csv(directory / "betas.tsv", sep="\t", na_rep="NA")
    return directory


def run_peer_script(cohorts, script, directory, *options):
    peer_output = directory / "-".join([script, *options])
    if not peer_output.exists():
        subprocess.run(
            ["Rscript", f"{script}.R", directory, peer_output, *options], cwd=cohorts.peer_directory, check=True
        )
    return peer_output


def ingest_cohort(db, directory):
    for kind, file in (("methylation", "betas"), ("samples", "samples"), ("clinical", "patients")):
        db.ingest(kind, directory / f"{file}.tsv", cohort=directory.name)
    return {"cohort": directory.name, "protocol": "paper"}


def compare_scan(db, cohorts, directory):
    expected = read_tsv(run_peer_script(cohorts, "scan", directory) / "cox.tsv", index_col=0)
    actual = db.run("scan", **ingest_cohort(db, directory)).table("features").set_index("feature").loc[expected.index]
    print(
        f"  scan, {len(actual)} CpGs: coefficient",
        format_max_difference(actual.effect, expected.coef),
        "p",
        format_max_difference(actual.p, expected.p),
    )


def compare_statistics(db, directory, paper_options):
    where = "os_days > 0 AND age IS NOT NULL AND stage IS NOT NULL"
    moderated = db.run("diff", **paper_options, where=where, by="stage", covariates="age", test="moderated")
    patients = read_tsv(directory / "patients.tsv").merge(
        moderated.table("samples"), left_on="patient", right_on="patient_id"
    )
    names = {"sample_id": "sample", "os_days": "days", "os_event": "event", "is_case": "advanced"}
    patients.rename(columns=names)[[*names.values(), "age"]].to_csv(directory / "input.tsv", sep="\t", index=False)
    subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), directory], check=True)

    actual = db.run("scan", **paper_options, where=where, clinical="age").table("features")
    expected = read_tsv(directory / "adjusted.tsv")
    print(
        "  scan with age: coefficient",
        format_max_difference(actual.effect, expected.effect),
        "p",
        format_max_difference(actual.p, expected.p),
    )
    expected, actual = read_tsv(directory / "limma.tsv"), moderated.table("features")
    print(
        "  moderated t",
        format_max_difference(actual.statistic, expected.t),
        "p",
        format_max_difference(actual.p, expected.p),
    )
    actual = db.run("diff", **paper_options, where=where, by="stage", covariates="age").table("features")
    print(
        "  F", format_max_difference(actual.statistic, expected.f), "p", format_max_difference(actual.p, expected.f_p)
    )

    betas = read_tsv(directory / "betas.tsv", index_col=0)[patients.sample_id]
    values = betas.to_numpy(dtype=np.float32)
    normalize_quantiles(
        DiskBackedMatrix.from_array(values),
        compute_reference_quantiles(DiskBackedMatrix.from_array(values), np.ones(len(patients), dtype=bool)),
    )
    print("  quantile normalization", format_max_difference(values, read_tsv(directory / "quantiles.tsv", index_col=0)))
    expected, penalties = read_tsv(directory / "path.tsv", index_col=0), read_tsv(directory / "penalties.tsv").penalty
    path = fit_lasso_path(
        betas.loc[expected.index].to_numpy().T, Outcome.from_arrays(patients.os_days, patients.os_event)
    )
    print(
        f"  LASSO path of {len(penalties)}: penalty",
        format_max_difference(path.penalties[: len(penalties)], penalties),
        end=" ",
    )
    print("coefficient", format_max_difference(path.coefficients[: len(penalties)], expected.T))


def compare_signature(db, cohorts, directory, paper_options, stage_p, cox_p):
    peer_output = run_peer_script(cohorts, "signature", directory, f"dmp_p={stage_p}", f"cox_p={cox_p}")
    folds = read_tsv(peer_output / "split.tsv").fold.dropna().to_numpy(dtype=int) - 1
    run = db.run("signature", **paper_options, stage_p=stage_p, cox_p=cox_p, draws={"folds": folds})
    print(f"  signature at p < {stage_p} and {cox_p}:", end=" ")
    if (peer_output / "ended_early.tsv").exists() or run.stopped_at:
        reason = (
            read_tsv(peer_output / "ended_early.tsv").reason[0]
            if (peer_output / "ended_early.tsv").exists()
            else "a signature"
        )
        print(f"R: {reason}; here: {run.finding}")
        return
    actual, expected = run.table("terms").set_index("feature"), read_tsv(peer_output / "signature.tsv", index_col=0)
    if set(actual.index) != set(expected.index):
        print("DIFFERENT", sorted(actual.index), sorted(expected.index))
        return
    print(
        f"the same {len(actual)} CpGs; coefficient",
        format_max_difference(actual.coefficient[expected.index], expected.coef),
        end=" ",
    )
    actual_c_indexes = run.metrics.query("model == 'molecular' and metric == 'c_index'").set_index("part").value
    expected = read_tsv(peer_output / "performance.tsv").groupby("set").c_index.first()
    print("C-index", format_max_difference(actual_c_indexes[expected.index], expected), end=" ")
    print(
        "clinical p", format_max_difference(run.table("clinical").p, read_tsv(peer_output / "clinical.tsv").p), end=" "
    )
    print(
        "calibration",
        format_max_difference(run.table("calibration").predicted, read_tsv(peer_output / "calibration.tsv").predicted),
        end=" ",
    )
    degrees = (
        read_tsv(peer_output / "hubs.tsv").set_index("gene").degree.to_dict()
        if (peer_output / "hubs.tsv").exists()
        else {}
    )
    print("same network", run.table("hubs").set_index("gene").degree.to_dict() == degrees)


def main():
    cohorts = CohortCache.from_command_line(__doc__)
    with cohorts.open_warehouse("stad") as db:
        for name in ("stad", "lusc", "brca"):
            print(name, flush=True)
            compare_scan(db, cohorts, write_float32_cohort(cohorts, name, keep_missing=True))
            directory = write_float32_cohort(cohorts, name, keep_missing=False)
            paper_options = ingest_cohort(db, directory)
            compare_statistics(db, directory, paper_options)
            for thresholds in THRESHOLDS:
                compare_signature(db, cohorts, directory, paper_options, *thresholds)


if __name__ == "__main__":
    main()
