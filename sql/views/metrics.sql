-- One row per run, model, part, metric and horizon.
-- model: molecular; or clinical, combined and others for the comparisons.
-- horizon: The horizon in days of a time-dependent metric.
-- part: train, test, cv, external or all.
-- metric: Such as c_index, auc or k.
-- value: The estimate.
-- lower: Lower 95% limit.
-- upper: Upper 95% limit.
-- optimistic: Whether the run used the paper's protocol, whose order of steps biases estimates upward.
-- run_cohort: In a run of several cohorts, the one that the row is about; NULL for the whole run.
CREATE VIEW main.metrics AS
SELECT m.* EXCLUDE (run_cohort), r.protocol = 'paper' AS optimistic, m.run_cohort
FROM _store.metrics m
JOIN _store.runs r USING (run_id);
