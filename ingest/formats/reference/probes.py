"""Array manifests: Illumina's, the Zhou lab's, Xena's probe maps and plain tables."""

import pyarrow as pa
import pyarrow.compute as pc

from methylhouse.ingest.formats.identifiers import normalize_chromosomes, parse_reference_probe_ids
from methylhouse.ingest.formats.reference.genomes import detect_genome, resolve_genome
from methylhouse.ingest.formats.reference.tables import (
    CHROMOSOME_COLUMNS,
    PROBE_ID_COLUMNS,
    build_result,
    open_reference_table,
)
from methylhouse.ingest.options import GENOMES
from methylhouse.ingest.reader import ParseResult, ReadRequest

# Positions on hg19 and on hg38. A file's label can be wrong, so its build is detected from these probes.
_PROBE_LANDMARKS = frozendict(
    cg00000029=(53468112, 53434200),
    cg00000108=(37459206, 37417715),
    cg00000109=(171916037, 172198247),
    cg00000165=(91194674, 90729117),
    cg00000292=(28890100, 28878779),
    cg00002426=(57743543, 57757816),
    cg00003994=(15725862, 15686237),
    cg00035864=(8553009, 8684968),
    cg00893636=(37034840, 36993349),
)
_PROBE_TOLERANCE_BP = 2
_ZERO_BASED_COLUMNS = ("cpg_beg", "start_hg38")
_ISLAND_RELATIONS = ("Island", "N_Shore", "S_Shore", "N_Shelf", "S_Shelf", "Shore", "Shelf", "OpenSea")


def read_probe_manifest(request: ReadRequest) -> ParseResult:
    """Parse the 1-based position and the CpG island relation of each probe in the manifest of `request`."""
    table = open_reference_table(request, CHROMOSOME_COLUMNS)
    probe_column = table.require_column("the probe", *PROBE_ID_COLUMNS)
    chrom_column = table.require_column("the chromosome", *CHROMOSOME_COLUMNS)
    position_column = table.require_column(
        "the position", "pos", "mapinfo", "cpg_beg", "position", "chromstart", "start"
    )
    # Illumina's EPIC manifest is on hg19, and has additional columns for hg38.
    if GENOMES.get((request.options.genome or "").lower()) == "hg38" and {"chr_hg38", "start_hg38"} <= set(table.keys):
        chrom_column, position_column = table.keys.index("chr_hg38"), table.keys.index("start_hg38")
    relation_column = table.find_column("island_relation", "relation_to_ucsc_cpg_island", "relation_to_island")
    records = table.read_records(
        [probe_column, chrom_column, position_column, relation_column], where=request.options.where
    )

    probe_ids = parse_reference_probe_ids(records.get_text(probe_column))
    chromosomes = normalize_chromosomes(records.get_text(chrom_column))
    offset = 1 if table.keys[position_column] in _ZERO_BASED_COLUMNS else 0
    positions = pc.if_else(chromosomes.is_valid(), records.parse_integers(position_column, offset=offset), None)
    relations = records.get_text(relation_column)
    if relation_column is not None:
        relations = pc.if_else(positions.is_valid(), _normalize_island_relations(relations), None)

    columns = {"probe_id": probe_ids, "chrom": chromosomes, "pos": positions, "island_relation": relations}
    result = build_result(request, "probe manifest", "ref_probes", columns, ["probe_id"])
    detected_build = detect_genome(probe_ids, positions, _PROBE_LANDMARKS, tolerance_bp=_PROBE_TOLERANCE_BP)
    result.genome = resolve_genome(request, table, detected_build)
    if relation_column is None:
        result.notes.append("It does not say which probes lie in CpG islands: promoters need `reference load islands`.")
    return result


def _normalize_island_relations(relations: pa.Array) -> pa.Array:
    """Convert `relations` to the spellings of `_ISLAND_RELATIONS`. Illumina leaves OpenSea blank."""
    keys = pc.replace_substring_regex(pc.ascii_lower(relations.fill_null("opensea")), "[ _-]", "")
    standard_keys = pa.array([relation.lower().replace("_", "") for relation in _ISLAND_RELATIONS])
    return pa.array(_ISLAND_RELATIONS).take(pc.index_in(keys, standard_keys))
