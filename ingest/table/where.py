"""Evaluation of the `where` option on a file's columns."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from methylhouse.ingest.table.cells import match_pattern
from methylhouse.warehouse import quoting
from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.variables import NUMBER


def find_referenced_columns(header: Sequence[str], where: str, path: Path) -> list[int]:
    """Return the sorted indexes of the columns that a condition references.

    Args:
        header: The column names. Matching ignores case, and the first of duplicate names is used.
        where: A SQL condition. A dotted column name need not be quoted.
        path: The file that errors refer to.

    Raises:
        UnknownNameError: `where` references a column that is not in `header`.
    """
    index_by_name = {name.lower(): index for index, name in reversed(list(enumerate(header))) if name}
    referenced_names = quoting.list_column_references(quoting.parse_condition(where), dotted=True)
    unknown_names = [name for name in referenced_names if name.lower() not in index_by_name]
    if unknown_names:
        raise UnknownNameError(f"column of {path.name}", unknown_names[0], filter(None, header))
    return sorted({index_by_name[name.lower()] for name in referenced_names})


def evaluate_condition(columns: Mapping[str, pa.Array], where: str, row_count: int) -> NDArray[np.bool_]:
    """Return the mask of the rows for which a condition is true.

    Args:
        columns: Normalized text by column name. A column whose non-NULL cells are all numbers is cast to float64.
        where: A SQL condition on `columns`.
        row_count: The number of rows, which is needed when `columns` is empty.

    Raises:
        UsageError: DuckDB cannot evaluate `where`.
    """
    typed_columns = {"#": pa.nulls(row_count)}
    for name, text in columns.items():
        is_numeric = text.null_count < row_count and match_pattern(text.drop_null(), NUMBER).all()
        typed_columns[name] = text.cast(pa.float64()) if is_numeric else text
    # An unquoted cases.submitter_id parses as a field of `cases`, so expose dotted columns as structs too.
    for prefix in {name.split(".")[0] for name in typed_columns if name.count(".") == 1} - typed_columns.keys():
        fields = {name.split(".")[1]: typed_columns[name] for name in columns if name.startswith(prefix + ".")}
        typed_columns[prefix] = pc.make_struct(*fields.values(), field_names=list(fields))
    with duckdb.connect(config={"enable_external_access": False}) as connection:
        connection.register("file_rows", pa.table(typed_columns))
        try:
            result = connection.sql(f"SELECT {quoting.parse_condition(where)} IS TRUE FROM file_rows").to_arrow_table()
        except duckdb.Error as error:
            raise UsageError(t"Cannot apply {Option('where', where)}: {quoting.summarize_error(error)}") from None
    return np.asarray(result[0].to_numpy())
