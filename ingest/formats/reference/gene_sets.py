"""Gene sets: GMT files with or without their description column, and tables of one set and gene per row."""

import csv
import io
import re
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa

from methylhouse.ingest import limits
from methylhouse.ingest.formats.reference.tables import build_result, get_reference_name, open_reference_table
from methylhouse.ingest.reader import ParseResult, ReadRequest
from methylhouse.ingest.table import cells, normalize_column_name
from methylhouse.ingest.table.files import open_decompressed, reject_unsupported_format, strip_compression_suffix
from methylhouse.warehouse.errors import InputError
from methylhouse.warehouse.messages import Option

_SET_COLUMNS = ("set_id", "gs_name", "gene_set", "geneset", "set", "set_name", "term", "pathway", "signature", "name")
_GENE_COLUMNS = ("gene_symbol", "symbol", "gene", "gene_id", "entrez_gene", "ensembl_gene")
_DESCRIPTION_COLUMNS = ("description", "gs_description")
_STABLE_SET_ID_PATTERN = re.compile(r"R-[A-Z]{3}-\d+(\.\d+)?|GO:\d+")
_GENE_ID_PATTERN = re.compile(r"(?!WP\d|M\d+$)[A-Z][A-Z0-9]*(orf\d+[A-Z]?)?(-[A-Z0-9]+)*(\.\d+)?|\d+")
_HEADER_SEARCH_LINES = 10
_SNIFF_BYTES = 8192


@dataclass(frozen=True, slots=True)
class _GmtLine:
    """A line of a GMT file. `second_field` is the description, unless the file has none. `genes` are the rest."""

    name: str
    second_field: str
    genes: list[str]


def read_gene_sets(request: ReadRequest) -> ParseResult:
    """Parse the gene sets in the file of `request`.

    Raises:
        InputError: The file has no gene, or exceeds a limit on the number of members, of lines, or on line length.
    """
    if _is_membership_table(request):
        return _read_membership_table(request)
    if request.options.where:
        raise InputError(t"a GMT file has no named columns for {Option('where')} to refer to.", path=request.path)
    _check_member_count(request)
    lines = _read_gmt_lines(request)
    lacks_descriptions = _is_second_field_a_gene(lines)
    if lacks_descriptions:
        _reject_reversed_fields(request, lines)
        lines = [_move_second_field_to_genes(line) for line in lines]
    has_trailing_labels = _is_last_field_a_label(lines)
    if has_trailing_labels:
        lines = [replace(line, genes=line.genes[:-1]) for line in lines]
    gene_sets = [_put_stable_id_first(line) for line in lines if line.genes and line.name]
    if not gene_sets:
        raise InputError("no line has a set name, a description and genes, separated by tabs.", path=request.path)

    # Dictionary arrays hold each name once, however many members its set has.
    set_indexes = pa.array(
        np.repeat(np.arange(len(gene_sets), dtype=np.int32), [len(line.genes) for line in gene_sets])
    )
    descriptions = pa.array([_parse_description(line.second_field) for line in gene_sets], pa.string())
    columns = {
        "set_id": pa.array([line.name for line in gene_sets]).dictionary_encode().take(set_indexes),
        "description": descriptions.dictionary_encode().take(set_indexes),
        "gene_id": pa.array([gene for line in gene_sets for gene in line.genes], pa.string()),
    }
    result = _build_gene_set_result(request, "GMT", columns)
    if len(gene_sets) < len(lines):
        result.set_aside["lines without a set name or genes"] = len(lines) - len(gene_sets)
    if has_trailing_labels:
        result.set_aside["values of a last column that holds no genes"] = len(gene_sets)
    if lacks_descriptions:
        result.notes.append(f"{request.path.name} has no description column: its second field is read as a gene.")
    return result


def _build_gene_set_result(request: ReadRequest, format_name: str, columns: dict[str, pa.Array]) -> ParseResult:
    collections = pa.repeat(get_reference_name(request), 1).dictionary_encode()
    columns["collection"] = collections.take(np.zeros(len(columns["gene_id"]), np.int32))
    return build_result(request, format_name, "ref_gene_sets", columns, ["set_id", "gene_id"])


def _is_membership_table(request: ReadRequest) -> bool:
    """Test whether the file is a workbook or Parquet file, or has a header that names a set and a gene column."""
    if strip_compression_suffix(request.path).lower().endswith((".xlsx", ".xls", ".parquet")):
        return True
    with closing(_iterate_rows(request)) as rows:
        for row in islice(rows, _HEADER_SEARCH_LINES):
            keys = set(map(normalize_column_name, row[:100]))
            if keys.intersection(_GENE_COLUMNS) and keys.intersection(_SET_COLUMNS):
                return True
    return False


def _read_membership_table(request: ReadRequest) -> ParseResult:
    table = open_reference_table(request, _GENE_COLUMNS)
    indexes = {
        "set_id": table.require_column("the gene set", *_SET_COLUMNS),
        "description": table.find_column(*_DESCRIPTION_COLUMNS),
        "gene_id": table.require_column("the gene", *_GENE_COLUMNS),
    }
    records = table.read_records(indexes.values(), where=request.options.where)
    if len(records) > limits.MAX_GENE_SET_MEMBERS:
        raise _create_member_limit_error(request)
    columns = {name: records.get_text(index) for name, index in indexes.items()}
    columns |= {name: columns[name].dictionary_encode() for name in ("set_id", "description")}
    return _build_gene_set_result(request, "gene set table", columns)


