"""NCBI GEO: the series matrices of a series, one per platform, and the probe-to-gene table of an expression array."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from methylhouse.ingest.options import Options
from methylhouse.ingest.services.cache import sanitize_file_name
from methylhouse.ingest.services.download import Downloader
from methylhouse.ingest.services.errors import NotPublishedError, ServiceError
from methylhouse.ingest.services.remote import Download, Offer, RemoteSource
from methylhouse.warehouse.assays import EXPRESSION, METHYLATION
from methylhouse.warehouse.errors import UsageError
lazy from methylhouse.ingest import geo_series

# Only ASCII accessions are read here, and this decodes any bytes. The load applies the option `encoding`.
_ENCODING = "latin-1"


def list_series_sources(accession: str) -> RemoteSource:
    """Return the source of a series: a study directory with all of its files.

    Raises:
        UsageError: `accession` is not a series accession, such as `GSE41169`.
    """
    if not re.fullmatch(r"GSE\d+", accession):
        raise UsageError(f"A GEO series is named like GSE41169, not {accession!r}.")
    return RemoteSource("study", f"GEO {accession}", partial(_download_series, accession))


def _download_series(accession: str, downloader: Downloader) -> Download:
    """Mirror the files of a series into a directory, and delete those no longer listed."""
    series_url = _build_accession_url(downloader, "series", accession)
    directory = downloader.cache_directory / "geo" / accession
    file_names = {
        link
        for link in _list_links(downloader, f"{series_url}/matrix/", accession)
        if re.fullmatch(rf"{accession}(-GPL\d+)?_series_matrix\.txt\.gz", link)
    }
    if not file_names:
        raise NotPublishedError(f"GEO lists no series matrix at {series_url}. The series may still be private.")
    matrices = [
        geo_series.read_series_matrix(
            downloader.download_file(f"{series_url}/matrix/{name}", directory / name), _ENCODING
        )
        for name in sorted(file_names)
    ]
    for matrix in matrices:
        if matrix.accession and matrix.assay == EXPRESSION.name:
            platform_url = _build_accession_url(downloader, "platforms", matrix.accession)
            annotation_name = f"{matrix.accession}.annot.gz"
            with suppress(NotPublishedError):  # GEO annotates only some expression arrays.
                downloader.download_file(f"{platform_url}/annot/{annotation_name}", directory / annotation_name)
    if not all(matrix.row_ids for matrix in matrices):
        links: list[str] = []
        with suppress(NotPublishedError):  # A series without supplementary files has no such directory.
            links = _list_links(downloader, f"{series_url}/suppl/", accession)
        table_links = _select_table_links(links)

        def download_supplement(link: str) -> None:
            file_names.add(file_name := sanitize_file_name(unquote(link)))
            downloader.download_file(f"{series_url}/suppl/{link}", directory / file_name)

        for link in table_links:
            download_supplement(link)
        if (archive_link := f"{accession}_RAW.tar") in links and _lacks_betas(matrices, directory, file_names):
            download_supplement(archive_link)
        elif not table_links and not any(matrix.row_ids for matrix in matrices):
            raise _create_no_values_error(accession, links)
    if not downloader.dry_run:
        for path in directory.glob("GSE*"):
            if path.name not in file_names:
                path.unlink()
    offers = [
        Offer(matrix.assay, matrix.array or matrix.accession, len(matrix.sample_ids), sample_ids=matrix.sample_ids)
        for matrix in matrices
    ]
    return Download(directory, lambda: offers)


def _lacks_betas(matrices: list[geo_series.SeriesMatrix], directory: Path, file_names: set[str]) -> bool:
    """Test whether a methylation matrix has no values, and none of the downloaded `file_names` supplies them."""
    if not any(matrix.assay == METHYLATION.name and not matrix.row_ids for matrix in matrices):
        return False
    files, _ = geo_series.select_series_files([directory / name for name in file_names], Options(encoding=_ENCODING))
    return not any(file.kind == METHYLATION.name and not geo_series.is_series_matrix(file.path) for file in files)


def _list_links(downloader: Downloader, directory_url: str, accession: str) -> list[str]:
    """Return the links to the files of `accession` in the index page at `directory_url`.

    Raises:
        ServiceError: The page does not mention `accession`, as a maintenance or CAPTCHA page with status 200 does not.
    """
    listing = downloader.fetch_text(directory_url)
    if accession not in listing:
        raise ServiceError(f"{directory_url} did not return a directory index. Try again later.")
    return sorted(set(re.findall(rf'href="({accession}[-_][^"/]+)"', listing)))


def _select_table_links(links: list[str]) -> list[str]:
    """Select the text tables among `links`: if any is named as processed, only those and the tables of counts."""
    table_links = [link for link in links if re.search(r"(?i)\.(txt|tsv|csv)(\.gz|\.bz2|\.xz)?$", link)]
    processed_links = [link for link in table_links if geo_series.is_processed_name(unquote(link))]
    if not processed_links:
        return table_links
    return [link for link in table_links if link in processed_links or "count" in link.lower()]


def _create_no_values_error(accession: str, supplementary_links: list[str]) -> ServiceError:
    if not supplementary_links:
        return ServiceError(f"{accession} has no values in its series matrix, and no supplementary files.")
    return ServiceError(
        f"{accession} has no values in its series matrix, and no supplementary table: only "
        f"{', '.join(map(unquote, supplementary_links))}. Download and convert those, and load them with `ingest`."
    )


def _build_accession_url(downloader: Downloader, section: str, accession: str) -> str:
    range_directory = re.sub(r"\d{1,3}$", "nnn", accession)  # GSE12345 is in GSE12nnn.
    return f"{downloader.addresses['geo']}/{section}/{range_directory}/{accession}"
