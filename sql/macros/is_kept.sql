-- Whether no exclusion matches this patient or sample. Either ID may be NULL.
CREATE MACRO _store.is_kept(cohort_name, patient, sample_name) AS
    NOT list_has_any(
        (SELECT coalesce(list(e.cohort || chr(31) || coalesce('s' || e.sample_id, 'p' || e.patient_id)), []) FROM _store.excluded e),
        [cohort_name || chr(31) || 'p' || patient, cohort_name || chr(31) || 's' || sample_name]);
