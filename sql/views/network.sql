-- One row per undirected edge of the protein network, by the gene names in its source file.
-- gene_a: Current symbol of one end.
-- gene_b: Current symbol of the other. Two source names can share a symbol, so an edge can repeat or loop.
-- score: Confidence, 0 to 1000.
-- gene_id_a: Source name of one end.
-- gene_id_b: Source name of the other end.
CREATE VIEW main.network AS
SELECT a.gene AS gene_a, b.gene AS gene_b, n.score, n.gene_a AS gene_id_a, n.gene_b AS gene_id_b
FROM _store.edges n
JOIN _store.symbols a ON a.gene_id = n.gene_a
JOIN _store.symbols b ON b.gene_id = n.gene_b;
