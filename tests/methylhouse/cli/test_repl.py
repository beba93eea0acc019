"""The `sql` command and its prompt."""

import json
import os
import pty
import subprocess
import sys

import pytest


def test_empty_result_with_valid_names_gets_no_suggestion(demo_db, run_cli):
    result = run_cli(demo_db, "sql", "FROM patients WHERE cohort = 'demo' AND age > 200")
    assert (result.exit_code, result.stderr) == (0, "")


def test_formats_return_same_rows(demo_db, run_cli):
    query = "SELECT cohort, patients FROM cohorts"
    assert run_cli(demo_db, "sql", query).stdout.split()[-2:] == ["demo", "300"]
    assert run_cli(demo_db, "sql", query, "--format", "tsv").stdout == "cohort\tpatients\ndemo\t300\n"
    assert json.loads(run_cli(demo_db, "sql", query, "--format", "json").stdout) == [
        {"cohort": "demo", "patients": 300}
    ]


@pytest.mark.parametrize("query", ["DROP VIEW patients", "DELETE FROM _store.loads", "COPY patients TO 'out.csv'"])
def test_query_cannot_write(demo_db, run_cli, query, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = demo_db.path.read_bytes()
    assert run_cli(demo_db, "sql", query).exit_code == 1
    assert demo_db.path.read_bytes() == before
    assert not (tmp_path / "out.csv").exists()


def test_piped_queries_stop_at_first_error(demo_db, run_cli):
    result = run_cli(
        demo_db, "sql", input=".views\n.views pairs\nSELECT 'a;\nb' AS x,\n 6 * 7;\nFROM nowhere;\nSELECT 4711;"
    )
    assert result.exit_code == 1
    assert all(text in result.stdout for text in ("promoter_methylation", "silencing.genes", "normal_id", "42"))
    assert "4711" not in result.stdout


def test_repl_continues_after_query_error_and_saves_history(demo_db, tmp_path):
    controller_fd, terminal_fd = pty.openpty()
    command = [sys.executable, "-m", "methylhouse", "sql", "--db", demo_db.path]
    with subprocess.Popen(
        command,
        stdin=terminal_fd,
        stdout=terminal_fd,
        stderr=terminal_fd,
        env=os.environ | {"HOME": str(tmp_path), "TERM": "dumb"},
    ) as child:
        os.close(terminal_fd)
        output = b""
        for prompt_count, keystrokes in enumerate(
            [b"FROM nowhere;\n", b"SELECT count(*) * 7 FROM pair\t;\n", b".quit\n"]
        ):
            # Count only prompts that start a line: completion redraws the current one after a carriage return.
            while output.count(b"\nsql> ") <= prompt_count:
                output += os.read(controller_fd, 4096)
            os.write(controller_fd, keystrokes)
    os.close(controller_fd)
    assert child.returncode == 0
    assert b"Error:" in output
    assert b"280" in output
    assert "nowhere" in (tmp_path / ".methylhouse_history").read_text()
