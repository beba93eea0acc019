"""The page of one run: its finding, the analysis's sections, its methods and its provenance."""

import dataclasses
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from methylhouse.analyses.figures.survival import label_survival_axes
from methylhouse.analyses.framework.params import format_value
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.framework.spec import Analysis, get_analysis
from methylhouse.report.page import PageContent
from methylhouse.warehouse.messages import Option, format_command_option
from methylhouse.warehouse.runs import StoredRun
lazy from methylhouse.analyses.enrich.sections import build_enrichment_sections
lazy from methylhouse.analyses.figures.held_out_cohorts import build_held_out_section
lazy from methylhouse.analyses.meta.report import META_METHODS

_PAPER_PROTOCOL_WARNING = (
    "This run follows the paper's protocol, for reproduction. Its figures are optimistic: "
    f"run it with {format_command_option(Option('protocol', 'sound'))} for estimates that hold on new patients."
)
_STALE_WARNING = "Data that this run read has changed since. Run it again for current results."


def build_run_page(run: StoredRun) -> PageContent:
    """Return the content of the page of `run`. Its sections are built lazily, so the snapshot must stay open."""
    analysis = get_analysis(run.analysis)
    run_label = f"Run {run.run_id} ({run.name})" if run.name else f"Run {run.run_id}"
    warnings = []
    if run.protocol == "paper":
        warnings.append(_PAPER_PROTOCOL_WARNING)
    if run.stale:
        warnings.append(_STALE_WARNING)
    return PageContent(
        title=f"{analysis.title}: {run.cohort_label}",
        subtitle=f"{run_label} · {run.protocol} protocol · {run.created_at:%Y-%m-%d %H:%M} UTC",
        finding=run.finding,
        warnings=warnings,
        sections=_label_endpoint(_build_sections(analysis, run), _find_endpoint(analysis, run)),
    )


def _find_endpoint(analysis: Analysis[Any], run: StoredRun) -> str | None:
    """Return the survival endpoint of `run`: the first that a table stores, else its parameter. None for several."""
    for table in analysis.tables:
        has_endpoint = any(column.name == "endpoint" for column in table.columns)
        if has_endpoint and (endpoints := set(run.read_table(table.name).endpoint.dropna())):
            return str(endpoints.pop()) if len(endpoints) == 1 else None
    return run.params.get("endpoint") or analysis.default_endpoint


def _label_endpoint(sections: Iterator[Section], endpoint: str | None) -> Iterator[Section]:
    for section in sections:
        for item in section.items:
            if isinstance(item, Chart):
                label_survival_axes(item.figure, endpoint)
        yield section


def _build_sections(analysis: Analysis[Any], run: StoredRun) -> Iterator[Section]:
    reporter = analysis.load_reporter()
    if len(run.cohort_outcomes):
        caption = "The pooled cohorts" if analysis.load_pooler else "Each cohort alone"
        yield Section("Cohorts", items=[DataTable(caption, run.cohort_outcomes.dropna(axis=1, how="all"))])
    if len(run.diagnostics):
        checks = run.diagnostics.filter(["run_cohort", "name", "variable", "outcome", "message", "statistic", "p"])
        yield Section("Diagnostics", items=[DataTable("Checks of the result's validity", checks)])
    if analysis.load_pooler:
        yield from build_held_out_section(run)
    combiner = analysis.load_combiner() if analysis.load_combiner and run.requested_cohorts else None
    yield from (combiner or reporter).build_sections(run)
    if analysis.load_hit_provider and not combiner:
        yield from build_enrichment_sections(run, analysis.load_hit_provider().list_hits(run))
    if len(run.metrics):
        caveat = " (optimistic)" if run.protocol == "paper" else ""
        metrics_table = DataTable(f"Every metric, with 95% limits{caveat}", run.metrics.dropna(axis=1, how="all"))
        yield Section("Metrics", items=[metrics_table])
    steps_table = DataTable("Samples and features at each step", run.steps)
    methods = reporter.describe_methods(run)
    if combiner and any(table.name == "meta" for table in analysis.tables):
        methods += f" {META_METHODS}"
    yield Section("Methods", methods, [steps_table])
    yield _build_provenance_section(analysis, run)


def _build_provenance_section(analysis: Analysis[Any], run: StoredRun) -> Section:
    files = run.loads.assign(path=[Path(path).name for path in run.loads.path]).rename(columns={"path": "file"})
    parameters = pd.DataFrame({"parameter": list(run.params), "value": list(map(format_value, run.params.values()))})
    command = _format_rerun_command(analysis, run)
    return Section(
        "Provenance",
        f"Made by methylhouse {run.version} with seed {run.params['seed']}. To repeat it: `{command}`",
        [DataTable("Files that the run read", files), DataTable("Parameters", parameters)],
    )


def _format_rerun_command(analysis: Analysis[Any], run: StoredRun) -> str:
    """Return the shell command that repeats `run`, with only the options that differ from its protocol's defaults."""
    params = dict(run.params)
    subcommand = ["score", params.pop("model")] if analysis.name == "score" else ["run", analysis.name]
    options = []
    for field in dataclasses.fields(analysis.params):
        default = field.metadata.get(run.protocol, field.default)
        value = params.get(field.name, default)
        # None and the empty tuple are formatted alike, but differ in meaning.
        if format_value(value) != format_value(default) or (value is None) != (default is None):
            options.append(Option(field.name, value if isinstance(value, bool) else format_value(value)))
    options += [Option("cohort", cohort) for cohort in run.requested_cohorts or [run.cohort]]
    return " ".join([shlex.join(["methylhouse", *subcommand]), *map(format_command_option, options)])
