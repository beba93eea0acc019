-- One row per probe. If no manifest has its island_relation, that is computed from the loaded CpG islands.
CREATE TABLE _store.probe_sites AS
WITH sites AS (
    SELECT probe_id, arg_min(chrom, pos) AS chrom, min(pos) AS pos, min(island_relation) AS island_relation
    FROM _store.ref_probes
    GROUP BY probe_id
),
island_bins AS (
    SELECT *, unnest(generate_series((first_pos - 4000) // 10000, (last_pos + 4000) // 10000)) AS bin
    FROM _store.ref_islands
),
nearest_islands AS (
    SELECT s.probe_id, min(greatest(i.first_pos - s.pos, s.pos - i.last_pos, 0)) AS distance,
           arg_min(if(s.pos < i.first_pos, 'N_', 'S_'), (greatest(i.first_pos - s.pos, s.pos - i.last_pos), i.first_pos)) AS side
    FROM sites s
    JOIN island_bins i ON i.chrom = s.chrom AND i.bin = s.pos // 10000
    WHERE s.island_relation IS NULL
    GROUP BY s.probe_id
)
SELECT s.probe_id, s.chrom, s.pos,
       coalesce(s.island_relation, CASE
           WHEN n.distance = 0 THEN 'Island'
           WHEN n.distance <= 2000 THEN n.side || 'Shore'
           WHEN n.distance <= 4000 THEN n.side || 'Shelf'
           WHEN s.pos IS NOT NULL AND EXISTS (FROM _store.ref_islands) THEN 'OpenSea'
       END) AS island_relation
FROM sites s
LEFT JOIN nearest_islands n USING (probe_id)
ORDER BY s.probe_id;
