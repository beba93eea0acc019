"""Fixtures for the simulated cohort `lab`."""

import shutil

import pytest

import methylhouse
from tests.support import lab, processes


@pytest.fixture
def lab_directory(tmp_path):
    """A project directory: a methylhouse.toml and its source files, not yet loaded."""
    return lab.create_project(tmp_path / "lab")


@pytest.fixture
def empty_db(lab_directory, copy_warehouse):
    """The project's warehouse before any sync."""
    shutil.copy(copy_warehouse("empty", lab.create_empty_warehouse).path, lab_directory / "methylhouse.duckdb")
    with methylhouse.connect(lab_directory / "methylhouse.duckdb", threads=1) as db:
        yield db


@pytest.fixture
def run_sync(empty_db, lab_directory):
    """A function that syncs the project's warehouse, and takes the options of `Warehouse.sync`."""
    return lambda **options: empty_db.sync(lab_directory / "methylhouse.toml", **options)


@pytest.fixture
def synced_db(empty_db, run_sync):
    """The project's warehouse after one sync."""
    assert not run_sync().failures
    return empty_db


@pytest.fixture
def loaded_db(copy_warehouse, lab_directory):
    """A copy of a prebuilt warehouse with the cohort, for tests that do not sync it."""
    shutil.copy(copy_warehouse("lab", lab.load_cohort).path, lab_directory / "methylhouse.duckdb")
    with methylhouse.connect(lab_directory / "methylhouse.duckdb", threads=1) as db:
        yield db


@pytest.fixture
def connect_foreign_client():
    """A function of a path and an access mode that starts a plain DuckDB client in a separate process."""
    clients = []

    def start_client(path, mode="READ_ONLY"):
        client = processes.ClientProcess(path, mode)
        clients.append(client)
        return client

    yield start_client
    for client in clients:
        client.kill()
