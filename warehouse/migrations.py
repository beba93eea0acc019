"""The numbered scripts in sql/migrations, which change stored tables."""

import re
from dataclasses import dataclass
from pathlib import Path

import duckdb

from methylhouse.warehouse.definitions import SQL_DIRECTORY
from methylhouse.warehouse.quoting import normalize_sql, quote_literal

_WRITE_TARGET_PATTERN = r"\b(?:table(?: if exists)?|update|into|delete from|truncate|on(?: column)?) (_store\.\w+)"


@dataclass(frozen=True)
class MigrationStatement:
    """One statement of a migration.

    Attributes:
        sql: Its text.
        target: The table that it creates, modifies or drops, if any.
    """

    sql: str
    target: str | None


def list_migrations() -> dict[int, Path]:
    """Return the migration scripts by format version, in ascending order."""
    return {int(path.name.split("_")[0]): path for path in sorted((SQL_DIRECTORY / "migrations").glob("*.sql"))}


def read_pending_statements(format_version: int) -> list[MigrationStatement]:
    """Return the statements that bring a file of `format_version` to the latest format and record that they ran."""
    statements = []
    with duckdb.connect(config={"threads": 1}) as parser:
        for version, path in list_migrations().items():
            if version > format_version:
                statements += [parsed.query for parsed in parser.extract_statements(path.read_text(encoding="utf-8"))]
                statements.append(f"INSERT INTO _store.migrations VALUES ({version}, {quote_literal(path.stem)})")
    return [MigrationStatement(sql, _find_write_target(sql)) for sql in statements]


def _find_write_target(sql: str) -> str | None:
    match = re.search(_WRITE_TARGET_PATTERN, normalize_sql(sql).replace('"', "").lower())
    return match[1] if match else None
