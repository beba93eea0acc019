-- One row per sample and assay. A sample listed for mutations was sequenced, even if it has none.
-- assay: methylation, expression, mutations or copy_number.
-- platform: The array type, if the file states it or its probe count implies it.
-- unit: beta, or the unit of the source file.
-- aliquot: The ID in the source file or its sample sheet.
CREATE VIEW main.profiles AS
SELECT a.cohort, a.sample_id, a.assay, a.platform, a.unit, a.name AS aliquot, a.path AS source
FROM _store.used_aliquots a;
