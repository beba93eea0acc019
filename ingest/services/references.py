"""The references that the analyses use, each from its publisher."""

import gzip
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cache, partial
from pathlib import Path
from urllib.parse import urljoin

from methylhouse.ingest.options import ADDRESSES_KIND
from methylhouse.ingest.services.download import Downloader
from methylhouse.ingest.services.errors import ServiceError
from methylhouse.ingest.services.remote import Download, RemoteSource
from methylhouse.warehouse.errors import UnknownNameError

# The service and the path of the 450K manifest.
_MANIFESTS_BY_GENOME = frozendict(
    hg19=("illumina", "humanmethylation450_15017482_v1-2.csv"),
    hg38=("zhou", "HM450.hg38.manifest.tsv.gz"),
)
_ZHOU_DIRECTORIES_BY_PLATFORM = frozendict({"450K": "HM450", "EPIC": "EPIC", "EPICv2": "EPICv2"})
_ADDRESS_DIRECTORIES_BY_PLATFORM = frozendict({"27K": "HM27", **_ZHOU_DIRECTORIES_BY_PLATFORM})
_PLATFORMS_WITH_CONTROLS = ("450K", "EPIC", "EPICv2")
_OPTIONAL_KINDS = ("cytobands", "mask", "network", "gene-sets")
_UCSC_TABLES_BY_KIND = frozendict(
    {"tss": "refGene", "gene-spans": "refGene", "islands": "cpgIslandExt", "cytobands": "cytoBand"}
)
_HALLMARK_PATH = "2024.1.Hs/h.all.v2024.1.Hs.symbols.gmt"


def list_reference_sources(genome: str, platforms: Collection[str]) -> list[RemoteSource]:
    """Return the sources of the standard references.

    Args:
        genome: The build.
        platforms: The methylation arrays in the warehouse. The 450K annotation is included in any case.

    Raises:
        UnknownNameError: `genome` is neither `hg19` nor `hg38`.
    """
    if genome not in _MANIFESTS_BY_GENOME:
        raise UnknownNameError("genome", genome, _MANIFESTS_BY_GENOME)
    download_manifest = partial(_download_service_file, *_MANIFESTS_BY_GENOME[genome])
    sources = [
        _create_source("genes", "HGNC genes", partial(_download_service_file, "hgnc", "hgnc_complete_set.txt")),
        _create_source("probes", f"450K manifest ({genome})", download_manifest, genome=genome),
    ]
    for platform, directory in _ZHOU_DIRECTORIES_BY_PLATFORM.items():
        if platform != "450K":
            if platform not in platforms:
                continue
            download_manifest = partial(_download_zhou_file, directory, f"{genome}.manifest.tsv.gz")
            sources.append(
                _create_source("probes", f"{platform} manifest ({genome})", download_manifest, genome=genome)
            )
        # A mask has no coordinates, and is published only for hg38.
        download_mask = partial(_download_zhou_file, directory, "hg38.mask.tsv.gz")
        sources.append(_create_source("mask", f"Zhou {platform} mask", download_mask, name=f"zhou_{platform.lower()}"))
    for kind, table in _UCSC_TABLES_BY_KIND.items():
        download_table = partial(_download_service_file, "ucsc", f"{genome}/database/{table}.txt.gz")
        sources.append(_create_source(kind, f"UCSC {table} ({genome})", download_table, genome=genome))
    return [
        *sources,
        _create_source("network", "STRING v12", _download_string_network),
        _create_source("gene-sets", "MSigDB hallmark", partial(_download_service_file, "msigdb", _HALLMARK_PATH)),
        _create_source("gene-sets", "Reactome", _download_reactome_sets),
        _create_source("gene-sets", "GO biological process", _download_go_sets),
    ]


def list_address_sources(selected_platform: str | None) -> list[RemoteSource]:
    """Return the sources of the ordering, mask and controls tables of `selected_platform`, or of every platform."""
    sources = []
    for platform, directory in _ADDRESS_DIRECTORIES_BY_PLATFORM.items():
        downloads = {
            "addresses": partial(_download_service_file, "zhou_ordering", f"{directory}/{directory}.ordering.tsv.gz"),
            "design mask": partial(_download_zhou_file, directory, "hg38.mask.tsv.gz"),
        }
        if platform in _PLATFORMS_WITH_CONTROLS:
            file_name = f"manifest-{platform.lower()}_control-probes.csv.gz"
            downloads["controls"] = partial(_download_service_file, "array_controls", file_name)
        if selected_platform in (None, platform):
            sources += [
                _create_source(ADDRESSES_KIND, f"{platform} {part}", download, platform=platform)
                for part, download in downloads.items()
            ]
    return sources


