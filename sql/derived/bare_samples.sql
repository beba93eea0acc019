-- One row per cohort and sample, without purity.
CREATE VIEW _store.bare_samples AS
SELECT cohort, sample_id, min(patient_id) AS patient_id, arg_min(tissue, (item IS NULL, tissue)) AS tissue
FROM _store.members
WHERE sample_id IS NOT NULL
GROUP BY cohort, sample_id;
