-- One row per patient with an assayed tumor and an assayed normal. Of several, one with methylation, then the first by name.
-- tumor_id: The primary tumor's sample_id.
-- normal_id: The normal tissue's sample_id.
CREATE VIEW main.pairs AS
WITH assayed_samples AS (
    SELECT s.cohort, s.patient_id, s.sample_id, s.tissue, (a.assay IS DISTINCT FROM 'methylation', s.sample_id) AS rank
    FROM main.samples s
    LEFT JOIN _store.used_aliquots a USING (cohort, sample_id)
    WHERE a.assay IS NOT NULL OR s.cohort NOT IN (SELECT cohort FROM _store.all_aliquots)
)
SELECT cohort, patient_id,
       arg_min(sample_id, rank) FILTER (tissue = 'tumor') AS tumor_id,
       arg_min(sample_id, rank) FILTER (tissue = 'normal') AS normal_id
FROM assayed_samples
GROUP BY cohort, patient_id
HAVING tumor_id IS NOT NULL AND normal_id IS NOT NULL;
