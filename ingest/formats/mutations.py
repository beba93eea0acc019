"""MAF files, the mutation tables of Xena, ANNOVAR and ICGC, and plain tables of sample, gene and variant class."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from methylhouse.ingest.formats.identifiers import get_file_keys, infer_sample_id, normalize_chromosomes
from methylhouse.ingest.formats.mutation_columns import (
    KEYS_BY_FIELD,
    MutationColumns,
    create_signature,
    is_annovar_table,
    read_mutation_columns,
)
from methylhouse.ingest.formats.variant_classes import Severity, classify_variants
from methylhouse.ingest.options import GENOMES, Options
from methylhouse.ingest.reader import Aliquot, ParseResult, ReadRequest
from methylhouse.ingest.summary import FILTERED_ROWS_REASON, SetAsideReason, format_count
from methylhouse.ingest.table import Table, cells, normalize_column_name
from methylhouse.ingest.table.where import find_referenced_columns
from methylhouse.warehouse.messages import Message, Option

_CALL_KEYS = frozenset(key for name, keys in KEYS_BY_FIELD.items() if name != "sample" for key in keys)
# Further columns that describe a call and not its sample.
_CALL_COLUMN_PATTERN = re.compile(r"[tn]_\w+|func(_\w+)?|\w*(vaf|_af|impact|filter|ncallers)\w*")
_WILD_TYPE_PATTERN = "(?i:wild[ _-]?type|wt|no[ _]mutation)"
_NON_SOMATIC_PATTERN = f"(?i:germline|loh|none)|{_WILD_TYPE_PATTERN}"
_PASSING_FILTER_PATTERN = "(?i:pass)"
_ANNOVAR_SUFFIX_PATTERN = r"(?i)(\.avinput|\.vcf)?[._](hg\d+_)?multianno.*"
_MAX_LISTED_CLASSES = 5


def read_mutations(request: ReadRequest) -> ParseResult:
    """Parse the somatic calls and the sequenced samples in the file of `request`.

    Raises:
        InputError: The gene or sample column is missing, a call has no sample, or a position is not an integer.
        UsageError: The `map` option is invalid.
    """
    table = request.open_table(create_signature(request.options.map))
    columns = read_mutation_columns(table, request.options)
    records, text = columns.records, columns.text
    _reject_second_header(columns)
    call_samples = _get_call_samples(columns)
    samples = _list_sequenced_samples(columns, call_samples, request.options)

    # A sample without mutations has a placeholder row: position -1 in Xena, and no gene or class in a plain table.
    positions = records.parse_numbers(columns.indexes["pos"])
    is_blank = pc.and_(text["gene"].is_null(), text["variant_class"].is_null()).to_numpy(zero_copy_only=False)
    is_placeholder = (positions < 0) | (is_blank & np.isnan(positions))
    is_placeholder |= cells.match_pattern(text["variant_class"], _WILD_TYPE_PATTERN)
    is_non_somatic = cells.match_pattern(text["status"], _NON_SOMATIC_PATTERN) & ~is_placeholder

    sample_indexes = pc.index_in(call_samples, pa.array(samples))
    rows = _build_variants(text, sample_indexes, records.parse_integers(columns.indexes["pos"]))
    rows = rows.filter(~is_placeholder & ~is_non_somatic)
    variants = rows.filter(_select_distinct_calls(rows)).drop_columns(["severity", "mutation_id"])
    set_aside = Counter[SetAsideReason](
        {
            "calls that are not somatic": int(is_non_somatic.sum()),
            "rows that name a sequenced sample but no call": int(is_placeholder.sum()),
            "rows that repeat a call": len(rows) - len(variants),
            FILTERED_ROWS_REASON: records.filtered_row_count,
        }
    )
    file_keys = get_file_keys(request.path, samples)
    return ParseResult(
        _get_format_name(table),
        len(variants),
        tables={"_store.variants": variants},
        aliquots=[Aliquot(sample, file_keys, tissue="tumor") for sample in samples],
        set_aside=+set_aside,
        notes=[
            *columns.notes,
            *_describe_unknown_classes(columns, variants),
            *_describe_missing_genes(table, variants),
        ],
    )


def _get_format_name(table: Table) -> str:
    if "hugo_symbol" in table.keys:
        return "MAF"
    if is_annovar_table(table):
        return "ANNOVAR table"
    return "ICGC table" if "gene_affected" in table.keys else "mutation table"


def _reject_second_header(columns: MutationColumns) -> None:
    """Raise `InputError` if a row is the header of a concatenated file whose columns differ from the first one's."""
    table, samples = columns.records.table, columns.text["sample"]
    column_keys = {*table.keys, *_CALL_KEYS, *KEYS_BY_FIELD["sample"]} - {""}
    for sample in pc.unique(samples).drop_null().to_pylist():
        if normalize_column_name(sample) in column_keys:
            row = pc.index(samples, sample).as_py()
            if normalize_column_name(columns.text["gene"][row].as_py() or "") in column_keys:
                raise table.create_error(
                    "this is a second header with other columns. Load the original files together, not concatenated",
                    columns.records.line(row),
                )


