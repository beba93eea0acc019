"""The GDC API: a project's open-access files and its cases, in the layout of the GDC portal's downloads."""

import csv
import io
import logging
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from methylhouse.ingest.services.addresses import redact_credentials
from methylhouse.ingest.services.cache import sanitize_file_name
from methylhouse.ingest.services.download import Downloader
from methylhouse.ingest.services.errors import NotPublishedError, ServiceError
from methylhouse.ingest.services.remote import Download, Offer, RemoteSource
from methylhouse.warehouse.assays import COPY_NUMBER, EXPRESSION, METHYLATION, MUTATIONS

logger = logging.getLogger(__name__)

type Record = dict[str, Any]

_PAGE_SIZE = 500
_MAX_CONNECTIONS = 4
_FILTERS_BY_ASSAY = {
    METHYLATION.name: {"data_type": "Methylation Beta Value"},
    EXPRESSION.name: {"data_type": "Gene Expression Quantification", "analysis.workflow_type": "STAR - Counts"},
    MUTATIONS.name: {
        "data_type": "Masked Somatic Mutation",
        "analysis.workflow_type": "Aliquot Ensemble Somatic Variant Merging and Masking",
    },
    COPY_NUMBER.name: {"data_type": "Masked Copy Number Segment"},
}
_PLATFORMS_BY_GDC_NAME = {
    "illumina human methylation 27": "27K",
    "illumina human methylation 450": "450K",
    "illumina methylation epic": "EPIC",
    "illumina methylation epic v2": "EPICv2",
}
_TARGETED_STRATEGY = "Targeted Sequencing"
_SAMPLE_FIELDS_BY_COLUMN = {
    "Sample ID": "submitter_id",
    "Sample Type": "sample_type",
    "Tissue Type": "tissue_type",
    "Tumor Descriptor": "tumor_descriptor",
}
_FILE_FIELDS = (
    *("file_id", "file_name", "md5sum", "data_category", "data_type", "platform", "experimental_strategy"),
    "cases.submitter_id",
    *(f"cases.samples.{field}" for field in _SAMPLE_FIELDS_BY_COLUMN.values()),
)
_REQUIRED_FILE_FIELDS = ("file_name", "md5sum", "cases")
_EXPANDED_CASE_GROUPS = "demographic,diagnoses,follow_ups,samples,samples.portions,samples.portions.slides"
# These fields change with every data release, even if the rest of the record does not.
_VOLATILE_FIELDS = frozenset({"id", "created_datetime", "updated_datetime", "state"})


def list_project_sources(project_id: str) -> list[RemoteSource]:
    """Return one source per assay and one for the clinical data of a project, such as `TCGA-PRAD`."""
    downloads = {assay: partial(_download_assay_files, project_id, assay) for assay in _FILTERS_BY_ASSAY}
    downloads["clinical"] = partial(_download_clinical_tables, project_id)
    sources = [
        RemoteSource(kind, f"GDC {project_id} {kind}", download, bundle=f"GDC {project_id}")
        for kind, download in downloads.items()
    ]
    # Segments tie the warehouse to their build, which the other data of a project do not.
    return [
        replace(source, options={"genome": "hg38"}, is_default=False) if source.kind == COPY_NUMBER.name else source
        for source in sources
    ]


def _download_assay_files(project_id: str, assay: str, downloader: Downloader) -> Download:
    """Mirror the files of one assay into a directory with a sample sheet, and delete those no longer listed."""
    listed_records = _list_assay_files(project_id, assay, downloader)
    # A gene outside a panel would count as wild type, so panels are used only in a project without exomes.
    file_records = [record for record in listed_records if not _is_targeted(record)] or listed_records
    directory = downloader.cache_directory / "gdc" / sanitize_file_name(project_id) / assay

    def get_record_path(record: Record) -> Path:
        return directory / sanitize_file_name(record["id"]) / sanitize_file_name(record["file_name"])

    def download_record(record: Record) -> Path:
        url = f"{downloader.addresses['gdc']}/data/{record['id']}"
        try:
            return downloader.download_file(url, get_record_path(record), record["md5sum"])
        except NotPublishedError:  # It would otherwise mark the whole assay as absent from the project.
            raise ServiceError(
                f"The GDC lists {record['file_name']}, but {url} was not found. Try again later."
            ) from None

    listed_directories = set()
    with ThreadPoolExecutor(_MAX_CONNECTIONS) as executor:
        for path in executor.map(download_record, file_records):
            listed_directories.add(path.parent)
            downloader.progress(f"Downloading {assay}", 1 / len(file_records))
    sample_sheet = _encode_tsv([_build_sample_sheet_row(project_id, record) for record in file_records])
    downloader.store_content(directory / "gdc_sample_sheet.tsv", sample_sheet)
    if not downloader.dry_run:
        for obsolete_directory in {path for path in directory.iterdir() if path.is_dir()} - listed_directories:
            shutil.rmtree(obsolete_directory)

    paths_by_platform = defaultdict(list)
    for record in listed_records:
        platform = _TARGETED_STRATEGY if _is_targeted(record) else _get_array(record)
        paths_by_platform[platform].append(get_record_path(record))
    offers = [
        Offer(assay, platform, len(paths), paths)
        for platform, paths in sorted(paths_by_platform.items(), key=lambda item: item[0] or "")
    ]
    arrays_by_path = {get_record_path(record): array for record in file_records if (array := _get_array(record))}
    return Download(directory, lambda: offers, arrays_by_path)


def _get_array(file_record: Record) -> str | None:
    return _PLATFORMS_BY_GDC_NAME.get((file_record.get("platform") or "").lower())


