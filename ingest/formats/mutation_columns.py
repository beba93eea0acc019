"""Lookup of the column for each field of a mutation table: by the `map` option, or else by name and content."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from methylhouse.ingest.formats.variant_classes import Severity, classify_variant, classify_variants, is_variant_type
from methylhouse.ingest.options import Options
from methylhouse.ingest.table import Table, cells, normalize_column_name
from methylhouse.ingest.table.base import Records
from methylhouse.ingest.table.sniff import TableSignature
from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.messages import Message, Option
lazy from methylhouse.ingest.formats.clinical.columns import parse_mapping

# ANNOVAR appends the name of the gene database to its column names.
_ANNOVAR_DATABASES = ("refgene", "refgenewithver", "ensgene", "knowngene")


def _list_annovar_keys(prefix: str) -> tuple[str, ...]:
    return (*(f"{prefix}_{database}" for database in _ANNOVAR_DATABASES), prefix)


_ANNOVAR_CLASS_KEYS = _list_annovar_keys("exonicfunc")
_ANNOVAR_REGION_KEYS = _list_annovar_keys("func")
# Columns that are read as the class only if their values are recognized.
_GENERIC_CLASS_KEYS = ("variant_type", "type", "class", "classification", "annotation", "function", "mutation")
# The normalized column names of each field, in order of preference.
KEYS_BY_FIELD = frozendict[str, tuple[str, ...]](
    sample=(
        *("tumor_sample_barcode", "sample", "sample_id", "sampleid", "sample_name", "tumor_sample", "tumor_sample_id"),
        *("icgc_sample_id", "submitted_sample_id", "icgc_specimen_id", "icgc_donor_id"),
    ),
    gene=("hugo_symbol", "gene_symbol", "symbol", *_list_annovar_keys("gene"), "gene_name", "gene_affected"),
    variant_class=(
        *("variant_classification", "variant_class", "effect", "consequence", "consequence_type"),
        *(*_ANNOVAR_CLASS_KEYS, "mutation_type", "mutation_description", "variant_effect", *_GENERIC_CLASS_KEYS),
    ),
    chrom=("chromosome", "chrom", "chr"),
    pos=("start_position", "start", "pos", "position", "chromosome_start"),
    ref=("reference_allele", "ref", "reference", "ref_allele", "reference_genome_allele"),
    alt=("tumor_seq_allele2", "alt", "alt_allele", "variant_allele", "tumor_allele", "mutated_to_allele"),
    other_allele=("tumor_seq_allele1",),
    protein_change=(
        *("hgvsp_short", "protein_change", "amino_acid_change"),
        *(*_list_annovar_keys("aachange"), "aa_mutation"),
    ),
    filter=("filter",),
    genome=("ncbi_build", "assembly_version"),
    status=("mutation_status",),
    mutation_id=("icgc_mutation_id",),
)
_ALLELE_FIELDS = ("ref", "alt", "other_allele")


@dataclass
class MutationColumns:
    """The selected rows of a mutation table.

    Attributes:
        records: The columns that were read.
        indexes: The column index of each field of `KEYS_BY_FIELD`, or None if the table lacks it.
        text: The text of each field, with the codes of the `map` option replaced.
        notes: Diagnostics on the choice of columns.
    """

    records: Records
    indexes: dict[str, int | None]
    text: dict[str, pa.Array]
    notes: list[Message] = field(default_factory=list)


def create_signature(mappings: Sequence[str]) -> TableSignature:
    """Create the signature of a table whose header has a gene column, or a column that one of `mappings` names."""
    mapped_names = (mapping.partition("=")[2].partition(":")[0] for mapping in mappings)
    header_keys = {*KEYS_BY_FIELD["gene"], *filter(None, map(normalize_column_name, mapped_names))}

    def is_header_row(row: list[str], following_rows: object) -> bool:
        return sum(map(bool, row)) > 1 and any(normalize_column_name(cell) in header_keys for cell in row)

    return TableSignature(is_header_row)


def is_annovar_table(table: Table) -> bool:
    """Test whether `table` has ANNOVAR's column of exonic effects."""
    return table.find_column(*_ANNOVAR_CLASS_KEYS) is not None


def read_mutation_columns(table: Table, options: Options) -> MutationColumns:
    """Read the fields of the rows of `table` that satisfy `options.where`.

    Raises:
        InputError: No column holds the gene or, except in ANNOVAR's per-sample output, the sample.
        UsageError: A mapping in `options.map` is malformed, or names an unknown field, column or class.
    """
    mappings = _parse_mappings(table, options.map)
    candidates = {
        name: [table.keys.index(key) for key in keys if key in table.keys] for name, keys in KEYS_BY_FIELD.items()
    }
    if {"sample", "effect"} <= set(table.keys) and "hugo_symbol" not in table.keys:
        # Xena's other tables are keyed by `sample`. Its Tumor_Sample_Barcode is an aliquot's ID.
        candidates["sample"].insert(0, table.keys.index("sample"))
    candidates |= {name: [] if index is None else [index] for name, (index, _) in mappings.items()}
    for name in ("gene",) if is_annovar_table(table) else ("gene", "sample"):
        if not candidates[name]:
            raise table.create_error(
                t"no column holds the {name}. Name one {' or '.join(KEYS_BY_FIELD[name][:2])}, or pass "
                t"{Option('map', f'{name}=COLUMN')}; the file has {', '.join(filter(None, table.header[:8]))}"
            )

    indexes = {name: next(iter(columns), None) for name, columns in candidates.items()}
    region_column = table.find_column(*_ANNOVAR_REGION_KEYS)
    records = table.read_records(
        [*indexes.values(), *candidates["sample"], *candidates["gene"], *candidates["variant_class"], region_column],
        where=options.where,
        verbatim=[indexes[name] for name in _ALLELE_FIELDS],
    )
    indexes["sample"] = min(candidates["sample"], key=lambda index: records.get_text(index).null_count, default=None)
    indexes["gene"] = min(candidates["gene"], key=lambda index: records.get_text(index).null_count == len(records))
    notes: list[Message] = []
    if "variant_class" not in mappings:
        indexes["variant_class"], notes = _select_class_column(records, candidates["variant_class"])
    text = {name: records.get_text(index) for name, index in indexes.items()}
    for name, (_, values_by_code) in mappings.items():
        text[name] = _replace_codes(text[name], values_by_code)
    if is_annovar_table(table):
        text |= _parse_annovar_fields(table, indexes, text, records.get_text(region_column))
    return MutationColumns(records, indexes, text, notes)


