-- One row per call that counts toward burden, frequency and status: non-synonymous, and not flagged by a filter.
-- variant_class: The class in the source file. A call whose class is missing or unknown counts, as does one without a filter.
-- gene_id: The gene ID in the source file.
CREATE VIEW main.counted_mutations AS
SELECT m.cohort, m.sample_id, m.gene, m.variant_class, m.gene_id
FROM main.mutations m
WHERE coalesce(m.nonsynonymous, true) AND upper(coalesce(m.filter, '')) IN ('PASS', '.', '');
