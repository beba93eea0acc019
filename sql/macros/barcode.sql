-- A TCGA or TARGET barcode in upper case with dashes, or NULL for any other ID of the cohort.
CREATE MACRO _store.barcode(cohort_name, id) AS
    CASE WHEN regexp_matches(id, '^tcga[-._][a-z0-9]{2}[-._][a-z0-9]{4}([-._][0-9].*)?$', 'i')
           OR regexp_matches(id, '^target[-._][a-z0-9]{2}[-._][a-z0-9]{6}([-._][0-9].*)?$', 'i')
              AND NOT list_contains((SELECT coalesce(list(v.cohort), []) FROM _store.verbatim_cohorts v), cohort_name)
         THEN upper(translate(id, '._', '--')) END;
