"""The sync journal: one JSON line per sync.

It is a separate file beside the warehouse, so that a sync that changes nothing does not copy the warehouse.
"""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from methylhouse.operations.results import SyncReport, SyncStep
from methylhouse.warehouse.errors import StoreError
from methylhouse.warehouse.messages import format_command_option
from methylhouse.warehouse.permissions import copy_permissions


@contextmanager
def record_sync(warehouse_path: Path, report: SyncReport) -> Iterator[None]:
    """Lock the journal for the block, and append `report` when the block exits, with or without an exception.

    Concurrent syncs block on the lock, so the second does not repeat the first's work. Other writers do not take it.

    Raises:
        StoreError: The journal cannot be opened for appending.
    """
    path = _get_journal_path(warehouse_path)
    try:
        if not path.exists() and warehouse_path.exists():
            path.touch(0o600)
            copy_permissions(warehouse_path, path)
        journal = path.open("a+b", buffering=0)
    except OSError as error:
        raise StoreError(f"Cannot write the log {path}: {error.strerror}.") from None
    with journal:
        fcntl.flock(journal, fcntl.LOCK_EX)
        try:
            yield
        except BaseException as error:
            has_message = isinstance(error, Exception) and str(error)
            report.steps.append(SyncStep("sync", "failed", error if has_message else type(error).__name__))
            raise
        finally:
            try:
                _append_report(journal, report)
            except OSError as error:
                report.steps.append(SyncStep(f"log {path}", "failed", str(error.strerror)))
            # The journal contains patient IDs, and every user who may sync must be able to append to it.
            with suppress(OSError):
                copy_permissions(warehouse_path, path)


def read_last_syncs(warehouse_path: Path) -> list[SyncReport]:
    """Return the last sync of each configuration file, or nothing if the journal is missing or unreadable."""
    path = _get_journal_path(warehouse_path)
    if not os.access(path, os.R_OK):
        return []
    reports_by_title = {}
    for line in path.read_bytes().splitlines():
        try:
            entry = json.loads(line)
        except ValueError:
            continue  # truncated by a crash or a full disk
        steps = [SyncStep(step["subject"], step["state"], step["detail"]) for step in entry["steps"]]
        reports_by_title[entry["title"]] = SyncReport(entry["title"], steps, entry["started"])
    return list(reports_by_title.values())


def _get_journal_path(warehouse_path: Path) -> Path:
    return warehouse_path.with_name(f"{warehouse_path.name}.sync.jsonl")


def _append_report(journal: BinaryIO, report: SyncReport) -> None:
    steps = [
        {"subject": step.subject, "state": step.state, "detail": step.format_detail(format_command_option)}
        for step in report.steps
        if step.state != "unchanged"
    ]
    line = json.dumps({"title": report.title, "steps": steps, "started": report.started}).encode() + b"\n"
    size_bytes = journal.seek(0, os.SEEK_END)
    journal.seek(max(size_bytes - 1, 0))
    is_last_line_truncated = journal.read(1) not in (b"", b"\n")
    journal.write(b"\n" + line if is_last_line_truncated else line)
