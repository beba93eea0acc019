"""Segment tables: SEG files of Firehose, the GDC, cBioPortal, Xena and DNAcopy, and the output of common callers."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from methylhouse.ingest.formats.copy_number.units import ValueStatistics, resolve_unit
from methylhouse.ingest.formats.identifiers import get_file_keys, infer_sample_id, normalize_chromosomes
from methylhouse.ingest.formats.reference.genomes import list_compatible_genomes, resolve_genome
from methylhouse.ingest.formats.reference.tables import CHROMOSOME_COLUMNS
from methylhouse.ingest.reader import Aliquot, ParseResult, ReadRequest
from methylhouse.ingest.summary import SetAsideReason, format_count
from methylhouse.ingest.table import Table
from methylhouse.ingest.table.base import Records
from methylhouse.warehouse.chromosomes import CHROMOSOMES
from methylhouse.warehouse.messages import Message, Option

CHROMOSOME_KEYS = (*CHROMOSOME_COLUMNS, "contig")
SAMPLE_KEYS = (
    *("sample", "sample_id", "sampleid", "sample_name", "samplename", "tumor_sample_barcode", "aliquot_barcode"),
    *("gdc_aliquot", "gdc_aliquot_id", "aliquot", "barcode", "id"),
)
_START_KEYS = ("start", "loc_start", "start_bp", "startpos", "start_pos", "start_position", "chromstart", "seg_start")
_END_KEYS = ("end", "loc_end", "end_bp", "endpos", "end_pos", "end_position", "chromend", "seg_end", "stop")
_RATIO_KEYS = (
    *("segment_mean", "seg_mean", "segmean", "seg_cn", "log2", "log2_ratio", "log2ratio", "mean_log2_copy_ratio"),
    *("cnlr_median", "logr", "mean", "value"),
)
_COPIES_KEYS = ("copy_number", "total_copy_number", "copynumber", "total_cn", "modal_total_cn", "tcn", "cn", "cnt")
_ALLELE_KEYS = (("nmajor", "nminor"), ("major_copy_number", "minor_copy_number"), ("major_cn", "minor_cn"))
_GENE_ID_KEYS = ("gene_id", "gene_name", "hugo_symbol", "gene_symbol")
_SEG_COLUMN_COUNTS = (5, 6)  # the number of probes is optional
_FILE_SUFFIX_PATTERN = r"(?i)(\.(called|call|cr|igv|segments?|seg|cns))+$"
_MIN_POLYPLOID_COPIES = 3


class _SegmentColumns(NamedTuple):
    """The column indexes of a segment table. A segment's value is the sum of `values`, in `unit` if that is known."""

    sample: int | None
    chrom: int
    start: int
    end: int
    values: tuple[int, ...]
    unit: str | None = None


def is_segment_row(row: list[str]) -> bool:
    """Test whether `row` is a data row of a SEG file: sample, chromosome, start, end, and the value last."""
    if len(row) not in _SEG_COLUMN_COUNTS or not re.fullmatch(r"(?i)(chr)?(\d\d?|[XY])", row[1]):
        return False
    return row[2].isdigit() and row[3].isdigit() and int(row[3]) > 100


def is_segment_table(table: Table) -> bool:
    """Test whether the rows of `table` are segments. A gene-level table may have coordinates too."""
    if table.find_column(*_GENE_ID_KEYS) is not None or table.keys[0] in ("gene", "symbol"):
        return False
    return table.find_column(*CHROMOSOME_KEYS) is not None or any(map(is_segment_row, table.head[:1]))