def _create_source(kind: str, label: str, download_path: Callable[[Downloader], Path], **options: str) -> RemoteSource:
    def download_reference(downloader: Downloader) -> Download:
        return Download(download_path(downloader))

    return RemoteSource(kind, label, download_reference, options, is_optional=kind in _OPTIONAL_KINDS)


def _download_zhou_file(directory: str, suffix: str, downloader: Downloader) -> Path:
    """Download `{directory}.{suffix}`. The address `zhou` is the HM450 directory, and the others are its siblings."""
    file_name, base_url = f"{directory}.{suffix}", f"{downloader.addresses['zhou']}/"
    url = urljoin(base_url, file_name if directory == "HM450" else f"../{directory}/{file_name}")
    return downloader.download_file(url, downloader.cache_directory / "zhou" / file_name)


def _download_service_file(service: str, relative_path: str, downloader: Downloader) -> Path:
    url = f"{downloader.addresses[service]}/{relative_path}"
    return downloader.download_file(url, downloader.cache_directory / service / relative_path)


def _download_string_network(downloader: Downloader) -> Path:
    """Return a directory with the links and the table that maps their protein IDs to symbols."""
    base_url, directory = downloader.addresses["string"], downloader.cache_directory / "string"
    info_name, links_name = "9606.protein.info.v12.0.txt.gz", "9606.protein.links.v12.0.min700.txt.gz"
    downloader.download_file(f"{base_url}/protein.info.v12.0/{info_name}", directory / info_name)
    downloader.download_file(f"{base_url}/stream/protein.links.v12.0/{links_name}", directory / links_name)
    return directory


def _download_reactome_sets(downloader: Downloader) -> Path:
    archive_path = _download_service_file("reactome", "ReactomePathways.gmt.zip", downloader)
    try:
        with zipfile.ZipFile(archive_path) as archive:
            content = archive.read("ReactomePathways.gmt")
    except zipfile.BadZipFile, KeyError, zlib.error:
        raise ServiceError(f"{archive_path} contains no ReactomePathways.gmt. Delete it and fetch again.") from None
    return downloader.store_content(archive_path.with_name("reactome.gmt"), content)


def _download_go_sets(downloader: Downloader) -> Path:
    """Build a GMT file from GO's ontology and annotations. A term's set includes the genes of all its descendants."""
    term_names, parent_terms = _parse_ontology(_download_service_file("go", "ontology/go-basic.obo", downloader))
    annotations_path = _download_service_file("go", "annotations/gaf/HUMAN-uniprot.gaf.gz", downloader)

    @cache
    def collect_ancestors(term: str) -> frozenset[str]:
        """Return `term` and all of its ancestors."""
        return frozenset({term}).union(*map(collect_ancestors, parent_terms[term]))

    genes_by_term = defaultdict(set)
    for symbol, annotated_term in _read_process_annotations(annotations_path):
        for term in collect_ancestors(annotated_term):
            genes_by_term[term].add(symbol)
    lines = [
        "\t".join([term_names[term], term, *sorted(genes_by_term[term])]) + "\n"
        for term in sorted(genes_by_term.keys() & term_names.keys())
    ]
    return downloader.store_content(downloader.cache_directory / "go" / "go_bp.gmt", "".join(lines).encode())


def _read_process_annotations(gaf_path: Path) -> Iterator[tuple[str, str]]:
    """Yield the gene symbol and term of each biological-process annotation that is not negated."""
    try:
        with gzip.open(gaf_path, "rt", encoding="utf-8") as lines:
            for line in lines:
                if line.startswith("!"):
                    continue
                _, _, symbol, qualifier, term, _, _, _, aspect, *_ = line.split("\t")
                if aspect == "P" and symbol and not qualifier.startswith("NOT"):
                    yield symbol, term
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise ServiceError(f"{gaf_path} is not a valid GAF file ({error}). Delete it and fetch again.") from None


def _parse_ontology(obo_path: Path) -> tuple[dict[str, str], defaultdict[str, list[str]]]:
    """Return the name of each term, and its parents by `is_a` and `part_of`."""
    term_names, parent_terms, current_term = {}, defaultdict(list), ""
    for line in obo_path.read_text(encoding="utf-8", errors="replace").splitlines():
        match line.split():
            case ["id:", term]:
                current_term = term
            case ["name:", *words]:
                term_names[current_term] = " ".join(words)
            case ["is_a:", parent, *_] | ["relationship:", "part_of", parent, *_]:
                parent_terms[current_term].append(parent)
    return term_names, parent_terms
