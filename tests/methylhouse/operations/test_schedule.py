"""Crontab entries and systemd units."""

import json
import os
import re
import subprocess
import sys

import pytest

from methylhouse.operations.schedule import (
    SyncJob,
    build_systemd_units,
    install_cron_job,
    list_cron_jobs,
    remove_cron_job,
)
from methylhouse.warehouse.errors import UsageError

USER_CRONTAB = b"MAILTO=me\r\n# caf\xe9\n\n5 4 * * * methylhouse sync other.toml\n"


@pytest.fixture
def crontab_file(tmp_path, monkeypatch):
    """The backing file of a fake crontab command, so that the real crontab is never touched."""
    command = tmp_path / "bin" / "crontab"
    command.parent.mkdir()
    command.write_text(
        '#!/bin/sh\nif [ "$1" = - ]; then cat > "$0.txt"; elif [ -e "$0.txt" ]; then cat "$0.txt"\n'
        'else echo "no crontab for me" >&2; exit 1; fi\n'
    )
    command.chmod(0o755)
    monkeypatch.setenv("PATH", f"{command.parent}{os.pathsep}{os.environ['PATH']}")
    return command.with_suffix(".txt")


def create_job(directory):
    return SyncJob(directory / "methylhouse.toml", directory / "w.duckdb", directory / "sync.log")


def test_user_entries_are_preserved_byte_for_byte(crontab_file, tmp_path):
    crontab_file.write_bytes(USER_CRONTAB)
    install_cron_job(create_job(tmp_path / "a"), "daily")
    other_line = install_cron_job(create_job(tmp_path / "b"), "daily")
    replaced_line = install_cron_job(create_job(tmp_path / "a"), "weekly")
    assert list_cron_jobs() == [other_line, replaced_line]
    assert replaced_line.startswith("0 3 * * 0 /")
    assert [remove_cron_job(create_job(tmp_path / name).config_path) for name in "aab"] == [True, False, True]
    assert crontab_file.read_bytes() == USER_CRONTAB


def test_unreadable_crontab_is_not_overwritten(crontab_file, tmp_path):
    crontab_file.with_suffix("").write_text("#!/bin/sh\necho 'Permission denied' >&2; exit 1\n")
    with pytest.raises(UsageError, match="Cannot read the crontab: Permission denied"):
        install_cron_job(create_job(tmp_path), "daily")


@pytest.mark.parametrize("escapes", ["%", r"%\\"], ids=["cronie", "debian"])
@pytest.mark.parametrize("name", ["a b", "it's", 'say "x"', "100%", "$HOME `id` #;&", r"a\%b\\c"])
def test_special_characters_in_paths_survive_cron_and_shell(crontab_file, tmp_path, monkeypatch, name, escapes):
    directory = tmp_path / name
    directory.mkdir()
    python = directory / "python"
    python.write_text(f"#!{sys.executable} -S\nimport json, sys; print(json.dumps(sys.argv[4:]))\n")
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    command = install_cron_job(create_job(directory), "daily").split(" ", 5)[5]
    unescaped_command = re.sub(rf"\\([{escapes}])|%.*", lambda match: match[1] or "", command)
    subprocess.run(["/bin/sh", "-c", unescaped_command], check=True)
    arguments = json.loads((directory / "sync.log").read_text())
    assert arguments == ["sync", str(directory / "methylhouse.toml"), "--db", str(directory / "w.duckdb")]


def test_line_break_in_path_is_rejected(crontab_file, tmp_path):
    with pytest.raises(UsageError, match="line break"):
        install_cron_job(create_job(tmp_path / "a\nb"), "daily")
    assert not crontab_file.exists()


def test_systemd_units_escape_specifiers_and_variables(tmp_path):
    service, timer = build_systemd_units(create_job(tmp_path / '5% "$x"'), "weekly").values()
    assert r"5%% \"$$x\"" in service
    assert "OnCalendar=Sun *-*-* 03:00:00\n" in timer


def test_schedule_returns_crontab_line_or_systemd_units(crontab_file, db, write_file, run_cli):
    config = write_file("methylhouse.toml", '[[references]]\nkind = "genes"\npath = "genes.tsv"\n')
    units = db.schedule(config, systemd=True)
    assert [name.rpartition(".")[2] for name in units.systemd_units] == ["service", "timer"]
    assert str(units).endswith(f"enable --now {list(units.systemd_units)[1]}")
    assert not crontab_file.exists()
    entry = db.schedule(config)
    assert db.schedules() == [entry.crontab_line] == [str(entry)]
    assert run_cli(db, "schedule", "install", config).stdout == crontab_file.read_text()
    assert (db.unschedule(config), db.schedules()) == (True, [])
