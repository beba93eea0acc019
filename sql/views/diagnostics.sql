-- One row per run and check of its validity, such as for a batch effect, purity or duplicated patients.
-- name: The check.
-- variable: The variable that was checked, if the check has one.
-- statistic: The check's statistic, which the message describes.
-- p: The check's p value, if it has one.
-- outcome: passed, adjusted (the analysis corrected for it), failed or not_checked.
-- message: What was found, and what the analysis did about it.
-- run_cohort: In a run of several cohorts, the one that the row is about; NULL for the whole run.
CREATE VIEW main.diagnostics AS
FROM _store.diagnostics;
