import base64
import hashlib
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from methylhouse.ingest.services.errors import DownloadRequiredError, NotPublishedError, ServiceError
from tests.ingest.services.server import start_server

BODY = random.Random(1).randbytes(40_000)
MD5 = hashlib.md5(BODY).hexdigest()


@pytest.fixture
def download_file(mock_server, loopback_downloader):
    mock_server.files["/f"] = BODY
    return lambda md5=None: loopback_downloader.download_file(
        f"{mock_server.url}/f", loopback_downloader.cache_directory / "f", md5
    )


@pytest.mark.parametrize(("supports_etags", "expected_statuses"), [(True, [200, 304]), (False, [200, 200])])
def test_unchanged_file_keeps_mtime(mock_server, download_file, supports_etags, expected_statuses):
    mock_server.supports_etags = supports_etags
    initial_mtime_ns = download_file().stat().st_mtime_ns
    assert download_file().stat().st_mtime_ns == initial_mtime_ns
    assert mock_server.list_statuses("/f") == expected_statuses


def test_matching_md5_skips_request(mock_server, download_file):
    assert download_file(MD5) == download_file(MD5.upper())
    assert mock_server.list_statuses("/f") == [200]


def test_changed_file_is_downloaded_again(mock_server, download_file):
    download_file()
    mock_server.files["/f"] = b"new"
    assert download_file().read_bytes() == b"new"


def test_modified_cache_file_is_replaced(download_file):
    download_file(MD5).write_bytes(b"edited")
    assert download_file(MD5).read_bytes() == BODY


def test_truncated_responses_resume_without_using_retries(mock_server, download_file):
    mock_server.faults["/f"] = ["truncate"] * 8
    assert download_file().read_bytes() == BODY
    assert mock_server.list_statuses("/f") == [200] + [206] * 8
    assert mock_server.requests[1].headers["Range"] == "bytes=20000-"


def test_partial_file_is_hidden_and_resumed_later(mock_server, loopback_downloader, download_file):
    mock_server.faults["/f"] = ["truncate", 500, 500, 500, 500]
    with pytest.raises(ServiceError, match="500"):
        download_file()
    assert not (loopback_downloader.cache_directory / "f").exists()
    assert download_file().read_bytes() == BODY
    assert mock_server.list_statuses("/f")[-1] == 206


def test_changed_file_is_not_resumed(mock_server, download_file):
    mock_server.faults["/f"] = ["truncate", 500, 500, 500, 500]
    with pytest.raises(ServiceError):
        download_file()
    mock_server.files["/f"] = BODY[::-1]
    assert download_file().read_bytes() == BODY[::-1]


def test_complete_partial_file_recovers_from_416(mock_server, loopback_downloader, download_file):
    mock_server.faults["/f"] = ["truncate", 500, 500, 500, 500]
    with pytest.raises(ServiceError):
        download_file()
    (loopback_downloader.cache_directory / ".f.part").write_bytes(BODY)
    assert download_file().read_bytes() == BODY


@pytest.mark.parametrize("capability", ["supports_ranges", "supports_etags"])
def test_download_restarts_without_resume_support(mock_server, download_file, capability):
    setattr(mock_server, capability, False)
    mock_server.faults["/f"] = ["truncate"]
    assert download_file().read_bytes() == BODY
    assert mock_server.list_statuses("/f") == [200, 200]


def test_backoff_doubles_and_honors_retry_after(mock_server, download_file, backoff_delays):
    mock_server.faults["/f"] = [500, 429, 503]
    assert download_file().read_bytes() == BODY
    assert backoff_delays == [1, 7, 4]


def test_md5_mismatch_is_retried_then_raised(mock_server, loopback_downloader, download_file):
    mock_server.faults["/f"] = ["corrupt"] * 5
    with pytest.raises(ServiceError, match=f"{MD5} was published"):
        download_file(MD5)
    assert not (loopback_downloader.cache_directory / "f").exists()
    assert download_file(MD5).read_bytes() == BODY


@pytest.mark.parametrize(("header", "prefix"), [("Content-MD5", ""), ("x-goog-hash", "crc32c=AAAAAA==,md5=")])
def test_md5_header_is_verified(mock_server, download_file, header, prefix):
    mock_server.extra_headers[header] = prefix + base64.b64encode(bytes.fromhex(MD5)).decode()
    mock_server.faults["/f"] = ["corrupt"]
    assert download_file().read_bytes() == BODY


@pytest.mark.parametrize(("body", "cause"), [(b"", "empty"), (b"\n<!DOCTYPE html><p>Maintenance", "HTML page")])
def test_invalid_body_preserves_cached_file(mock_server, download_file, body, cause):
    path = download_file()
    mock_server.files["/f"] = body
    with pytest.raises(ServiceError, match=cause):
        download_file()
    assert path.read_bytes() == BODY


def test_not_found_is_distinct_from_unreachable(mock_server, loopback_downloader):
    with pytest.raises(NotPublishedError):
        loopback_downloader.fetch_text(f"{mock_server.url}/nothing")
    assert mock_server.list_statuses("/nothing") == [404]
    with start_server() as stopped_server:
        pass
    with pytest.raises(ServiceError, match="in 4 attempts") as error_info:
        loopback_downloader.fetch_text(stopped_server.url)
    assert not isinstance(error_info.value, NotPublishedError)


def test_dry_run_writes_nothing(mock_server, loopback_downloader, download_file):
    loopback_downloader.dry_run = True
    with pytest.raises(DownloadRequiredError):
        download_file()
    assert not loopback_downloader.cache_directory.exists()


def test_concurrent_downloads_transfer_once(mock_server, download_file):
    with ThreadPoolExecutor(3) as executor:
        assert {path.read_bytes() for path in executor.map(download_file, [None] * 3)} == {BODY}
    assert mock_server.list_statuses("/f") == [200, 304, 304]
