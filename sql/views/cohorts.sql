-- One row per cohort.
-- patients: Number of patients.
-- samples: Number of samples.
-- methylation: Samples with methylation.
-- expression: Samples with expression.
-- mutations: Samples sequenced.
-- copy_number: Samples with copy number.
-- pairs: Patients with a tumor and a normal.
-- loaded_at: Time of its latest load, UTC.
CREATE VIEW main.cohorts AS
SELECT l.cohort,
       (SELECT count(*) FROM main.patients p WHERE p.cohort = l.cohort) AS patients,
       (SELECT count(*) FROM main.samples s WHERE s.cohort = l.cohort) AS samples,
       coalesce(a.methylation, 0) AS methylation, coalesce(a.expression, 0) AS expression, coalesce(a.mutations, 0) AS mutations,
       (SELECT count(*) FROM main.pairs n WHERE n.cohort = l.cohort) AS pairs,
       l.loaded_at, coalesce(a.copy_number, 0) AS copy_number
FROM (SELECT cohort, max(loaded_at) AS loaded_at FROM _store.loads WHERE cohort IS NOT NULL GROUP BY cohort) l
LEFT JOIN (
    SELECT cohort, count(*) FILTER (assay = 'methylation') AS methylation,
           count(*) FILTER (assay = 'expression') AS expression, count(*) FILTER (assay = 'mutations') AS mutations,
           count(*) FILTER (assay = 'copy_number') AS copy_number
    FROM _store.used_aliquots
    GROUP BY cohort
) a USING (cohort);
