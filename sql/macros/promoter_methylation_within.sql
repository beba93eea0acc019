-- As promoter_methylation, for another window in bp around each TSS, with or without the probes outside CpG islands.
CREATE MACRO main.promoter_methylation_within(upstream, downstream, islands_only := true) AS TABLE
WITH promoter_vals AS (
    SELECT m.cohort, m.batch_id, w.gene, w.probe_id, m.vals
    FROM _store.matrix m
    JOIN main.promoter_probes_within(upstream, downstream, islands_only := islands_only) w ON w.probe_id = m.feature
    WHERE m.assay = 'methylation'
)
FROM _store.promoter_means('promoter_vals');
