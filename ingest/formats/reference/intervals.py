"""CpG islands, cytobands and region sets. Starts are 0-based in BED and UCSC tables, and 1-based in the warehouse."""

import pyarrow as pa
import pyarrow.compute as pc

from methylhouse.ingest.formats.identifiers import is_probe, normalize_chromosomes, strip_replicate_suffixes
from methylhouse.ingest.formats.reference.genomes import detect_genome, resolve_genome
from methylhouse.ingest.formats.reference.tables import (
    CHROMOSOME_COLUMNS,
    build_result,
    get_reference_name,
    open_reference_table,
)
from methylhouse.ingest.reader import ParseResult, ReadRequest
from methylhouse.ingest.table import Table, cells

# Chromosome lengths on hg19 and on hg38.
_CHROMOSOME_END_LANDMARKS = frozendict(chr1=(249250621, 248956422), chr2=(243199373, 242193529))
# The ends of the islands at EGFR, MYC, PTEN, GAPDH and RB1, on hg19 and on hg38.
_ISLAND_END_LANDMARKS = frozendict(
    chr7=(55088105, 55020412),
    chr8=(128751279, 127739033),
    chr10=(89624128, 87864371),
    chr12=(6644607, 6535441),
    chr13=(48878501, 48304365),
)
_COORDINATE_COLUMNS = (*CHROMOSOME_COLUMNS, "cpg_beg", "cpg_end", "pos")
_PROBE_COLUMNS = ("probe_id", "probeid", "ilmnid", "probe")
_MAX_STATE_LABELS = 100


def read_islands(request: ReadRequest) -> ParseResult:
    """Parse the CpG islands in the file of `request`."""
    table = _open_interval_table(request)
    intervals, _ = _read_intervals(request, table)
    result = build_result(request, "intervals", "ref_islands", intervals, list(intervals))
    detected_build = detect_genome(intervals["chrom"], intervals["last_pos"], _ISLAND_END_LANDMARKS)
    result.genome = resolve_genome(request, table, detected_build)
    return result


def read_cytobands(request: ReadRequest) -> ParseResult:
    """Parse the cytogenetic bands in the file of `request`."""
    table = _open_interval_table(request)
    intervals, labels = _read_intervals(request, table)
    bands = pc.struct_field(pc.extract_regex(labels, r"^\w{0,2}?(?P<band>[pq][\d.]*)$"), 0)
    result = build_result(request, "cytobands", "ref_cytobands", {**intervals, "band": bands}, [*intervals, "band"])
    detected_build = detect_genome(intervals["chrom"], intervals["last_pos"], _CHROMOSOME_END_LANDMARKS)
    result.genome = resolve_genome(request, table, detected_build)
    return result


def read_regions(request: ReadRequest) -> ParseResult:
    """Parse the region sets in the file of `request`: BED intervals, or a table of labels by probe."""
    table = _open_interval_table(request)
    probe_column = table.find_column(*_PROBE_COLUMNS) or 0
    if table.head and any(map(is_probe, table.sample_column(probe_column))):
        return _read_probe_labels(request, table, probe_column)
    intervals, labels = _read_intervals(request, table)
    # Repeated labels are states, such as ChromHMM's, and define one set each. Unique labels only name peaks.
    has_states = not labels.null_count and pc.count_distinct(labels).as_py() <= min(_MAX_STATE_LABELS, len(labels) / 2)
    collection = get_reference_name(request)
    columns = {**intervals, "collection": collection, "region_set": labels if has_states else collection}
    result = build_result(request, "BED", "ref_regions", columns, list(intervals))
    result.genome = resolve_genome(request, table)
    return result


def _open_interval_table(request: ReadRequest) -> Table:
    header_keys = (*CHROMOSOME_COLUMNS, *_PROBE_COLUMNS)
    return open_reference_table(request, header_keys, lambda row: any(map(cells.is_number, row[1:3])))


def _read_intervals(request: ReadRequest, table: Table) -> tuple[dict[str, pa.Array], pa.Array]:
    """Return the columns `chrom`, `first_pos` and `last_pos` (1-based, inclusive), and the label of each interval."""
    if any(table.header):
        chrom_column = table.require_column("the chromosome", *CHROMOSOME_COLUMNS)
        start_column = table.require_column("the start", "chromstart", "chrom_start", "start", "start_position")
        end_column = table.require_column("the end", "chromend", "chrom_end", "end", "end_position")
        label_column = table.find_column("band", "name", "label", "state")
    else:
        # A UCSC dump starts with a bin column.
        chrom_column = 1 if any(cell.startswith("chr") for cell in table.sample_column(1)) else 0
        start_column, end_column = chrom_column + 1, chrom_column + 2
        if len(table.header) <= end_column:
            raise table.create_error("an interval needs a chromosome, a start and an end")
        label_column = end_column + 1 if len(table.header) > end_column + 1 else None
    records = table.read_records([chrom_column, start_column, end_column, label_column], where=request.options.where)
    intervals = {
        "chrom": normalize_chromosomes(records.get_text(chrom_column)),
        "first_pos": records.parse_integers(start_column, offset=1),
        "last_pos": records.parse_integers(end_column),
    }
    is_reversed = pc.greater(pc.subtract(intervals["first_pos"], 1), intervals["last_pos"])
    if (row := pc.index(is_reversed, True).as_py()) >= 0:
        raise records.create_error(row, start_column, "is after the end. Check the order of the columns")
    return intervals, records.get_text(label_column)


def _read_probe_labels(request: ReadRequest, table: Table, probe_column: int) -> ParseResult:
    """Parse each annotation column as a collection. A cell may hold several labels, separated by semicolons."""
    records = table.read_records(where=request.options.where)
    probe_ids = strip_replicate_suffixes(records.get_text(probe_column))
    collections = []
    for column, name in enumerate(table.header):
        if column != probe_column and name and table.keys[column] not in _COORDINATE_COLUMNS:
            labels = pc.split_pattern(records.get_text(column), ";")
            labeled_probes = probe_ids.take(pc.list_parent_indices(labels))
            names = pa.repeat(f"{request.options.name}:{name}" if request.options.name else name, len(labeled_probes))
            collections.append(
                pa.table({"collection": names, "region_set": labels.flatten(), "probe_id": labeled_probes})
            )
    if not collections:
        raise table.create_error("no column besides the probe holds labels. Load a plain list of probes as a mask")
    rows = pa.concat_tables(collections)
    columns = {name: rows[name].combine_chunks() for name in rows.column_names}
    return build_result(request, "probe labels", "ref_probe_labels", columns, ["probe_id"])
