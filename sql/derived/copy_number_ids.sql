-- One row per stored row of a gene-level copy number table, without its values.
CREATE VIEW _store.copy_number_ids AS
SELECT batch_id, row_id, feature AS gene_id, alias FROM _store.matrix WHERE assay = 'copy_number';
