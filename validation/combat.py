"""Compares `batch` with sva::ComBat on real TCGA betas, with the site as the batch, for docs/filters.md."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from cohorts import CohortCache

from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.preprocessing import prepare
from methylhouse.analyses.preprocessing.params import MatrixParams
from methylhouse.analyses.preprocessing.values import convert_beta_to_m, convert_m_to_beta
from methylhouse.api import Warehouse

COMBAT_R = """
samples <- read.delim("samples.tsv")
m <- sva::ComBat(as.matrix(read.table("m.tsv", na.strings = "nan")), samples$site, model.matrix(~ age, samples))
write.table(m, "sva.tsv", row.names = FALSE, col.names = FALSE, na = "nan")
"""
SITES_SQL = """
SELECT patient_id, 'site ' || patient_id[6:7] AS site FROM patients JOIN samples USING (cohort, patient_id)
WHERE cohort = ? AND tissue = 'tumor' AND age IS NOT NULL QUALIFY count(*) OVER (PARTITION BY site) >= 10
"""


def compare_with_sva(db: Warehouse, cohort: str, directory: Path) -> None:
    db.sql(SITES_SQL, [cohort]).to_csv(directory / "sites.tsv", sep="\t", index=False)
    db.ingest("clinical", directory / "sites.tsv", cohort=cohort)
    with db._store.open_snapshot(streaming=True) as snapshot:
        inputs = Inputs(snapshot, db._store.definitions, cohort, "site IS NOT NULL")
        samples = inputs.read_samples("methylation", columns=["site"])
        uncorrected, actual = (
            prepare.prepare_betas(inputs, samples, MatrixParams.from_mapping(options)).load_values().values
            for options in ({}, {"batch": "site", "batch_keep": "age"})
        )
    samples[["site", "age"]].to_csv(directory / "samples.tsv", sep="\t", index=False)
    np.savetxt(directory / "m.tsv", convert_beta_to_m(uncorrected))
    subprocess.run(["Rscript", "-e", COMBAT_R], cwd=directory, check=True)
    difference = np.nanmax(np.abs(actual - convert_m_to_beta(np.loadtxt(directory / "sva.tsv"))))
    missing_count, batch_count = np.isnan(actual).sum(), samples.site.nunique()
    print(f"{cohort}: {actual.shape}, {missing_count} missing values, {batch_count} batches: {difference:.1e}")


if __name__ == "__main__":
    with CohortCache.from_command_line(__doc__).open_warehouse("brca") as db, TemporaryDirectory() as scratch_directory:
        for cohort in ("brca", "lusc"):
            compare_with_sva(db, cohort, Path(scratch_directory))
