-- One row per cohort and input key, with a digest that changes when the data behind the key does. Keys that apply to all
-- cohorts have a NULL cohort. Stored runs are compared with these digests, so the digest of an existing key must not change.
CREATE VIEW _store.input_digests AS
WITH parts AS (
    SELECT a.cohort, a.assay AS input, concat_ws(' ', a.sample_id, a.patient_id, s.tissue, a.aliquot, l.sha256, l.options, q.design_digest) AS part
    FROM (FROM _store.used_aliquots UNION ALL FROM _store.combined_aliquots) a
    JOIN _store.loads l USING (load_id)
    LEFT JOIN _store.arrays q ON q.load_id = a.load_id AND q.item = a.item
    JOIN _store.all_samples s ON s.cohort = a.cohort AND s.sample_id = a.sample_id
    UNION ALL
    SELECT cohort, 'clinical', sha256 || options FROM _store.loads WHERE load_id IN (SELECT load_id FROM _store.records)
    UNION ALL
    SELECT cohort, 'exclusions', concat_ws(' ', patient_id, sample_id) FROM _store.excluded
    UNION ALL
    SELECT NULL, 'reference:' || kind, sha256 || options FROM _store.loads WHERE cohort IS NULL
    UNION ALL
    SELECT cohort, unnest(['splits', 'split:' || split]), concat_ws(' ', split, patient_id, part) FROM _store.split_members
    UNION ALL
    SELECT cohort, input, max(run_id)::VARCHAR
    FROM (
        SELECT coalesce(s.cohort, r.cohort) AS cohort, r.run_id, unnest([
            'scores', 'score:' || s.score, 'score:' || r.run_id || ':' || s.score,
            'score:' || coalesce(r.model, r.name, r.analysis) || ':' || s.score]) AS input
        FROM (SELECT DISTINCT run_id, cohort, score FROM _store.scores) s
        JOIN _store.runs r USING (run_id))
    GROUP BY cohort, input
    UNION ALL
    SELECT NULL, unnest(['run:' || run_id, 'run:' || name]), run_id::VARCHAR FROM _store.runs
    UNION ALL
    SELECT NULL, 'runs:' || analysis, run_id::VARCHAR FROM _store.runs WHERE name IS NOT NULL
    UNION ALL
    SELECT NULL, 'results:' || analysis, run_id::VARCHAR FROM _store.runs
    UNION ALL
    SELECT NULL, 'cohorts', cohort FROM _store.loads WHERE cohort IS NOT NULL
    UNION ALL
    SELECT NULL, 'cohorts', concat_ws(' ', cohort, patient_id, sample_id) FROM _store.excluded
)
SELECT cohort, input, md5(string_agg(DISTINCT part, ',' ORDER BY part)) AS digest
FROM parts
WHERE input IS NOT NULL
GROUP BY cohort, input
UNION ALL
FROM _store.subject_digests;
