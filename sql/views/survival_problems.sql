-- One row per survival record that was rejected, or that is in use but ends after overall survival does.
-- endpoint: The record's endpoint.
-- days: Its time, if it has one.
-- event: Its event, if it has one.
-- problem: The reason that it is listed.
-- set_aside: Whether it is omitted from survival. Another source may still provide that endpoint.
CREATE VIEW main.survival_problems AS
SELECT DISTINCT r.cohort, r.patient_id, o.endpoint, o.days, o.event, o.problem, true AS set_aside, r.source
FROM _store.outcomes o
JOIN _store.ranked_records r USING (load_id, record)
WHERE o.problem IS NOT NULL AND _store.is_kept(r.cohort, r.patient_id, NULL)
UNION ALL
SELECT s.cohort, s.patient_id, s.endpoint, s.days, s.event, 'ends after overall survival', false, s.source
FROM main.survival s
JOIN main.survival os USING (cohort, patient_id)
WHERE os.endpoint = 'os' AND s.days > os.days + 1;