def _parse_mappings(table: Table, mappings: Sequence[str]) -> dict[str, tuple[int | None, Mapping[str, str]]]:
    """Return the column index and the replacement for each code, by field."""
    parsed: dict[str, tuple[int | None, Mapping[str, str]]] = {}
    for mapping in mappings:
        name, (index, values_by_code) = parse_mapping(table, mapping)
        name = next((known_name for known_name, keys in KEYS_BY_FIELD.items() if name in keys), name)
        if name not in KEYS_BY_FIELD:
            raise UnknownNameError("field to map", name, KEYS_BY_FIELD)
        for value in values_by_code.values() if name == "variant_class" else ():
            if value.lower() not in cells.MISSING and classify_variant(value) is Severity.UNKNOWN:
                raise UsageError(
                    t"{Option('map', mapping)}: {value!r} is not a known variant class. "
                    t"Use a MAF class, such as Missense_Mutation or Silent."
                )
        parsed[name] = index, values_by_code
    return parsed


def _replace_codes(text: pa.Array, values_by_code: Mapping[str, str]) -> pa.Array:
    codes = pc.replace_substring_regex(pc.utf8_lower(text), r"\.0$", "")
    code_indexes = pc.index_in(codes, pa.array(list(values_by_code), pa.string()))
    replacements = cells.normalize_text(pa.array(list(values_by_code.values()), pa.string())).take(code_indexes)
    return pc.if_else(code_indexes.is_valid(), replacements, text)


def _select_class_column(records: Records, candidates: Sequence[int]) -> tuple[int | None, list[Message]]:
    """Select the first of `candidates` whose values are mostly known classes, or else the one with the most.

    Returns:
        The column index, or None if no column holds classes, and notes on the preferred columns that were rejected.
    """
    table = records.table
    known_counts: dict[int, int] = {}
    notes: list[Message] = []
    for column in candidates:
        values = records.get_text(column).drop_null()
        known_count = int((classify_variants(values) != Severity.UNKNOWN).sum())
        if 2 * known_count > len(values) or table.keys[column] in _ANNOVAR_CLASS_KEYS:
            return column, notes
        is_generic = table.keys[column] in _GENERIC_CLASS_KEYS
        distinct_values = pc.unique(values).to_pylist()
        variant_types = list(filter(is_variant_type, distinct_values))
        if known_count or not (is_generic or 2 * len(variant_types) >= len(distinct_values)):
            known_counts[column] = known_count
        elif variant_types and not is_generic:
            notes.append(
                f"Column {table.header[column]} holds variant types ({', '.join(variant_types[:3])}), "
                "so it is not read as the class."
            )
    return max(known_counts, key=known_counts.__getitem__, default=None), notes


def _parse_annovar_fields(
    table: Table, indexes: Mapping[str, int | None], text: Mapping[str, pa.Array], regions: pa.Array
) -> dict[str, pa.Array]:
    """Reduce the fields that come from ANNOVAR's columns, which list every gene and transcript, to one value each."""
    keys = {name: table.keys[index] for name, index in indexes.items() if index is not None}
    fields = {}
    if keys.get("variant_class") in _ANNOVAR_CLASS_KEYS:
        # ExonicFunc is empty outside exons, and omits that an exonic variant is at a splice site of another transcript.
        classes = text["variant_class"]
        is_splicing = cells.match_pattern(regions, r"(.*(;|\\x3b))?splicing") & classes.is_valid().to_numpy(False)
        classes = pc.if_else(is_splicing, pc.binary_join_element_wise(classes, "splicing", ";"), classes)
        fields["variant_class"] = pc.coalesce(classes, regions)
    if keys["gene"].startswith("gene"):
        genes = pc.replace_substring_regex(text["gene"], r"\([^)]*\)", "")
        # In ncRNA_exonic;splicing, the protein-coding gene is the last.
        is_last_coding = cells.match_pattern(regions, r"ncRNA.*(;|\\x3b)splicing")
        genes = pc.if_else(is_last_coding, pc.replace_substring_regex(genes, r".*([;,]|\\x3b)", ""), genes)
        genes = pc.replace_substring_regex(genes, r"([;,]|\\x3b).*", "")
        fields["gene"] = cells.normalize_text(genes, {"", "none"})
    if keys.get("protein_change", "").startswith("aachange"):
        changes = pc.extract_regex(text["protein_change"], r"(?:^|:)(?P<change>p\.[^,;:]+)")
        fields["protein_change"] = pc.struct_field(changes, 0)
    return fields
