"""Runs the code blocks of a Markdown page."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from typer.testing import CliRunner

from methylhouse.cli.app import app


def list_code_blocks(page):
    """Return (language, code) of each fenced block."""
    return re.findall(r"(?ms)^ *```(\w*)\n(.*?)^ *```$", page.read_text(encoding="utf-8"))


def split_commands(script):
    """Yield complete commands: one continues after a backslash, an open quote or a here-document."""
    pending = ""
    for line in script.splitlines(keepends=True):
        pending += line
        syntax_check = subprocess.run(["bash", "-n"], input=pending, capture_output=True, text=True)
        if not syntax_check.stderr and not line.endswith("\\\n"):
            yield pending
            pending = ""
    assert not pending, f"Incomplete command: {pending}"


def split_arguments(command):
    """Return the command's arguments, or None if it needs a shell."""
    lexer = shlex.shlex(command.replace("\\\n", " "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    tokens = [] if "<<" in command else list(lexer)
    return (
        tokens if tokens and not any(re.fullmatch(r"[|&;<>()]+|.*[$`].*|\S*\*\S*", token) for token in tokens) else None
    )


def run_command(command):
    """Return a command's standard output. A plain methylhouse call runs in this process, to avoid import time."""
    match split_arguments(command):
        case ["cd", directory]:
            os.chdir(directory)
            return ""
        case ["export", setting]:
            os.environ.update([setting.split("=", 1)])
            return ""
        case ["methylhouse", *arguments]:
            result = CliRunner().invoke(app, arguments, catch_exceptions=False)
            exit_code, stdout, stderr = result.exit_code, result.stdout, result.stderr
        case _:
            path_variable = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
            shell = ["bash", "-e", "-o", "pipefail", "-c", command]
            process = subprocess.run(shell, env=os.environ | path_variable, capture_output=True, text=True)
            exit_code, stdout, stderr = process.returncode, process.stdout, process.stderr
    assert exit_code == 0, f"{command}\n{stdout}\n{stderr}"
    return stdout
