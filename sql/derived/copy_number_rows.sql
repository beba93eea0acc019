-- One row per batch of copy number and gene. Of the IDs that share a symbol, the best-ranked match is used,
-- then the first by name.
CREATE TABLE _store.copy_number_rows AS
SELECT g.gene, c.batch_id, c.row_id
FROM _store.copy_number_ids c
JOIN _store.match_genes('_store.copy_number_ids') g ON g.gene_id = c.gene_id AND g.alias IS NOT DISTINCT FROM c.alias
QUALIFY row_number() OVER (PARTITION BY c.batch_id, g.gene ORDER BY g.rank, c.gene_id) = 1
ORDER BY ALL;
