-- The stored tables: loaded data, rules and runs. Every other object in the file is derived from them.

CREATE TABLE _store.counters (name VARCHAR NOT NULL, used BIGINT NOT NULL);

-- One row per file read. A reference has no cohort.
CREATE TABLE _store.loads (
    load_id INTEGER NOT NULL,
    cohort VARCHAR,
    kind VARCHAR NOT NULL,
    source VARCHAR NOT NULL,       -- the file, directory or URL that the user passed
    path VARCHAR NOT NULL,
    format VARCHAR NOT NULL,
    options VARCHAR NOT NULL,      -- JSON
    sha256 VARCHAR NOT NULL,
    bytes BIGINT NOT NULL,
    stat VARCHAR NOT NULL,         -- size and timestamps; if they are unchanged, the file is not reread
    genome VARCHAR,
    priority INTEGER NOT NULL,
    curation INTEGER NOT NULL,     -- 2 for TCGA-CDR, 1 for other curated tables, 0 for raw ones
    adds_subjects BOOLEAN NOT NULL, -- false for a purity table, which annotates samples but adds none
    n_rows BIGINT NOT NULL,
    loaded_at TIMESTAMP NOT NULL
);

-- Immutable batches of a matrix: one row per feature, sorted by feature, with consecutive row_ids.
CREATE TABLE _store.matrix (
    row_id BIGINT NOT NULL,
    batch_id INTEGER NOT NULL,
    cohort VARCHAR NOT NULL,
    assay VARCHAR NOT NULL,
    feature VARCHAR NOT NULL,
    alias VARCHAR,                 -- the gene symbol that the file lists with the ID
    level FLOAT,                   -- mean expression in a matrix file, the tie-breaker between IDs of one gene
    vals FLOAT[] NOT NULL
);

CREATE TABLE _store.batches (
    batch_id INTEGER NOT NULL,
    first_row BIGINT NOT NULL,
    n_rows INTEGER NOT NULL,
    width INTEGER NOT NULL,
    features_digest VARCHAR NOT NULL
);

-- One row per aliquot of a load. Deleting one leaves its position in the batch unused.
CREATE TABLE _store.aliquots (
    load_id INTEGER NOT NULL,
    item INTEGER NOT NULL,
    aliquot VARCHAR NOT NULL,
    file_keys VARCHAR[] NOT NULL,  -- names by which a sample sheet may refer to a single-sample file
    batch_id INTEGER,
    position INTEGER,              -- 1-based
    platform VARCHAR,
    unit VARCHAR,
    library_size DOUBLE,
    tissue VARCHAR
);

CREATE TABLE _store.variants (
    load_id INTEGER NOT NULL,
    item INTEGER NOT NULL,
    gene_id VARCHAR,
    variant_class VARCHAR,
    chrom VARCHAR,
    pos BIGINT,
    ref VARCHAR,
    alt VARCHAR,
    protein_change VARCHAR,
    filter VARCHAR,
    nonsynonymous BOOLEAN,
    genome VARCHAR
);

-- One row per row of a clinical table or sample sheet, with its IDs unchanged.
CREATE TABLE _store.records (
    load_id INTEGER NOT NULL,
    record INTEGER NOT NULL,
    patient VARCHAR,
    sample VARCHAR,
    tissue VARCHAR,
    aliases VARCHAR[]
);
CREATE TABLE _store.cells (load_id INTEGER NOT NULL, record INTEGER NOT NULL, attribute VARCHAR, value VARCHAR);
CREATE TABLE _store.facts (load_id INTEGER NOT NULL, record INTEGER NOT NULL, field VARCHAR, value VARCHAR);
CREATE TABLE _store.outcomes (
    load_id INTEGER NOT NULL,
    record INTEGER NOT NULL,
    endpoint VARCHAR NOT NULL,
    days DOUBLE,
    event INTEGER,
    contact_only BOOLEAN NOT NULL, -- a follow-up visit, from a table that does not record deaths
    problem VARCHAR
);
CREATE TABLE _store.purity_readings (
    load_id INTEGER NOT NULL,
    record INTEGER NOT NULL,
    method VARCHAR NOT NULL,
    measure VARCHAR NOT NULL,
    purity DOUBLE NOT NULL
);

