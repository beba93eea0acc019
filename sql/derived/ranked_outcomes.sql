-- One row per patient, endpoint and source. `used` marks the one in effect. Within a source, an event outranks a later
-- visit. A contact-only record extends follow-up only if another record shows the patient as event-free.
CREATE TABLE _store.ranked_outcomes AS
WITH outcome_records AS (
    SELECT r.*, o.* EXCLUDE (load_id, record),
           max(o.event) FILTER (NOT o.contact_only) OVER (PARTITION BY r.cohort, r.patient_id, o.endpoint) AS recorded_event
    FROM _store.outcomes o
    JOIN _store.ranked_records r USING (load_id, record)
),
source_outcomes AS (
    FROM outcome_records
    WHERE problem IS NULL AND (NOT contact_only OR recorded_event = 0)
    QUALIFY row_number() OVER (
        PARTITION BY load_id, patient_id, endpoint ORDER BY event DESC, if(event = 1, days, -days)) = 1
)
SELECT cohort, patient_id, endpoint, days, event, source, contact_only,
       row_number() OVER (
           PARTITION BY cohort, patient_id, endpoint
           ORDER BY priority DESC, curation DESC, followed DESC, event DESC, rank) = 1 AS used
FROM source_outcomes;
