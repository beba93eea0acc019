-- One row per platform and probe of its design mask. An EPIC v2 probe is masked only if all of its replicates are.
CREATE VIEW _store.design_masks AS
WITH masked AS (
    SELECT f.platform, p.probe_id
    FROM _store.ref_probe_flags p
    JOIN _store.ref_address_files f USING (load_id)
    WHERE p.is_masked
),
unmasked_replicates AS (
    SELECT f.platform, a.probe_id
    FROM _store.ref_addresses a
    JOIN _store.ref_address_files f USING (load_id)
    ANTI JOIN masked m ON m.platform = f.platform AND m.probe_id = a.probe_id
    WHERE contains(a.probe_id, '_')
)
SELECT platform, 'design_' || lower(platform) AS mask, probe_id
FROM (
    SELECT platform, regexp_replace(probe_id, '_[TB][CON][12]\d+$', '') AS probe_id FROM masked
    EXCEPT
    SELECT platform, regexp_replace(probe_id, '_[TB][CON][12]\d+$', '') FROM unmasked_replicates
);
