-- One row per stored aliquot, replicates included. An aliquot with calls in several files has a row per file.
-- assay: methylation, expression, mutations or copy_number.
-- platform: The array type, if the file states it or its probe count implies it.
-- aliquot: The ID in the source file or its sample sheet.
-- used: Whether it is the sample's profile: one that passed array QC, on the larger array, then the first by name.
CREATE VIEW main.aliquots AS
SELECT a.cohort, a.sample_id, a.assay, a.platform, a.name AS aliquot, a.used OR c.load_id IS NOT NULL AS used,
       a.path AS source
FROM _store.all_aliquots a
LEFT JOIN _store.combined_aliquots c ON c.load_id = a.load_id AND c.item = a.item
WHERE _store.is_kept(a.cohort, a.patient_id, a.sample_id);
