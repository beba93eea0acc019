-- One row per gene and transcription start site.
-- tss: Its position, 1-based.
-- strand: + or -.
CREATE VIEW main.tss AS
FROM _store.gene_starts;
