-- One row per aliquot that is not replaced. `name` is the sample that a sheet maps its file or column to, or else the aliquot's ID.
CREATE VIEW _store.named_aliquots AS
WITH aliases AS (
    SELECT l.cohort, r.sample, unnest(r.aliases) AS alias, (-l.priority, l.path, r.sample) AS rank
    FROM _store.records r
    JOIN _store.loads l USING (load_id)
    WHERE r.sample IS NOT NULL
),
aliquot_keys AS (
    SELECT load_id, item, unnest(file_keys || [aliquot]) AS alias, 1 AS precedence FROM _store.aliquots
    UNION ALL
    -- The platforms of a GEO series may use the same column names, so its aliases also come qualified by array.
    SELECT load_id, item, platform || ':' || aliquot, 0 FROM _store.aliquots
),
sheet_names AS (
    SELECT k.load_id, k.item, arg_min(s.sample, (k.precedence, s.rank)) AS name
    FROM aliquot_keys k
    JOIN _store.loads l USING (load_id)
    JOIN aliases s ON s.cohort = l.cohort AND s.alias = k.alias
    GROUP BY k.load_id, k.item
)
SELECT a.*, l.cohort, l.kind AS assay, l.source, l.path,
       CASE WHEN _store.barcode(l.cohort, a.aliquot) IS NULL THEN coalesce(r.name, a.aliquot) ELSE a.aliquot END AS name
FROM _store.aliquots a
JOIN _store.loads l USING (load_id)
LEFT JOIN sheet_names r USING (load_id, item)
ANTI JOIN _store.replacements USING (load_id, item);
