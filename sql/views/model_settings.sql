-- One row per setting that the file of a user-supplied linear model states.
-- model: The name passed at load, or the file name.
-- setting: intercept, output, scale, transform, cutoff or labels.
-- value: Its value, as text.
CREATE VIEW main.model_settings AS
SELECT DISTINCT model, setting, value FROM _store.ref_model_settings;
