"""cox and diff on TCGA glioma, against R's survival and limma: python -m validation.tables_peer DATA_DIRECTORY"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import methylhouse

_R_SCRIPT = """
library(survival); library(limma)
d <- read.delim("patients.tsv"); d$idh <- relevel(factor(d$idh), "WT")
model <- coxph(Surv(days, event) ~ age + grade + idh + age:idh + strata(sex), d)
write.csv(data.frame(coef(model), sqrt(diag(vcov(model))), cox.zph(model)$table[c(1, 2, 2, 3, 4), "p"]), "cox.csv")
curves <- survfit(Surv(days, event) ~ grade, d)
write.csv(summary(curves)$table[, c("median", "0.95LCL", "0.95UCL")], "medians.csv")
write.csv(summary(curves, times = c(365, 1095, 1825))[c("surv", "lower", "upper")], "survival.csv")
betas <- as.matrix(read.delim("betas.tsv", row.names = 1, check.names = FALSE))
s <- read.delim("samples.tsv"); m <- log2(betas / (1 - betas))[, s$sample_id]
fit <- eBayes(lmFit(m, model.matrix(~ age + grade, s)))
write.csv(data.frame(fit$t[, 2], topTable(fit, coef = 3:4, number = Inf, sort.by = "none")$F, fit$t[, 4]), "limma.csv")
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    source_directory = parser.parse_args().data_directory / "cohorts/tcga_glioma"
    with tempfile.TemporaryDirectory() as name, methylhouse.connect(Path(name, "glioma.duckdb")) as db:
        db.ingest("methylation", source_directory / "methylation_idh.tsv.gz", cohort="glioma")
        db.ingest("clinical", source_directory / "marker_paper_table.tsv.gz", cohort="glioma")
        queries = {
            "patients": """SELECT age, sex, grade, days, event, c.value AS idh FROM patients
                           JOIN survival USING (patient_id) LEFT JOIN (
                               FROM clinical WHERE attribute = 'IDH.status') c USING (patient_id)""",
            "samples": """SELECT sample_id, age, grade FROM samples JOIN patients USING (patient_id)
                          SEMI JOIN profiles USING (sample_id) WHERE age IS NOT NULL AND grade IS NOT NULL""",
            "betas": "PIVOT methylation ON sample_id USING first(beta::DOUBLE) GROUP BY probe_id ORDER BY probe_id",
        }
        for table, query in queries.items():
            db.sql(query).to_csv(Path(name, f"{table}.tsv"), sep="\t", index=False, na_rep="NA")
        subprocess.run(["Rscript", "-e", _R_SCRIPT], cwd=name, check=True)

        options = {"covariates": "age,grade,IDH.status", "interactions": "age*IDH.status", "strata": "sex"}
        cox = db.run("cox", cohort="glioma", **options)
        slope = db.run("diff", cohort="glioma", by="age", covariates="grade", technical="none")
        groups = db.run("diff", cohort="glioma", by="grade", covariates="age", technical="none")
        contrast = groups.table("contrasts").query("contrast == 'G4 vs G2'")
        results = {
            "cox": cox.table("terms")[["coefficient", "se", "ph_p"]],
            "medians": cox.table("medians").query("variable == 'grade'")[["median_days", "lower", "upper"]],
            "survival": cox.table("survival").query("variable == 'grade'")[["survival", "lower", "upper"]],
            "limma": np.c_[slope.table("features").statistic, groups.table("features").statistic, contrast.statistic],
        }
        for table, rows in results.items():
            actual, expected = np.asarray(rows), pd.read_csv(Path(name, f"{table}.csv"), index_col=0).to_numpy()
            error = np.nanmax(np.abs(actual - expected) / np.maximum(np.abs(expected), 1))
            print(f"{table}: largest error {error:.1e}; same gaps: {(np.isnan(actual) == np.isnan(expected)).all()}")


if __name__ == "__main__":
    main()
