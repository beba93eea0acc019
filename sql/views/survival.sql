-- One row per patient and endpoint. Time and event come from one source.
-- endpoint: os, dss, dfi, pfi, recurrence, or any other that a table names.
-- days: Days to the event, or to the last contact. Analyses omit a time of 0.
-- event: 1 if the event occurred, 0 if censored.
CREATE VIEW main.survival AS
SELECT o.cohort, o.patient_id, o.endpoint, o.days, o.event, o.source
FROM _store.ranked_outcomes o
WHERE o.used AND _store.is_kept(o.cohort, o.patient_id, NULL);
