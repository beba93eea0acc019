-- One row per cohort and sample, including excluded samples.
-- A cohort uses one purity method, selected by priority and then by the order of the list below.
CREATE TABLE _store.all_samples AS
WITH cohort_methods AS (
    SELECT cohort, arg_min(
        method, (-priority, list_position(['stated', 'cpe', 'absolute', 'slide', 'ihc', 'estimate', 'lump'], method))
    ) AS method
    FROM _store.all_purities
    GROUP BY cohort
)
SELECT s.*, p.purity, p.method AS purity_method
FROM _store.bare_samples s
LEFT JOIN cohort_methods c USING (cohort)
LEFT JOIN _store.all_purities p USING (cohort, sample_id, method)
ORDER BY s.cohort, s.sample_id;
