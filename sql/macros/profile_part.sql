-- The part of a profile that an aliquot's entry holds. Segments, gene values and gene calls of copy number complement
-- one another, so a sample may have one of each. Other assays have a single part.
CREATE MACRO _store.profile_part(assay, batch_id, unit) AS
    CASE WHEN assay <> 'copy_number' THEN 'all' WHEN batch_id IS NULL THEN 'segments'
         WHEN unit = 'call' THEN 'gene_calls' ELSE 'gene_values' END;
