"""Pages of result tables and of queries, and the schema that describes them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import duckdb

from methylhouse.warehouse.connection import CATALOG_ALIAS, Connection
from methylhouse.warehouse.errors import UnknownNameError
from methylhouse.warehouse.quoting import parse_condition, quote_identifier, quote_literal
from methylhouse.warehouse.runs import StoredRun
from methylhouse.warehouse.subjects import Subjects
from methylhouse.warehouse.tables import COHORT_COLUMN

PAGE_ROW_COUNT = 50
_MAX_CELL_CHARACTERS = 1000
_NUMERIC_TYPE_SUFFIXES = ("int", "integer", "float", "double", "decimal")
_SHARED_RUN_VIEWS = ("scores", "metrics", "diagnostics")
_CACHE_TABLE = "temp.result_rows"
_VIEWS_SQL = """
    SELECT if(v.schema_name = 'main', '', v.schema_name || '.') || view_name, coalesce(v.comment, ''),
           list((column_name, lower(data_type), coalesce(c.comment, '')) ORDER BY column_index)
    FROM duckdb_views() v JOIN duckdb_columns() c ON c.table_oid = v.view_oid AND c.database_oid = v.database_oid
    WHERE v.database_name = ? AND v.schema_name <> '_store' AND NOT v.internal
    GROUP BY v.schema_name, view_name, v.comment ORDER BY v.schema_name <> 'main', 1"""


class ColumnInfo(NamedTuple):
    """A column's name, lowercase DuckDB type and description."""

    name: str
    type: str
    comment: str = ""

    @property
    def is_numeric(self) -> bool:
        """Whether the column holds numbers."""
        return self.type.partition("(")[0].endswith(_NUMERIC_TYPE_SUFFIXES)


class ViewInfo(NamedTuple):
    """A public view. `name` is qualified by its schema, unless that is `main`."""

    name: str
    comment: str
    columns: Sequence[ColumnInfo]


@dataclass(frozen=True, kw_only=True)
class PageRequest:
    """The rows to read from a result table.

    Attributes:
        text: Keeps the rows that contain it in a text column, in any case.
        condition: A SQL condition on the table's columns.
        where: A condition on variables. It selects samples or patients, if the table has a column of them.
        sort: The column to sort by; by default `p`, if the table has it. Missing values always come last.
        descending: Whether the largest values come first.
        page: The 1-based number of a page of 50 rows. A number beyond the last page gives that page.
    """

    text: str | None = None
    condition: str | None = None
    where: str | None = None
    sort: str | None = None
    descending: bool = False
    page: int = 1


@dataclass(frozen=True, kw_only=True)
class TablePage:
    """Consecutive rows of a result.

    Attributes:
        columns: The result's columns.
        rows: The rows of this page.
        offset: The number of rows before them.
        row_count: The number of rows of the whole result, or None if it was truncated without counting.
        sort: The column that it is sorted by, if that is known.
        sql: The query of the whole result.
        comment: The description of the table.
        cohort: The cohort of its samples, if it has just one.
    """

    columns: Sequence[ColumnInfo]
    rows: Sequence[tuple[Any, ...]]
    offset: int = 0
    row_count: int | None
    sort: str | None = None
    sql: str
    comment: str = ""
    cohort: str | None = None


