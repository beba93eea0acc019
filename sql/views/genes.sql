-- One row per gene that the gene table or the TSS table names.
-- name: Its full name.
-- locus_group: Such as protein-coding gene.
-- entrez_id: Its NCBI ID.
-- ensembl_id: Its Ensembl ID, without a version.
-- tss: Its transcription start site with the lowest position.
-- strand: + or -.
-- cytoband: The band of that TSS, such as 3p22.2.
CREATE VIEW main.genes AS
WITH gene_annotations AS (
    SELECT symbol AS gene, min(name) AS name, min(locus_group) AS locus_group, min(entrez_id) AS entrez_id,
           min(ensembl_id) AS ensembl_id
    FROM _store.ref_genes
    WHERE official OR upper(symbol) NOT IN (SELECT key FROM _store.gene_keys WHERE rank < 5)
    GROUP BY symbol
),
first_tss AS (SELECT DISTINCT ON (gene) * FROM _store.gene_starts ORDER BY gene, chrom, tss, strand),
gene_locations AS (
    SELECT s.*, min(replace(s.chrom, 'chr', '') || b.band) AS cytoband
    FROM first_tss s
    LEFT JOIN _store.ref_cytobands b ON b.chrom = s.chrom AND s.tss BETWEEN b.first_pos AND b.last_pos
    GROUP BY ALL
)
SELECT gene, n.* EXCLUDE (gene), p.* EXCLUDE (gene)
FROM gene_annotations n
FULL JOIN gene_locations p USING (gene);
