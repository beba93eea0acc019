"""A single file at an arbitrary URL."""

import hashlib
from urllib.parse import unquote, urlsplit

from methylhouse.ingest.services.addresses import redact_credentials
from methylhouse.ingest.services.cache import sanitize_file_name
from methylhouse.ingest.services.download import Downloader
from methylhouse.ingest.services.remote import Download, RemoteSource


def create_url_source(kind: str, url: str, md5: str | None = None) -> RemoteSource:
    """Return the source of one file.

    Args:
        kind: The kind of data or reference in the file.
        url: Its HTTP or HTTPS URL. Credentials in it are sent, but do not affect the label or the cache path.
        md5: Its expected hexadecimal digest.
    """
    public_url = redact_credentials(url)

    def download_url(downloader: Downloader) -> Download:
        directory = downloader.cache_directory / "web" / hashlib.sha256(public_url.encode()).hexdigest()[:12]
        path = directory / sanitize_file_name(unquote(urlsplit(url).path))
        return Download(downloader.download_file(url, path, md5))

    return RemoteSource(kind, public_url, download_url)
