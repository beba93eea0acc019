"""DataFrames as sources. Each is written to a temporary Parquet file, so that it is parsed exactly as a file is."""

import hashlib
import json
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from methylhouse.ingest.options import FRAME_PREFIX, Options, Source
from methylhouse.ingest.shrinkage import SourceShrankError
from methylhouse.warehouse.errors import InputError, UsageError
from methylhouse.warehouse.messages import Option

_UNNAMED_INDEX = "__index_level_0__"  # pandas's own name, which `ParquetTable` reads as an empty header
_NAME_PATTERN = r"\w[\w .+-]{0,99}"
_DIGEST_LENGTH = 8


class FrameInput(NamedTuple):
    """A DataFrame to load as one `kind` of data."""

    kind: str
    frame: pd.DataFrame
    options: Options


def convert_frame(frame: pd.DataFrame, unnamed_index: str = _UNNAMED_INDEX) -> pa.Table:
    """Convert `frame` to Arrow, with its index as the first columns. A column of mixed types becomes text.

    An unnamed index of integers only numbers the rows, and is omitted.

    Args:
        frame: The DataFrame, which is not modified.
        unnamed_index: The column name for any other unnamed index.

    Raises:
        UsageError: The columns have several levels, or two have the same name.
    """
    if frame.columns.nlevels > 1:
        raise UsageError("The DataFrame's columns have several levels. Flatten them to one name each.")
    columns: list[tuple[str, pd.Series | pd.Index]] = []
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name not in frame.columns and not (name is None and pd.api.types.is_integer_dtype(values)):
            columns.append((unnamed_index if name is None else str(name), values))
    columns += [(str(name), values) for name, values in frame.items()]
    if not columns:
        raise UsageError("The DataFrame has no columns.")
    if duplicates := [name for name, count in Counter(name for name, _ in columns).items() if count > 1]:
        raise UsageError(f"The DataFrame has two columns named {duplicates[0]!r}. Rename one of them.")
    return pa.table({name: _convert_column(values) for name, values in columns})


@contextmanager
def create_frame_sources(
    inputs: Sequence[FrameInput], cohort: str, name: str | None, directory: Path
) -> Iterator[list[Source]]:
    """Yield a source for each of `inputs`. An `InputError` of the block names the source, not its temporary file.

    Args:
        inputs: The frames, of distinct kinds.
        cohort: The cohort to load into.
        name: Identifies the sources, as a path does a file. By default, a digest of the first frame's column names.
        directory: The parent of the temporary directory.
    """
    name = (name or _derive_source_name(inputs[0])).removeprefix(FRAME_PREFIX)
    if not re.fullmatch(_NAME_PATTERN, name):
        raise UsageError(t"{Option('source')} must be up to 100 letters, digits, spaces or ._+-, not {name!r}.")
    address = FRAME_PREFIX + name
    with tempfile.TemporaryDirectory(prefix=".methylhouse-", dir=directory) as temporary_directory:
        sources = []
        for kind, frame, options in inputs:
            source = Source(kind, Path(temporary_directory, kind, name), cohort, options, address=address)
            source.path.parent.mkdir()
            pa.parquet.write_table(_prepare_table(frame), source.path, compression="none", write_statistics=False)
            sources.append(source)
        try:
            yield sources
        except SourceShrankError as error:
            raise UsageError(t"{error} To add this DataFrame beside it, name another {Option('source')}.") from None
        except InputError as error:
            if error.path not in [source.path for source in sources]:
                raise
            raise InputError(error.cause, path=Path(address), line=error.line) from None


def _derive_source_name(frame_input: FrameInput) -> str:
    column_names = json.dumps(sorted(map(str, frame_input.frame.columns)))
    return f"{frame_input.kind}-{hashlib.sha256(column_names.encode()).hexdigest()[:_DIGEST_LENGTH]}"


def _prepare_table(frame: pd.DataFrame) -> pa.Table:
    """Convert `frame`, with each duration in days and each timestamp as the text that `DataFrame.to_csv` writes."""
    table = convert_frame(frame)
    for index, (field, column) in enumerate(zip(table.schema, table.columns, strict=True)):
        if pa.types.is_duration(field.type):
            table = table.set_column(index, field.name, _convert_column(column.to_pandas() / pd.Timedelta(days=1)))
        elif pa.types.is_timestamp(field.type):
            table = table.set_column(index, field.name, _convert_column(column.to_pandas().astype("string")))
    return table


def _convert_column(values: pd.Series | pd.Index) -> pa.Array:
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object)
    elif isinstance(values.dtype, pd.SparseDtype):
        values = values.astype(values.dtype.subtype)
    try:
        return pa.array(values, from_pandas=True)
    except pa.ArrowException, OverflowError:
        return pa.array(values.astype("string"), from_pandas=True)
