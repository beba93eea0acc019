-- One row per probe and gene: every gene with a TSS within 2 kb of the probe, and those at its nearest TSS.
CREATE TABLE _store.probe_links AS
WITH proximal_links AS (SELECT probe_id, gene, tss_distance FROM _store.probes_near_tss(2000, 2000)),
distal_probes AS (
    SELECT p.probe_id, p.chrom, p.pos FROM _store.probe_sites p ANTI JOIN proximal_links USING (probe_id)
),
flanking_tss AS (
    SELECT f.*, t.tss FROM distal_probes f
    ASOF JOIN _store.gene_starts t ON t.chrom = f.chrom AND f.pos >= t.tss
    UNION ALL
    SELECT f.*, t.tss FROM distal_probes f
    ASOF JOIN _store.gene_starts t ON t.chrom = f.chrom AND f.pos <= t.tss
),
nearest_tss AS (
    SELECT probe_id, chrom, pos, arg_min(tss, 2 * abs(pos - tss) + sign(tss - pos)) AS tss
    FROM flanking_tss
    GROUP BY ALL
),
links AS (
    FROM proximal_links
    UNION ALL
    SELECT c.probe_id, t.gene, min((c.pos - c.tss) * if(t.strand = '-', -1, 1))
    FROM nearest_tss c
    JOIN _store.gene_starts t USING (chrom, tss)
    GROUP BY ALL
)
SELECT *, row_number() OVER (PARTITION BY probe_id ORDER BY abs(tss_distance), gene) = 1 AS nearest
FROM links
ORDER BY probe_id, gene;
