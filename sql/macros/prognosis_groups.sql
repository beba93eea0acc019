-- One row per patient with an unambiguous prognosis. Good: no event, follow-up of at least good_days, T stage at most good_t.
-- Poor: an event within poor_days, T stage at least poor_t. A T stage limit of NULL is not applied.
CREATE MACRO main.prognosis_groups(
    endpoint := 'recurrence', good_days := 1826, poor_days := 1096, good_t := 2, poor_t := 3
) AS TABLE
SELECT s.cohort, s.patient_id, CASE WHEN s.event = 1 THEN 'poor' ELSE 'good' END AS part
FROM (SELECT v.cohort, v.patient_id, v.endpoint AS name, v.days, v.event FROM main.survival v) s
JOIN main.patients p USING (cohort, patient_id)
WHERE s.name = endpoint
  AND ((s.event = 0 AND s.days >= good_days AND (good_t IS NULL OR p.t_stage <= good_t))
    OR (s.event = 1 AND s.days <= poor_days AND (poor_t IS NULL OR p.t_stage >= poor_t)));
