-- One row per platform, with a digest of its address files. An array that was processed with another is read again.
CREATE VIEW _store.design_digests AS
SELECT f.platform, sha256(string_agg(DISTINCT l.sha256, ',' ORDER BY l.sha256)) AS design_digest
FROM _store.ref_address_files f
JOIN _store.loads l USING (load_id)
GROUP BY f.platform;
