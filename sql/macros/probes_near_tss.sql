-- One row per probe and gene with a TSS within the window, with the distance to the nearest one (negative is upstream).
CREATE MACRO _store.probes_near_tss(upstream, downstream) AS TABLE
WITH windows AS (
    SELECT gene, chrom, tss, CASE WHEN strand = '-' THEN -1 ELSE 1 END AS direction,
           tss - CASE WHEN strand = '-' THEN downstream ELSE upstream END AS first_pos,
           tss + CASE WHEN strand = '-' THEN upstream ELSE downstream END AS last_pos
    FROM _store.gene_starts
),
-- Joining on 10 kb bins first makes the range join a hash join.
window_bins AS (SELECT *, unnest(generate_series(first_pos // 10000, last_pos // 10000)) AS bin FROM windows),
candidates AS (
    SELECT p.probe_id, w.gene, p.island_relation, (p.pos - w.tss) * w.direction AS distance
    FROM _store.probe_sites p
    JOIN window_bins w ON w.chrom = p.chrom AND w.bin = p.pos // 10000 AND p.pos BETWEEN w.first_pos AND w.last_pos
)
SELECT probe_id, gene, island_relation, arg_min(distance, 2 * abs(distance) + sign(distance)) AS tss_distance
FROM candidates
GROUP BY probe_id, gene, island_relation;
