"""Gene names (HGNC, gene models, ID tables) and gene positions (refGene, GTF, BED, plain tables)."""

from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from methylhouse.ingest.formats.identifiers import normalize_chromosomes
from methylhouse.ingest.formats.reference.genomes import detect_genome, resolve_genome
from methylhouse.ingest.formats.reference.tables import CHROMOSOME_COLUMNS, build_result, open_reference_table
from methylhouse.ingest.reader import ParseResult, ReadRequest
from methylhouse.ingest.table import Table, cells
from methylhouse.ingest.table.base import Records
from methylhouse.warehouse.messages import Option

_SYMBOL_COLUMNS = ("symbol", "approved_symbol", "gene_symbol", "gene_name", "external_gene_name", "name2", "gene")
_ENTREZ_COLUMNS = ("entrez_id", "ncbi_gene_id", "entrezgene_id", "entrez_gene_id", "entrez", "geneid")
_ENSEMBL_COLUMNS = ("ensembl_gene_id", "ensembl_id", "gene_id", "id")
_PLUS_STRAND_PATTERN = r"(?i:\+|\+?1(\.0)?|plus|forward|f)"
_MINUS_STRAND_PATTERN = r"(?i:[-\x{2212}](1(\.0)?)?|minus|reverse|r)"
# Transcription start sites on hg19 and on hg38.
_TSS_LANDMARKS = frozendict(
    APC=(112043202, 112707498),
    EGFR=(55086725, 55019021),
    GAPDH=(6643585, 6533927),
    MYC=(128747765, 127735434),
    PTEN=(89623195, 87863113),
    RB1=(48877883, 48303751),
)
_TSS_TOLERANCE_BP = 3000
_REFGENE_STRAND_COLUMN = 3
_GTF_FEATURE_COLUMN = 2
_GTF_STRAND_COLUMN = 6
_GTF_ATTRIBUTE_COLUMN = 8


@dataclass(frozen=True, kw_only=True)
class _GeneLayout:
    """The 0-based column indexes of a gene model, and whether its start positions are 0-based."""

    format: str
    chrom: int
    strand: int | None
    start: int
    end: int
    symbol: int
    gene_id: int | None = None
    is_zero_based: bool = True


_GTF_LAYOUT = _GeneLayout(
    format="GTF", chrom=0, strand=_GTF_STRAND_COLUMN, start=3, end=4, symbol=_GTF_ATTRIBUTE_COLUMN, is_zero_based=False
)
_REFGENE_LAYOUT = _GeneLayout(format="refGene", chrom=2, strand=_REFGENE_STRAND_COLUMN, start=4, end=5, symbol=12)
_REFFLAT_LAYOUT = _GeneLayout(format="refFlat", chrom=2, strand=_REFGENE_STRAND_COLUMN, start=4, end=5, symbol=0)
_BED_LAYOUT = _GeneLayout(format="BED", chrom=0, strand=5, start=1, end=2, symbol=3)


def read_gene_names(request: ReadRequest) -> ParseResult:
    """Parse the gene symbols, their former names and their IDs in the HGNC file, GTF or ID table of `request`."""
    table = open_reference_table(request, _SYMBOL_COLUMNS, _is_gtf_row)
    if table.head and _is_gtf_row(table.head[0]):
        records = _read_gtf_records(request, table)
        text = {
            "symbol": _extract_gtf_attribute(records, "gene_name"),
            "ensembl_id": _extract_gtf_attribute(records, "gene_id"),
        }
    else:
        columns = {
            "symbol": table.require_column("the gene symbol", *_SYMBOL_COLUMNS),
            "name": table.find_column("name", "approved_name"),
            "locus_group": table.find_column("locus_group", "gene_type"),
            "entrez_id": table.find_column(*_ENTREZ_COLUMNS),
            "ensembl_id": table.find_column(*_ENSEMBL_COLUMNS),
            "previous": table.find_column("prev_symbol", "previous_symbols"),
            "aliases": table.find_column("alias_symbol", "alias_symbols"),
        }
        records = table.read_records(columns.values(), where=request.options.where)
        text = {name: records.get_text(column) for name, column in columns.items()}
        text["entrez_id"] = pc.replace_substring_regex(text["entrez_id"], r"^ID|\.0$", "")
        text |= {name: pc.split_pattern_regex(text[name], r"\s*[|,]\s*") for name in ("previous", "aliases")}
    text["ensembl_id"] = pc.replace_substring_regex(text["ensembl_id"], r"\..*", "")
    is_hgnc = table.find_column("prev_symbol", "previous_symbols", "alias_symbol") is not None
    is_hgnc |= "hgnc_id" in table.keys and table.find_column("symbol", "approved_symbol") is not None
    format_name = "HGNC" if is_hgnc else "gene IDs"
    return build_result(request, format_name, "ref_genes", {**text, "official": is_hgnc}, ["symbol"])


