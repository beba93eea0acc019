-- One row per batch and gene. Of the IDs that share a symbol, the best-ranked match is used,
-- then the one with the highest mean expression (in a matrix file), then the first by name.
CREATE TABLE _store.gene_rows AS
SELECT e.cohort, g.gene, e.gene_id, e.batch_id, e.row_id
FROM _store.expression_ids e
JOIN _store.match_genes('_store.expression_ids') g ON g.gene_id = e.gene_id AND g.alias IS NOT DISTINCT FROM e.alias
QUALIFY row_number() OVER (PARTITION BY e.batch_id, g.gene ORDER BY g.rank, e.level DESC NULLS LAST, e.gene_id) = 1
ORDER BY ALL;
