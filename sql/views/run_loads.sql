-- One row per run and source file that it read.
-- kind: The kind of load.
-- path: The file.
-- sha256: Its checksum at the time of the run.
CREATE VIEW main.run_loads AS
FROM _store.run_loads;
