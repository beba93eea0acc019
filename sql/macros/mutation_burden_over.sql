-- As mutation_burden, for another sequenced region size in megabases or another hypermutation threshold per Mb.
CREATE MACRO main.mutation_burden_over(megabases, hypermutated_above := 10) AS TABLE
WITH counts AS (
    SELECT m.cohort, m.sample_id, count(*) AS mutations, count(DISTINCT m.gene) AS genes
    FROM main.counted_mutations m
    GROUP BY m.cohort, m.sample_id
)
SELECT p.cohort, p.sample_id, s.patient_id, coalesce(c.mutations, 0) AS mutations, coalesce(c.genes, 0) AS genes,
       coalesce(c.mutations, 0) / megabases AS per_mb,
       coalesce(c.mutations, 0) / megabases > hypermutated_above AS hypermutated
FROM main.profiles p
JOIN main.samples s USING (cohort, sample_id)
LEFT JOIN counts c USING (cohort, sample_id)
WHERE p.assay = 'mutations';