-- References as in their source files. Positions are 1-based, and ranges are inclusive.
CREATE TABLE _store.ref_probes (
    load_id INTEGER NOT NULL, probe_id VARCHAR NOT NULL, chrom VARCHAR, pos BIGINT, island_relation VARCHAR
);
CREATE TABLE _store.ref_tss (
    load_id INTEGER NOT NULL, gene_id VARCHAR, alias VARCHAR, chrom VARCHAR, tss BIGINT, strand VARCHAR
);
CREATE TABLE _store.ref_genes (
    load_id INTEGER NOT NULL,
    symbol VARCHAR NOT NULL,
    official BOOLEAN NOT NULL,     -- from HGNC, not from a gene model or an ID table
    name VARCHAR,
    locus_group VARCHAR,
    entrez_id VARCHAR,
    ensembl_id VARCHAR,
    previous VARCHAR[],
    aliases VARCHAR[]
);
CREATE TABLE _store.ref_islands (load_id INTEGER NOT NULL, chrom VARCHAR, first_pos BIGINT, last_pos BIGINT);
CREATE TABLE _store.ref_cytobands (
    load_id INTEGER NOT NULL, chrom VARCHAR, first_pos BIGINT, last_pos BIGINT, band VARCHAR
);
CREATE TABLE _store.ref_network (load_id INTEGER NOT NULL, gene_a VARCHAR, gene_b VARCHAR, score INTEGER);
CREATE TABLE _store.ref_proteins (load_id INTEGER NOT NULL, protein_id VARCHAR, gene_id VARCHAR);
CREATE TABLE _store.ref_gene_sets (
    load_id INTEGER NOT NULL, collection VARCHAR, set_id VARCHAR, description VARCHAR, gene_id VARCHAR
);
CREATE TABLE _store.ref_masks (load_id INTEGER NOT NULL, mask VARCHAR, probe_id VARCHAR);
CREATE TABLE _store.ref_regions (
    load_id INTEGER NOT NULL, collection VARCHAR, region_set VARCHAR, chrom VARCHAR, first_pos BIGINT, last_pos BIGINT
);
CREATE TABLE _store.ref_probe_labels (
    load_id INTEGER NOT NULL, collection VARCHAR, region_set VARCHAR, probe_id VARCHAR
);
CREATE TABLE _store.ref_cell_types (
    load_id INTEGER NOT NULL, panel VARCHAR, probe_id VARCHAR, cell_type VARCHAR, beta DOUBLE
);
CREATE TABLE _store.ref_models (load_id INTEGER NOT NULL, model VARCHAR, feature VARCHAR, coefficient DOUBLE);

-- An exclusion rule is an ID or a condition. Its matches are recomputed at each commit.
CREATE TABLE _store.exclusion_rules (
    cohort VARCHAR NOT NULL, id VARCHAR, condition VARCHAR, reason VARCHAR NOT NULL
);
CREATE TABLE _store.excluded (
    cohort VARCHAR NOT NULL, patient_id VARCHAR NOT NULL, sample_id VARCHAR, rule VARCHAR, reason VARCHAR
);

CREATE TABLE _store.split_rules (
    cohort VARCHAR NOT NULL, split VARCHAR NOT NULL, fraction DOUBLE, stratify VARCHAR[], seed BIGINT, query VARCHAR
);
CREATE TABLE _store.split_members (
    cohort VARCHAR NOT NULL, split VARCHAR NOT NULL, patient_id VARCHAR NOT NULL, part VARCHAR NOT NULL
);

CREATE TABLE _store.runs (
    run_id INTEGER NOT NULL,
    analysis VARCHAR NOT NULL,
    cohort VARCHAR NOT NULL,
    protocol VARCHAR NOT NULL,
    params VARCHAR NOT NULL,       -- JSON
    seed BIGINT NOT NULL,
    version VARCHAR NOT NULL,
    name VARCHAR,
    model VARCHAR,
    finding VARCHAR NOT NULL,
    stopped_at VARCHAR,
    created_at TIMESTAMP NOT NULL
);
CREATE TABLE _store.run_inputs (run_id INTEGER NOT NULL, cohort VARCHAR, input VARCHAR NOT NULL, digest VARCHAR);
CREATE TABLE _store.run_loads (run_id INTEGER NOT NULL, kind VARCHAR, path VARCHAR, sha256 VARCHAR);
CREATE TABLE _store.run_steps (run_id INTEGER NOT NULL, position INTEGER, step VARCHAR, n BIGINT, note VARCHAR);
CREATE TABLE _store.scores (
    run_id INTEGER NOT NULL,
    sample_id VARCHAR,
    patient_id VARCHAR,
    score VARCHAR NOT NULL,
    value DOUBLE,
    label VARCHAR,
    part VARCHAR
);
CREATE TABLE _store.metrics (
    run_id INTEGER NOT NULL,
    model VARCHAR NOT NULL,
    horizon DOUBLE,
    part VARCHAR NOT NULL,
    metric VARCHAR NOT NULL,
    value DOUBLE,
    lower DOUBLE,
    upper DOUBLE
);