def _get_call_samples(columns: MutationColumns) -> pa.Array:
    """Return the sample of each row. A table without a sample column belongs to the sample in its file name."""
    records, samples = columns.records, columns.text["sample"]
    if columns.indexes["sample"] is None:
        return samples.fill_null(_infer_file_sample(records.table))
    if samples.null_count:
        row = pc.index(samples.is_null(), True).as_py()
        raise records.table.create_error(
            "a mutation has no sample. Add the sample ID, or remove the row", records.line(row)
        )
    return samples


def _list_sequenced_samples(columns: MutationColumns, call_samples: pa.Array, options: Options) -> list[str]:
    """List the distinct `call_samples`, followed by the sequenced samples that have no selected row."""
    table = columns.records.table
    samples = list(dict.fromkeys([*pc.unique(call_samples).to_pylist(), *_list_other_samples(columns, options)]))
    if not samples and "hugo_symbol" not in table.keys and not is_annovar_table(table):
        raise table.create_error("the table has a header but no rows")
    return samples or [_infer_file_sample(table)]


def _list_other_samples(columns: MutationColumns, options: Options) -> list[str]:
    """List the samples in `options.sequenced` or else `#sequenced_samples`, and those that `options.where` empties.

    If `options.where` refers to a column that does not describe a call, it selects samples, and the list is empty.
    """
    table, sample_column = columns.records.table, columns.indexes["sample"]
    unfiltered_samples = []
    if options.where and sample_column is not None:
        call_columns = set(columns.indexes.values()) - {sample_column}
        for column in find_referenced_columns(table.header, options.where, table.path):
            key = table.keys[column]
            if not (column in call_columns or key in _CALL_KEYS or _CALL_COLUMN_PATTERN.fullmatch(key)):
                return []
        unfiltered_samples = pc.unique(table.read_records([sample_column]).get_text(sample_column)).to_pylist()
    preamble_samples = [
        sample for line in table.preamble if line.startswith("#sequenced_samples:") for sample in line.split()[1:]
    ]
    return [*unfiltered_samples, *(options.sequenced or preamble_samples)]


def _infer_file_sample(table: Table) -> str:
    """Return the aliquot in GDC's `#tumor.aliquot` comment, or else the sample in the file name."""
    aliquots = (match[1] for line in table.preamble if (match := re.match(r'"?#tumor\.aliquot\s+([\w.-]+)', line)))
    return next(aliquots, re.sub(_ANNOVAR_SUFFIX_PATTERN, "", infer_sample_id(table.path)))


