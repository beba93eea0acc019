-- The rows of the view identity_checks for one cohort, or for all if cohort_name is NULL.
CREATE MACRO _store.match_genotypes(cohort_name) AS TABLE
-- Each array's genotypes are three 128-bit masks, so a pair costs a few bit counts and no join over SNPs.
WITH snp_rows AS MATERIALIZED (
    SELECT m.cohort, m.batch_id, m.vals, dense_rank() OVER (PARTITION BY m.cohort ORDER BY m.feature) - 1 AS snp_index
    FROM _store.matrix m
    WHERE m.assay = 'methylation' AND m.feature >= 'rs' AND m.feature < 'rt'
      AND (cohort_name IS NULL OR m.cohort = cohort_name)
), snp_betas AS (
    SELECT r.batch_id, 1::HUGEINT << r.snp_index AS snp_bit, unnest(r.vals) AS beta,
           generate_subscripts(r.vals, 1) AS position
    FROM snp_rows r WHERE r.snp_index < 126
), masks AS (
    -- A beta between the three clusters, as with an allelic imbalance in a tumor, has no call.
    SELECT b.batch_id, b.position, count(b.beta) AS measured_count,
           bit_or(CASE WHEN b.beta < 0.25 THEN b.snp_bit ELSE 0 END) AS aa,
           bit_or(CASE WHEN b.beta BETWEEN 0.35 AND 0.65 THEN b.snp_bit ELSE 0 END) AS ab,
           bit_or(CASE WHEN b.beta > 0.75 THEN b.snp_bit ELSE 0 END) AS bb
    FROM snp_betas b GROUP BY b.batch_id, b.position
), genotypes AS MATERIALIZED (
    -- Arrays without both kinds of homozygote, or without signal (all betas near 0.5), would match each other.
    SELECT row_number() OVER (ORDER BY a.cohort, a.sample_id, a.name, a.batch_id, a.position) AS array_index,
           a.cohort, a.sample_id, a.patient_id, a.name AS aliquot, k.aa, k.ab, k.bb, k.aa | k.ab | k.bb AS called,
           dense_rank() OVER (ORDER BY a.cohort) AS cohort_index,
           dense_rank() OVER (ORDER BY a.cohort, a.patient_id) AS patient_index
    FROM masks k
    JOIN _store.all_aliquots a USING (batch_id, position)
    WHERE least(bit_count(k.aa), bit_count(k.bb)) >= greatest(0.08 * k.measured_count, 1)
      AND _store.is_kept(a.cohort, a.patient_id, a.sample_id)
), candidates AS (
    SELECT g.array_index AS first_index, h.array_index AS second_index
    FROM genotypes g JOIN genotypes h ON g.patient_index = h.patient_index AND g.array_index < h.array_index
    UNION ALL
    SELECT g.array_index, h.array_index
    FROM genotypes g JOIN genotypes h ON g.cohort_index = h.cohort_index AND g.patient_index < h.patient_index
    WHERE bit_count((g.aa & h.bb) | (g.bb & h.aa)) <= 2
), counted AS (
    SELECT c.first_index, c.second_index, g.cohort, g.sample_id, g.patient_id, g.aliquot, h.sample_id AS other_sample_id,
           h.patient_id AS other_patient_id, h.aliquot AS other_aliquot, g.patient_index = h.patient_index AS is_one_patient,
           bit_count(g.called & h.called)::INTEGER AS n_snps,
           bit_count((g.aa & h.aa) | (g.ab & h.ab) | (g.bb & h.bb)) / nullif(n_snps, 0) AS agreement,
           bit_count((g.aa & h.bb) | (g.bb & h.aa))::INTEGER AS n_opposite
    FROM candidates c
    JOIN genotypes g ON g.array_index = c.first_index
    JOIN genotypes h ON h.array_index = c.second_index
), judged AS MATERIALIZED (
    -- Loss of heterozygosity lowers the agreement, but turns no homozygote into the opposite one. Strangers agree by
    -- chance more often on fewer SNPs, so across patients, where pairs are many, the limit rises as SNPs get fewer.
    SELECT c.*,
           c.n_snps >= 30 AND c.n_opposite <= 2
               AND c.agreement >= greatest(0.8, CASE WHEN c.is_one_patient THEN 0 ELSE 0.4 + 3 / sqrt(c.n_snps) END) AS is_match,
           c.n_snps >= 30 AND c.n_opposite > 2 AND c.agreement < 0.7 AS is_mismatch
    FROM counted c
    WHERE c.is_one_patient OR is_match
), mismatched AS (
    SELECT unnest([j.first_index, j.second_index]) AS array_index FROM judged j WHERE j.is_mismatch
)
SELECT j.cohort, j.sample_id, j.other_sample_id,
       CASE WHEN j.is_one_patient AND j.is_match THEN 'confirmed'
            WHEN j.is_mismatch THEN 'mismatch'
            WHEN j.is_one_patient THEN 'uncertain'
            WHEN j.first_index IN (SELECT x.array_index FROM mismatched x)
              OR j.second_index IN (SELECT x.array_index FROM mismatched x) THEN 'swap'
            ELSE 'duplicate' END AS status,
       j.patient_id, j.other_patient_id, j.n_snps, j.agreement, j.n_opposite, j.aliquot, j.other_aliquot
FROM judged j;
