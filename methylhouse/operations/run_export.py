"""Export of all tables of one run, to a directory or a workbook."""

import logging
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import duckdb

from methylhouse.operations.exporting import WORKBOOK_FORMAT, list_public_views, reject_source_overwrite, write_table
from methylhouse.warehouse import output
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.quoting import quote_qualified_name, summarize_error
from methylhouse.warehouse.runs import StoredRun
from methylhouse.warehouse.store import Store
lazy from methylhouse.operations.workbooks import write_workbook

logger = logging.getLogger(__name__)

_DIRECTORY_FORMATS = ("tsv", "csv", "json", "parquet")
_RUN_COLUMNS_SQL = """
    SELECT schema_name || '.' || table_name AS view, column_name AS "column", comment AS description
    FROM duckdb_columns() WHERE database_name = current_database() AND list_contains(?, view)
    ORDER BY schema_name = 'main', table_name, column_index"""


def export_run(store: Store, run_key: int | str, path: Path | None, file_format: str | None, text_mode: str) -> Path:
    """Write the tables of the run `run_key`, and return the output's absolute path. See `Warehouse.export_run`."""
    with store.open_snapshot(streaming=True) as connection:
        run = StoredRun(connection, run_key)
        default_suffix = f".{WORKBOOK_FORMAT}" if file_format == WORKBOOK_FORMAT else ""
        path = path or Path(run.file_stem + default_suffix)
        file_format = _resolve_run_format(path, file_format)
        try:
            relations = _select_run_tables(store, run)
            if file_format == WORKBOOK_FORMAT:
                reject_source_overwrite(connection, path)
                with output.create_output_file(path, file_format, store.path) as temporary_path:
                    write_workbook(relations, temporary_path)
            else:
                _write_directory(connection, relations, path, file_format, text_mode)
        except duckdb.Error as error:
            raise UsageError(f"Cannot export run {run.run_id}: {summarize_error(error)}") from None
    logger.info("Exported run %d to %s", run.run_id, path)
    return path.expanduser().resolve()


def _resolve_run_format(path: Path, requested_format: str | None) -> str:
    suffix = path.name.lower().removesuffix(".gz").rpartition(".")[2] if path.suffix else ""
    file_format = requested_format or (suffix if suffix == WORKBOOK_FORMAT else _DIRECTORY_FORMATS[0])
    if file_format not in (valid_formats := (*_DIRECTORY_FORMATS, WORKBOOK_FORMAT)):
        raise UnknownNameError("format", file_format, valid_formats)
    if suffix in (*output.FORMATS, "xls") or (suffix == WORKBOOK_FORMAT) != (file_format == WORKBOOK_FORMAT):
        raise UsageError(
            t"A run has several tables, so {path} cannot hold it as {file_format}. Name a file that ends in .xlsx, or "
            t"a directory with {Option('format')} {', '.join(_DIRECTORY_FORMATS)}."
        )
    return file_format


def _select_run_tables(store: Store, run: StoredRun) -> dict[str, duckdb.DuckDBPyRelation]:
    """Select the run's rows by table name: `runs`, the analysis's tables, the shared ones, then `columns`.

    A shared view in which the run has no row is omitted. A table of the analysis is kept, since "none" is a result.
    """
    engine = run.connection.engine
    candidates = [view for view in list_public_views(store) if view.partition(".")[0] in (run.analysis, "main")]
    columns = run.connection.fetch_rows(_RUN_COLUMNS_SQL, [candidates])
    views = [view for view, column, _ in columns if column == "run_id"]
    relations, names_by_view = {}, {}
    for view in sorted(views, key=lambda view: view != "main.runs"):
        schema, _, name = view.partition(".")
        relation = engine.sql(f"FROM {quote_qualified_name(view)} WHERE run_id = {run.run_id}")
        if schema != "main" or relation.limit(1).fetchall():
            names_by_view[view] = f"{schema}_{name}" if name in relations or name == "columns" else name
            relations[names_by_view[view]] = relation
    descriptions = [(names_by_view[view], *rest) for view, *rest in columns if view in names_by_view]
    relations["columns"] = engine.sql(
        'SELECT unnest(?) AS "table", unnest(?) AS "column", unnest(?::VARCHAR[]) AS description',
        params=[list(values) for values in zip(*descriptions, strict=True)],
    )
    return relations


def _write_directory(
    connection: Connection,
    relations: Mapping[str, duckdb.DuckDBPyRelation],
    directory: Path,
    file_format: str,
    text_mode: str,
) -> None:
    """Write a file per relation. No existing file is replaced unless all were written."""
    output.create_output_directory(directory)
    with ExitStack() as stack:
        for name, relation in relations.items():
            path = directory / f"{name}.{file_format}"
            reject_source_overwrite(connection, path)
            temporary_path = stack.enter_context(output.create_output_file(path, file_format, connection.path))
            write_table(name, relation, temporary_path, file_format, text_mode)
