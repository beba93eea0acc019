-- One row per gene set and gene.
-- collection: The name passed at load, or the file name.
-- set_id: The set's ID or name.
-- description: Its description, if the file has one.
CREATE VIEW main.gene_sets AS
SELECT DISTINCT s.collection, s.set_id, s.description, g.gene
FROM _store.ref_gene_sets s
JOIN _store.symbols g USING (gene_id);
