"""The stored runs."""

from dataclasses import dataclass

from methylhouse.api.exploration.tables import ViewInfo
from methylhouse.api.exploration.view import View, format_command
from methylhouse.report.run import build_run_page
from methylhouse.warehouse.runs import StoredRun


@dataclass(frozen=True, kw_only=True)
class RunView(View):
    """A run's report.

    Attributes:
        verdict: `signal`, `no_signal`, `confounded` or None.
        row_counts: The number of rows of each result table that has any, by name.
    """

    verdict: str | None
    row_counts: dict[str, int]


def describe_run(run: StoredRun, views: dict[str, ViewInfo]) -> RunView:
    """Return the report of `run`. `views` are its result tables, by name."""
    content = build_run_page(run)
    row_counts = {
        name: run.connection.fetch_value(f"SELECT count(*) FROM {view.name} WHERE run_id = ?", [run.run_id])
        for name, view in views.items()
    }
    return RunView(
        title=content.title,
        subtitle=content.subtitle,
        finding=content.finding,
        warnings=content.warnings,
        sections=list(content.sections),
        cohort=run.cohort,
        command=format_command("report", str(run.run_id)),
        verdict=run.verdict,
        row_counts={name: count for name, count in row_counts.items() if count},
    )
