-- One row per cohort and patient or sample input that a stored run read. It is materialized so that `runs` scans no
-- clinical data, and limited to those inputs so that a load does not digest every column.
CREATE TABLE _store.subject_digests AS
FROM _store.digest_subjects('_store.run_inputs')
ORDER BY ALL;
