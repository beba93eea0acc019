"""Behavior on other operating systems, simulated."""

import fcntl
import subprocess
import sys

from methylhouse.warehouse.commit import flush_to_disk


def test_import_on_windows_names_wsl_without_traceback():
    code = "import sys; sys.platform = 'win32'; import methylhouse"
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    [message] = process.stderr.splitlines()
    assert (process.returncode, "WSL" in message) == (1, True)


def test_flush_on_macos_requests_full_sync_and_tolerates_its_absence(monkeypatch, tmp_path):
    commands = []

    def reject_command(_descriptor, command):
        commands.append(command)
        raise OSError

    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", reject_command)
    flush_to_disk(tmp_path)
    assert commands == [51]
