"""Empty options in each interface, and the confirmation of a cohort's drop."""

import shlex

import pytest

import methylhouse
from methylhouse.operations.config_file import read_config
from tests.support import lab


@pytest.mark.parametrize(
    ("command", "expected_name"),
    [
        ("drop --cohort lab --yes --source ''", "--source"),
        ("drop --cohort lab --split=", "--split"),
        ("export patients -o out.tsv --where ' '", "--where"),
        ("report --output ''", "--output"),
        ("ingest clinical '' --cohort lab", "The argument paths"),
        ("run diff --cohort lab --where ''", "--where"),
        ("--db '' status", "--db"),
    ],
)
def test_command_rejects_empty_value(db, run_cli, command, expected_name):
    result = run_cli(db, *shlex.split(command))
    assert (result.exit_code, result.stderr) == (1, f"Error: {expected_name} is empty. Give it a value, or omit it.\n")


def test_python_rejects_empty_value_except_query_parameter(loaded_db):
    for name, call in {
        "source": lambda: loaded_db.drop(cohort="lab", source=""),
        "ids": lambda: loaded_db.exclude("P1", "", cohort="lab", reason="withdrew"),
        "output": lambda: loaded_db.report(None, ""),
        "map": lambda: loaded_db.ingest("clinical", "a.tsv", cohort="lab", map={"age": ""}),
        "path": lambda: methylhouse.connect(""),
    }.items():
        with pytest.raises(methylhouse.UsageError, match=f"`{name}` is empty"):
            call()
    assert loaded_db.arrow("SELECT ? AS text", [""]).to_pylist() == [{"text": ""}]


def test_config_rejects_empty_value(write_file):
    with pytest.raises(methylhouse.UsageError, match=r"cohorts.lab.sources\[2\].where is empty"):
        read_config(write_file("methylhouse.toml", f'{lab.SOURCES}where = ""\n'))


def test_cohort_drop_without_terminal_requires_yes(loaded_db, run_cli):
    assert "--yes" in run_cli(loaded_db, "drop", "--cohort", "lab", input="y\n").stderr
    assert lab.count_rows(loaded_db, "cohorts") == 1
    assert run_cli(loaded_db, "drop", "--cohort", "lab", "--yes").exit_code == 0
    assert lab.count_rows(loaded_db, "cohorts") == 0
