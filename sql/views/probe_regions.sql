-- One row per region set and probe inside it, from BED intervals and from per-probe labels alike.
-- collection: The BED file's name, or the column of the label table.
-- region_set: The label.
CREATE VIEW main.probe_regions AS
WITH region_bins AS (
    SELECT *, unnest(generate_series(first_pos // 10000, last_pos // 10000)) AS bin FROM _store.ref_regions
)
SELECT collection, region_set, probe_id FROM _store.ref_probe_labels
UNION
SELECT r.collection, r.region_set, p.probe_id
FROM _store.probe_sites p
JOIN region_bins r ON r.chrom = p.chrom AND r.bin = p.pos // 10000 AND p.pos BETWEEN r.first_pos AND r.last_pos;
