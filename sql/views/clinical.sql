-- One row per patient or sample, column, distinct value and source: every non-empty cell of the clinical tables and sheets.
-- attribute: The column name in the source file.
-- value: The cell, as text.
CREATE VIEW main.clinical AS
SELECT DISTINCT r.cohort, r.patient_id, r.sample_id, c.attribute, c.value, r.source
FROM _store.cells c
JOIN _store.ranked_records r USING (load_id, record)
WHERE _store.is_kept(r.cohort, r.patient_id, r.sample_id);
