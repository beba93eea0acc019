-- One row per patient, field, source and value. `used` marks the value in effect.
CREATE TABLE _store.ranked_facts AS
SELECT r.cohort, r.patient_id, f.field, f.value, r.source,
       row_number() OVER (PARTITION BY r.cohort, r.patient_id, f.field ORDER BY r.rank, min(r.record)) = 1 AS used
FROM _store.facts f
JOIN _store.ranked_records r USING (load_id, record)
GROUP BY r.cohort, r.patient_id, f.field, f.value, r.source, r.rank;
