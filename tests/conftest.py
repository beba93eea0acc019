import gc
import shutil
from contextlib import ExitStack
from functools import partial

import pytest
from filelock import FileLock
from typer.testing import CliRunner

import methylhouse
from methylhouse.cli.app import app
from tests.support.lab import create_empty_warehouse

pytest_plugins = [
    f"tests.support.{name}_fixtures" for name in ("batch", "demo", "explorer", "lab", "multiomic", "survival")
]

WAREHOUSE_FIXTURES = {"db", "new_db", "get_shared_warehouse", "demo_directory", "data_directory", "lab_directory"}


def pytest_collection_finish():
    """Collect garbage less often: with every library imported, each full collection is slow."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_collection_modifyitems(items):
    """Mark every test that uses a warehouse or real data as slow: each commit takes up to a second."""
    for item in items:
        if WAREHOUSE_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def pytest_make_parametrize_id(val, argname):
    """Keep bytes out of test IDs: gzip and zip data hold a timestamp, and all xdist workers must collect equal IDs."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture
def db(tmp_path, get_shared_warehouse):
    """An empty warehouse. Copying its schema is faster than creating it."""
    shutil.copy(get_shared_warehouse("empty", create_empty_warehouse), tmp_path / "test.duckdb")
    with methylhouse.connect(tmp_path / "test.duckdb") as warehouse:
        yield warehouse


@pytest.fixture
def new_db(tmp_path):
    """A warehouse whose file does not exist yet."""
    with methylhouse.connect(tmp_path / "test.duckdb") as warehouse:
        yield warehouse


@pytest.fixture
def write_file(tmp_path):
    """write_file(name, text or rows) writes a file; rows become tab-separated lines, with NA for None."""

    def write_content(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = "".join("\t".join("NA" if cell is None else str(cell) for cell in row) + "\n" for row in content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content


@pytest.fixture
def run_cli():
    """run_cli(db, *arguments) runs a command in this process. A traceback fails the test."""

    def invoke_command(warehouse, *arguments, **options):
        command_line = ["--db", str(warehouse.path), *map(str, arguments)]
        return CliRunner().invoke(app, command_line, catch_exceptions=False, **options)

    return invoke_command


def _build_shared_warehouse(factory, name, build):
    """Return the path of a warehouse that is built once for all xdist workers."""
    root = factory.getbasetemp()
    directory = (root.parent if root.name.startswith("popen-") else root) / name
    with FileLock(f"{directory}.lock"):
        if not (directory / "methylhouse.duckdb").exists():
            directory.mkdir(exist_ok=True)
            if build is not create_empty_warehouse:
                shutil.copy(
                    _build_shared_warehouse(factory, "empty", create_empty_warehouse), directory / "building.duckdb"
                )
            with methylhouse.connect(directory / "building.duckdb") as warehouse:
                build(warehouse, directory)
            warehouse.path.rename(directory / "methylhouse.duckdb")
    return directory / "methylhouse.duckdb"


@pytest.fixture(scope="session")
def get_shared_warehouse(tmp_path_factory):
    """get_shared_warehouse(name, build) returns the path of a warehouse that tests must not modify."""
    return partial(_build_shared_warehouse, tmp_path_factory)


@pytest.fixture
def copy_warehouse(tmp_path, get_shared_warehouse):
    """copy_warehouse(name, build) opens a private copy of the warehouse that build(db, directory) fills once."""
    with ExitStack() as open_warehouses:

        def open_copy(name, build):
            path = shutil.copy(get_shared_warehouse(name, build), tmp_path / f"{name}-copy.duckdb")
            return open_warehouses.enter_context(methylhouse.connect(path))

        yield open_copy


@pytest.fixture
def demo_db(copy_warehouse):
    """The simulated cohort `demo` with its references, before any analysis."""
    from methylhouse.demo import load_demo_cohort

    return copy_warehouse("demo", load_demo_cohort)


@pytest.fixture
def blank_figures(monkeypatch):
    """Save an empty figure in place of each one. Drawing takes most of a report's time, and other tests cover it."""
    from matplotlib.figure import Figure

    from methylhouse.analyses.figures.style import ReportFigure

    monkeypatch.setattr(ReportFigure, "finalize", lambda _: None)
    monkeypatch.setattr(
        ReportFigure, "savefig", lambda _, *arguments, **options: Figure((1, 1)).savefig(*arguments, **options)
    )
