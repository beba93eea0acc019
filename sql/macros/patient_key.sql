-- The normalized patient ID: a barcode up to its participant code, or any other ID unchanged.
CREATE MACRO _store.patient_key(cohort_name, id) AS
    coalesce(regexp_extract(_store.barcode(cohort_name, id), '^(\w+-){2}\w+'), id);
