"""A sync as an entry in the user's crontab, or as systemd units."""

import hashlib
import logging
import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from methylhouse.operations.cron import convert_to_systemd_calendar, parse_cron_expression
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option, format_command_option
from methylhouse.warehouse.permissions import is_world_readable

logger = logging.getLogger(__name__)

_JOB_LINE_PATTERN = re.compile(r"[^#].* # methylhouse-sync-[0-9a-f]{8}")


@dataclass(frozen=True)
class SyncJob:
    """A sync of `warehouse_path` from `config_path`, whose output is appended to `log_path`."""

    config_path: Path
    warehouse_path: Path
    log_path: Path

    @property
    def has_private_log(self) -> bool:
        """Whether some users may not read the warehouse, and therefore must not read the log."""
        return self.warehouse_path.exists() and not is_world_readable(self.warehouse_path)

    def build_command(self) -> str:
        """Return the shell command, with absolute paths.

        Raises:
            UsageError: A path contains a line break.
        """
        paths = [
            os.path.abspath(path) for path in (sys.executable, self.config_path, self.warehouse_path, self.log_path)
        ]
        if multiline_paths := [path for path in paths if "\n" in path or "\r" in path]:
            raise UsageError(
                f"A scheduled command must be one line, but {multiline_paths[0]!r} contains a line break. Rename it."
            )
        python, config, warehouse, log = paths
        # -P: jobs start in the home directory, where a directory named methylhouse would shadow the package.
        command = shlex.join([python, "-P", "-m", "methylhouse", "sync", config])
        if self.has_private_log:  # the redirection would recreate a rotated log with the default mode
            command = f"(umask 077; : >> {shlex.quote(log)}); {command}"
        return f"{command} {format_command_option(Option('db', warehouse))} >> {shlex.quote(log)} 2>&1"


def install_cron_job(job: SyncJob, every: str) -> str:
    """Add `job` to the crontab, replacing any entry for the same configuration file, and return its line.

    Args:
        job: The sync to run.
        every: `daily`, `weekly` or a cron expression.
    """
    # cron reads an unescaped % as a line break, and implementations differ on a backslash before another one or before
    # %. A backslash is always inside single quotes here, so closing and reopening them separates it from what follows.
    command = job.build_command().replace("\\", "\\''").replace("%", "\\%")
    line = f"{parse_cron_expression(every)} {command} # {_get_job_name(job.config_path)}"
    _write_crontab([*_omit_job(_read_crontab(), job.config_path), line])
    logger.info("Installed the crontab entry for %s", job.config_path)
    return line


def list_cron_jobs() -> list[str]:
    """Return the crontab lines that `install_cron_job` wrote."""
    return [line for line in _read_crontab() if _JOB_LINE_PATTERN.fullmatch(line)]


def remove_cron_job(config_path: Path) -> bool:
    """Remove the crontab entry for `config_path`, and return whether there was one."""
    lines = _read_crontab()
    remaining_lines = _omit_job(lines, config_path)
    if remaining_lines == lines:
        return False
    _write_crontab(remaining_lines)
    return True


def build_systemd_units(job: SyncJob, every: str) -> dict[str, str]:
    """Return the text of a service and then its timer, by file name. The arguments are as in `install_cron_job`."""
    command = re.sub(r'[\\"]', r"\\\g<0>", job.build_command()).replace("%", "%%").replace("$", "$$")
    calendar_lines = "".join(f"OnCalendar={value}\n" for value in convert_to_systemd_calendar(every))
    name = _get_job_name(job.config_path)
    header = "[Unit]\nDescription=methylhouse sync\n\n"
    return {
        f"{name}.service": f'{header}[Service]\nType=oneshot\nExecStart=/bin/sh -c "{command}"\n',
        f"{name}.timer": f"{header}[Timer]\n{calendar_lines}Persistent=true\n\n[Install]\nWantedBy=timers.target\n",
    }


def _get_job_name(config_path: Path) -> str:
    return f"methylhouse-sync-{hashlib.sha256(os.fsencode(config_path.resolve())).hexdigest()[:8]}"


def _omit_job(lines: list[str], config_path: Path) -> list[str]:
    job_name = _get_job_name(config_path)
    return [line for line in lines if not (_JOB_LINE_PATTERN.fullmatch(line) and line.endswith(job_name))]


def _read_crontab() -> list[str]:
    process = _run_crontab("-l")
    if process.returncode and b"no crontab" not in process.stderr.lower():
        # Treating an unreadable crontab as empty would erase the user's entries.
        raise UsageError(f"Cannot read the crontab: {os.fsdecode(process.stderr).strip()}")
    return os.fsdecode(process.stdout).removesuffix("\n").split("\n") if process.stdout else []


def _write_crontab(lines: list[str]) -> None:
    process = _run_crontab("-", os.fsencode("".join(f"{line}\n" for line in lines)))
    if process.returncode:
        raise UsageError(f"crontab rejected the entry: {' '.join(os.fsdecode(process.stderr).split())}")


def _run_crontab(argument: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["crontab", argument], input=stdin, capture_output=True, env=os.environ | {"LC_ALL": "C"})
    except FileNotFoundError:
        raise UsageError(
            t"The crontab command is not on PATH. Install cron, or use {Option('systemd', True)}."
        ) from None
