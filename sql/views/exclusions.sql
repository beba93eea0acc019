-- One row per exclusion and patient or sample that it removes from every other view. sample_id is NULL for a whole patient.
-- rule: The ID or condition of the exclusion.
-- reason: The stated reason.
CREATE VIEW main.exclusions AS
FROM _store.excluded;
