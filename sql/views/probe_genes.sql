-- One row per probe and gene: every gene with a TSS within 2 kb, and the gene of the nearest TSS at any distance.
-- tss_distance: bp from the gene's nearest TSS; negative is upstream.
-- nearest: Whether this is the probe's nearest gene; a tie goes to the first by name.
CREATE VIEW main.probe_genes AS
FROM _store.probe_links;
