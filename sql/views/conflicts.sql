-- One row per source's value wherever sources disagree on a standard field, an endpoint or a sample's patient or tissue,
-- or a patient's assays were run on different tumor samples.
-- Ages are compared in whole years, and histologies ignoring case and punctuation.
-- attribute: The field or endpoint, or patient_id, tissue or tumor_sample.
-- value: The value in this source.
-- used: Whether this is the value in use.
CREATE VIEW main.conflicts AS
WITH source_values AS (
    SELECT cohort, patient_id, NULL::VARCHAR AS sample_id, field AS attribute, value, source, used
    FROM _store.ranked_facts
    UNION ALL
    SELECT cohort, patient_id, NULL, endpoint, CASE WHEN event = 1 THEN 'event' ELSE 'censored' END || ' at day ' || round(days)::BIGINT, source, used
    FROM _store.ranked_outcomes
    WHERE NOT contact_only
    UNION ALL
    SELECT DISTINCT s.cohort, s.patient_id, s.sample_id, reported.attribute, reported.value, r.source, reported.value = reported.resolved_value
    FROM _store.records t
    JOIN _store.ranked_records r USING (load_id, record)
    JOIN _store.all_samples s USING (cohort, sample_id),
    LATERAL (VALUES ('tissue', t.tissue, s.tissue), ('patient_id', _store.patient_key(s.cohort, t.patient), s.patient_id))
        reported (attribute, value, resolved_value)
    WHERE reported.value IS NOT NULL
),
tumors AS (
    SELECT a.cohort, a.patient_id, a.sample_id, a.assay, a.path,
           count(DISTINCT a.assay) OVER (PARTITION BY a.cohort, a.sample_id) AS sample_assay_count,
           count(DISTINCT a.assay) OVER (PARTITION BY a.cohort, a.patient_id) AS patient_assay_count
    FROM _store.used_aliquots a
    JOIN _store.all_samples s USING (cohort, sample_id)
    WHERE s.tissue IN ('tumor', 'metastasis', 'recurrence')
)
SELECT c.*
FROM source_values c
WHERE _store.is_kept(c.cohort, c.patient_id, c.sample_id)
QUALIFY count(DISTINCT CASE c.attribute
    WHEN 'age' THEN floor(TRY_CAST(c.value AS DOUBLE))::VARCHAR
    WHEN 'histology' THEN regexp_replace(lower(c.value), '[^\pL\pN]', '', 'g')
    ELSE c.value
END) OVER (PARTITION BY c.cohort, c.patient_id, c.sample_id, c.attribute) > 1
UNION ALL
SELECT cohort, patient_id, sample_id, 'tumor_sample', assay, path, true
FROM tumors
QUALIFY max(sample_assay_count) OVER (PARTITION BY cohort, patient_id) < patient_assay_count;
