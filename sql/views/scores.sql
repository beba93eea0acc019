-- One row per run, sample and score.
-- score: Its name, such as risk, mfa, subtype or burden.
-- value: The numeric score.
-- label: The group, such as high or low.
-- part: The sample's role in the run, such as train, test, cv, external or all.
-- protocol: sound, or paper, whose estimates are optimistic.
-- model: The name of the pinned or published model that produced it, if any.
CREATE VIEW main.scores AS
SELECT r.run_id, r.analysis, coalesce(s.cohort, r.cohort) AS cohort, s.sample_id, s.patient_id, s.score, s.value, s.label,
       s.part, r.protocol, coalesce(r.model, r.name) AS model
FROM _store.scores s
JOIN _store.runs r USING (run_id)
WHERE _store.is_kept(coalesce(s.cohort, r.cohort), s.patient_id, s.sample_id);
