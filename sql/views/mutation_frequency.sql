-- One row per cohort and gene with a non-synonymous call that passes the filters.
-- mutations: The number of such calls.
-- samples: Samples with one.
-- patients: Patients with one in any of their samples.
-- hypermutated: How many of those patients have it only in a hypermutated sample.
-- sequenced: The cohort's patients with a sequenced sample.
-- frequency: patients / sequenced.
CREATE VIEW main.mutation_frequency AS
WITH totals AS (
    SELECT b.cohort, count(DISTINCT b.patient_id) AS sequenced FROM main.mutation_burden b GROUP BY b.cohort
), gene_counts AS (
    SELECT m.cohort, m.gene, count(*) AS mutations, count(DISTINCT m.sample_id) AS samples,
           count(DISTINCT b.patient_id) AS patients,
           count(DISTINCT b.patient_id) FILTER (NOT b.hypermutated) AS non_hypermutated
    FROM main.counted_mutations m
    JOIN main.mutation_burden b USING (cohort, sample_id)
    WHERE m.gene IS NOT NULL
    GROUP BY m.cohort, m.gene
)
SELECT g.cohort, g.gene, g.mutations, g.samples, g.patients, g.patients - g.non_hypermutated AS hypermutated, t.sequenced,
       g.patients / t.sequenced AS frequency
FROM gene_counts g
JOIN totals t USING (cohort);
