-- One row per sample and gene. The table probe_table has one row per gene, probe and batch: cohort, gene, probe_id,
-- batch_id, vals. analyses/preprocessing/promoter_means.py explains the estimator, and computes the same values.
CREATE MACRO _store.promoter_means(probe_table) AS TABLE
-- A gene's betas stay in lists until the last step. Grouping individual betas takes far longer and holds them all in
-- memory. The steps form one chain of groupings by cohort and gene, so that a filter on either reaches the matrix.
WITH cohort_samples AS (
    SELECT a.cohort, a.sample_id, a.batch_id, a.position,
           row_number() OVER (PARTITION BY a.cohort ORDER BY a.batch_id, a.position) AS sample_index,
           dense_rank() OVER (PARTITION BY a.cohort ORDER BY s.tissue) AS tissue_index
    FROM _store.used_aliquots a
    JOIN _store.all_samples s USING (cohort, sample_id)
    WHERE a.assay = 'methylation'
), cohort_batches AS (
    SELECT s.cohort, list(s.batch ORDER BY s.batch.batch_id) AS batches
    FROM (
        SELECT s.cohort, {'batch_id': s.batch_id, 'positions': list_sort(list(s.position))} AS batch
        FROM cohort_samples s GROUP BY s.cohort, s.batch_id
    ) s
    GROUP BY s.cohort
), cohort_tissues AS (
    SELECT s.cohort, list(s.indexes ORDER BY s.tissue_index) AS tissues
    FROM (SELECT s.cohort, s.tissue_index, list(s.sample_index) AS indexes FROM cohort_samples s GROUP BY ALL) s
    GROUP BY s.cohort
), stored_rows AS (
    SELECT p.cohort, p.gene, list(p.probe_id) AS probe_ids, list(p.batch_id) AS batch_ids, list(p.vals) AS vals
    FROM query_table(probe_table) p GROUP BY p.cohort, p.gene
), gene_probes AS (
    -- One list per probe, with an element per sample of the cohort. A batch that lacks the probe gives NULLs.
    SELECT g.cohort, g.gene, g.batch_ids, t.tissues,
           list_filter(list_transform(list_distinct(g.probe_ids), lambda id: flatten(list_transform(b.batches,
               lambda batch: list_select(
                   coalesce(g.vals[list_position(
                       list_transform(g.probe_ids, lambda other, i: other = id AND g.batch_ids[i] = batch.batch_id),
                       true)], []),
                   batch.positions)))), lambda probe: list_count(probe) > 0) AS probes
    FROM stored_rows g
    JOIN cohort_batches b USING (cohort)
    JOIN cohort_tissues t USING (cohort)
), counted AS (
    SELECT g.*, list_transform(g.probes, lambda probe: list_count(probe)) AS counts FROM gene_probes g
), anchored AS (
    -- No anchors where nothing is missing, which skips the work below.
    SELECT g.*, CASE WHEN list_min(g.counts) < len(g.probes[1])
                     THEN list_filter(g.probes, lambda probe, i: g.counts[i] = list_max(g.counts)) END AS anchors
    FROM counted g
), centered AS (
    SELECT g.*, list_transform(g.anchors, lambda probe: list_avg(probe)) AS anchor_means FROM anchored g
), deviated AS (
    SELECT g.*, list_transform(g.anchors[1], lambda unused, s: coalesce(
               list_avg(list_transform(g.anchors, lambda probe, i: probe[s] - g.anchor_means[i])), 0)) AS deviations
    FROM centered g
), adjusted AS (
    SELECT g.*, CASE WHEN g.anchors IS NOT NULL THEN
               list_transform(g.probes, lambda probe: list_transform(probe, lambda beta, s: beta - g.deviations[s]))
           END AS adjusted_probes
    FROM deviated g
), leveled AS (
    SELECT g.cohort, g.gene, g.batch_ids, g.probes,
           list_transform(g.tissues, lambda indexes: list_transform(g.adjusted_probes, lambda probe:
               CASE WHEN list_count(list_select(probe, indexes)) >= 3 THEN list_avg(list_select(probe, indexes))
                    ELSE list_avg(probe) END)) AS levels,
           list_sum(list_transform(g.tissues, lambda indexes: len(indexes)))::BIGINT AS sample_count
    FROM adjusted g
), positions AS (
    SELECT g.*, unnest(range(1, g.sample_count + 1)) AS sample_index FROM leveled g
), betas AS (
    SELECT p.cohort, p.gene, p.batch_ids, p.levels, p.sample_index,
           list_transform(p.probes, lambda probe: probe[p.sample_index]) AS betas
    FROM positions p
)
SELECT b.cohort, s.sample_id, b.gene,
       CASE WHEN list_count(b.betas) IN (0, len(b.betas)) THEN list_avg(b.betas)
            ELSE least(greatest(
                list_avg(list_transform(b.betas, lambda beta, i: beta - b.levels[s.tissue_index][i]))
                    + list_avg(b.levels[s.tissue_index]),
                list_sum(b.betas) / len(b.betas)), (list_sum(b.betas) - list_count(b.betas)) / len(b.betas) + 1)
       END AS beta,
       list_count(b.betas) AS n_probes
FROM betas b
JOIN cohort_samples s USING (cohort, sample_index)
WHERE list_contains(b.batch_ids, s.batch_id);
