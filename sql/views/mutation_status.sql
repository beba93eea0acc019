-- One row per cohort, sample and gene of the reference or of any mutation file. Filter it by gene or by sample.
-- status: mutated (a non-synonymous call that passes the filters), wild type, or not sequenced.
-- mutated: The same as true, false or NULL, so that avg(mutated::INT) is a share of the sequenced samples.
-- hypermutated: As in mutation_burden; NULL if not sequenced.
CREATE VIEW main.mutation_status AS
WITH all_genes AS (
    SELECT g.gene FROM main.genes g
    UNION
    SELECT m.gene FROM main.mutations m WHERE m.gene IS NOT NULL
), mutated_genes AS (
    SELECT DISTINCT m.cohort, m.sample_id, m.gene FROM main.counted_mutations m
)
SELECT s.cohort, s.sample_id, s.patient_id, g.gene,
       CASE WHEN b.sample_id IS NULL THEN 'not sequenced' WHEN c.gene IS NULL THEN 'wild type' ELSE 'mutated' END AS status,
       CASE WHEN b.sample_id IS NOT NULL THEN c.gene IS NOT NULL END AS mutated,
       b.hypermutated
FROM main.samples s
LEFT JOIN main.mutation_burden b ON b.cohort = s.cohort AND b.sample_id = s.sample_id
CROSS JOIN all_genes g
LEFT JOIN mutated_genes c ON c.cohort = s.cohort AND c.sample_id = s.sample_id AND c.gene = g.gene;