class TableReader:
    """Reads pages of the result tables of one snapshot.

    A public view may join annotation to every row, so the table in use is kept in a temporary table.

    Attributes:
        connection: The snapshot.
    """

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._cached_table: tuple[int, str] | None = None

    @cached_property
    def views(self) -> dict[str, ViewInfo]:
        """The public views by name, those of the schema `main` first."""
        rows = self.connection.fetch_rows(_VIEWS_SQL, [CATALOG_ALIAS])
        return {name: ViewInfo(name, text, [ColumnInfo(*entry) for entry in columns]) for name, text, columns in rows}

    def select_run_views(self, run: StoredRun) -> dict[str, ViewInfo]:
        """Return the views that can hold rows of `run`, by unqualified name."""
        prefix = f"{run.analysis}."
        own_views = {name.removeprefix(prefix): view for name, view in self.views.items() if name.startswith(prefix)}
        return own_views | {name: self.views[name] for name in _SHARED_RUN_VIEWS if name not in own_views}

    def read_page(self, run: StoredRun, table: str, request: PageRequest) -> TablePage:
        """Read the page of the rows of `run` in `table` that `request` describes.

        Raises:
            UnknownNameError: There is no such table, or no such column to sort by.
        """
        views = self.select_run_views(run)
        if table not in views:
            raise UnknownNameError(f"table of {run.analysis}", table, views)
        view = views[table]
        columns = [column for column in view.columns if column.name != "run_id"]
        names = [column.name for column in columns]
        if request.sort is not None and request.sort not in names:
            raise UnknownNameError(f"column of {view.name}", request.sort, names)
        run_sql = f"SELECT * EXCLUDE (run_id) FROM {view.name}\nWHERE run_id = {run.run_id}"
        if self._cached_table != (run.run_id, view.name):
            initial_order = "ORDER BY p, COLUMNS(* EXCLUDE (run_id))" if "p" in names else ""
            self.connection.execute(f"CREATE OR REPLACE TEMP TABLE {_CACHE_TABLE} AS {run_sql} {initial_order}")
            self._cached_table = run.run_id, view.name

        conditions = "".join(f"\n  AND {condition}" for condition in _build_conditions(run, columns, request))
        source = f"FROM {_CACHE_TABLE} WHERE true {conditions}"
        row_count = self.connection.fetch_value(f"SELECT count(*) {source}")
        last_page = max(math.ceil(row_count / PAGE_ROW_COUNT), 1)
        offset = (min(max(request.page, 1), last_page) - 1) * PAGE_ROW_COUNT
        sort = request.sort or ("p" if "p" in names else None)
        sort_keys = [f"{quote_identifier(sort)}{' DESC' if request.descending else ''}"] if sort else []
        # rowid breaks ties, so that each row is on exactly one page. Only the keys are sorted, and not whole rows.
        order = ", ".join([*sort_keys, "rowid"])
        rows = self.connection.fetch_rows(
            f"""FROM {_CACHE_TABLE}
                WHERE rowid IN (SELECT rowid {source} ORDER BY {order} LIMIT {PAGE_ROW_COUNT} OFFSET {offset})
                ORDER BY {order}"""
        )
        return TablePage(
            columns=columns,
            rows=rows,
            offset=offset,
            row_count=row_count,
            sort=sort,
            sql="\nORDER BY ".join([run_sql + conditions, *sort_keys]),
            comment=view.comment,
            cohort=run.cohort,
        )


def _build_conditions(run: StoredRun, columns: Sequence[ColumnInfo], request: PageRequest) -> Iterator[str]:
    if request.text:
        cells = [quote_identifier(column.name) for column in columns if column.type.startswith("varchar")]
        matches = [f"contains(lower({cell}::VARCHAR), lower({quote_literal(request.text)}))" for cell in cells]
        yield f"({' OR '.join(matches) or 'false'})"
    if request.condition:
        yield parse_condition(request.condition)
    names = [column.name for column in columns]
    if request.where and (id_column := next((name for name in ("sample_id", "patient_id") if name in names), None)):
        is_pooled = bool(run.requested_cohorts) and COHORT_COLUMN in names
        matches = []
        for cohort in run.used_cohorts if is_pooled else [run.cohort]:
            subjects_sql = Subjects(run.connection, cohort).build_query(where=request.where)
            match = f"{id_column} IN (SELECT {id_column} FROM ({subjects_sql}))"
            matches.append(f"{COHORT_COLUMN} = {quote_literal(cohort)} AND {match}" if is_pooled else match)
        yield f"({' OR '.join(matches)})"


def read_query_page(relation: duckdb.DuckDBPyRelation, query: str, max_rows: int) -> TablePage:
    """Read the first `max_rows` rows of `relation` as text. Cells are truncated, which bounds the page's size."""
    columns = [
        ColumnInfo(name, str(column_type).lower())
        for name, column_type in zip(relation.columns, relation.types, strict=True)
    ]
    cells = [
        f"if(length(#{position}::VARCHAR) > {_MAX_CELL_CHARACTERS}, "
        f"left(#{position}::VARCHAR, {_MAX_CELL_CHARACTERS}) || '…', #{position}::VARCHAR)"
        for position in range(1, len(columns) + 1)
    ]
    rows = relation.limit(max_rows + 1).project(", ".join(cells)).fetchall()
    row_count = len(rows) if len(rows) <= max_rows else None
    return TablePage(columns=columns, rows=rows[:max_rows], row_count=row_count, sql=query)
