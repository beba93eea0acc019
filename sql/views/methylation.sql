-- One row per sample and probe.
-- beta: Methylated fraction, 0 to 1. NULL where it was not measured or failed detection.
CREATE VIEW main.methylation AS
-- Sample IDs are joined after the unnest, so that a filter on cohort or probe_id is pushed down to the matrix scan.
SELECT m.cohort, a.sample_id, m.probe_id, m.beta
FROM (
    SELECT cohort, batch_id, feature AS probe_id, unnest(vals) AS beta, generate_subscripts(vals, 1) AS position
    FROM _store.matrix
    WHERE assay = 'methylation'
) m
JOIN _store.used_aliquots a USING (batch_id, position);
