-- The normalized sample ID: a barcode up to its sample type code, or any other ID unchanged.
CREATE MACRO _store.sample_key(cohort_name, id) AS
    coalesce(regexp_extract(_store.barcode(cohort_name, id), '^(\w+-){2}\w+.{0,3}'), id);
