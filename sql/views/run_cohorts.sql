-- One row per run and cohort that it read.
-- is_primary: True for the cohort in `runs`; false for a further one, such as a scored model's training cohort.
-- skipped: Whether a run of several cohorts could not use this one.
-- cohort_verdict: In such a run, the verdict of this cohort alone.
-- cohort_finding: The finding of this cohort alone, or why it was skipped.
CREATE VIEW main.run_cohorts AS
WITH read_cohorts AS (
    SELECT r.run_id, r.cohort FROM _store.runs r
    UNION
    SELECT i.run_id, i.cohort FROM _store.run_inputs i WHERE i.input = 'exclusions'
)
SELECT run_id, c.cohort, c.cohort = r.cohort AS is_primary, coalesce(NOT o.is_used, false) AS skipped,
       o.verdict AS cohort_verdict, o.finding AS cohort_finding
FROM read_cohorts c
LEFT JOIN _store.cohort_outcomes o USING (run_id, cohort)
JOIN _store.runs r USING (run_id);
