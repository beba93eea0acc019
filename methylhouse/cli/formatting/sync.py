"""The text of a sync report and its steps."""

from collections.abc import Mapping

from methylhouse.cli.formatting.tables import format_table
from methylhouse.operations.results import (
    ExclusionOutcome,
    PlatformCoverage,
    RunOutcome,
    SplitOutcome,
    StepReason,
    SyncReport,
    SyncStep,
)
from methylhouse.warehouse.messages import Message, Option, OptionFormatter, format_python_option, render_message

_REASON_MESSAGES: Mapping[StepReason, Message] = {
    StepReason.DOWNLOAD_REQUIRED: "New on its service, so it would be downloaded and loaded.",
    StepReason.AWAITING_DOWNLOADS: "It is looked at again after the downloads.",
    StepReason.COMMIT_FAILED: "It was read, but the commit failed.",
    StepReason.LOADS_DROPPED: "Dropped its data.",
    StepReason.PRUNE_NOT_REQUESTED: t"Kept. {Option('prune', True)} would remove it.",
    StepReason.PRUNE_BLOCKED: "Kept, as not every source came in.",
    StepReason.CREATED_MANUALLY: "Kept, as no sync created it. Only `drop` or undoing the exclusion removes it.",
    StepReason.BLOCKED_BY_FAILED_ADDRESSES: "Not loaded, as it was processed with address tables that were rejected.",
    StepReason.BLOCKED_BY_FAILED_RULE: "Not run, as its cohort is not as declared.",
    StepReason.BLOCKED_BY_FAILED_SOURCE: "Not fitted while a source fails, as a pinned model is fitted only once.",
}


def format_headline(report: SyncReport) -> str:
    """Return one line with the report's title, start time, and numbers of changes and failures."""
    skipped_count = sum(step.state == "skipped" for step in report.steps)
    skipped = f", {skipped_count} skipped after an error" if skipped_count else ""
    if not report.changes and not report.failures:
        return f"{report.title}, {report.started}: nothing changed{skipped}"
    changes = f"{len(report.changes)} {'to change' if report.dry_run else 'changed'}"
    failures = f", {len(report.failures)} failed" if report.failures else ""
    return f"{report.title}, {report.started}: {changes}{failures}{skipped}"


@render_message.register
def _render_report(report: SyncReport, format_option: OptionFormatter = format_python_option) -> str:
    steps = [render_message(step, format_option) for step in report.steps if step.state != "unchanged"]
    coverage = ["Aliquots", format_table(list(map(_format_coverage_row, report.coverage)))] if report.coverage else []
    notes = [render_message(note, format_option) for note in report.notes]
    return "\n".join([*steps, *notes, *coverage, format_headline(report)])


def _format_coverage_row(coverage: PlatformCoverage) -> dict[str, str | None]:
    return {
        "assay": coverage.assay or "unsupported",
        "platform": coverage.platform,
        "offered": "unmatched IDs" if coverage.offered_count is None else f"{coverage.offered_count:,}",
        "loaded": f"{coverage.loaded_count:,}",
        "used": f"{coverage.used_count:,}",
    }


@render_message.register
def _render_step(step: SyncStep, format_option: OptionFormatter = format_python_option) -> str:
    detail = "" if step.state == "absent" else step.format_detail(format_option)  # most projects lack some part
    detail_lines = [f"    {line}" for line in detail.splitlines()]
    return "\n".join([f"{step.state:<10} {step.subject}", *detail_lines])


@render_message.register
def _render_reason(reason: StepReason, format_option: OptionFormatter = format_python_option) -> str:
    return render_message(_REASON_MESSAGES[reason], format_option)


@render_message.register
def _render_exclusion(outcome: ExclusionOutcome, format_option: OptionFormatter = format_python_option) -> str:
    prefix = "Undone. Still excluded" if outcome.was_removed else "Now excluded"
    return f"{prefix}: {_format_counts(outcome.excluded_counts)}."


@render_message.register
def _render_split(outcome: SplitOutcome, format_option: OptionFormatter = format_python_option) -> str:
    prefix = "Drawn again, as its declaration changed" if outcome.was_recreated else "Drawn"
    return f"{prefix}: {_format_counts(outcome.part_sizes)}."


@render_message.register
def _render_run(outcome: RunOutcome, format_option: OptionFormatter = format_python_option) -> str:
    reason = "it has not run as declared" if outcome.stale_run_id is None else f"run {outcome.stale_run_id} is stale"
    if outcome.run_id is None:
        return f"Would run, as {reason}."
    return f"Run {outcome.run_id}, as {reason}. {outcome.finding}"


def _format_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())
