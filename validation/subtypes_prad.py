"""`run subtypes` on TCGA-PRAD: step by step against subtypes.R and glmnet, then both protocols on two sets of calls."""

import io
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import CohortCache
from scipy.special import softmax
from sklearn.metrics import adjusted_rand_score

import methylhouse
from methylhouse.analyses.stats.elastic_net import fit_elastic_net_path, predict_held_out_classes
from methylhouse.analyses.subtypes.consensus import scale_to_unit_length
from methylhouse.analyses.subtypes.factorization import build_neighbor_graph, fit_gnmf

cohorts = CohortCache.from_command_line(__doc__)
peer_output = cohorts.run_peer("subtypes", "prad")


def read_peer_table(name):
    return pd.read_csv(peer_output / f"{name}.tsv", sep="\t", index_col=0)


def compare_with_peer(run):
    expected = read_peer_table("smoothed")
    actual = run.table("smoothed").pivot(index="gene", columns="sample_id", values="value")
    print("Same genes:", set(actual.index) == set(expected.index))
    actual = actual.reindex_like(expected).to_numpy()
    print(f"Propagation: off by {np.abs(actual - expected.to_numpy()).max():.1e}")

    x = scale_to_unit_length(np.maximum(actual - np.median(actual, axis=1, keepdims=True), 0))
    u, v, fitted = (read_peer_table(f"gnmf_{name}").to_numpy() for name in ("start_u", "start_v", "fitted_v"))
    replayed = fit_gnmf(x, 150 * build_neighbor_graph(x, 5), u, v, [2], 100)
    print(f"Factorization from R's start: off by {np.abs(replayed - fitted).max():.1e}, of {fitted.max():.2f}")
    standardized_errors = (replayed - replayed.mean(axis=0) - fitted + fitted.mean(axis=0)) / fitted.std(axis=0)
    print(
        f"Between tumors it varies by {fitted.std(axis=0).max():.0e}: off by "
        f"{np.abs(standardized_errors).max():.1e} of that"
    )
    merged = run.table("members").merge(
        read_peer_table("subtypes").reset_index(), left_on=["k", "sample_id"], right_on=["k", "sample"]
    )
    for k, rows in merged.groupby("k"):
        print(f"k = {k}: adjusted Rand index {adjusted_rand_score(rows.subtype_x, rows.subtype_y):.2f}")


def compare_with_glmnet():
    core, errors = read_peer_table("core"), read_peer_table("elastic_net")
    x, y = read_peer_table("smoothed")[core.index].to_numpy().T, core.subtype.to_numpy() - 1
    script = Path(__file__).with_name("subtypes_glmnet.R")
    glmnet_paths = pd.read_csv(io.BytesIO(subprocess.check_output(["Rscript", script, peer_output])), sep="\t")
    for alpha, rows in glmnet_paths.groupby("alpha"):
        path = fit_elastic_net_path(x, y, alpha)
        probabilities = softmax(path.coefficients[..., :-1] @ x.T + path.coefficients[..., -1:], axis=1)[:, 0]
        error_counts = (predict_held_out_classes(x, y, np.arange(len(y)), [path])[0] != y).sum(axis=1)
        print(
            f"Elastic net, alpha {alpha}: penalties off by {np.abs(path.penalties / rows.penalty - 1).max():.1e}, "
            f"probabilities by {np.abs(probabilities - rows.to_numpy()[:, 2:]).max():.1e}, leave-one-out errors by "
            f"{np.abs(error_counts - errors.error[alpha].to_numpy() * len(y)).max():.0f} of {len(y)} tumors"
        )


with tempfile.TemporaryDirectory() as scratch_directory, methylhouse.connect(f"{scratch_directory}/prad.duckdb") as db:
    db.load_reference("genes", cohorts.data_directory / "reference/genes/hgnc.tsv.gz")
    db.load_reference("network", cohorts.data_directory / "reference/network/string_v11.5_min700.symbols.tsv.gz")
    for call_set in ("mc3", "firehose"):
        db.ingest(
            "mutations", cohorts.data_directory / f"cohorts/tcga_prad/mutations_{call_set}.maf.gz", cohort=call_set
        )
        db.ingest("clinical", cohorts.generate_files("prad") / "patients.tsv", cohort=call_set)
        print(
            db.sql(
                "SELECT gene, frequency FROM mutation_frequency WHERE cohort = ? AND gene IN ('SPOP', 'TP53')",
                [call_set],
            )
        )
        for protocol in ("paper", "sound"):
            run = db.run("subtypes", cohort=call_set, protocol=protocol)
            print(run, run.table("stability").to_string(), sep="\n")
            print(run.table("associations").query("k <= 3 and variable in ('burden', 'gleason')"))
            print(run.table("members").query("k == 3").subtype.value_counts().tolist(), "at k = 3", flush=True)
            if (call_set, protocol) == ("mc3", "paper"):
                compare_with_peer(run)
compare_with_glmnet()