def parse_segments(request: ReadRequest, table: Table) -> ParseResult:
    """Parse the segments of `table`, which is the file of `request`.

    Raises:
        InputError: A column is missing, a cell is invalid, or the positions contradict the stated genome build.
    """
    columns = _find_columns(table, request.options.unit)
    records = table.read_records([*columns[:4], *columns.values], where=request.options.where)
    rows, samples = _build_rows(records, columns)
    statistics = ValueStatistics()
    statistics.add_chunk(rows["value"].to_numpy())
    stated_unit = request.options.unit or columns.unit
    unit = resolve_unit(table, statistics, stated_unit, continuous_unit="log2", allows_calls=False)

    segments = rows.group_by(rows.column_names, use_threads=False).aggregate([])
    segments = segments.sort_by([(name, "ascending") for name in ("chrom", "item", "first_pos", "last_pos")])
    notes: list[Message] = [*_describe_overlaps(segments)]
    if other_contigs := sorted(set(segments["chrom"].unique().to_pylist()) - set(CHROMOSOMES)):
        contigs = format_count(len(other_contigs), "contig")
        notes.append(f"Segments are kept on {contigs} besides 1 to 22, X and Y, such as {other_contigs[0]}.")
    if not stated_unit and unit != "log2":
        notes.append(t"The unit was inferred as {unit}. If that is wrong, pass {Option('unit')}.")
    if unit == "relative_copies":
        scales = 2 / np.maximum(_compute_ploidies(segments, len(samples)), 1)[segments["item"].to_numpy()]
        segments = segments.drop_columns("value").append_column("value", pc.multiply(segments["value"], scales))
    elif unit == "copies" and (_compute_ploidies(segments, len(samples)) >= _MIN_POLYPLOID_COPIES).any():
        notes.append(
            t"Some samples are polyploid, so most of their genome counts as gained over two copies. "
            t"To compare with each sample's ploidy, pass {Option('unit', 'relative_copies')}."
        )
    genome, genome_notes = _determine_genome(request, table, segments)
    file_keys = get_file_keys(request.path, samples)
    set_aside = {"segments without a value": len(records) - len(rows), "repeated segments": len(rows) - len(segments)}
    return ParseResult(
        "segments",
        len(segments),
        tables={"_store.segments": segments},
        aliquots=[Aliquot(sample, file_keys, unit=unit, tissue=request.options.tissue) for sample in samples],
        set_aside=+Counter[SetAsideReason](set_aside),
        notes=[*notes, *genome_notes],
        genome=genome,
    )


def _find_columns(table: Table, requested_unit: str | None) -> _SegmentColumns:
    """Find the columns by name. The SEG format also defines them by position, with the value last."""
    has_seg_layout = is_segment_row(table.head[0])
    if has_seg_layout and None in (table.find_column(*keys) for keys in (CHROMOSOME_KEYS, _START_KEYS, _END_KEYS)):
        return _SegmentColumns(0, 1, 2, 3, (len(table.header) - 1,))
    chrom = table.require_column("the chromosome", *CHROMOSOME_KEYS)
    sample = table.find_column(*SAMPLE_KEYS)
    coordinates = (
        0 if sample is None and chrom > 0 else sample,
        chrom,
        table.require_column("the start", *_START_KEYS),
        table.require_column("the end", *_END_KEYS),
    )
    ratio_column, copies_column = table.find_column(*_RATIO_KEYS), table.find_column(*_COPIES_KEYS)
    if copies_column is not None and (ratio_column is None or requested_unit in ("copies", "relative_copies")):
        return _SegmentColumns(*coordinates, (copies_column,), "copies")
    for allele_keys in _ALLELE_KEYS:
        if ratio_column is None and set(allele_keys) <= set(table.keys):
            return _SegmentColumns(*coordinates, tuple(map(table.keys.index, allele_keys)), "copies")
    if ratio_column is None and has_seg_layout and not re.search("num|probe|mark", table.keys[-1]):
        return _SegmentColumns(*coordinates, (len(table.header) - 1,))
    return _SegmentColumns(*coordinates, (table.require_column("the value", "segment_mean", "log2", *_RATIO_KEYS),))