def read_transcription_starts(request: ReadRequest) -> ParseResult:
    """Parse the 1-based transcription start sites in the gene model of `request`."""
    table = open_reference_table(request, CHROMOSOME_COLUMNS, _is_gene_model_row)
    layout = _detect_gene_layout(table, for_spans=False)
    _, transcripts = _read_transcripts(request, table, layout)
    columns = {name: transcripts[name] for name in ("gene_id", "alias", "chrom", "tss", "strand")}
    result = build_result(request, layout.format, "ref_tss", columns, ["gene_id", "chrom", "tss"])
    detected_build = detect_genome(columns["alias"], columns["tss"], _TSS_LANDMARKS, tolerance_bp=_TSS_TOLERANCE_BP)
    result.genome = resolve_genome(request, table, detected_build)
    return result


def read_gene_spans(request: ReadRequest) -> ParseResult:
    """Parse the 1-based, inclusive range of each gene or transcript in the gene model of `request`."""
    table = open_reference_table(request, CHROMOSOME_COLUMNS, lambda row: _is_gene_model_row(row, min_columns=4))
    layout = _detect_gene_layout(table, for_spans=True)
    records, transcripts = _read_transcripts(request, table, layout)
    if (row := pc.index(pc.greater(transcripts["first_pos"], transcripts["last_pos"]), True).as_py()) >= 0:
        raise records.create_error(row, layout.start, "is after the end. Check the order of the columns")
    columns = {name: transcripts[name] for name in ("gene_id", "alias", "chrom", "first_pos", "last_pos")}
    required = ["gene_id", "chrom", "first_pos", "last_pos"]
    result = build_result(request, layout.format, "ref_gene_spans", columns, required)
    detected_build = detect_genome(columns["alias"], transcripts["tss"], _TSS_LANDMARKS, tolerance_bp=_TSS_TOLERANCE_BP)
    result.genome = resolve_genome(request, table, detected_build)
    return result


def _read_transcripts(request: ReadRequest, table: Table, layout: _GeneLayout) -> tuple[Records, dict[str, pa.Array]]:
    """Return the records of a gene model, and their IDs and 1-based positions by stored column name."""
    if layout is _GTF_LAYOUT:
        records = _read_gtf_records(request, table)
        gene_ids, symbols = _extract_gtf_attribute(records, "gene_id"), _extract_gtf_attribute(records, "gene_name")
    else:
        records = table.read_records(
            [layout.chrom, layout.strand, layout.start, layout.end, layout.gene_id, layout.symbol],
            where=request.options.where,
            verbatim=[layout.strand],
        )
        symbols = records.get_text(layout.symbol)
        gene_ids = pc.coalesce(
            pc.replace_substring_regex(records.get_text(layout.gene_id), r"^(\d+)\.0$", r"\1"), symbols
        )
    strands = _parse_strands(records.get_text(layout.strand))
    ends = records.parse_integers(layout.end)
    starts = records.parse_integers(layout.start, offset=int(layout.is_zero_based))
    return records, {
        "gene_id": gene_ids,
        "alias": symbols,
        "chrom": normalize_chromosomes(records.get_text(layout.chrom)),
        "first_pos": starts,
        "last_pos": ends,
        "tss": starts if layout.strand is None else pc.if_else(pc.equal(strands, "-"), ends, starts),
        "strand": strands,
    }


