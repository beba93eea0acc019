"""The interface of a file format's reader."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from methylhouse.ingest.limits import get_file_limits
from methylhouse.ingest.options import Options
from methylhouse.ingest.spool import ColumnLocation, Spool
from methylhouse.ingest.summary import SetAsideReason
from methylhouse.ingest.table import Table, open_table
from methylhouse.ingest.table.sniff import TableSignature
from methylhouse.warehouse.messages import Message


@dataclass(frozen=True)
class ReadRequest:
    """A request to parse one file, or one group of files.

    Attributes:
        paths: Every file to read: the primary file, the rest of its group, then `options.input_paths`.
        kind: The kind of data or of reference.
        options: The options of the source.
        spool: Receives the values of a matrix.
        threads: The number of threads that the reader may use.
        report_progress: Called with the fraction of the input, from 0 to 1, that was read since the previous call.
        designs: The `DesignCatalog` of the warehouse, for IDAT files.
        opened_tables: The results of `open_table`, whose skipped lines and notes are added to the reader's result.
    """

    paths: tuple[Path, ...]
    kind: str
    options: Options
    spool: Spool
    threads: int
    report_progress: Callable[[float], None]
    designs: Any = None
    opened_tables: list[Table] = field(default_factory=list)

    @property
    def path(self) -> Path:
        """The primary file."""
        return self.paths[0]

    def open_table(self, signature: TableSignature, path: Path | None = None) -> Table:
        """Open a file with the options `sheet` and `encoding`, within the limits of `kind`.

        Args:
            signature: Identifies the header and data rows.
            path: One of `paths`. By default, the primary file.
        """
        options, limits = self.options, get_file_limits(self.kind)
        table = open_table(path or self.path, signature, options.sheet, encoding=options.encoding, limits=limits)
        self.opened_tables.append(table)
        return table


@dataclass(frozen=True)
class Aliquot:
    """One assayed sample of a file.

    Attributes:
        name: The ID as spelled in the file.
        file_keys: The file names and IDs by which a sample sheet may refer to it.
        location: The location of its values in the spool, for a matrix assay.
        platform: The array.
        unit: The unit of its values.
        library_size: The total count, if the unit is counts.
        tissue: The tissue to use if neither a barcode nor a sample sheet gives one.
    """

    name: str
    file_keys: tuple[str, ...] = ()
    location: ColumnLocation | None = None
    platform: str | None = None
    unit: str | None = None
    library_size: float | None = None
    tissue: str | None = None


@dataclass
class ParseResult:
    """The contents of a parsed file.

    Attributes:
        format: The name of the detected layout.
        row_count: The number of features, mutations or records.
        tables: The rows to insert, without `load_id`, by qualified table name.
        aliquots: The assayed samples.
        set_aside: The number of rows or values that were not stored or not used, by reason.
        notes: Diagnostics for the load summary.
        genome: The genome build of a reference's positions.
        curation: The precedence among clinical sources of equal priority. The highest is used.
        adds_subjects: Whether its patients and samples are added to the cohort, or it only annotates existing ones.
    """

    format: str
    row_count: int
    tables: dict[str, pa.Table] = field(default_factory=dict)
    aliquots: list[Aliquot] = field(default_factory=list)
    set_aside: Counter[SetAsideReason] = field(default_factory=Counter)
    notes: list[Message] = field(default_factory=list)
    genome: str | None = None
    curation: int = 0
    adds_subjects: bool = True


class Reader(Protocol):
    """A function that parses one kind of data. It may be called from several threads at once."""

    def __call__(self, request: ReadRequest, /) -> ParseResult:
        """Parse the files of `request`.

        Raises:
            InputError: The files are not valid data of the requested kind.
        """