def _is_targeted(file_record: Record) -> bool:
    return file_record.get("experimental_strategy") == _TARGETED_STRATEGY


def _list_assay_files(project_id: str, assay: str, downloader: Downloader) -> list[Record]:
    filters = {"cases.project.project_id": project_id, "access": "open", **_FILTERS_BY_ASSAY[assay]}
    records = _search_records(downloader, "files", filters, sort="file_id:asc", fields=",".join(_FILE_FIELDS))
    if not records:
        raise NotPublishedError(f"The GDC lists no open {assay} files for {project_id}. Check the project ID.")
    if missing_fields := [field for field in _REQUIRED_FILE_FIELDS if not all(record.get(field) for record in records)]:
        raise ServiceError(f"The GDC lists {assay} files of {project_id} without the required {missing_fields[0]}.")
    return records


def _build_sample_sheet_row(project_id: str, file_record: Record) -> Record:
    case_samples = [(case, sample) for case in file_record["cases"] for sample in case.get("samples", [])]
    case_samples.sort(key=lambda case_sample: case_sample[1].get("submitter_id", ""))
    return {
        "File ID": file_record["id"],
        "File Name": sanitize_file_name(file_record["file_name"]),
        "Data Category": file_record.get("data_category"),
        "Data Type": file_record.get("data_type"),
        "Project ID": project_id,
        "Case ID": ", ".join(case["submitter_id"] for case, _ in case_samples),
        **{
            column: ", ".join(sample.get(field) or "" for _, sample in case_samples)
            for column, field in _SAMPLE_FIELDS_BY_COLUMN.items()
        },
    }


def _download_clinical_tables(project_id: str, downloader: Downloader) -> Download:
    project_fields = {"project.project_id": project_id}
    cases = _search_records(downloader, "cases", project_fields, sort="case_id:asc", expand=_EXPANDED_CASE_GROUPS)
    if not cases:
        raise NotPublishedError(f"The GDC lists no cases for {project_id}. Check the project ID.")
    directory = downloader.cache_directory / "gdc" / sanitize_file_name(project_id) / "clinical"
    row_builders = {"clinical": _build_diagnosis_rows, "follow_up": _build_follow_up_rows, "slide": _build_slide_rows}
    for table_name, build_rows in row_builders.items():
        rows = [
            project_fields | {"cases.case_id": case["id"], "cases.submitter_id": case["submitter_id"]} | row
            for case in cases
            for row in build_rows(case)
        ]
        if rows:
            downloader.store_content(directory / f"{table_name}.tsv", _encode_tsv(rows))
    return Download(directory)


def _build_diagnosis_rows(case: Record) -> Iterator[Record]:
    patient_fields = _flatten_record("cases", case) | _flatten_record("demographic", case.get("demographic") or {})
    for diagnosis in _sort_by_submitter_id(case.get("diagnoses") or [{}]):
        yield patient_fields | _flatten_record("diagnoses", diagnosis)


def _build_follow_up_rows(case: Record) -> Iterator[Record]:
    for follow_up in _sort_by_submitter_id(case.get("follow_ups", [])):
        yield _flatten_record("follow_ups", follow_up)


def _build_slide_rows(case: Record) -> Iterator[Record]:
    for sample in _sort_by_submitter_id(case.get("samples", [])):
        slides = (slide for portion in sample.get("portions", []) for slide in portion.get("slides", []))
        for slide in _sort_by_submitter_id(slides):
            yield {"samples.submitter_id": sample["submitter_id"]} | _flatten_record("slides", slide)


def _sort_by_submitter_id(records: Iterable[Record]) -> list[Record]:
    return sorted(records, key=lambda record: record.get("submitter_id") or "")


def _flatten_record(prefix: str, record: Record) -> Record:
    """Return the scalar, nonvolatile fields of `record` under the keys `prefix.field`, with booleans in lowercase."""
    return {
        f"{prefix}.{field}": str(value).lower() if isinstance(value, bool) else value
        for field, value in sorted(record.items())
        if field not in _VOLATILE_FIELDS and not isinstance(value, dict | list)
    }


def _encode_tsv(rows: list[Record]) -> bytes:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, columns, delimiter="\t", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return buffer.getvalue().encode()


def _search_records(
    downloader: Downloader, endpoint: str, filters: Mapping[str, str], **parameters: str
) -> list[Record]:
    """Page through the records of `endpoint` whose fields equal `filters`.

    Raises:
        ServiceError: The response is malformed, or the listing is incomplete or changes between pages.
    """
    url = f"{downloader.addresses['gdc']}/{endpoint}"
    conditions = [{"op": "in", "content": {"field": field, "value": [value]}} for field, value in filters.items()]
    query = {"filters": {"op": "and", "content": conditions}, "format": "JSON", "size": _PAGE_SIZE, **parameters}
    records_by_id: dict[str, Record] = {}
    reported_totals = set()
    while True:
        offset = len(records_by_id)
        response = downloader.post_json(url, query | {"from": offset})
        try:
            records_by_id |= {record["id"]: record for record in response["data"]["hits"]}
            reported_totals.add(response["data"]["pagination"]["total"])
        except KeyError, TypeError:
            raise ServiceError(f"{url} did not return a GDC API response: {str(response)[:200]}") from None
        if offset == 0 and response.get("warnings"):  # The API reports an unknown field only here, with status 200.
            logger.warning("%s ignored part of the query: %s", redact_credentials(url), response["warnings"])
        if reported_totals == {len(records_by_id)}:
            return list(records_by_id.values())
        if len(reported_totals) > 1 or len(records_by_id) == offset:
            raise ServiceError(
                f"{url} listed {len(records_by_id):,} of {max(reported_totals):,} {endpoint}. Try again later."
            )
