"""UCSC Xena: one matrix or table per dataset, from the GDC hub (hg38) or the TCGA hub (hg19)."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import quote

from methylhouse.ingest.services.cache import sanitize_file_name
from methylhouse.ingest.services.download import Downloader
from methylhouse.ingest.services.errors import ForbiddenError, NotPublishedError
from methylhouse.ingest.services.remote import Download, Offer, RemoteSource
from methylhouse.warehouse.assays import ASSAYS, COPY_NUMBER, EXPRESSION, METHYLATION, MUTATIONS, Storage
from methylhouse.warehouse.errors import InputError, UsageError
lazy from methylhouse.ingest.formats.copy_number.segments import is_segment_table
lazy from methylhouse.ingest.limits import MATRIX_LIMITS
lazy from methylhouse.ingest.table import open_table
lazy from methylhouse.ingest.table.sniff import TableSignature

_DATASET_PATTERNS_BY_KIND = {
    METHYLATION.name: r"methylation",
    EXPRESSION.name: r"star_|htseq_|hiseq",
    MUTATIONS.name: r"mutation|mc3|_snv",
    COPY_NUMBER.name: r"cnv|segment|gistic|copy_?number|gene-level",
    "clinical": r"clinical|survival|phenotype",
}
_PLATFORMS_BY_DATASET = frozendict(
    methylation_epic_v2="EPICv2", methylation_epic="EPIC", methylation450="450K", methylation27="27K"
)
_PROJECT_DATASETS = (*_PLATFORMS_BY_DATASET, "star_counts", "somaticmutation_wxs", "clinical", "survival")


def is_dataset_name(name: str) -> bool:
    """Test whether `name` is a dataset. A project has no slash, and a period only in a number: `BEATAML1.0-COHORT`."""
    return bool(re.search(r"/|\.(?!\d)", name))


def list_project_sources(project_id: str) -> list[RemoteSource]:
    """Return the datasets that the analyses use for a GDC project, such as `TCGA-PRAD`."""
    dataset_names = [f"{project_id}.{dataset}.tsv" for dataset in _PROJECT_DATASETS]
    if project_id.startswith("TCGA-"):
        # The GDC hub has only overall survival; the four curated TCGA-CDR endpoints are on the TCGA hub.
        dataset_names.append(f"survival/{project_id.removeprefix('TCGA-')}_survival.txt")
    sources = [create_dataset_source(name) for name in dataset_names]
    # Segments tie the warehouse to their build, which the other data of a project do not.
    sources.append(replace(create_dataset_source(f"{project_id}.masked_cnv_DNAcopy.tsv"), is_default=False))
    return [replace(source, bundle=f"Xena {project_id}") for source in sources]


def create_dataset_source(dataset_name: str, kind: str | None = None) -> RemoteSource:
    """Return the source of one dataset. Its download prefers the gzipped file.

    Args:
        dataset_name: The name on Xena, such as `TCGA-PRAD.star_tpm.tsv`. A name with a slash, such as
            `TCGA.PRAD.sampleMap/HiSeqV2`, is on the TCGA hub.
        kind: The kind of data. If None, it is inferred from `dataset_name`.

    Raises:
        UsageError: `kind` is None and cannot be inferred.
    """
    dataset_name = dataset_name.removesuffix(".gz")
    hub = "xena_tcga" if "/" in dataset_name else "xena_gdc"

    kind = kind or _infer_kind(dataset_name)
    platform = _find_platform(dataset_name) if kind == METHYLATION.name else None

    def download_dataset(downloader: Downloader) -> Download:
        url = f"{downloader.addresses[hub]}/{quote(dataset_name, safe='')}"
        cache_path = downloader.cache_directory.joinpath(hub, *map(sanitize_file_name, dataset_name.split("/")))
        for suffix in (".gz", ""):
            try:
                path = downloader.download_file(url + suffix, cache_path.with_name(cache_path.name + suffix))
            except NotPublishedError, ForbiddenError:  # S3, which serves the hubs, returns 403 for a nonexistent key.
                continue
            return Download(path, partial(_list_offers, path, kind, platform))
        raise NotPublishedError(f"{url} was not found, with or without .gz. Check the name, or set another address.")

    options = {"platform": platform} if platform else {}
    if kind == COPY_NUMBER.name:
        options["genome"] = "hg19" if hub == "xena_tcga" else "hg38"
    return RemoteSource(kind, f"Xena {dataset_name}", download_dataset, options)


def _find_platform(dataset_name: str) -> str | None:
    name_parts = re.split(r"[./]", dataset_name.lower().replace("humanmethylation", "methylation"))
    return next((_PLATFORMS_BY_DATASET[part] for part in name_parts if part in _PLATFORMS_BY_DATASET), None)


def _list_offers(path: Path, kind: str, platform: str | None) -> list[Offer]:
    """Count the samples of an assay's dataset: the columns of a matrix, or the distinct first cells of a long table."""
    if kind not in ASSAYS:
        return []
    try:
        table = open_table(path, TableSignature(), limits=MATRIX_LIMITS)
        is_gene_table = kind == COPY_NUMBER.name and not is_segment_table(table)
        if ASSAYS[kind].storage is Storage.MATRIX or is_gene_table:
            sample_count = len(table.header) - 1
        else:
            sample_count = len(table.read_records([0]).get_text(0).unique())
    except InputError:
        return []  # The load of the file has reported the error.
    return [Offer(kind, platform, sample_count, [path])]


def _infer_kind(dataset_name: str) -> str:
    for kind, pattern in _DATASET_PATTERNS_BY_KIND.items():
        if re.search(pattern, dataset_name, re.IGNORECASE):
            return kind
    raise UsageError(f"Cannot infer the kind of the Xena dataset {dataset_name!r} from its name. Set its `kind`.")
