-- One row per record of a cohort's patients. If sources disagree, the lowest rank takes precedence: higher priority,
-- then the curated source, then the longer follow-up of that patient, then the source's name.
CREATE TABLE _store.ranked_records AS
WITH follow_up AS (
    SELECT o.load_id, m.patient_id, max(o.days) AS days
    FROM _store.outcomes o
    JOIN _store.mentions m USING (load_id, record)
    WHERE o.problem IS NULL
    GROUP BY o.load_id, m.patient_id
)
SELECT m.cohort, m.load_id, m.record, m.patient_id, m.sample_id, l.path AS source, l.priority, l.curation, f.days AS followed,
       dense_rank() OVER (
           PARTITION BY m.cohort, m.patient_id
           ORDER BY l.priority DESC, l.curation DESC, f.days DESC NULLS LAST, parse_filename(l.path), l.path, l.kind
       ) AS rank
FROM _store.mentions m
JOIN _store.loads l USING (load_id)
LEFT JOIN follow_up f USING (load_id, patient_id)
SEMI JOIN _store.members k ON k.cohort = m.cohort AND k.patient_id = m.patient_id
WHERE m.record IS NOT NULL;