def _iterate_rows(request: ReadRequest) -> Generator[list[str]]:
    """Yield the untrimmed cells of each line, without the trailing empty ones. A comment has no cells."""
    with open_decompressed(request.path, request.options.encoding) as (stream, _):
        leading_bytes = stream.read(_SNIFF_BYTES)
    reject_unsupported_format(request.path, leading_bytes)
    delimiter = "\t" if b"\t" in leading_bytes else max(",;", key=lambda mark: leading_bytes.count(mark.encode()))
    with open_decompressed(request.path, request.options.encoding) as (stream, _):
        text = io.TextIOWrapper(stream, "utf-8-sig")
        for line_number, line in enumerate(iter(lambda: text.readline(limits.MAX_GMT_LINE_LENGTH + 1), ""), 1):
            if len(line) > limits.MAX_GMT_LINE_LENGTH or line_number > limits.MAX_GMT_LINES:
                raise InputError(
                    f"a GMT file is limited to {limits.MAX_GMT_LINES:,} lines of {limits.MAX_GMT_LINE_LENGTH:,} "
                    "characters. Split the file.",
                    path=request.path,
                    line=line_number,
                )
            content = line.rstrip(f"{delimiter} \n")
            if not content or content.lstrip('" ').startswith(("#", "sep=")):
                yield []
            else:
                yield content.split("\t") if delimiter == "\t" else next(csv.reader([content], delimiter=delimiter))


def _check_member_count(request: ReadRequest) -> None:
    """Raise `InputError` as soon as the GMT file exceeds `MAX_GENE_SET_MEMBERS`, without keeping any of it."""
    member_count = 0
    for row in _iterate_rows(request):
        member_count += max(len(row) - 2, 0)
        if member_count > limits.MAX_GENE_SET_MEMBERS:
            raise _create_member_limit_error(request)


def _read_gmt_lines(request: ReadRequest) -> list[_GmtLine]:
    lines = []
    gene_ids: dict[str, str] = {}  # so that all occurrences of a gene share one string
    for row in filter(None, _iterate_rows(request)):
        name, second_field = (_trim_cell(cell) for cell in [*row[:2], ""][:2])
        genes = dict.fromkeys(map(_trim_cell, dict.fromkeys(row[2:])))
        lines.append(
            _GmtLine(name, second_field, [gene_ids.setdefault(gene, gene) for gene in genes if _is_present(gene)])
        )
    return lines


def _create_member_limit_error(request: ReadRequest) -> InputError:
    return InputError(
        f"its gene sets exceed the limit of {limits.MAX_GENE_SET_MEMBERS:,} members in all. Split the file.",
        path=request.path,
    )


def _trim_cell(cell: str) -> str:
    return cell.strip().strip('"')


def _is_present(cell: str) -> bool:
    return cell.lower() not in cells.MISSING


def _is_second_field_a_gene(lines: Sequence[_GmtLine]) -> bool:
    """Test whether the second field of most `lines` is a gene.

    It must be spelled like the members, and repeat neither the set's name nor a member. A value that every line of
    several has is a label of the collection.
    """
    lines = [line for line in lines if line.second_field or line.genes]
    gene_counts = Counter(
        line.second_field
        for line in lines
        if _GENE_ID_PATTERN.fullmatch(line.second_field)
        and _is_present(line.second_field)
        and not _STABLE_SET_ID_PATTERN.fullmatch(line.second_field)
        and line.second_field != line.name
        and line.second_field not in line.genes
        and all(gene.isdigit() == line.second_field.isdigit() for gene in line.genes[:1])
    )
    is_constant = len(gene_counts) == 1 and gene_counts.total() == len(lines) > 1
    return 2 * gene_counts.total() > len(lines) and not is_constant


def _reject_reversed_fields(request: ReadRequest, lines: Sequence[_GmtLine]) -> None:
    """Raise `InputError` if most `lines` start with a gene and end with a description and a name."""
    reversed_count = sum(
        bool(_GENE_ID_PATTERN.fullmatch(line.name)) and not all(map(_GENE_ID_PATTERN.fullmatch, line.genes[-2:]))
        for line in lines
    )
    if 2 * reversed_count > len(lines):
        raise InputError(
            "its lines start with genes. Put the set's name first, then its description, then the genes.",
            path=request.path,
        )


def _is_last_field_a_label(lines: Sequence[_GmtLine]) -> bool:
    """Test whether each of several `lines` has genes, followed by one value that is not spelled like a gene."""
    member_lists = [line.genes for line in lines if line.genes]
    return len(member_lists) > 1 and all(
        len(genes) > 1 and _GENE_ID_PATTERN.fullmatch(genes[-2]) and not _GENE_ID_PATTERN.fullmatch(genes[-1])
        for genes in member_lists
    )


def _move_second_field_to_genes(line: _GmtLine) -> _GmtLine:
    is_gene = _parse_description(line.second_field) and " " not in line.second_field
    return _GmtLine(line.name, "", [line.second_field, *line.genes]) if is_gene else line


def _put_stable_id_first(line: _GmtLine) -> _GmtLine:
    """Swap the first two fields if the second is an ID of Reactome or GO."""
    is_swapped = _STABLE_SET_ID_PATTERN.fullmatch(line.second_field)
    return replace(line, name=line.second_field, second_field=line.name) if is_swapped else line


def _parse_description(field: str) -> str | None:
    return field if _is_present(field) and not field.startswith("http") else None
