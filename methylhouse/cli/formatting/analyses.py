"""The text of a run's summary."""

from methylhouse.api.results import RunMetric, RunStep, RunSummary
from methylhouse.cli.formatting.tables import format_table
from methylhouse.warehouse.messages import Option, OptionFormatter, format_python_option, render_message

# Above this count, metrics at a time horizon are left to the report.
_MAX_PRINTED_METRICS = 12


@render_message.register
def _render_run_summary(run: RunSummary, format_option: OptionFormatter = format_python_option) -> str:
    metrics = select_metrics(run.metrics)
    lines = [format_run_heading(run)]
    if run.is_reused:
        rerun = format_option(Option("rerun", True))
        lines.append(f"  Stored earlier with the same inputs, parameters, seed and version. Pass {rerun} to fit again.")
    lines += map(_format_step, run.steps)
    lines += map(_format_metric, metrics)
    if omitted_count := len(run.metrics) - len(metrics):
        lines.append(f"  {omitted_count} metrics at fixed times are in the report, and in the view metrics")
    if run.table:
        lines += ["", format_table(flatten_summary_rows(run.table)), ""]
    return "\n".join([*lines, run.finding])


def format_run_heading(run: RunSummary) -> str:
    """Return one line with the run's number, analysis, cohort and protocol."""
    caveat = "; its figures are optimistic" if run.protocol == "paper" else ""
    return f"Run {run.run_id}: {run.analysis} on {run.cohort}, {run.protocol} protocol{caveat}."


def select_metrics(metrics: list[RunMetric]) -> list[RunMetric]:
    """Select the metrics to display: all of a short list, and otherwise those without a time horizon."""
    if len(metrics) <= _MAX_PRINTED_METRICS:
        return metrics
    return [metric for metric in metrics if not metric.horizon_days] or metrics


def flatten_summary_rows(records: list[dict[str, object]]) -> list[dict[str, object]]:
    """Return `records` with a column for each key of a nested mapping, and without the columns that are all NULL."""
    rows: list[dict[str, object]] = [{} for _ in records]
    for row, record in zip(rows, records, strict=True):
        for name, value in record.items():
            row.update(value if isinstance(value, dict) else {name: value})
    names = [name for name in next(iter(rows), ()) if any(row[name] is not None for row in rows)]
    return [{name: row[name] for name in names} for row in rows]


def _format_step(step: RunStep) -> str:
    count = "" if step.item_count is None else f": {step.item_count:,}"
    note = f" ({step.note})" if step.note else ""
    return f"  {step.name}{count}{note}"


def _format_metric(metric: RunMetric) -> str:
    horizon = f" at {metric.horizon_days:g} days" if metric.horizon_days else ""
    interval = "" if None in (metric.lower, metric.upper) else f" ({metric.lower:.3g} to {metric.upper:.3g})"
    part = f"{metric.part}, {metric.cohort}" if metric.cohort else metric.part
    return f"  {metric.name}{horizon}, {metric.model}, {part}: {metric.value:.3g}{interval}"
