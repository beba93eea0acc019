"""The HTML that a notebook displays for a run or a status. Every value is escaped."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

from methylhouse.api.results import RunSummary
from methylhouse.cli.formatting.analyses import flatten_summary_rows, format_run_heading, select_metrics
from methylhouse.cli.formatting.operations import format_status_heading, format_sync_results, get_status_tables
from methylhouse.operations.results import WarehouseStatus
from methylhouse.warehouse.messages import render_html


@render_html.register
def _render_run(run: RunSummary) -> str:
    displayed_metrics = select_metrics(run.metrics)
    metrics_title = "Metrics" if displayed_metrics == run.metrics else "Metrics, without those at fixed times"
    steps = [{"step": step.name, "n": step.item_count, "note": step.note} for step in run.steps]
    tables = {
        "Results": flatten_summary_rows(run.table),
        metrics_title: [metric._asdict() for metric in displayed_metrics],
        "Steps": steps,
    }
    warnings = ["Stale: data that this run read has changed since."] if run.is_stale else []
    return _render_summary(format_run_heading(run), [*warnings, *run.finding.splitlines()], tables)


@render_html.register
def _render_status(status: WarehouseStatus) -> str:
    return _render_summary(format_status_heading(status), format_sync_results(status), get_status_tables(status))


def _render_summary(
    heading: str, paragraphs: Iterable[str], tables: Mapping[str, Sequence[Mapping[str, object]]]
) -> str:
    parts = [f"<p><strong>{escape(heading)}</strong></p>"]
    parts += [f'<p style="white-space: pre-wrap">{escape(paragraph)}</p>' for paragraph in paragraphs]
    parts += [_render_table(title, records) for title, records in tables.items() if records]
    # The classes stop Jupyter from typesetting text between dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _render_table(title: str, records: Sequence[Mapping[str, object]]) -> str:
    names = [name for name in records[0] if any(record[name] is not None for record in records)]
    header = "".join(f'<th style="text-align: left">{escape(name)}</th>' for name in names)
    rows = "".join(f"<tr>{''.join(_render_cell(record[name]) for name in names)}</tr>" for record in records)
    return f"<table><caption>{escape(title)}</caption><thead><tr>{header}</tr></thead><tbody>{rows}</tbody></table>"


def _render_cell(value: object) -> str:
    if isinstance(value, float):
        return f"<td>{value:,.0f}</td>" if abs(value) >= 100 else f"<td>{value:.3g}</td>"
    return f'<td style="text-align: left">{"" if value is None else escape(str(value))}</td>'
