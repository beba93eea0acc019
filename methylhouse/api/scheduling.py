"""Scheduling an unattended sync."""

import os
from pathlib import Path

from methylhouse.api.arguments import PathLike
from methylhouse.operations.config_file import read_config
from methylhouse.operations.exporting import reject_source_overwrite
from methylhouse.operations.reruns import list_run_tasks
from methylhouse.operations.results import ScheduleResult
from methylhouse.operations.schedule import SyncJob, build_systemd_units, install_cron_job
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.file_types import check_output_target
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.permissions import restrict_permissions
from methylhouse.warehouse.store import Store


def schedule_sync(store: Store, config: PathLike, every: str, log: PathLike | None, *, systemd: bool) -> ScheduleResult:
    """Validate a sync job, then install it or build its systemd units. See `Warehouse.schedule`."""
    job = SyncJob(Path(config).expanduser(), store.path, Path(log or f"{store.path}.sync.log").expanduser())
    # Validate now what would otherwise fail when the job runs unattended.
    store.check_writable()
    list_run_tasks(read_config(job.config_path))
    if job.log_path.is_dir() or not os.access(job.log_path.parent, os.W_OK):
        raise UsageError(t"Cannot write the log {job.log_path}. Set {Option('log')} to a file in a writable directory.")
    check_output_target(job.log_path.resolve(), "log", store.path)
    if store.exists():
        with store.open_snapshot() as connection:
            reject_source_overwrite(connection, job.log_path)
    if systemd:
        return ScheduleResult(systemd_units=build_systemd_units(job, every))
    crontab_line = install_cron_job(job, every)
    if job.has_private_log:
        if not job.log_path.exists():
            job.log_path.touch(0o600)
        elif job.log_path.is_file():
            restrict_permissions(store.path, job.log_path)
    return ScheduleResult(crontab_line=crontab_line)