def _parse_strands(text: pa.Array) -> pa.Array:
    """Convert `text` to + or -. Any other value becomes NULL, which leaves the start site undefined."""
    is_plus, is_minus = (
        cells.match_pattern(text, pattern) for pattern in (_PLUS_STRAND_PATTERN, _MINUS_STRAND_PATTERN)
    )
    return pc.if_else(is_plus, "+", pc.if_else(is_minus, "-", None))


def _is_gtf_row(row: list[str]) -> bool:
    return len(row) == 9 and row[_GTF_LAYOUT.start].isdigit() and "gene_id" in row[_GTF_ATTRIBUTE_COLUMN]


def _is_gene_model_row(row: list[str], min_columns: int = 6) -> bool:
    return len(row) >= min_columns and sum(map(cells.is_number, row[:6])) >= 2


def _extract_gtf_attribute(records: Records, name: str) -> pa.Array:
    pattern = rf'(?:^|; ?){name} "(?P<value>[^"]+)"'
    return pc.struct_field(pc.extract_regex(records.get_text(_GTF_ATTRIBUTE_COLUMN), pattern), 0)


def _read_gtf_records(request: ReadRequest, table: Table) -> Records:
    """Read the gene and transcript rows. Each chunk is filtered as it is read, since most rows are other features."""
    if request.options.where:
        raise table.create_error(t"a GTF has no named columns for {Option('where')} to refer to")
    if len(table.header) <= _GTF_ATTRIBUTE_COLUMN:
        raise table.create_error("a line above the GTF's first record is not a comment. Start it with #, or remove it")
    layout = _GTF_LAYOUT
    indexes = [layout.chrom, _GTF_FEATURE_COLUMN, layout.start, layout.end, _GTF_STRAND_COLUMN, _GTF_ATTRIBUTE_COLUMN]
    chunks = table.scan_chunks(indexes, (), lambda rows: pa.table(rows.text, names=list(map(str, indexes))))
    selected_chunks = [
        chunk.filter(cells.match_pattern(chunk[str(_GTF_FEATURE_COLUMN)], "gene|transcript")) for chunk in chunks
    ]
    if not selected_chunks:
        raise table.create_error("the GTF has no records")
    selected_rows = pa.concat_tables(selected_chunks)
    columns = {index: selected_rows[str(index)].combine_chunks() for index in indexes}
    return Records(table, columns, lambda row: 0, len(selected_rows), 0)


def _detect_gene_layout(table: Table, *, for_spans: bool) -> _GeneLayout:
    """Detect the columns. Spans need a start and an end but no strand, and start sites may be a column `tss`."""
    first_row = table.head[0] if table.head else []
    if _is_gtf_row(first_row):
        return _GTF_LAYOUT
    if not any(table.header):
        if for_spans and len(table.header) in (4, 5):
            return replace(_BED_LAYOUT, strand=None)
        if len(table.header) < 6:
            raise table.create_error("genes without a header need the six columns of BED, up to the strand")
        if first_row[_REFGENE_STRAND_COLUMN] not in ("+", "-"):
            return _BED_LAYOUT
        return _REFGENE_LAYOUT if len(first_row) > _REFGENE_LAYOUT.symbol else _REFFLAT_LAYOUT
    tss_keys = () if for_spans else ("tss",)
    start_column = table.require_column("the start", *tss_keys, "txstart", "start", "start_position", "chromstart")
    is_refgene = table.keys[start_column] == "txstart"
    return _GeneLayout(
        format="refGene" if is_refgene else "gene table",
        start=start_column,
        end=table.require_column("the end", *tss_keys, "txend", "end", "end_position", "chromend"),
        chrom=table.require_column("the chromosome", *CHROMOSOME_COLUMNS),
        strand=table.find_column("strand") if for_spans else table.require_column("the strand", "strand"),
        gene_id=table.find_column(*_ENSEMBL_COLUMNS, *_ENTREZ_COLUMNS),
        symbol=table.require_column("the gene symbol", *_SYMBOL_COLUMNS),
        is_zero_based=is_refgene,
    )
