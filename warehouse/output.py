"""Writing query results to files."""

import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.file_types import check_output_target
from methylhouse.warehouse.permissions import copy_permissions, is_writable, restrict_permissions
from methylhouse.warehouse.quoting import quote_identifier, quote_literal
from methylhouse.warehouse.resources import get_resources

FORMATS = ("csv", "tsv", "json", "parquet", "bed")

_BED_NAME_COLUMNS = ("genes", "feature", "probe_id", "sample_id", "gene", "region")  # in order of preference

# A Parquet row group is buffered in memory, so a wide table gets fewer rows per group than DuckDB's default.
_MAX_ROW_GROUP_ROWS = 122_880
_MAX_ROW_GROUP_CELLS = 40_000_000
_BYTES_PER_CELL = 50

# Text that a spreadsheet would evaluate. A single sign (a strand, an allele) and a plain number do not match.
FORMULA_PATTERN = r"^(?:[=@\t\r]|[-+].*[^-+\d.eE])|^[-+][\d.eE]*[\d.][-+]"


def resolve_format(path: Path, requested_format: str | None = None) -> str:
    """Return `requested_format` or, without one, the suffix of `path` before any `.gz`.

    Raises:
        UnknownNameError: The format is not in `FORMATS`.
    """
    file_format = requested_format or path.name.lower().removesuffix(".gz").rpartition(".")[2]
    if file_format not in FORMATS:
        raise UnknownNameError("format", file_format, FORMATS)
    return file_format


def write_relation(relation: duckdb.DuckDBPyRelation, target: Path, file_format: str, *, raw: bool = False) -> None:
    """Write a query result to a file.

    Args:
        relation: The result.
        target: The file to create.
        file_format: One of `FORMATS`.
        raw: Do not prefix an apostrophe to CSV or TSV text that matches `FORMULA_PATTERN`.
    """
    if file_format == "parquet":
        max_cells = min(_MAX_ROW_GROUP_CELLS, (get_resources().memory or sys.maxsize) // _BYTES_PER_CELL)
        row_group_size = min(_MAX_ROW_GROUP_ROWS, 1 + max_cells // len(relation.columns))
        relation.to_parquet(str(target), row_group_size=row_group_size)
    elif file_format == "json":
        relation.query("result", f"COPY result TO {quote_literal(str(target))} (FORMAT json, ARRAY true)")
    elif file_format == "bed":
        _select_bed_columns(relation).to_csv(str(target), sep="\t", header=False)
    else:
        if not raw:
            relation = _escape_formulas(relation)
        relation.to_csv(str(target), sep="," if file_format == "csv" else "\t", header=True)


def _select_bed_columns(relation: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    """Convert 1-based inclusive intervals, or positions, to sorted BED intervals with a name."""
    columns = set(relation.columns)
    start, end = ("start", '"end"') if {"start", "end"} <= columns else ("pos", "pos")
    if not {"chrom", start} <= columns:
        raise UsageError("A BED file needs the column chrom, with start and end or with pos. Choose another format.")
    names = [f"{name}::VARCHAR" for name in _BED_NAME_COLUMNS if name in columns]
    name = rf"""regexp_replace(coalesce({", ".join([*names, "'.'"])}), '[\s"#]|^[=@+-]', '_', 'g')"""
    return (
        relation.filter(f"chrom IS NOT NULL AND {start} IS NOT NULL")
        .project(f"chrom, {start} - 1 AS first_pos, {end} AS last_pos, {name} AS name")
        .order("chrom, first_pos, last_pos")
    )


def _escape_formulas(relation: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    select_list = []
    for position, (name, column_type) in enumerate(zip(relation.columns, relation.types, strict=True), 1):
        value = f"#{position}"
        if str(column_type) == "VARCHAR":
            value = f"if(regexp_matches({value}, {quote_literal(FORMULA_PATTERN)}), '''' || {value}, {value})"
        header = f"'{name}" if re.search(FORMULA_PATTERN, name) else name
        select_list.append(f"{value} AS {quote_identifier(header)}")
    return relation.project(", ".join(select_list))


def create_output_directory(directory: Path) -> None:
    """Create `directory` and its parents, unless it exists.

    Raises:
        UsageError: It cannot be created, or a file has its name.
    """
    try:
        directory.expanduser().mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot create the directory {directory}: {error.strerror}.") from None


@contextmanager
def create_output_file(target: Path, file_type: str, warehouse_path: Path) -> Iterator[Path]:
    """Yield a path in a private directory. The file there is renamed to `target` if the block succeeds.

    Args:
        target: The output's path.
        file_type: The type of the output, as in `check_output_target`.
        warehouse_path: The warehouse. The output is readable by no user who cannot read it.

    Raises:
        UsageError: `target` must not be overwritten, or cannot be written.
    """
    target = target.expanduser().resolve()
    check_output_target(target, file_type, warehouse_path)
    if not is_writable(target.parent) or (target.exists() and not target.is_file()):
        raise UsageError(f"Cannot write {target}: it is not a regular file, or its directory is missing or read-only.")
    try:
        with tempfile.TemporaryDirectory(prefix=".", suffix=f".{target.name}", dir=target.parent) as directory:
            temporary_path = Path(directory, target.name)
            yield temporary_path
            if target.exists():
                copy_permissions(target, temporary_path)
            restrict_permissions(warehouse_path, temporary_path)
            temporary_path.replace(target)
    except OSError as error:
        raise UsageError(f"Cannot write {target}: {error.strerror}.") from None
