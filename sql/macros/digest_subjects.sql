-- One row per cohort and input key of the table named by `key_table`, with a digest of the patient and sample values
-- behind that key. A key without values has no row. The keys are `subjects`, `profiles:ASSAY`, `field:NAME`,
-- `attribute:NAME`, `endpoint:NAME` and `survival` (all endpoints).
CREATE MACRO _store.digest_subjects(key_table) AS TABLE
WITH requested AS (SELECT DISTINCT k.cohort, k.input FROM query_table(key_table) k),
fields AS (
    SELECT cohort, patient_id AS id,
           unnest(['age', 'sex', 'stage', 't_stage', 'n_stage', 'm_stage', 'grade', 'histology', 'gleason', 'psa']) AS field,
           unnest([age::VARCHAR, sex, stage::VARCHAR, t_stage::VARCHAR, n_stage::VARCHAR, m_stage::VARCHAR, grade,
                   histology, gleason::VARCHAR, psa::VARCHAR]) AS value
    FROM _store.all_patients
    UNION ALL
    SELECT cohort, sample_id, unnest(['purity', 'purity_method']), unnest([purity::VARCHAR, purity_method])
    FROM _store.all_samples
),
cells AS (
    SELECT k.cohort, k.input, r.patient_id, r.sample_id, c.value, (r.sample_id IS NULL, r.rank, r.record, c.value) AS precedence
    FROM _store.cells c
    JOIN _store.ranked_records r USING (load_id, record)
    JOIN requested k ON k.cohort = r.cohort AND lower(k.input[11:]) = lower(c.attribute)
    WHERE starts_with(k.input, 'attribute:')
),
parts AS (
    SELECT p.cohort, 'subjects' AS input, [p.patient_id, s.sample_id, s.tissue] AS part
    FROM _store.all_patients p
    LEFT JOIN _store.all_samples s USING (cohort, patient_id)
    UNION ALL
    SELECT a.cohort, 'profiles:' || a.assay, [a.sample_id, s.patient_id, s.tissue, a.name]
    FROM _store.all_aliquots a
    JOIN _store.all_samples s USING (cohort, sample_id)
    WHERE a.used
    UNION ALL
    SELECT cohort, 'field:' || field, [id, value] FROM fields WHERE value IS NOT NULL
    UNION ALL
    SELECT cohort, unnest(['survival', 'endpoint:' || endpoint]), [endpoint, patient_id, days::VARCHAR, event::VARCHAR]
    FROM _store.ranked_outcomes
    WHERE used
    UNION ALL
    -- The value in use for each sample, and for a patient without a sample.
    SELECT cohort, input, [patient_id, sample_id, arg_min(value, precedence)]
    FROM cells
    GROUP BY GROUPING SETS ((cohort, input, patient_id, sample_id), (cohort, input, patient_id))
    UNION ALL
    -- Overridden values also decide whether a column is numeric.
    SELECT cohort, input, [value] FROM cells
),
serialized AS (
    SELECT cohort, input, concat(part[1], chr(31), part[2], chr(31), part[3], chr(31), part[4]) AS part
    FROM parts
    SEMI JOIN requested USING (cohort, input)
)
SELECT cohort, input, md5(string_agg(DISTINCT part, chr(30) ORDER BY part)) AS digest
FROM serialized
GROUP BY cohort, input;
