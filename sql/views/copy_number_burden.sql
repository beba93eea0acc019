-- One row per sample with copy number segments.
-- fraction_altered: The share of the covered genome with an absolute log2 ratio above 0.2.
-- fraction_gained: The share with a log2 ratio above 0.2.
-- fraction_lost: The share with a log2 ratio below -0.2.
-- covered_bases: The total length of its segments.
-- segments: Number of its segments.
CREATE VIEW main.copy_number_burden AS
WITH called_segments AS (
    SELECT s.cohort, s.sample_id, s."end" - s.start + 1 AS bases, _store.call_copy_number(s.log2_ratio) AS call
    FROM main.copy_number_segments s
)
SELECT cohort, sample_id, sum(CASE WHEN call <> 0 THEN bases ELSE 0 END) / sum(bases) AS fraction_altered,
       sum(CASE WHEN call > 0 THEN bases ELSE 0 END) / sum(bases) AS fraction_gained,
       sum(CASE WHEN call < 0 THEN bases ELSE 0 END) / sum(bases) AS fraction_lost, sum(bases)::BIGINT AS covered_bases, count(*) AS segments
FROM called_segments
GROUP BY cohort, sample_id;
