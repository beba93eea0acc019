-- One row per sample and gene with a known copy number. Filter it by gene or by sample.
-- log2_ratio: From a gene-level table, or else the value farthest from 0 among the segments that overlap the gene. NULL if only calls are loaded.
-- call: -2 deep deletion, -1 loss, 0 neutral, 1 gain, 2 amplification. From a table of calls, or else log2_ratio cut at -1, -0.2, 0.2 and 1.
-- basis: gene_table; gene_span; or tss, if no span of the gene is loaded and only its transcription start sites were used.
CREATE VIEW main.copy_number AS
WITH matrix_values AS (
    SELECT r.gene, m.batch_id, unnest(m.vals) AS value, generate_subscripts(m.vals, 1) AS position
    FROM _store.matrix m
    JOIN _store.copy_number_rows r USING (row_id)
),
readings AS (
    -- The rounding removes the error of float32, which would put a ratio of 0.2 above the threshold.
    SELECT a.cohort, a.sample_id, v.gene, _store.log2_copy_ratio(round(v.value::DOUBLE, 6), a.unit) AS table_ratio,
           CASE WHEN a.unit = 'call' THEN round(v.value)::INTEGER END AS table_call, NULL::DOUBLE AS segment_ratio,
           NULL::BOOLEAN AS has_span
    FROM matrix_values v
    JOIN _store.copy_number_parts a USING (batch_id, position)
    WHERE v.value IS NOT NULL AND _store.is_kept(a.cohort, a.patient_id, a.sample_id)
    UNION ALL
    SELECT s.cohort, s.sample_id, l.gene, NULL, NULL, s.log2_ratio, l.basis = 'gene_span'
    FROM main.copy_number_segments s
    JOIN _store.gene_loci l ON l.chrom = s.chrom AND l.first_pos <= s."end" AND l.last_pos >= s.start
),
gene_values AS (
    SELECT cohort, sample_id, gene, min(table_ratio) AS table_ratio, min(table_call) AS table_call,
           min(segment_ratio) AS lowest, max(segment_ratio) AS highest, bool_or(has_span) AS has_span
    FROM readings
    GROUP BY cohort, sample_id, gene
)
SELECT cohort, sample_id, gene, coalesce(table_ratio, CASE WHEN highest > -lowest THEN highest ELSE lowest END) AS log2_ratio,
       coalesce(table_call, _store.call_copy_number(log2_ratio)) AS call,
       CASE WHEN table_ratio IS NOT NULL OR has_span IS NULL THEN 'gene_table' WHEN has_span THEN 'gene_span' ELSE 'tss' END AS basis
FROM gene_values;
