"""The sound protocol of `run subtypes` on five cohorts with three planted subtypes, and on twenty with none."""

import tempfile

import pandas as pd
from cohorts import NULL_SEEDS, CohortCache
from sklearn.metrics import adjusted_rand_score

import methylhouse
from methylhouse.ingest.options import Source

FILES_BY_KIND = {"mutations": "mutations.tsv", "samples": "samples.tsv", "clinical": "patients.tsv"}

cohorts = CohortCache.from_command_line(__doc__)
names = [*(f"small{seed}" for seed in range(1, 6)), *(f"null{seed}" for seed in NULL_SEEDS)]
with tempfile.TemporaryDirectory() as scratch_directory, methylhouse.connect(f"{scratch_directory}/study.duckdb") as db:
    db.load_reference("genes", cohorts.data_directory / "reference/genes/hgnc.tsv.gz")
    db.load_reference("network", cohorts.data_directory / "reference/network/string_v11.5_min700.symbols.tsv.gz")
    db.load(
        [
            Source(kind, cohorts.generate_files(name) / file, name)
            for name in names
            for kind, file in FILES_BY_KIND.items()
        ]
    )
    print("cohort", "k", "minimum p", "adjusted Rand index", "nested accuracy", "majority rate", sep="\t")
    for name in names:
        run = db.run("subtypes", cohort=name)
        metrics = run.metrics.set_index("metric").value
        true_subtypes = pd.read_csv(
            cohorts.generate_files(name) / "truth_samples.tsv", sep="\t", index_col="sample"
        ).subtype
        rand_index = adjusted_rand_score(true_subtypes[run.scores.sample_id], run.scores.label)
        values = (
            metrics["k"],
            run.table("stability").p.min(),
            rand_index,
            *metrics.reindex(["accuracy", "majority_rate"]),
        )
        print(name, *(f"{value:.3g}" for value in values), sep="\t", flush=True)
