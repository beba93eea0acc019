-- One row per cohort and sample.
-- tissue: tumor, normal, metastasis, recurrence, blood or other. NULL until a barcode, a sheet or the tissue option sets it.
-- purity: Fraction of tumor cells, 0 to 1.
-- purity_method: How purity was measured. A cohort uses one method.
CREATE VIEW main.samples AS
FROM _store.all_samples s
WHERE _store.is_kept(s.cohort, s.patient_id, s.sample_id);
