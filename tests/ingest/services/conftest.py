from types import SimpleNamespace

import pytest

from methylhouse.ingest.services import download
from tests.ingest.services.server import start_server
from tests.support import lab


@pytest.fixture
def mock_server():
    with start_server() as server:
        yield server


@pytest.fixture(autouse=True)
def backoff_delays(monkeypatch):
    """The delays between attempts, in seconds. They are recorded instead of slept."""
    delays = []
    monkeypatch.setattr(download, "time", SimpleNamespace(sleep=delays.append))
    return delays


@pytest.fixture
def loopback_downloader(mock_server, tmp_path):
    """A downloader for which every service is `mock_server`."""
    with download.Downloader(tmp_path / "cache", mock_server.addresses, retries=3) as downloader:
        yield downloader


@pytest.fixture
def db(copy_warehouse):
    return copy_warehouse("empty", lab.create_empty_warehouse)


@pytest.fixture
def run_fetch_command(db, run_cli, mock_server):
    """A function that runs a command on `db`, with `mock_server` as the address of every service."""
    addresses = [f"--address={name}={url}" for name, url in mock_server.addresses.items()]
    return lambda *arguments: run_cli(db, "--threads", 1, *arguments, *addresses, "--retries", 2)
