"""An HTTP client whose downloads are cached, resumed, retried and verified."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any, Self

import httpx
from filelock import FileLock

from methylhouse.ingest.services import transfer
from methylhouse.ingest.services.addresses import merge_default_addresses
from methylhouse.ingest.services.cache import CacheEntry
from methylhouse.ingest.services.errors import DownloadRequiredError, RetryableError, ServiceError
from methylhouse.ingest.summary import Progress

_INITIAL_BACKOFF_SECONDS = 1.0
_MAX_BACKOFF_SECONDS = 300.0
_CONNECT_TIMEOUT_SECONDS = 20
_TRANSFER_TIMEOUT_SECONDS = 120


class Downloader:
    """An HTTP client with a cache directory. Use it as a context manager.

    Its requests raise `NotPublishedError` for a nonexistent resource, and `ServiceError` for any other failure.

    Args:
        cache_directory: The root of the cache.
        addresses: Base URLs that override the defaults, by service name.
        retries: The number of retries after consecutive failures that receive no new bytes.
        dry_run: If True, nothing is written, and a new or changed file raises `DownloadRequiredError`.
        progress: Receives a stage name and the fraction of that stage just completed.
    """

    def __init__(
        self,
        cache_directory: Path,
        addresses: Mapping[str, str],
        *,
        retries: int = 5,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> None:
        self.cache_directory, self.addresses = cache_directory, merge_default_addresses(addresses)
        self.retries, self.dry_run = retries, dry_run
        self.progress: Progress = progress or (lambda stage, fraction: None)
        self._client = httpx.Client(
            # Byte ranges and checksums refer to the stored file, so content encoding must be disabled.
            headers={"Accept-Encoding": "identity", "User-Agent": "methylhouse"},
            follow_redirects=True,
            timeout=httpx.Timeout(_TRANSFER_TIMEOUT_SECONDS, connect=_CONNECT_TIMEOUT_SECONDS),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def fetch_text(self, url: str) -> str:
        """Return the body of a GET request, without caching it."""
        return self._run_with_retries(url, lambda: transfer.check_response_status(self._client.get(url)).text)

    def post_json(self, url: str, payload: Mapping[str, Any]) -> Any:
        """POST `payload` as JSON, and return the decoded response."""

        def send_request() -> Any:
            try:
                return transfer.check_response_status(self._client.post(url, json=payload)).json()
            except ValueError:
                raise RetryableError("the response is not JSON") from None

        return self._run_with_retries(url, send_request)

    def download_file(self, url: str, path: Path, md5: str | None = None) -> Path:
        """Update `path` from `url`, and return it. An unchanged file keeps its modification time.

        Args:
            url: The source.
            path: The destination, inside `cache_directory`.
            md5: The published hexadecimal digest. If the cached file has it, no request is sent.
        """
        entry, expected_md5 = CacheEntry(path), md5 and md5.lower()
        with self._lock_entry(entry):
            metadata = entry.read_metadata()
            if expected_md5 is None or not metadata or metadata["md5"] != expected_md5:
                self._run_with_retries(
                    url, lambda: self._attempt_download(entry, url, expected_md5), entry.get_partial_size
                )
        return path

    def store_content(self, path: Path, content: bytes) -> Path:
        """Atomically write `content` that was derived from responses to `path`, unless it is unchanged."""
        entry = CacheEntry(path)
        with self._lock_entry(entry):
            if not path.exists() or path.read_bytes() != content:
                if self.dry_run:
                    raise DownloadRequiredError
                entry.partial_path.write_bytes(content)
                entry.partial_path.replace(path)
        return path

    @contextmanager
    def _lock_entry(self, entry: CacheEntry) -> Iterator[None]:
        """Hold the write lock of `entry`, and convert file system errors to `ServiceError`. A dry run takes no lock."""
        if self.dry_run:
            yield
            return
        try:
            entry.path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(entry.lock_path):
                yield
        except OSError as error:
            raise ServiceError(
                f"Cannot write {entry.path}: {error.strerror}. Free disk space, or choose another cache directory."
            ) from None

    def _run_with_retries[T](
        self, url: str, send_request: Callable[[], T], count_received_bytes: Callable[[], int] = lambda: 0
    ) -> T:
        """Call `send_request` until it succeeds, with exponential backoff."""
        failure_count, max_received_bytes = 0, count_received_bytes()
        while True:
            try:
                return send_request()
            except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.TooManyRedirects) as error:
                raise ServiceError(f"Cannot request {url}: {error}. Check the address.") from None
            except (httpx.RequestError, RetryableError) as error:
                # A large download may be interrupted many times, so receiving new bytes resets the count.
                received_bytes = count_received_bytes()
                failure_count = 0 if received_bytes > max_received_bytes else failure_count + 1
                max_received_bytes = max(max_received_bytes, received_bytes)
                if failure_count > self.retries:
                    attempts = "1 attempt" if failure_count == 1 else f"{failure_count} attempts"
                    cause = str(error).rstrip(".") or type(error).__name__
                    raise ServiceError(
                        f"Could not get {url} in {attempts}: {cause}. Try again later, or set another address."
                    ) from None
                requested_seconds = error.retry_after_seconds if isinstance(error, RetryableError) else 0.0
                backoff_seconds = _INITIAL_BACKOFF_SECONDS * 2 ** (failure_count - 1)
                time.sleep(min(max(requested_seconds, backoff_seconds), _MAX_BACKOFF_SECONDS))

    def _attempt_download(self, entry: CacheEntry, url: str, expected_md5: str | None) -> None:
        headers = {} if self.dry_run else transfer.build_resume_headers(entry, url, expected_md5)
        if not headers and expected_md5 is None:
            headers = transfer.build_conditional_headers(entry, url)
        with self._client.stream("GET", url, headers=headers) as response:
            if response.status_code == HTTPStatus.NOT_MODIFIED:
                return
            if response.status_code == HTTPStatus.RANGE_NOT_SATISFIABLE:
                entry.discard_partial()
                raise RetryableError("the server rejected the byte range")
            transfer.check_response_status(response)
            if self.dry_run:
                raise DownloadRequiredError
            metadata = transfer.receive_body(entry, url, response, expected_md5, self.progress)
        transfer.verify_and_commit(entry, metadata)
