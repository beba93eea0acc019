-- One row per mention that adds its sample or patient to the cohort. Purity tables and an unfiltered TCGA-CDR
-- add them only if the cohort has no other source of patients.
CREATE VIEW _store.members AS
SELECT m.*
FROM _store.mentions m
JOIN _store.loads l USING (load_id)
WHERE l.adds_subjects OR m.cohort NOT IN (SELECT cohort FROM _store.loads WHERE adds_subjects AND cohort IS NOT NULL);
