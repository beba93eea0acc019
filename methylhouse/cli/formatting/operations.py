"""The text of a status, an integrity report and a schedule."""

from methylhouse.cli.formatting.sync import format_headline
from methylhouse.cli.formatting.tables import format_table
from methylhouse.operations.results import IntegrityReport, ScheduleResult, WarehouseStatus
from methylhouse.warehouse.messages import OptionFormatter, format_python_option, render_message


def format_megabytes(size_bytes: int) -> str:
    """Format a size in decimal megabytes, with one decimal."""
    return f"{size_bytes / 1e6:,.1f} MB"


def format_status_heading(status: WarehouseStatus) -> str:
    """Return one line with the warehouse's path and size."""
    if status.size_bytes is None:
        return f"Nothing is loaded into {status.path} yet."
    return f"{status.path} ({format_megabytes(status.size_bytes)})"


def format_sync_results(status: WarehouseStatus, format_option: OptionFormatter = format_python_option) -> list[str]:
    """Return the headline and the failed steps of each last sync."""
    return [
        "\n".join([format_headline(report), *(render_message(step, format_option) for step in report.failures)])
        for report in status.last_syncs
    ]


def get_status_tables(status: WarehouseStatus) -> dict[str, list[dict[str, object]]]:
    """Return the tables of `status` by title."""
    return {"Cohorts": status.cohorts, "Sources": status.sources, "Latest runs": status.latest_runs}


@render_message.register
def _render_status(status: WarehouseStatus, format_option: OptionFormatter = format_python_option) -> str:
    sections = [f"{title}\n{format_table(records)}" for title, records in get_status_tables(status).items() if records]
    separator = "\n\n" if status.size_bytes else "\n"
    return separator.join([format_status_heading(status), *sections, *format_sync_results(status, format_option)])


@render_message.register
def _render_integrity_report(report: IntegrityReport, format_option: OptionFormatter = format_python_option) -> str:
    lines = [f"Damage: {description}" for description in report.damage]
    for source in report.sources:
        if source.read_error:
            lines.append(f"Loaded, but no longer readable: {render_message(source.read_error, format_option)}")
        else:
            lines.append(f"Changed since it was loaded: {source.path}")
    if report.damage:
        return "\n".join([*lines, "The warehouse is damaged. Restore a backup, or load it again."])
    return "\n".join([*lines, "The warehouse is whole."])


@render_message.register
def _render_schedule(schedule: ScheduleResult, format_option: OptionFormatter = format_python_option) -> str:
    if schedule.crontab_line:
        return schedule.crontab_line
    *_, timer_name = schedule.systemd_units
    files = [f"# ~/.config/systemd/user/{name}\n{text}" for name, text in schedule.systemd_units.items()]
    return "\n".join([*files, f"# Then: systemctl --user enable --now {timer_name}"])
