-- One row per sample and gene: the mean of the CpG-island probes within 1,500 bp of any TSS of the gene.
-- beta: Their mean beta, corrected for the usual level of the probes that the sample lacks. NULL where none was measured.
-- n_probes: Number of probes measured in this sample.
CREATE VIEW main.promoter_methylation AS
-- The promoter map is joined before the unnest, so that a filter on gene is pushed down to the matrix scan.
WITH promoter_vals AS (
    SELECT r.cohort, r.gene, m.feature AS probe_id, m.batch_id, m.vals
    FROM _store.matrix m JOIN _store.promoter_rows r USING (row_id)
)
FROM _store.promoter_means('promoter_vals');
