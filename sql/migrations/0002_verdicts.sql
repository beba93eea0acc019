-- Runs get a verdict and diagnostics. Earlier runs have neither.
ALTER TABLE _store.runs ADD COLUMN verdict VARCHAR;
CREATE TABLE _store.diagnostics (
    run_id INTEGER NOT NULL,
    name VARCHAR NOT NULL,
    variable VARCHAR,
    statistic DOUBLE,
    p DOUBLE,
    outcome VARCHAR NOT NULL,
    message VARCHAR NOT NULL
);

-- The ComBat estimates for the features of a stored model, on the M scale. The three lists have one item per batch.
CREATE TABLE _store.batch_corrections (
    run_id INTEGER NOT NULL,
    feature VARCHAR NOT NULL,
    grand_mean DOUBLE NOT NULL,
    batches VARCHAR[] NOT NULL,
    shifts FLOAT[] NOT NULL,
    scales FLOAT[] NOT NULL
);

-- The cohorts that held TARGET IDs before these were parsed as barcodes. They keep them as typed, because their
-- exclusions, splits and results refer to them.
CREATE TABLE _store.verbatim_cohorts (cohort VARCHAR NOT NULL);
INSERT INTO _store.verbatim_cohorts
SELECT DISTINCT l.cohort
FROM (
    SELECT load_id, aliquot AS id FROM _store.aliquots
    UNION ALL
    SELECT load_id, unnest([patient, sample]) FROM _store.records
) i
JOIN _store.loads l USING (load_id)
WHERE regexp_matches(i.id, '^target[-._]', 'i');

-- One row per aliquot that a later load replaces, and such load. Its values stay stored, and no view returns them.
CREATE TABLE _store.replacements (load_id INTEGER NOT NULL, item INTEGER NOT NULL, replacement_load_id INTEGER NOT NULL);

-- Format 1 deleted a replaced aliquot. One row per load of that format that may have lost one. `is_incomplete` is true
-- if the loss shows in the stored rows; that of a file's last aliquots does not, once the warehouse is compacted.
CREATE TABLE _store.unverified_loads (load_id INTEGER NOT NULL, is_incomplete BOOLEAN NOT NULL);
INSERT INTO _store.unverified_loads
WITH sparse_batches AS (
    SELECT batch_id FROM _store.batches JOIN _store.aliquots USING (batch_id)
    GROUP BY batch_id, width HAVING count(*) < width
),
aliquot_totals AS (
    SELECT load_id, count(*) <= max(item) AS has_item_gap,
           count(*) = 1 AND bool_and(len(file_keys) > 0) AS is_single_sample,
           coalesce(bool_or(batch_id IN (FROM sparse_batches)), false) AS has_sparse_batch
    FROM _store.aliquots GROUP BY load_id
),
variant_totals AS (SELECT load_id, count(*) AS variant_count FROM _store.variants GROUP BY load_id)
SELECT load_id,
       coalesce(a.has_item_gap OR a.has_sparse_batch, true)
       OR (l.kind = 'mutations' AND coalesce(v.variant_count, 0) < l.n_rows)
FROM _store.loads l
LEFT JOIN aliquot_totals a USING (load_id)
LEFT JOIN variant_totals v USING (load_id)
WHERE l.kind IN ('methylation', 'expression', 'mutations') AND NOT coalesce(a.is_single_sample AND NOT a.has_item_gap, false);

-- What a sync created, and may therefore prune. Earlier loads and rules count as manual.
CREATE TABLE _store.synced_loads (load_id INTEGER NOT NULL);
ALTER TABLE _store.exclusion_rules ADD COLUMN is_synced BOOLEAN DEFAULT false;
ALTER TABLE _store.split_rules ADD COLUMN is_synced BOOLEAN DEFAULT false;
