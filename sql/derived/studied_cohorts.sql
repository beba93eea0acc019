-- One row per run and cohort whose patients it studied.
CREATE VIEW _store.studied_cohorts AS
SELECT r.run_id, r.cohort FROM _store.runs r
UNION
SELECT o.run_id, o.cohort FROM _store.cohort_outcomes o WHERE o.is_used;
