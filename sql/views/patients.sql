-- One row per cohort and patient, with the standard clinical fields.
-- age: Years at diagnosis.
-- sex: female or male.
-- stage: Overall stage, 1 to 4: pathological where a table has both.
-- t_stage: Pathological T.
-- n_stage: Pathological N.
-- m_stage: M, 0 or 1.
-- grade: Histological grade, such as G2.
-- histology: Histological type, as in the source file.
-- gleason: Gleason sum.
-- psa: PSA before treatment, ng/mL.
CREATE VIEW main.patients AS
FROM _store.all_patients p
WHERE _store.is_kept(p.cohort, p.patient_id, NULL);
