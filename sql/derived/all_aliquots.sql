-- One row per aliquot. Of a sample's replicates, `used` marks one that passed array QC, on the largest array, first by name.
CREATE TABLE _store.all_aliquots AS
SELECT a.* EXCLUDE (tissue), m.sample_id, m.patient_id,
       row_number() OVER (
           PARTITION BY a.cohort, a.assay, m.sample_id
           ORDER BY q.reason IS NOT NULL, list_position(['EPICv2', 'EPIC', '450K', NULL, '27K'], a.platform),
                    coalesce(_store.barcode(a.cohort, a.name), a.name), a.aliquot, a.path
       ) = 1 AS used
FROM _store.named_aliquots a
JOIN _store.mentions m USING (load_id, item)
LEFT JOIN _store.arrays q USING (load_id, item)
ORDER BY a.cohort, a.assay, m.sample_id;
