"""Read-only SQL queries."""

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb
lazy import pandas as pd
lazy import pyarrow as pa

from methylhouse.api.connections import ConnectionManager
from methylhouse.api.genes import ALL_GENES_SQL
from methylhouse.api.results import NameSuggestion
from methylhouse.warehouse.connection import Connection, Parameters
from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.quoting import summarize_error
lazy from methylhouse.ingest.frames import convert_frame
lazy from methylhouse.operations.exporting import reject_source_overwrite
lazy from methylhouse.warehouse.output import create_output_file, resolve_format, write_relation

type Frames = Mapping[str, pd.DataFrame | pa.Table]

# A read-only connection still permits these statements, which write to other files or detach the warehouse.
_FORBIDDEN_STATEMENT_TYPES = {"COPY", "COPY_DATABASE", "EXPORT", "ATTACH", "DETACH"}
_VALID_NAMES_SQL = {
    "cohort": "SELECT cohort FROM main.loads WHERE cohort IS NOT NULL",
    "gene": ALL_GENES_SQL,
    "endpoint": "SELECT DISTINCT endpoint FROM main.survival",
    "attribute": "SELECT DISTINCT attribute FROM _store.cells",
}
_LITERAL_BODY = "(?:[^']|'')*"
# Matches `column = 'a'` and `column IN ('a', 'b'`. The groups are the column and the literals.
_COMPARISON_PATTERN = rf"(?i)\b({'|'.join(_VALID_NAMES_SQL)})\s*(?:=|IN\s*\()((?:\s*'{_LITERAL_BODY}'(?:\s*,)?)+)"


@contextmanager
def open_relation(
    connections: ConnectionManager, query: str, parameters: Parameters = (), frames: Frames | None = None
) -> Iterator[duckdb.DuckDBPyRelation]:
    """Yield `query` as a relation, with `frames` as tables. A DuckDB error inside the block becomes a `UsageError`."""
    engine = connections.get_snapshot().engine
    try:
        statements = engine.extract_statements(query)
        if not statements or any(statement.type.name in _FORBIDDEN_STATEMENT_TYPES for statement in statements):
            raise UsageError(
                "The query must be a statement that only reads. To write its result to a file, name an output file "
                "for `methylhouse sql`, or use `methylhouse export` or `Warehouse.save`."
            )
        with connections.resources.apply_limits(), ExitStack() as registrations:
            for name, frame in (frames or {}).items():
                engine.register(name, _convert_joined_frame(connections, name, frame))
                registrations.callback(engine.unregister, name)
            relation = engine.sql(query, params=parameters or None)
            yield engine.sql("SELECT 'done' AS result") if relation is None else relation
    except duckdb.Error as error:
        message = summarize_error(error)
        if "read-only" in message:
            message = "Queries open the warehouse read-only. Change it with ingest, exclude, split or drop."
        raise UsageError(message) from None


def _convert_joined_frame(connections: ConnectionManager, name: str, frame: object) -> pa.Table:
    # The snapshot is shared, so a frame that shadowed a view would also change other calls.
    if f"main.{name.lower()}" in connections.store.definitions.by_name:
        raise UsageError(f"The warehouse has a view named {name}. Give the frame another name.")
    if isinstance(frame, pa.Table):
        return frame
    if not isinstance(frame, pd.DataFrame):
        raise UsageError(f"The frame {name} must be a DataFrame or an Arrow table, not {type(frame).__name__}.")
    return convert_frame(frame, unnamed_index="index")


def save_query(connections: ConnectionManager, query: str, path: Path, format: str | None, *, raw: bool) -> None:
    """Write the result of `query` to `path`. See `Warehouse.save`."""
    reject_source_overwrite(connections.get_snapshot(), path)
    format = resolve_format(path, format)
    with (
        create_output_file(path, format, connections.store.path) as temporary_path,
        open_relation(connections, query) as relation,
    ):
        write_relation(relation, temporary_path, format, raw=raw)


def suggest_names(connections: ConnectionManager, query: str) -> list[NameSuggestion]:
    """Find the string literals in `query` that name no cohort, gene, endpoint or attribute of the warehouse."""
    return [
        suggestion
        for column, literals in re.findall(_COMPARISON_PATTERN, query)
        for suggestion in _find_unknown_names(connections.get_snapshot(), column.lower(), literals)
    ]


def _find_unknown_names(connection: Connection, column: str, literals: str) -> Iterator[NameSuggestion]:
    valid_names = set(connection.fetch_column(_VALID_NAMES_SQL[column]))
    for literal in re.findall(f"'({_LITERAL_BODY})'", literals):
        name = literal.replace("''", "'")
        if name in valid_names:
            continue
        stored_name = None
        if column == "gene":
            stored_name = connection.fetch_value("SELECT symbol FROM _store.gene_keys WHERE key = upper(?)", [name])
        yield NameSuggestion(UnknownNameError(column, name, valid_names), stored_name)
