-- One row per further file's entry for a sequenced aliquot that is in use, such as an indel file beside an SNV file. Its
-- calls are added to those of the used entry. Files in the UUID directories of a GDC download are replicates instead.
-- Also one row per further part of a copy number profile, such as gene calls beside segments.
CREATE VIEW _store.combined_aliquots AS
SELECT a.*
FROM _store.all_aliquots a
JOIN _store.used_aliquots u USING (cohort, assay, sample_id)
WHERE a.assay = 'mutations' AND a.load_id <> u.load_id
  AND coalesce(_store.barcode(a.cohort, a.aliquot), a.aliquot) = coalesce(_store.barcode(u.cohort, u.aliquot), u.aliquot)
  AND NOT (len(a.file_keys) > 1 AND len(u.file_keys) > 1)
UNION ALL
SELECT a.*
FROM _store.all_aliquots a
SEMI JOIN _store.copy_number_parts USING (load_id, item)
WHERE NOT a.used AND _store.is_kept(a.cohort, a.patient_id, a.sample_id);
