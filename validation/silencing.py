"""Silencing against silencing.R, on planted cohorts, and on null outcomes."""

import numpy as np
import pandas as pd
from cohorts import NULL_SEEDS, CohortCache

cohorts = CohortCache.from_command_line(__doc__)


def compare_with_peer(name: str) -> None:
    peer_output = cohorts.run_peer("silencing", name)

    def read_peer_table(table: str) -> pd.DataFrame:
        return pd.read_csv(peer_output / f"{table}.tsv", sep="\t", keep_default_na=False, na_values=["NA", ""])

    with cohorts.open_warehouse(name) as db:
        run = db.run("silencing", cohort="sim" if name[-1].isdigit() else name, protocol="paper")
        calls, genes, svm = (run.table(table) for table in ("calls", "genes", "svm"))
    for table, column in {"methylation_index": "methylation_index", "calls": "methylated"}.items():
        merged = calls.merge(
            read_peer_table(table).melt("gene", var_name="sample_id").dropna(), on=["gene", "sample_id"]
        )
        difference = (merged[column] - merged.value).abs().max()
        print(f"{name}: {table}, {len(merged)} of {len(calls)} shared, off by {difference:.1e}")
    merged = genes.merge(read_peer_table("expression_tests"), on="gene", how="outer")
    print(
        f"{name}: {len(genes)} genes here, {len(read_peer_table('expression_tests'))} in R; p off by "
        f"{np.abs(merged.p_x / merged.p_y - 1).max():.1e} relative; "
        f"{(merged.silenced_x != merged.silenced_y).sum()} calls differ"
    )
    if len(svm):
        merged = svm.merge(read_peer_table("svm_summary"), on=["outcome", "profile"])
        print(f"{name}: SVM AUC off by {(merged.auc_x - merged.auc_y).abs().max():.1e}")


def check_planted_genes(name: str) -> None:
    planted_genes = set(pd.read_csv(cohorts.generate_files(name) / "truth_silenced.tsv", sep="\t").gene)
    with cohorts.open_warehouse(name) as db:
        # truth_silenced.tsv uses the annotation's symbols; the warehouse uses current ones.
        current_symbols = dict(db.sql("SELECT DISTINCT gene_id, gene FROM expression").values)
        silenced_genes = set(db.run("silencing", cohort="sim", svm=False).table("genes").query("silenced").gene)
    planted_genes = {current_symbols.get(gene, gene) for gene in planted_genes}
    print(
        f"{name}: {len(silenced_genes & planted_genes)} of {len(planted_genes)} planted genes "
        f"found, {len(silenced_genes - planted_genes)} false"
    )


def has_significant_prediction(name: str) -> bool:
    with cohorts.open_warehouse(name) as db:
        return bool((db.run("silencing", cohort="sim").table("svm").q < 0.05).any())


for name in ("lihc", "small1"):
    compare_with_peer(name)
for name in [*(f"small{seed}" for seed in range(1, 6)), *(f"full{seed}" for seed in (1, 2, 3, 4, 101))]:
    check_planted_genes(name)
claim_count = sum(has_significant_prediction(f"null{seed}") for seed in NULL_SEEDS)
print(f"A prediction is claimed in {claim_count} of {len(NULL_SEEDS)} null cohorts")