def _build_rows(records: Records, columns: _SegmentColumns) -> tuple[pa.Table, list[str]]:
    """Return the rows of `_store.segments` that have a value, and the samples that their `item` indexes."""
    table = records.table
    samples = records.get_text(columns.sample)
    if columns.sample is None:
        samples = samples.fill_null(re.sub(_FILE_SUFFIX_PATTERN, "", infer_sample_id(table.path)))
    values = np.sum([records.parse_numbers(column) for column in columns.values], axis=0)
    fields = {
        "sample": samples,
        "chromosome": normalize_chromosomes(records.get_text(columns.chrom)),
        "start": records.parse_integers(columns.start),
        "end": records.parse_integers(columns.end),
    }
    has_value = pa.array(~np.isnan(values))
    for name, field in fields.items():
        if (row := pc.index(pc.and_(field.is_null(), has_value), True).as_py()) >= 0:
            raise table.create_error(f"a segment has no {name}. Add it, or remove the row", records.line(row))
    for is_invalid, column, cause in (
        (pc.less(fields["start"], 0), columns.start, "is negative. Correct it"),
        (pc.greater(fields["start"], fields["end"]), columns.start, "is after the end. Check the order of the columns"),
        (pa.array(np.isinf(values)), columns.values[0], "is not finite. Correct it"),
    ):
        if (row := pc.index(is_invalid, True).as_py()) >= 0:
            raise records.create_error(row, column, cause)
    encoded_samples = pc.dictionary_encode(samples.filter(has_value))
    rows = pa.table(
        {"chrom": fields["chromosome"], "first_pos": fields["start"], "last_pos": fields["end"], "value": values}
    )
    return rows.filter(has_value).append_column("item", encoded_samples.indices), encoded_samples.dictionary.to_pylist()


def _compute_ploidies(segments: pa.Table, sample_count: int) -> np.typing.NDArray[np.float64]:
    """Return the length-weighted median of each sample's values, of shape (sample_count,)."""
    ordered = segments.sort_by("item")
    lengths = ordered["last_pos"].to_numpy() - ordered["first_pos"].to_numpy() + 1
    bounds = np.searchsorted(ordered["item"].to_numpy(), np.arange(1, sample_count))
    groups = zip(np.split(ordered["value"].to_numpy(), bounds), np.split(lengths, bounds), strict=True)
    return np.array([np.quantile(values, 0.5, weights=weights, method="inverted_cdf") for values, weights in groups])


def _describe_overlaps(segments: pa.Table) -> Iterator[str]:
    """Yield a note if consecutive rows of the sorted `segments` share more than a boundary position."""
    previous, following = segments.slice(0, len(segments) - 1), segments.slice(1)
    is_same_track = pc.and_(*(pc.equal(previous[name], following[name]) for name in ("item", "chrom")))
    overlaps = pc.and_(is_same_track, pc.less(following["first_pos"], previous["last_pos"]))
    if overlap_count := pc.sum(overlaps).as_py():
        yield (
            f"{format_count(overlap_count, 'overlap')} between segments of one sample. Each segment counts in full. "
            "If they are replicates, give them distinct IDs."
        )


def _determine_genome(request: ReadRequest, table: Table, segments: pa.Table) -> tuple[str | None, list[Message]]:
    """Return the build of `segments`, if it is known, and notes on it."""
    ends = segments.group_by("chrom").aggregate([("last_pos", "max")])
    builds = list_compatible_genomes(
        dict(zip(ends["chrom"].to_pylist(), ends["last_pos_max"].to_pylist(), strict=True))
    )
    genome = resolve_genome(request, table, builds[0] if len(builds) == 1 else None)
    if not builds:
        cause = "segments extend beyond the chromosomes of both hg19 and hg38"
        if not request.options.genome:
            raise table.create_error(t"{cause}. Lift them over, or confirm the build with {Option('genome')}")
        return genome, [f"Some {cause}. Check that the file is on {genome}."]
    if not genome and any(key.startswith("gdc_aliquot") for key in table.keys):
        return "hg38", []  # the build of all harmonized GDC data
    if not genome:
        return None, [
            t"The segments fit hg19 and hg38, so their build is not checked. State it with {Option('genome')}."
        ]
    return genome, []
