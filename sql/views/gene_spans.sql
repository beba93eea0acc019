-- One row per gene and locus: the union of its overlapping transcripts.
-- first_pos: First position, 1-based.
-- last_pos: Last position.
CREATE VIEW main.gene_spans AS
SELECT l.gene, l.chrom, l.first_pos, l.last_pos FROM _store.gene_loci l WHERE l.basis = 'gene_span';
