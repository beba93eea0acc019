-- Format 3: raw arrays, copy number, published models and runs over several cohorts.

-- The design of each array type, from `reference load addresses`. Probe IDs keep their EPIC v2 replicate suffix.
CREATE TABLE _store.ref_address_files (load_id INTEGER NOT NULL, platform VARCHAR NOT NULL);
CREATE TABLE _store.ref_addresses (
    load_id INTEGER NOT NULL,
    probe_id VARCHAR NOT NULL,
    m_address INTEGER,             -- NULL for a type II probe
    u_address INTEGER NOT NULL,
    is_red BOOLEAN                 -- the channel of a type I probe
);
CREATE TABLE _store.ref_controls (load_id INTEGER NOT NULL, address INTEGER NOT NULL, type VARCHAR NOT NULL, name VARCHAR);
CREATE TABLE _store.ref_probe_flags (
    load_id INTEGER NOT NULL, probe_id VARCHAR NOT NULL, is_masked BOOLEAN NOT NULL, is_nonunique BOOLEAN NOT NULL
);

-- One row per aliquot that was read from IDAT files.
CREATE TABLE _store.arrays (
    load_id INTEGER NOT NULL,
    item INTEGER NOT NULL,
    chip VARCHAR,
    position VARCHAR,
    mean_intensity DOUBLE,
    failed_share DOUBLE NOT NULL,
    bisulfite_score DOUBLE,
    dye_distortion DOUBLE,
    y_intensity_ratio DOUBLE,
    predicted_sex VARCHAR,
    reason VARCHAR,                -- NULL if the array passed
    design_digest VARCHAR NOT NULL -- of the address files that it was processed with
);
CREATE TABLE _store.array_controls (
    load_id INTEGER NOT NULL, item INTEGER NOT NULL, type VARCHAR NOT NULL, name VARCHAR NOT NULL, green FLOAT, red FLOAT
);

-- Whether the parameters and recorded inputs determine the run. Not so with replayed draws. NULL for earlier runs.
ALTER TABLE _store.runs ADD COLUMN is_repeatable BOOLEAN;

-- One row: an ID that the warehouse shares with its copies, by which `backup` recognizes an earlier backup.
CREATE TABLE _store.lineage (warehouse_id UUID NOT NULL);
INSERT INTO _store.lineage VALUES (uuid());
-- One row per copy number segment. `value` is in the unit of its aliquot. Gene-level tables are in `_store.matrix`.
CREATE TABLE _store.segments (
    load_id INTEGER NOT NULL,
    item INTEGER NOT NULL,
    chrom VARCHAR NOT NULL,
    first_pos BIGINT NOT NULL,
    last_pos BIGINT NOT NULL,
    value DOUBLE NOT NULL
);
CREATE TABLE _store.ref_gene_spans (
    load_id INTEGER NOT NULL, gene_id VARCHAR, alias VARCHAR, chrom VARCHAR, first_pos BIGINT, last_pos BIGINT
);

-- The intercept and the header settings of a model from `reference load model`.
CREATE TABLE _store.ref_model_settings (
    load_id INTEGER NOT NULL, model VARCHAR NOT NULL, setting VARCHAR NOT NULL, value VARCHAR NOT NULL);

-- The cohorts that a run was asked for, as a JSON list, if they are several. `cohort` is then the first one used.
ALTER TABLE _store.runs ADD COLUMN cohorts VARCHAR;
CREATE TABLE _store.cohort_outcomes (
    run_id INTEGER NOT NULL, cohort VARCHAR NOT NULL, is_used BOOLEAN NOT NULL, verdict VARCHAR, finding VARCHAR
);
-- Each is NULL in a run of one cohort.
ALTER TABLE _store.scores ADD COLUMN cohort VARCHAR;
ALTER TABLE _store.metrics ADD COLUMN run_cohort VARCHAR;
ALTER TABLE _store.diagnostics ADD COLUMN run_cohort VARCHAR;
