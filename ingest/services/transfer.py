"""The steps of one HTTP transfer into the cache: request headers, status handling, streaming and verification."""

import base64
import hashlib
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus

import httpx

from methylhouse.ingest.services.cache import CacheEntry, FileMetadata
from methylhouse.ingest.services.errors import ForbiddenError, NotPublishedError, RetryableError, ServiceError
from methylhouse.ingest.summary import Progress

_RETRYABLE_STATUSES = frozenset({408, 425, 429, 500, 502, 503, 504})
_NOT_FOUND_STATUSES = frozenset({404, 410})
_MIN_PROGRESS_BAR_BYTES = 20_000_000


def check_response_status(response: httpx.Response) -> httpx.Response:
    """Return `response` if its status is 2xx.

    Raises:
        RetryableError: The status indicates a transient failure.
        NotPublishedError: The resource does not exist.
        ForbiddenError: The status is 403.
        ServiceError: Any other status.
    """
    if response.is_success:
        return response
    status = f"{response.status_code} {response.reason_phrase}"
    if response.status_code in _RETRYABLE_STATUSES:
        retry_after_seconds = _parse_retry_after(response.headers.get("Retry-After", ""))
        raise RetryableError(f"the server returned {status}", retry_after_seconds)
    if response.status_code in _NOT_FOUND_STATUSES:
        raise NotPublishedError(f"{response.url} was not found ({status}). Check the name, or set another address.")
    if response.status_code == HTTPStatus.FORBIDDEN:
        raise ForbiddenError(f"{response.url} returned {status}. Check the name, or try again later.")
    response.read()
    raise ServiceError(f"{response.url} returned {status}: {' '.join(response.text.split())[:200]}")


def _parse_retry_after(header: str) -> float:
    """Convert a Retry-After header, in seconds or as an HTTP date, to seconds. An invalid one gives 0."""
    if header.isdigit():
        return float(header)
    with suppress(ValueError):
        return parsedate_to_datetime(header).timestamp() - time.time()
    return 0.0


def build_resume_headers(entry: CacheEntry, url: str, expected_md5: str | None) -> dict[str, str]:
    """Return the headers that request the remainder of a partial download from `url`.

    They are empty unless a strong ETag, a modification date or `expected_md5` can verify that the remainder belongs
    to the same version of the file.
    """
    metadata, partial_size = entry.read_partial_metadata(), entry.get_partial_size()
    if not partial_size or not metadata or metadata["url"] != url or (expected_md5 and metadata["md5"] != expected_md5):
        return {}
    range_header = {"Range": f"bytes={partial_size}-"}
    strong_etag = None if (metadata["etag"] or "").startswith("W/") else metadata["etag"]
    if validator := strong_etag or metadata["modified"]:
        return range_header | {"If-Range": validator}
    return range_header if expected_md5 else {}


def build_conditional_headers(entry: CacheEntry, url: str) -> dict[str, str]:
    """Return the headers that make the server respond with 304 if the cached copy of `url` is current."""
    metadata = entry.read_metadata()
    if not metadata or metadata["url"] != url:
        return {}
    if metadata["etag"]:
        return {"If-None-Match": metadata["etag"]}
    return {"If-Modified-Since": metadata["modified"]} if metadata["modified"] else {}


def receive_body(
    entry: CacheEntry, url: str, response: httpx.Response, expected_md5: str | None, progress: Progress
) -> FileMetadata:
    """Stream a response into the partial file of `entry`, and return the file's metadata.

    Args:
        entry: The destination.
        url: The requested URL, before redirects.
        response: An unread response. Status 206 appends to the partial file; any other restarts it.
        expected_md5: The published digest. If None, it is taken from the response headers, if present.
        progress: Receives the fraction of the file in each chunk, for files of at least 20 MB.

    Raises:
        RetryableError: A 206 response does not continue the partial file, which is then discarded.
    """
    headers = response.headers
    if response.status_code == HTTPStatus.PARTIAL_CONTENT:
        metadata = _validate_resumed_range(entry, headers)
    else:
        metadata = FileMetadata(
            url=url,
            size=int(headers["Content-Length"]) if "Content-Length" in headers else None,
            md5=expected_md5 or _parse_md5_header(headers),
            etag=headers.get("ETag"),
            modified=headers.get("Last-Modified"),
        )
        entry.start_partial(metadata)
    total_bytes = metadata["size"] or 0
    with entry.partial_path.open("ab") as partial_file:
        for chunk in response.iter_raw():
            partial_file.write(chunk)
            if total_bytes >= _MIN_PROGRESS_BAR_BYTES:
                progress(f"Downloading {entry.path.name}", len(chunk) / total_bytes)
    return metadata


def _validate_resumed_range(entry: CacheEntry, headers: httpx.Headers) -> FileMetadata:
    metadata = entry.read_partial_metadata()
    content_range = re.fullmatch(r"bytes (?P<start>\d+)-\d+/(?P<total>\d+|\*)", headers.get("Content-Range", ""))
    if (
        not metadata
        or not content_range
        or int(content_range["start"]) != entry.get_partial_size()
        or _has_version_changed(metadata, headers)
    ):
        entry.discard_partial()
        raise RetryableError("the server resumed a different version of the file, or at a different offset")
    if content_range["total"] != "*":
        metadata["size"] = int(content_range["total"])
    return metadata


def _has_version_changed(metadata: FileMetadata, headers: httpx.Headers) -> bool:
    validators = (headers.get("ETag"), metadata["etag"]), (headers.get("Last-Modified"), metadata["modified"])
    return any(received and received != stored for received, stored in validators)


def _parse_md5_header(headers: httpx.Headers) -> str | None:
    """Return the hexadecimal digest from Content-MD5, or from x-goog-hash: Google Cloud Storage serves HGNC."""
    digests = f"md5={headers.get('Content-MD5')},{headers.get('x-goog-hash')}"
    match = re.search(r"md5=([A-Za-z0-9+/]{22}==)", digests)
    return base64.b64decode(match[1]).hex() if match else None


def verify_and_commit(entry: CacheEntry, metadata: FileMetadata) -> None:
    """Check the partial file of `entry` against `metadata`, and move it to its final name.

    Raises:
        RetryableError: The file is truncated, and is kept for resumption; or its MD5 differs, and it is discarded.
        ServiceError: The file is empty or is an HTML page. It is discarded.
    """
    received_bytes = entry.get_partial_size()
    if metadata["size"] is not None and received_bytes < metadata["size"]:
        raise RetryableError(f"the response ended after {received_bytes:,} of {metadata['size']:,} bytes")
    with entry.partial_path.open("rb") as partial_file:
        prefix = partial_file.read(200).lstrip().lower()
        partial_file.seek(0)
        actual_md5 = hashlib.file_digest(partial_file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
    if metadata["md5"] not in (None, actual_md5):
        entry.discard_partial()
        raise RetryableError(f"its MD5 is {actual_md5}, but {metadata['md5']} was published")
    if not received_bytes or prefix.startswith((b"<!doctype html", b"<html")):
        entry.discard_partial()
        content = "an HTML page instead of the file" if prefix else "an empty file"
        raise ServiceError(f"{metadata['url']} returned {content}. Try again later, or set another address.")
    entry.commit_partial({**metadata, "md5": actual_md5})
