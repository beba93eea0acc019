-- One row per run of an analysis.
-- protocol: sound, or paper, whose figures are optimistic.
-- params: Every parameter, as JSON.
-- seed: The seed of its random draws.
-- version: The methylhouse version that ran it.
-- name: The name that pins its model.
-- model: The model that a score run applied.
-- finding: A summary of the result.
-- stopped_at: The step after which no sample or feature remained, if any.
-- created_at: When it was stored, in UTC.
-- stale: Whether any of its inputs has changed since. A change to a list file shows only when queried through methylhouse.
-- verdict: signal, no_signal or confounded. NULL for a run that claims nothing, or that predates this column.
-- cohorts: The cohorts that it was asked for, as JSON, if they are several. cohort is then the first one used.
CREATE VIEW main.runs AS
WITH changed AS (
    SELECT i.run_id
    FROM _store.run_inputs i
    LEFT JOIN _store.input_digests d ON d.input = i.input AND coalesce(d.cohort, i.cohort) = i.cohort
    WHERE d.digest IS DISTINCT FROM i.digest AND NOT starts_with(i.input, 'file:')
    UNION ALL
    SELECT unnest(getvariable('methylhouse_changed_runs')::INTEGER[])
)
SELECT r.* EXCLUDE (is_repeatable, verdict, cohorts), r.run_id IN (SELECT run_id FROM changed) AS stale, r.verdict,
       r.cohorts
FROM _store.runs r;
