-- One row per sample and assay: the aliquot that the public views use.
CREATE VIEW _store.used_aliquots AS
FROM _store.all_aliquots a
WHERE a.used AND _store.is_kept(a.cohort, a.patient_id, a.sample_id);