def _build_variants(text: Mapping[str, pa.Array], sample_indexes: pa.Array, positions: pa.Array) -> pa.Table:
    """Build the columns of `_store.variants`, `severity` and `mutation_id` from the `text` of each field."""
    builds = pc.replace_substring_regex(pc.ascii_lower(text["genome"]), r"\..*", "")  # 37.0, GRCh38.p13
    is_alt_reference = pc.equal(text["alt"], text["ref"]).fill_null(False)
    severities = classify_variants(text["variant_class"])
    return pa.table(
        {
            "gene_id": text["gene"],
            **{name: text[name] for name in ("variant_class", "ref", "protein_change", "filter", "mutation_id")},
            "item": sample_indexes,
            "chrom": normalize_chromosomes(text["chrom"]),
            "pos": positions,
            "alt": pc.if_else(is_alt_reference, pc.coalesce(text["other_allele"], text["alt"]), text["alt"]),
            "nonsynonymous": pa.array(severities > Severity.UNKNOWN, mask=severities == Severity.UNKNOWN),
            "genome": pa.array(list(GENOMES.values())).take(pc.index_in(builds, pa.array(list(GENOMES)))),
            # A transcript without a class must not outrank one whose class is known.
            "severity": np.where(text["variant_class"].is_null().to_numpy(zero_copy_only=False), -1, severities),
        }
    )


def _select_distinct_calls(rows: pa.Table) -> NDArray[np.bool_]:
    """Return a mask that selects one of the `rows` of each call: one that passes the filter, then the most severe.

    Within a sample, a call is identified by its mutation ID, or else by its gene, position and alleles, or else by its
    gene and protein change. Rows that have none of these are distinct calls.
    """
    is_selected = np.zeros(len(rows), bool)
    filters = rows["filter"].combine_chunks().fill_null("PASS")
    order = np.lexsort((-rows["severity"].to_numpy(), ~cells.match_pattern(filters, _PASSING_FILTER_PATTERN)))
    remaining = rows.append_column("rank", pa.array(np.argsort(order)))
    for key in (["mutation_id"], ["pos", "chrom", "ref", "alt", "gene_id"], ["protein_change", "gene_id"]):
        has_key = remaining[key[0]].is_valid()
        calls = remaining.select(["item", *key, "rank"]).filter(has_key).group_by(["item", *key], use_threads=False)
        is_selected[order[calls.aggregate([("rank", "min")])["rank_min"].to_numpy()]] = True
        remaining = remaining.filter(pc.invert(has_key))
    is_selected[order[remaining["rank"].to_numpy()]] = True
    return is_selected


def _describe_unknown_classes(columns: MutationColumns, variants: pa.Table) -> Iterator[Message]:
    """Yield at most one note on the `variants` whose class is missing or not recognized."""
    classes = variants["variant_class"].filter(variants["nonsynonymous"].is_null())
    if not len(classes):
        return
    table, class_column = columns.records.table, columns.indexes["variant_class"]
    calls = format_count(len(classes), "call")
    class_counts = Counter(classes.drop_null().to_pylist())
    if class_column is None:
        yield (
            t"No column of {table.path.name} holds the variant class, so its {calls} count as non-synonymous. "
            t"Name the column with {Option('map', 'variant_class=COLUMN')}."
        )
    elif class_counts:
        names = [name for name, _ in class_counts.most_common(_MAX_LISTED_CLASSES)]
        mapping = f"variant_class={table.header[class_column]}:{names[0]}=Silent"
        yield (
            t"{calls} in {table.path.name} of unknown class ({', '.join(names)}), counted as non-synonymous. "
            t"Translate each class, as in {Option('map', mapping)}."
        )
    else:
        yield f"{calls} in {table.path.name} without a class, counted as non-synonymous."


def _describe_missing_genes(table: Table, variants: pa.Table) -> Iterator[Message]:
    """Yield a note if none of several `variants` has a gene."""
    if variants["gene_id"].null_count == len(variants) > 1:
        yield t"No call in {table.path.name} has a gene. Name its column with {Option('map', 'gene=COLUMN')}."
