-- One row per sample and part of its copy number profile. Of replicates, the first by name is used.
CREATE TABLE _store.copy_number_parts AS
SELECT a.cohort, a.sample_id, a.patient_id, a.load_id, a.item, a.batch_id, a.position, a.unit
FROM _store.all_aliquots a
WHERE a.assay = 'copy_number'
QUALIFY row_number() OVER (
    PARTITION BY a.cohort, a.sample_id, _store.profile_part(a.assay, a.batch_id, a.unit)
    ORDER BY coalesce(_store.barcode(a.cohort, a.name), a.name), a.aliquot, a.path
) = 1
ORDER BY ALL;
