# limma on the M values of the tumors: Rscript limma.R COHORT_DIR OUT_DIR by=COLUMN
# A column with more than six values is a slope. Any other gets an F test, and a contrast for each pair of its values.
suppressPackageStartupMessages({
  library(data.table)
  library(limma)
})
arguments <- commandArgs(trailingOnly = TRUE)
cohort_file <- function(name) file.path(arguments[1], name)
write_output <- function(table, name) fwrite(table, file.path(arguments[2], name), sep = "\t")
column <- sub("by=", "", arguments[3])
setDTthreads(2)

tumors <- merge(fread(cohort_file("samples.tsv"))[tissue == "tumor"], fread(cohort_file("patients.tsv")), by = "patient")
tumors <- tumors[!is.na(get(column))]
betas <- as.matrix(fread(cohort_file("betas.tsv"), select = c("probe", tumors$sample)), rownames = "probe")
load_seconds <- proc.time()[["elapsed"]]

betas <- pmin(pmax(betas[rowMeans(is.na(betas)) <= 0.1, ], 1e-6), 1 - 1e-6)
m_values <- log2(betas / (1 - betas))
values <- tumors[[column]]
if (uniqueN(values) > 6) {
  write_output(topTable(eBayes(lmFit(m_values, cbind(1, values))), coef = 2, number = Inf), "features.tsv")
} else {
  design <- model.matrix(~ 0 + factor(values))
  contrasts <- combn(ncol(design), 2, function(pair) (seq_len(ncol(design)) == pair[2]) - (seq_len(ncol(design)) == pair[1]))
  fit <- eBayes(contrasts.fit(lmFit(m_values, design), contrasts))
  write_output(topTable(fit, number = Inf), "features.tsv")
  write_output(rbindlist(lapply(seq_len(ncol(contrasts)), function(index) topTable(fit, index, Inf))), "contrasts.tsv")
}
write_output(data.table(stage = "load", seconds = load_seconds), "timings.tsv")
