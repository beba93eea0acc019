-- One row per split and patient that it assigns. Built in: holdout, paired, stage and prognosis.
-- split: Its name.
-- part: train or test (70/30 by a hash of patient_id); paired or unpaired; early or advanced; good or poor; or a user-defined part.
CREATE VIEW main.splits AS
SELECT cohort, 'holdout' AS split, patient_id, CASE WHEN _store.stable_fraction(patient_id) < 0.7 THEN 'train' ELSE 'test' END AS part
FROM main.patients
UNION ALL
SELECT cohort, 'paired', patient_id, CASE WHEN n.normal_id IS NULL THEN 'unpaired' ELSE 'paired' END
FROM main.patients
LEFT JOIN main.pairs n USING (cohort, patient_id)
UNION ALL
SELECT cohort, 'stage', patient_id, CASE WHEN stage <= 2 THEN 'early' ELSE 'advanced' END FROM main.patients WHERE stage IS NOT NULL
UNION ALL
SELECT cohort, 'prognosis', patient_id, part FROM main.prognosis_groups()
UNION ALL
SELECT cohort, split, patient_id, part FROM _store.split_members SEMI JOIN main.patients USING (cohort, patient_id);
