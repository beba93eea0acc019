-- One row per file whose contents are in the warehouse. A reference has no cohort.
-- load_id: Load ID: an increasing integer.
-- kind: methylation, expression, mutations, copy_number, clinical, samples, or the kind of reference.
-- source: The file, directory or URL that was passed.
-- path: The file that was read.
-- format: The file format.
-- options: The options of the load, as JSON.
-- sha256: Checksum of the file.
-- bytes: File size in bytes.
-- genome: The build of a reference or of segments, where it is known.
-- n_rows: Number of features or rows loaded.
-- loaded_at: Time of the load, UTC.
CREATE VIEW main.loads AS
SELECT load_id, cohort, kind, source, path, format, options, sha256, bytes, genome, n_rows, loaded_at FROM _store.loads;
