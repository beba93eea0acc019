-- One row per cohort and patient, including excluded patients.
CREATE TABLE _store.all_patients AS
WITH patient_facts AS (
    SELECT cohort, patient_id, map(list(field), list(value)) AS facts FROM _store.ranked_facts WHERE used GROUP BY ALL
)
SELECT cohort, patient_id, facts['age']::DOUBLE AS age, facts['sex'] AS sex, facts['stage']::INTEGER AS stage,
       facts['t_stage']::INTEGER AS t_stage, facts['n_stage']::INTEGER AS n_stage, facts['m_stage']::INTEGER AS m_stage,
       facts['grade'] AS grade, facts['histology'] AS histology, facts['gleason']::INTEGER AS gleason,
       facts['psa']::DOUBLE AS psa
FROM (SELECT DISTINCT cohort, patient_id FROM _store.members)
LEFT JOIN patient_facts USING (cohort, patient_id)
ORDER BY cohort, patient_id;
