-- One row per run and step: the number of samples or features that the step removed or retained.
-- position: The order of the steps.
-- step: What was counted.
-- n: The count.
-- note: Further details of the step.
CREATE VIEW main.run_steps AS
FROM _store.run_steps;
