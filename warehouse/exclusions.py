"""Exclusions. The rules are stored, and the patients and samples that they match are recomputed when data changes."""

from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.measurements import parse_measurement
from methylhouse.warehouse.quoting import list_column_references, parse_condition, quote_literal
from methylhouse.warehouse.subjects import Subjects
from methylhouse.warehouse.variables import SAMPLE_COLUMNS

_ID_MATCHES_QUERY = """
    SELECT r.cohort, p.patient_id, NULL AS sample_id, r.id AS rule, r.reason
    FROM _store.exclusion_rules r
    JOIN _store.all_patients p ON p.cohort = r.cohort AND p.patient_id = _store.sample_key(r.cohort, r.id)
    UNION
    SELECT r.cohort, s.patient_id, s.sample_id, r.id, r.reason
    FROM _store.exclusion_rules r
    JOIN _store.all_samples s ON s.cohort = r.cohort AND s.sample_id = _store.sample_key(r.cohort, r.id)
    WHERE s.sample_id <> s.patient_id
    UNION
    SELECT r.cohort, a.patient_id, a.sample_id, r.id, r.reason
    FROM _store.exclusion_rules r
    JOIN _store.all_aliquots a ON a.cohort = r.cohort AND a.aliquot = r.id
    WHERE _store.sample_key(r.cohort, r.id) <> a.patient_id"""

_CONDITION_RULES_QUERY = """
    SELECT cohort, condition, reason FROM _store.exclusion_rules
    WHERE condition IS NOT NULL AND cohort IN (SELECT cohort FROM _store.all_patients)
      AND cohort = coalesce(?, cohort)"""


def apply_exclusion_rules(connection: Connection, only_cohort: str | None) -> None:
    """Recompute `_store.excluded` through a writable `connection`, for `only_cohort` or else for all cohorts.

    Every condition is evaluated with no exclusion in effect, so the order of the rules does not matter.

    Raises:
        UsageError: A stored condition cannot be evaluated on the current data.
    """
    connection.execute("DELETE FROM _store.excluded WHERE cohort = coalesce(?, cohort)", [only_cohort])
    if not connection.fetch_value("SELECT count(*) FROM _store.exclusion_rules"):
        return
    queries = [
        f"FROM ({_ID_MATCHES_QUERY}) WHERE cohort = {quote_literal(only_cohort)}" if only_cohort else _ID_MATCHES_QUERY
    ]
    for cohort, condition, reason in connection.fetch_rows(_CONDITION_RULES_QUERY, [only_cohort]):
        try:
            matches_query = _build_matches_query(connection, cohort, condition)
        except UsageError as error:
            raise UsageError(t"The exclusion {condition!r} of cohort {cohort} cannot be applied. {error}") from None
        rule_columns = f"{quote_literal(condition)}, {quote_literal(reason)}"
        queries.append(f"SELECT {quote_literal(cohort)}, *, {rule_columns} FROM ({matches_query})")
    connection.execute(f"CREATE TEMP TABLE rule_matches AS {' UNION '.join(queries)}")
    connection.execute("INSERT INTO _store.excluded FROM rule_matches; DROP TABLE rule_matches")


def _build_matches_query(connection: Connection, cohort: str, condition: str) -> str:
    """Build a query for the patient_id and sample_id that `condition` excludes.

    sample_id is NULL, which excludes the patient, if the condition uses no sample column and matches all their rows.
    """
    subjects = Subjects(connection, cohort)
    columns = list_column_references(parse_condition(condition))
    uses_sample_columns = any(column.lower() in SAMPLE_COLUMNS or parse_measurement(column) for column in columns)
    return f"""
        WITH matched AS (SELECT patient_id, sample_id FROM ({subjects.build_query(where=condition)})),
        unmatched AS (SELECT patient_id, sample_id FROM ({subjects.build_query()}) EXCEPT FROM matched)
        SELECT patient_id,
               if({uses_sample_columns} OR patient_id IN (SELECT patient_id FROM unmatched), sample_id, NULL)
        FROM matched WHERE sample_id IS NOT NULL OR NOT {uses_sample_columns}"""
