"""User-defined splits. An assigned patient never changes part, and each commit assigns the new patients."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import duckdb

from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.quoting import quote_identifier, summarize_error
from methylhouse.warehouse.subjects import Subjects

_RULES_QUERY = """
    SELECT cohort, split, fraction, stratify, seed, query FROM _store.split_rules
    WHERE cohort IN (SELECT cohort FROM _store.all_patients) AND (cohort = coalesce(?, cohort) OR query IS NOT NULL)
    ORDER BY rowid"""
_MEMBERS_QUERY = "SELECT patient_id, part FROM _store.split_members WHERE cohort = ? AND split = ?"


def assign_new_patients(connection: Connection, only_cohort: str | None) -> None:
    """Add the unassigned patients of every split to `_store.split_members`, through a writable `connection`.

    With `only_cohort`, other cohorts' splits are skipped, except those by a query, which may read any cohort.

    Raises:
        UsageError: A stored rule cannot be evaluated on the current data.
    """
    for cohort, split, fraction, stratify, seed, query in connection.fetch_rows(_RULES_QUERY, [only_cohort]):
        existing_parts: dict[str, str] = dict(connection.fetch_rows(_MEMBERS_QUERY, [cohort, split]))
        try:
            if query:
                parts = _assign_by_query(connection, cohort, query)
            else:
                parts = _assign_by_fraction(connection, cohort, fraction, stratify, seed, existing_parts)
        except UsageError as error:
            raise UsageError(t"The split {split} of cohort {cohort} cannot be applied. {error}") from None
        new_parts = {patient_id: part for patient_id, part in parts.items() if patient_id not in existing_parts}
        if new_parts:
            connection.execute(
                "INSERT INTO _store.split_members SELECT ?, ?, unnest(?), unnest(?)",
                [cohort, split, list(new_parts), list(new_parts.values())],
            )


def _assign_by_fraction(
    connection: Connection,
    cohort: str,
    fraction: float,
    stratify: list[str],
    seed: int,
    existing_parts: Mapping[str, str],
) -> dict[str, str]:
    """Assign patients in the order of a seeded hash, keeping each stratum's training share nearest to `fraction`."""
    stratum_sql = ", ".join(f"{quote_identifier(column)}::VARCHAR" for column in stratify) or "''"
    patients = connection.fetch_rows(
        f"""SELECT patient_id,
                   arg_min([{stratum_sql}]::VARCHAR, (tissue IS DISTINCT FROM 'tumor', sample_id)) AS stratum
            FROM ({Subjects(connection, cohort).build_query(stratify)}) GROUP BY patient_id
            ORDER BY stratum, md5(? || ':' || patient_id)""",
        [str(seed)],
    )
    # The expected minus the actual number of training patients, by stratum. The key None is the whole cohort.
    deficits: defaultdict[str | None, float] = defaultdict(float)
    parts = {}
    for patient_id, stratum in sorted(patients, key=lambda row: row[0] not in existing_parts):
        stratum_deficit = deficits[stratum] + fraction
        should_train = stratum_deficit >= 1 or (stratum_deficit > 0 and deficits[None] + fraction >= 0.5)
        parts[patient_id] = existing_parts.get(patient_id, "train" if should_train else "test")
        for key in (stratum, None):
            deficits[key] = round(deficits[key] + fraction - int(parts[patient_id] == "train"), 9)
    return parts


def _assign_by_query(connection: Connection, cohort: str, query: str) -> dict[str, str]:
    try:
        statements = connection.engine.extract_statements(query)
        if len(statements) != 1 or statements[0].type != duckdb.StatementType.SELECT:
            raise UsageError("Its query must be one SELECT that returns patient_id and part.")
        assignments = connection.fetch_rows(
            f"""SELECT DISTINCT p.patient_id, q.part::VARCHAR FROM (\n{query.strip().rstrip(";")}\n) q
                JOIN main.patients p ON p.patient_id = _store.patient_key($1, q.patient_id::VARCHAR)
                WHERE p.cohort = $1 AND q.part IS NOT NULL ORDER BY ALL""",
            [cohort],
        )
    except duckdb.Error as error:
        raise UsageError(f"Its query must return patient_id and part: {summarize_error(error)}") from None
    parts = dict(assignments)
    if len(parts) < len(assignments):
        [(patient_id, part_count)] = Counter(patient_id for patient_id, _ in assignments).most_common(1)
        raise UsageError(f"Its query assigns patient {patient_id} to {part_count} parts.")
    return parts
