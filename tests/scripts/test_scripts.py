"""The scripts behind the figures in docs/ need R and large cohorts, so only their startup is tested."""

import runpy

import pytest

from tests.support.paths import PROJECT_ROOT

# crashes.py has no command line: it mounts a file system as soon as it starts.
SCRIPTS = sorted(
    f"validation/{path.name}"
    for path in PROJECT_ROOT.glob("validation/*.py")
    if "CohortCache.from_command_line" in path.read_text()
)


@pytest.mark.parametrize("script", [*SCRIPTS, "benchmarks"])
def test_script_prints_usage(script, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", [script, "--help"])
    monkeypatch.syspath_prepend(PROJECT_ROOT / "validation")
    with pytest.raises(SystemExit, match="0"):
        runpy.run_path(str(PROJECT_ROOT / script), run_name="__main__")
    assert capsys.readouterr().out.startswith("usage:")
