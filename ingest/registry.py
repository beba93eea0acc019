"""The reader of each kind of data. A format's module is imported when its reader is first requested."""

import pkgutil
from collections.abc import Callable, Mapping
from functools import partial

from methylhouse.ingest.options import ADDRESSES_KIND, CLINICAL_KIND, IDAT_KIND, SAMPLE_SHEET_KIND
from methylhouse.ingest.reader import ParseResult, Reader, ReadRequest
from methylhouse.warehouse.assays import ASSAYS
lazy from methylhouse.ingest.formats import clinical
lazy from methylhouse.ingest.formats.idat.reader import read_arrays
lazy from methylhouse.ingest.formats.reference import (
    addresses,
    gene_sets,
    genes,
    intervals,
    lists,
    models,
    network,
    probes,
)

# Each value is a function, because evaluating a lazily imported name would import its module.
_READER_GETTERS: Mapping[str, Callable[[], Reader]] = frozendict(
    {
        CLINICAL_KIND: lambda: clinical.read_clinical,
        SAMPLE_SHEET_KIND: lambda: clinical.read_clinical,
        IDAT_KIND: lambda: read_arrays,
        ADDRESSES_KIND: lambda: addresses.read_addresses,
        "probes": lambda: probes.read_probe_manifest,
        "tss": lambda: genes.read_transcription_starts,
        "gene-spans": lambda: genes.read_gene_spans,
        "genes": lambda: genes.read_gene_names,
        "islands": lambda: intervals.read_islands,
        "cytobands": lambda: intervals.read_cytobands,
        "regions": lambda: intervals.read_regions,
        "network": lambda: network.read_network,
        "gene-sets": lambda: gene_sets.read_gene_sets,
        "mask": lambda: lists.read_mask,
        "cell-types": lambda: lists.read_cell_types,
        "model": lambda: models.read_model,
    }
)


def get_reader(kind: str) -> Reader:
    """Import and return the reader of `kind`, which is one of `COHORT_KINDS` or `REFERENCE_KINDS`."""
    reader = pkgutil.resolve_name(ASSAYS[kind].reader) if kind in ASSAYS else _READER_GETTERS[kind]()
    return partial(_read_with_diagnostics, reader)


def _read_with_diagnostics(reader: Reader, request: ReadRequest) -> ParseResult:
    """Call `reader`, and add the skipped lines and the notes of the tables that it opened to its result."""
    result = reader(request)
    for table in request.opened_tables:
        result.set_aside |= table.count_skipped_lines()  # the maximum, since a reader may count the same rows
        result.notes += table.notes
    return result
