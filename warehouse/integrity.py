"""Integrity checks: block checksums, orphaned rows, matrix invariants, and views that fail to bind."""

from collections.abc import Iterator
from typing import NamedTuple

import duckdb

from methylhouse.warehouse.assays import ASSAYS
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.definitions import Definitions
from methylhouse.warehouse.quoting import quote_literal, quote_qualified_name, summarize_error

_PARENT_TABLES = frozendict(load_id="_store.loads", run_id="_store.runs", batch_id="_store.batches")

# DuckDB orders NaN above infinity, so the upper bound also detects NaN in an assay without a range.
_VALUE_RANGE_CASES = " ".join(
    f"WHEN {quote_literal(assay.name)} "
    f"THEN list_min(vals) < {assay.value_range[0]} OR list_max(vals) > {assay.value_range[1]}"
    for assay in ASSAYS.values()
    if assay.value_range
)

# Each violation, with a FROM clause that returns its instances.
_VIOLATIONS = {
    "batches that no sample uses": "_store.batches ANTI JOIN _store.aliquots USING (batch_id)",
    "batches with missing or misnumbered rows": """
        _store.batches b LEFT JOIN (
            SELECT batch_id, count(*) AS row_count, min(row_id) AS min_row_id, max(row_id) AS max_row_id
            FROM _store.matrix GROUP BY batch_id
        ) m USING (batch_id)
        WHERE (m.row_count, m.min_row_id, m.max_row_id)
              IS DISTINCT FROM (b.n_rows, b.first_row, b.first_row + b.n_rows - 1)""",
    "matrix rows of the wrong width, with a NaN, or with a value outside the assay's range": f"""
        _store.matrix m JOIN _store.batches b USING (batch_id)
        WHERE len(vals) <> b.width OR CASE assay {_VALUE_RANGE_CASES} ELSE list_max(vals) > 'inf'::FLOAT END""",
    "samples outside their batch": """
        _store.aliquots JOIN _store.batches USING (batch_id) WHERE NOT coalesce(position BETWEEN 1 AND width, false)""",
    "batch positions that several samples share": """
        (SELECT 1 FROM _store.aliquots WHERE batch_id NOT NULL GROUP BY batch_id, position HAVING count(*) > 1)""",
    "segments of no sample": "_store.segments ANTI JOIN _store.aliquots USING (load_id, item)",
    "mutations of no sample": "_store.variants ANTI JOIN _store.aliquots USING (load_id, item)",
}


class _IntegrityCheck(NamedTuple):
    """A query about `subject`. It counts instances of `violation` or, if that is None, only has to succeed."""

    subject: str
    query: str
    violation: str | None = None


def find_damage(connection: Connection, definitions: Definitions) -> list[str]:
    """Read every table of `connection` in full, and bind every public view of `definitions`.

    Returns:
        One sentence per problem.
    """
    problems = []
    try:
        for check in _generate_checks(connection, definitions):
            try:
                count = connection.fetch_value(check.query)
            except (duckdb.BinderException, duckdb.CatalogException, duckdb.ConversionException) as error:
                problems.append(f"Cannot check {check.subject}: {summarize_error(error)}")
            else:
                if check.violation and count:
                    problems.append(f"{count:,} {check.violation}.")
    except duckdb.Error as error:
        problems.append(f"The file cannot be read in full: {summarize_error(error)}")
    return problems


def _generate_checks(connection: Connection, definitions: Definitions) -> Iterator[_IntegrityCheck]:
    for table, quoted_table in connection.list_tables().items():
        # DuckDB verifies a block's checksum when it reads the block, and hashing makes it read every column.
        yield _IntegrityCheck(table, f"SELECT bit_xor(hash(COLUMNS(*))) FROM {quoted_table}")
        if table.startswith("_store."):
            for key in sorted(_PARENT_TABLES.keys() & connection.engine.sql(f"FROM {quoted_table}").columns):
                orphans = f"{quoted_table} ANTI JOIN {_PARENT_TABLES[key]} parent USING ({key}) WHERE {key} NOT NULL"
                violation = f"rows of {table} that belong to no {key.removesuffix('_id')}"
                yield _IntegrityCheck(table, f"SELECT count(*) FROM {orphans}", violation)
    for violation, from_clause in _VIOLATIONS.items():
        yield _IntegrityCheck(violation, f"SELECT count(*) FROM {from_clause}", violation)
    for definition in definitions:
        if definition.kind == "VIEW" and definition.is_public:
            yield _IntegrityCheck(definition.name, f"FROM {quote_qualified_name(definition.name)} LIMIT 0")
