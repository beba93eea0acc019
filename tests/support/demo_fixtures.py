import pytest
from filelock import FileLock
from typer.testing import CliRunner

from methylhouse.cli.app import app


@pytest.fixture
def demo_directory(tmp_path_factory):
    """The output directory of `methylhouse demo`, built once for all workers. Tests must not modify it."""
    base_directory = tmp_path_factory.getbasetemp()
    directory = (
        base_directory.parent if base_directory.name.startswith("popen-") else base_directory
    ) / "finished-demo"
    with FileLock(f"{directory}.lock"):
        if not (directory / "printed.txt").exists():
            result = CliRunner().invoke(app, ["demo", str(directory)], catch_exceptions=False)
            assert result.exit_code == 0, result.output
            (directory / "printed.txt").write_text(result.stdout)
    return directory
