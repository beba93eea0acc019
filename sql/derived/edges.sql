-- One row per undirected edge, with STRING's protein IDs replaced by its gene names.
CREATE TABLE _store.edges AS
WITH proteins AS (SELECT protein_id, min(gene_id) AS gene_id FROM _store.ref_proteins GROUP BY protein_id),
gene_edges AS (
    SELECT coalesce(a.gene_id, n.gene_a) AS first_gene, coalesce(b.gene_id, n.gene_b) AS second_gene, n.score
    FROM _store.ref_network n
    LEFT JOIN proteins a ON a.protein_id = n.gene_a
    LEFT JOIN proteins b ON b.protein_id = n.gene_b
)
SELECT least(first_gene, second_gene) AS gene_a, greatest(first_gene, second_gene) AS gene_b, max(score) AS score
FROM gene_edges
WHERE first_gene <> second_gene
GROUP BY ALL
ORDER BY ALL;
