"""Help, completion, shared options and startup imports of the commands."""

import ast
import re
import runpy
import shlex
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from methylhouse.cli.app import app
from methylhouse.warehouse.assays import ASSAYS
from tests.support.paths import PROJECT_ROOT

COMMANDS = dict(runpy.run_path(str(PROJECT_ROOT / "docs/generate.py"))["walk_commands"]())


@pytest.mark.parametrize("name", COMMANDS)
def test_help_ends_with_example_that_parses(name):
    help_text = CliRunner().invoke(app, [*name.split()[1:], "--help"]).stdout
    example = shlex.split(help_text.split("Example:")[1])
    assert example[: len(name.split())] == name.split()
    invoked_name = max(
        (candidate for candidate in COMMANDS if example[: len(candidate.split())] == candidate.split()), key=len
    )
    COMMANDS[invoked_name].make_context(invoked_name, example[len(invoked_name.split()) :])


def test_every_command_accepts_shared_options_after_its_name():
    for name, command in COMMANDS.items():
        if not any(other.startswith(f"{name} ") for other in COMMANDS):
            assert {"threads", "memory", "scheduler", "verbose"} <= {parameter.name for parameter in command.params}, (
                name
            )


def test_every_assay_has_an_ingest_command():
    assert {f"methylhouse ingest {assay.command_name}" for assay in ASSAYS.values()} <= COMMANDS.keys()


@pytest.mark.parametrize("arguments", [["--help"], ["status"], ["sql", "FROM expression WHERE gene = 'SIM00001'"]])
def test_quick_commands_import_no_heavy_library(demo_db, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "methylhouse", "--db", demo_db.path, *arguments]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"pandas", "numba", "sklearn", "scipy", "matplotlib", "sqlalchemy"}
    assert "duckdb" not in imported or arguments != ["--help"]


@pytest.mark.parametrize(
    ("partial_command", "expected"),
    [("run sil", ["silencing"]), ("gene X --cohort d", ["demo"]), ("run silencing --protocol p", ["paper"])],
)
def test_shell_completion(demo_db, partial_command, expected):
    environment = {"_METHYLHOUSE_COMPLETE": "complete_bash", "COMP_WORDS": f"methylhouse {partial_command}"}
    environment |= {"COMP_CWORD": str(len(partial_command.split())), "METHYLHOUSE_DB": str(demo_db.path)}
    assert CliRunner().invoke(app, env=environment, prog_name="methylhouse").stdout.split() == expected


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["sql", "FROM samples WHERE cohort = 'dmeo'"], "Did you mean demo?"),
        (["sql", "FROM expression WHERE gene IN ('SIM594', 'x')", "--format", "csv"], "SIM0594"),
        (["sql", "FROM expression WHERE gene = 'sim0594'", "--format", "json"], "stored as SIM0594"),
        (["sql", "FROM survival WHERE endpoint = 'recurence'"], "Did you mean recurrence?"),
        (["sql", "SELECT gleeson FROM patients"], '"gleason"'),
        (["sql", "FROM patient"], '"patients"'),
        (["gene", "SIM594", "--cohort", "demo"], "SIM0594"),
        (["gene", "SIM0594", "--cohort", "dmeo"], "Did you mean demo?"),
        (["gene", "SIM0594", "--cohort", "demo", "--where", "gleeson > 6"], "Did you mean gleason?"),
        (["report", "--cohort", "dmeo"], "Did you mean demo?"),
        (["run", "silencing", "--cohort", "dmeo"], "Did you mean demo?"),
    ],
)
def test_misspelled_name_gets_suggestion(demo_db, run_cli, arguments, expected):
    assert expected in run_cli(demo_db, *arguments).stderr


def test_verbose_logs_steps_to_stderr(loaded_db, run_cli, tmp_path):
    arguments = ["export", "patients", "--output", tmp_path / "patients.tsv"]
    assert "INFO Exported patients" in run_cli(loaded_db, "--verbose", *arguments).stderr
    assert "INFO Exported patients" in run_cli(loaded_db, *arguments, "--verbose").stderr
    assert run_cli(loaded_db, *arguments).stderr == ""


def test_no_string_outside_cli_spells_a_flag():
    parameters = [parameter for command in COMMANDS.values() for parameter in command.params]
    flags = {flag for parameter in parameters for flag in (*parameter.opts, *parameter.secondary_opts)}
    package = PROJECT_ROOT / "methylhouse"
    # messages.py defines the spelling of a flag, and its docstring has an example.
    paths = [
        path
        for path in package.rglob("*.py", recurse_symlinks=True)
        if not path.is_relative_to(package / "cli") and path != package / "warehouse/messages.py"
    ]
    assert package / "warehouse/store.py" in paths
    violations = [
        f"{path.relative_to(package)}:{node.lineno} {flag}"
        for path in paths
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for flag in re.findall(r"--[a-z][a-z0-9-]*", node.value)
        if flag in flags
    ]
    assert violations == []
