-- One row per call in a sample, even if several files have it. The sequenced samples are in profiles.
-- variant_class: The class in the source file, such as Missense_Mutation.
-- pos: Start position, 1-based.
-- ref: Reference allele.
-- alt: Tumor allele.
-- protein_change: Such as p.V600E.
-- filter: The caller's filter, such as PASS; NULL where the file has none.
-- nonsynonymous: Whether it changes the protein or a splice site. NULL where the class is missing or unknown.
-- gene_id: The gene ID in the source file.
-- genome: The build of pos, if the file states it.
CREATE VIEW main.mutations AS
WITH combined_samples AS (SELECT DISTINCT c.cohort, c.sample_id FROM _store.combined_aliquots c),
single_file_calls AS (
    SELECT a.cohort, a.sample_id, g.gene, v.*
    FROM _store.variants v
    JOIN (FROM _store.used_aliquots ANTI JOIN combined_samples USING (cohort, sample_id)) a USING (load_id, item)
    LEFT JOIN _store.symbols g USING (gene_id)
),
combined_files AS (
    FROM _store.used_aliquots SEMI JOIN combined_samples USING (cohort, sample_id)
    UNION ALL
    FROM _store.combined_aliquots
),
-- Each call is taken from one file: one where it passes the filter, then the one with the most severe class.
combined_calls AS (
    SELECT a.cohort, a.sample_id, g.gene, v.*
    FROM _store.variants v
    JOIN combined_files a USING (load_id, item)
    LEFT JOIN _store.symbols g USING (gene_id)
    QUALIFY v.load_id = first_value(v.load_id) OVER (
        PARTITION BY a.cohort, a.sample_id, g.gene, v.chrom, v.pos, v.ref, v.alt,
                     CASE WHEN v.pos IS NULL THEN coalesce(v.protein_change, v.variant_class) END
        ORDER BY upper(coalesce(v.filter, 'PASS')) <> 'PASS', v.nonsynonymous DESC NULLS LAST, a.path
    )
)
SELECT v.cohort, v.sample_id, v.gene, v.variant_class, v.chrom, v.pos, v.ref, v.alt, v.protein_change, v.filter,
       v.nonsynonymous, v.gene_id, v.genome
FROM (FROM single_file_calls UNION ALL FROM combined_calls) v;
