-- One row per mask and probe that it removes from analyses: loaded lists, design masks, and those that a named `run mask` found.
-- mask: The name passed at load, or the file name; for a run, its name; for an array's design, such as design_450k.
CREATE VIEW main.masks AS
SELECT mask, probe_id FROM _store.ref_masks
UNION
SELECT mask, probe_id FROM _store.design_masks
UNION
SELECT r.name, p.probe_id
FROM _store.mask__probes p
JOIN _store.runs r USING (run_id)
WHERE p.masked AND r.name IS NOT NULL;
