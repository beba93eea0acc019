-- One row per gene and locus. Overlapping transcripts merge into one locus, and distant copies of a gene stay apart.
-- A gene without a span has one locus per transcription start site.
CREATE TABLE _store.gene_loci AS
WITH transcripts AS (
    SELECT DISTINCT g.gene, t.chrom, t.first_pos, t.last_pos
    FROM _store.ref_gene_spans t
    JOIN _store.match_genes('_store.ref_gene_spans') g ON g.gene_id = t.gene_id AND g.alias IS NOT DISTINCT FROM t.alias
    WHERE NOT regexp_full_match(g.gene, '\d+')
),
flagged AS (
    SELECT *, coalesce(first_pos > max(last_pos) OVER (
        PARTITION BY gene, chrom ORDER BY first_pos, last_pos ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ), true) AS starts_locus
    FROM transcripts
),
numbered AS (
    SELECT *, sum(starts_locus::INTEGER) OVER (PARTITION BY gene, chrom ORDER BY first_pos, last_pos) AS locus FROM flagged
)
SELECT gene, chrom, min(first_pos) AS first_pos, max(last_pos) AS last_pos, 'gene_span' AS basis
FROM numbered
GROUP BY gene, chrom, locus
UNION ALL
SELECT DISTINCT gene, chrom, tss, tss, 'tss' FROM _store.gene_starts ANTI JOIN transcripts USING (gene)
ORDER BY ALL;
