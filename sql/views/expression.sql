-- One row per sample and gene.
-- value: The value in the source file.
-- unit: counts, tpm, fpkm, fpkm_uq, rsem or linear; or log2, or log2_counts for log2(count + 1).
-- log2_value: log2(x + 1) of a linear unit, log2(CPM + 1) of counts, and the value itself where it is log2.
-- gene_id: The gene ID in the source file.
CREATE VIEW main.expression AS
WITH matrix_values AS (
    SELECT r.cohort, r.gene, r.gene_id, m.batch_id, unnest(m.vals) AS value, generate_subscripts(m.vals, 1) AS position
    FROM _store.matrix m
    JOIN _store.gene_rows r USING (row_id)
)
SELECT c.cohort, a.sample_id, c.gene, c.value, a.unit, _store.log2_expression(c.value, a.unit, a.library_size) AS log2_value, c.gene_id
FROM matrix_values c
JOIN _store.used_aliquots a USING (batch_id, position);
