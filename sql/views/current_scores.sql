-- As scores, for the latest run in each cohort of each analysis or named model.
-- score: Its name, such as risk, mfa, subtype or burden.
-- value: The numeric score.
-- label: The group, such as high or low.
-- part: The sample's role in the run, such as train, test, cv, external or all.
-- protocol: sound, or paper, whose estimates are optimistic.
-- model: The name of the pinned or published model that produced it, if any.
CREATE VIEW main.current_scores AS
WITH latest_runs AS (
    SELECT max(r.run_id) AS run_id, c.cohort
    FROM _store.runs r JOIN _store.studied_cohorts c USING (run_id)
    GROUP BY c.cohort, coalesce(r.model, r.name, r.analysis)
)
FROM main.scores SEMI JOIN latest_runs USING (run_id, cohort);
