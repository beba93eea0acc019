-- One row per aliquot or record, with its resolved sample, patient and tissue.
-- It is computed from all loads together, so the result does not depend on their order.
CREATE TABLE _store.mentions AS
WITH keyed_records AS (
    SELECT l.cohort, r.load_id, r.record, r.tissue, l.kind = 'samples' AS is_sheet,
           _store.sample_key(l.cohort, r.sample) AS key, _store.patient_key(l.cohort, r.patient) AS patient,
           (-l.priority, l.kind <> 'samples', l.path, r.record) AS rank
    FROM _store.records r
    JOIN _store.loads l USING (load_id)
),
sample_annotations AS (
    SELECT cohort, key, arg_min(patient, rank) AS patient, arg_min(tissue, rank) AS tissue,
           bool_or(is_sheet AND tissue IS NOT NULL) AS overrides_barcode, _store.barcode(cohort, key) IS NOT NULL AS is_barcode
    FROM keyed_records
    WHERE key IS NOT NULL
    GROUP BY cohort, key
),
source_ids AS (
    SELECT cohort, load_id, item, NULL::INTEGER AS record, _store.sample_key(cohort, name) AS key,
           NULL::VARCHAR AS patient, tissue
    FROM _store.named_aliquots
    UNION ALL
    -- A table keyed by "id" may contain sample IDs that were parsed as patient IDs.
    SELECT r.cohort, r.load_id, NULL, r.record, coalesce(r.key, s.key), if(s.key IS NULL, r.patient, NULL), r.tissue
    FROM keyed_records r
    LEFT JOIN sample_annotations s
        ON r.key IS NULL AND s.cohort = r.cohort AND s.key = r.patient AND s.patient <> s.key
       AND NOT s.is_barcode
       AND (s.cohort, s.key) NOT IN (SELECT (cohort, patient) FROM sample_annotations WHERE patient IS NOT NULL)
),
parsed_barcodes AS (
    SELECT * EXCLUDE (barcode), regexp_extract(barcode, '^(\w+-){2}\w+') AS participant,
           nullif(regexp_extract(barcode, '-(\d\d)$', 1), '') AS code
    FROM (SELECT *, _store.barcode(cohort, key) AS barcode FROM source_ids)
),
patient_primary_codes AS (
    SELECT cohort, participant, arg_min(code, (item IS NULL, code)) AS code, bool_or(item IS NOT NULL) AS is_assayed
    FROM parsed_barcodes
    WHERE _store.tissue_of_code(code) = 'tumor' AND load_id IN (SELECT load_id FROM _store.loads WHERE adds_subjects)
    GROUP BY cohort, participant
),
cohort_primary_codes AS (
    SELECT cohort, arg_min(code, (-assayed_count, -patient_count, code)) AS code
    FROM (SELECT cohort, code, count(*) FILTER (is_assayed) AS assayed_count, count(*) AS patient_count
          FROM patient_primary_codes GROUP BY ALL)
    GROUP BY cohort
),
annotated AS (
    SELECT c.*, s.patient AS sheet_patient, coalesce(p.code, d.code, '01') AS primary_code,
           CASE WHEN c.code IS NOT NULL THEN if(s.overrides_barcode, s.tissue, _store.tissue_of_code(c.code))
                WHEN c.participant IS NOT NULL THEN coalesce(c.tissue, s.tissue, 'tumor')
                ELSE coalesce(s.tissue, c.tissue) END AS resolved_tissue
    FROM parsed_barcodes c
    LEFT JOIN sample_annotations s USING (cohort, key)
    LEFT JOIN patient_primary_codes p USING (cohort, participant)
    LEFT JOIN cohort_primary_codes d USING (cohort)
)
SELECT cohort, load_id, item, record,
       CASE WHEN participant IS NULL OR code IS NOT NULL THEN key
            ELSE participant || '-' || CASE resolved_tissue
                WHEN 'normal' THEN '11' WHEN 'blood' THEN '10' WHEN 'metastasis' THEN '06' WHEN 'recurrence' THEN '02'
                ELSE primary_code END
       END AS sample_id,
       coalesce(sheet_patient, patient, participant, key) AS patient_id,
       resolved_tissue AS tissue,
       coalesce(sheet_patient, patient, participant) IS NOT NULL AS patient_known
FROM annotated;
