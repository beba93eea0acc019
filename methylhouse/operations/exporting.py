"""Export of a view, or of a matrix with one column per sample, to a file."""

import logging
import os
from dataclasses import replace
from pathlib import Path

import duckdb
lazy import pyarrow as pa

from methylhouse.warehouse import output
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.interrupts import create_interruptible_engine
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.quoting import (
    parse_condition,
    quote_identifier,
    quote_literal,
    quote_qualified_name,
    summarize_error,
)
from methylhouse.warehouse.resources import get_resources
from methylhouse.warehouse.runs import resolve_run_id
from methylhouse.warehouse.store import Store
lazy from methylhouse.analyses.framework.blocks import Block
lazy from methylhouse.ingest.changes import compute_checksum
lazy from methylhouse.operations.matrices import FEATURE_COLUMNS, MATRIX_ASSAYS, open_cohort_matrix
lazy from methylhouse.operations.workbooks import write_workbook
lazy from methylhouse.warehouse.matrices import convert_to_arrow

logger = logging.getLogger(__name__)

WORKBOOK_FORMAT = "xlsx"

_TEXT_WRITER_THREAD_BYTES = 500_000_000  # memory per thread that writes a matrix as text
_MAX_FORMULA_STRING_CHARS = 255  # Excel's limit on a string literal in a formula
_GENE_TABLE_CHECKSUMS_SQL = """
    SELECT DISTINCT regexp_extract(options, '"gene_table": "(\\w+)"', 1) AS checksum FROM _store.loads
    WHERE checksum <> '' """


def reject_source_overwrite(connection: Connection, target: Path) -> None:
    """Raise `UsageError` if `target` is a loaded file, as in `export patients -o patients.tsv`."""
    path = target.expanduser()
    if not path.is_file():
        return
    loaded_paths = map(Path, connection.fetch_column("SELECT DISTINCT path FROM _store.loads"))
    is_loaded = any(os.path.exists(loaded_path) and path.samefile(loaded_path) for loaded_path in loaded_paths)
    # A load records the checksum of its gene table, not the path. The warehouse itself must not be opened for hashing.
    table_checksums = connection.fetch_column(_GENE_TABLE_CHECKSUMS_SQL)
    if is_loaded or (
        table_checksums and not path.samefile(connection.path) and compute_checksum(path) in table_checksums
    ):
        raise UsageError(f"The warehouse was loaded from {target}, which would be overwritten. Name another file.")


def export_data(
    store: Store,
    name: str,
    path: Path,
    *,
    cohort: str | None,
    run: int | str | None,
    where: str | None,
    as_matrix: bool,
    text_mode: str,
) -> None:
    """Write the view or assay `name` to `path`. See `Warehouse.export` for the arguments."""
    if as_matrix and run is not None:
        raise UsageError(t"A matrix belongs to no run. Omit {Option('run')}.")
    format = WORKBOOK_FORMAT if path.suffix.lower() == f".{WORKBOOK_FORMAT}" else output.resolve_format(path)
    with store.open_snapshot(streaming=True) as connection:
        reject_source_overwrite(connection, path)
        try:
            if as_matrix:
                relation = _stream_matrix(connection, name, cohort, where, format)
            else:
                relation = _select_view(store, connection, name, cohort, run, where)
            with output.create_output_file(path, format, store.path) as temporary_path:
                write_table(name, relation, temporary_path, format, text_mode)
        except duckdb.Error as error:
            raise UsageError(f"Cannot export {name}: {summarize_error(error)}") from None
    logger.info("Exported %s to %s", name, path)


def write_table(name: str, relation: duckdb.DuckDBPyRelation, path: Path, format: str, text_mode: str) -> None:
    """Write `relation` to a new file. In a workbook, `name` names its sheet. `text_mode` applies to CSV and TSV."""
    if format == WORKBOOK_FORMAT:
        write_workbook({name: relation}, path)
        return
    if text_mode == "spreadsheet" and format in ("csv", "tsv"):
        relation = _quote_for_spreadsheet(relation)
    output.write_relation(relation, path, format, raw=text_mode != "guarded")


