"""Parsing of one file by its reader alone, which is about 100 times faster than a commit."""

import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from methylhouse.ingest.directories import get_file_group
from methylhouse.ingest.formats.idat.catalog import AddressFile, DesignCatalog
from methylhouse.ingest.options import Options
from methylhouse.ingest.reader import ParseResult, ReadRequest
from methylhouse.ingest.registry import get_reader
from methylhouse.ingest.spool import Spool
from methylhouse.warehouse.messages import format_command_option, render_message


@dataclass
class ParsedFile:
    """A reader's `result`, and the spooled `arrays` as {sample: (features, values)}."""

    result: ParseResult
    arrays: dict

    @property
    def values(self):
        """{sample: {feature: value}}, with None for missing."""
        return {
            sample: {
                feature: None if np.isnan(value) else float(str(value))
                for feature, value in zip(features, values, strict=True)
            }
            for sample, (features, values) in self.arrays.items()
        }

    @property
    def first_aliquot(self):
        return self.result.aliquots[0]

    @property
    def diagnostics(self):
        """The notes and the nonzero set-aside counts, one per line, with options spelled as flags."""
        counts = [t"{count} {reason}" for reason, count in self.result.set_aside.items() if count]
        return "\n".join(render_message(message, format_command_option) for message in [*self.result.notes, *counts])

    def get_rows(self, table_name, *columns):
        """Return the rows for `_store.<table_name>` as tuples of `columns`, or of all columns."""
        table = self.result.tables[f"_store.{table_name}"]
        return [tuple(row.values()) for row in table.select(columns or table.column_names).to_pylist()]

    def get_subject_rows(self, table_name, *columns):
        """Return the rows of a clinical table, each prefixed with its patient or sample ID."""
        records = self.get_rows("records", "record", "patient", "sample")
        subjects = {record: patient or sample for record, patient, sample in records}
        return [(subjects[record], *values) for record, *values in self.get_rows(table_name, "record", *columns)]


def parse_file(kind, path, threads=1, designs=None, **keywords):
    """Parse `path` as `kind` with the options in `keywords`."""
    options = Options.from_mapping(keywords)
    paths = (*get_file_group(Path(path)), *options.input_paths)
    with closing(Spool(Path(tempfile.gettempdir()))) as spool:
        result = get_reader(kind)(ReadRequest(paths, kind, options, spool, threads, lambda fraction: None, designs))
        batches = [
            (batch.rows["feature"].to_pylist(), batch.read_values(0, len(batch.rows)))
            for batch in spool.iterate_batches()
        ]
    arrays = {}
    for aliquot in result.aliquots:
        if aliquot.location:
            features, values = batches[aliquot.location.batch_index]
            arrays[aliquot.name] = features, values[:, aliquot.location.column_index]
    return ParsedFile(result, arrays)


def parse_designs(paths):
    """Parse the address tables at `paths` into the `designs` of `parse_file`."""
    tables = [parse_file("addresses", path).result.tables for path in paths]
    return DesignCatalog(
        AddressFile(str(path), rows["_store.ref_address_files"]["platform"][0].as_py(), str(path), rows.get)
        for path, rows in zip(paths, tables, strict=True)
    )


def expand_table(text, **fields):
    """Convert a compact table to TSV: `|` is a tab, `¦` is a literal `|`, and `{name}` is replaced from `fields`."""
    return text.replace("|", "\t").replace("¦", "|").format(**fields) + "\n"


def fetch_sorted_rows(db, query):
    """Return the rows of `query` as sorted tuples."""
    return [tuple(row.values()) for row in db.arrow(f"{query} ORDER BY ALL").to_pylist()]
