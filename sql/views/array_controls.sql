-- One row per array and control probe. The negative and normalization controls have one row per type, with their mean.
-- array_id: The array, as in array_qc.
-- type: The control type in upper case, such as BISULFITE CONVERSION II, NEGATIVE or NORM_A.
-- name: The control's name in the manifest, or its type for a mean.
-- green: The raw intensity in the green channel.
-- red: The raw intensity in the red channel.
CREATE VIEW main.array_controls AS
SELECT a.cohort, a.sample_id, a.file_keys[1] AS array_id, c.type, c.name, c.green, c.red
FROM _store.all_aliquots a
JOIN _store.array_controls c ON c.load_id = a.load_id AND c.item = a.item
WHERE _store.is_kept(a.cohort, a.patient_id, a.sample_id);