def list_public_views(store: Store) -> list[str]:
    """Return the schema-qualified name of each public view."""
    definitions = store.definitions.by_name.values()
    return [definition.name for definition in definitions if definition.kind == "VIEW" and definition.is_public]


def _select_view(
    store: Store, connection: Connection, name: str, cohort: str | None, run: int | str | None, where: str | None
) -> duckdb.DuckDBPyRelation:
    """Select rows of a public view. A view without a `cohort` column is filtered by the cohort of its `run_id`."""
    public_views = list_public_views(store)
    qualified_name = name.lower() if "." in name else f"main.{name.lower()}"
    if qualified_name not in public_views:
        raise UnknownNameError("view", name, [view.removeprefix("main.") for view in public_views])
    query = f"FROM {quote_qualified_name(qualified_name)}"
    conditions = [parse_condition(where)] if where else []
    columns = connection.engine.sql(query).columns
    if run is not None:
        if "run_id" not in columns:
            raise UsageError(t"The view {name} belongs to no run. Omit {Option('run')}.")
        conditions.append(f"run_id = {resolve_run_id(connection, run)}")
    if cohort is not None:
        connection.require_cohort(cohort)
        cohort_condition = f"cohort = {quote_literal(cohort)}"
        if "cohort" in columns:
            conditions.append(cohort_condition)
        elif "run_id" in columns:
            conditions.append(f"run_id IN (SELECT run_id FROM _store.studied_cohorts WHERE {cohort_condition})")
        else:
            raise UsageError(t"The view {name} belongs to no cohort. Omit {Option('cohort')}.")
    return connection.engine.sql(f"{query} WHERE {' AND '.join(conditions) or 'true'}")


def _stream_matrix(
    connection: Connection, assay_name: str, cohort: str | None, where: str | None, format: str
) -> duckdb.DuckDBPyRelation:
    """Stream an assay's values as they were loaded, one block of features at a time."""
    if assay_name not in MATRIX_ASSAYS:
        raise UnknownNameError("matrix", assay_name, MATRIX_ASSAYS)
    if cohort is None:
        raise UsageError(t"A matrix is exported for one cohort. Set {Option('cohort')}.")
    assay = MATRIX_ASSAYS[assay_name]
    matrix, sample_ids = open_cohort_matrix(connection, assay, cohort, where, as_loaded=True)
    sample_fields = [(sample_id, pa.float32()) for sample_id in sample_ids]
    schema = pa.schema([(FEATURE_COLUMNS[assay.feature_type], pa.string()), *sample_fields])

    def convert_block(block: Block) -> pa.RecordBatch:
        row_count = len(block.features)
        values = convert_to_arrow(block.values.T)
        columns = (values.slice(index * row_count, row_count) for index in range(len(sample_ids)))
        return pa.record_batch([pa.array(block.features, pa.string()), *columns], schema=schema)

    with replace(get_resources(), scheduler=None).set_as_current():
        batches = pa.RecordBatchReader.from_batches(schema, matrix.stream_blocks(convert_block))
    # `connection` reads blocks while the rows are written, so the writer needs a separate engine. More threads format
    # text faster, but for Parquet each would only buffer its own row group.
    thread_count = 1 if format == "parquet" else get_resources().get_thread_count(_TEXT_WRITER_THREAD_BYTES)
    return create_interruptible_engine({"threads": thread_count}).from_arrow(batches)


def _quote_for_spreadsheet(relation: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    """Write each string as `="text"`, so that a spreadsheet parses neither 007 as a number nor MARCH1 as a date."""
    projections = []
    for name, column_type in zip(relation.columns, relation.types, strict=True):
        column = expression = quote_identifier(name)
        if str(column_type) == "VARCHAR":
            expression = f"""CASE
                WHEN length({column}) <= {_MAX_FORMULA_STRING_CHARS} THEN '="' || replace({column}, '"', '""') || '"'
                WHEN regexp_matches({column}, {quote_literal(output.FORMULA_PATTERN)}) THEN '''' || {column}
                ELSE {column} END"""
        projections.append(f"{expression} AS {quote_identifier('=' + column)}")
    return relation.project(", ".join(projections))
