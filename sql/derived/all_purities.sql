-- One row per sample and method. Slides are averaged per measure, then over the measures.
-- A patient-level value applies to the primary tumor.
CREATE TABLE _store.all_purities AS
WITH measures AS (
    SELECT s.cohort, s.sample_id, p.method, r.source, r.priority, avg(p.purity::DECIMAL(18, 15)) AS purity
    FROM _store.purity_readings p
    JOIN _store.ranked_records r USING (load_id, record)
    JOIN _store.bare_samples s ON s.cohort = r.cohort AND s.patient_id = r.patient_id
    WHERE coalesce(r.sample_id = s.sample_id, coalesce(s.tissue, 'tumor') = 'tumor')
    GROUP BY s.cohort, s.sample_id, p.method, r.source, r.priority, p.measure
)
SELECT cohort, sample_id, method, round(avg(purity), 12) AS purity, source, priority
FROM measures
GROUP BY cohort, sample_id, method, source, priority
QUALIFY row_number() OVER (
    PARTITION BY cohort, sample_id, method ORDER BY priority DESC, parse_filename(source), source) = 1;
