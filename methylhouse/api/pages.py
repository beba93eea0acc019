"""HTML pages of a run, a gene or the whole warehouse."""

import logging
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from methylhouse.api.analyses import Run, get_run_key
from methylhouse.api.arguments import PathLike, list_names
from methylhouse.api.connections import ConnectionManager
from methylhouse.api.genes import resolve_gene_symbols
from methylhouse.operations.exporting import reject_source_overwrite
from methylhouse.report.page import (
    PageContent,
    evaluate_sections,
    format_file_stem,
    list_charts,
    render_figure,
    render_page,
)
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.output import create_output_directory, create_output_file
from methylhouse.warehouse.runs import StoredRun
lazy from methylhouse.report.gene import build_gene_page
lazy from methylhouse.report.gene_cohorts import build_cohorts_page
lazy from methylhouse.report.gene_inputs import GenePageInputs
lazy from methylhouse.report.overview import build_overview_page
lazy from methylhouse.report.run import build_run_page

logger = logging.getLogger(__name__)

_FIGURE_FORMATS = ("pdf", "svg", "png")
_FIGURE_DPI = 300  # of a PNG, and of the rasterized parts of the other formats


def write_report(
    connections: ConnectionManager,
    run: int | str | Run | None,
    output: PathLike | None,
    cohort: str | None,
    links: Iterable[PathLike],
    figure_directory: PathLike | None = None,
) -> Path:
    """Write the page of `run`, or an overview if `run` is None. See `Warehouse.report`."""
    if run is not None and cohort is not None:
        raise UsageError("Name a run, or a cohort for its overview, but not both.")
    with connections.open_streaming_snapshot() as connection:
        if run is None:
            path = Path(output or "overview.html").expanduser()
            relative_links = {Path(link).stem: os.path.relpath(link, path.parent) for link in links}
            content = build_overview_page(connections.store, connection, cohort, relative_links)
        else:
            stored_run = StoredRun(connection, get_run_key(run))
            path = Path(output or f"{stored_run.file_stem}.html")
            content = build_run_page(stored_run)
        if figure_directory is not None:
            content = evaluate_sections(content)
            _write_figures(connections, content, Path(figure_directory), path.stem)
        return _write_page(connections, content, path)


def write_run_page(connections: ConnectionManager, run_id: int, directory: Path) -> Path:
    """Write the page of the run `run_id` into `directory`, under its default name, and return its path."""
    create_output_directory(directory)
    file_stem = StoredRun(connections.get_snapshot(), run_id).file_stem
    return write_report(connections, run_id, directory / f"{file_stem}.html", None, ())


def write_gene_page(
    connections: ConnectionManager,
    name: str,
    output: PathLike | None,
    cohorts: Sequence[str],
    endpoint: str | None,
    where: str | None,
    probes: Sequence[str],
) -> Path:
    """Write the page of the gene `name` in `cohorts`. See `Warehouse.gene`."""
    with connections.open_streaming_snapshot() as connection:
        for cohort in cohorts:
            connection.require_cohort(cohort)
        [symbol] = resolve_gene_symbols(connection, [name])
        if len(cohorts) > 1:
            content = build_cohorts_page(connection, symbol, cohorts, endpoint, where, list_names(probes))
        else:
            inputs = GenePageInputs.from_snapshot(connection, cohorts[0], symbol, endpoint, where, list_names(probes))
            content = build_gene_page(inputs)
        default_stem = re.sub(r"[^\w-]+", "-", f"{symbol}-{'cohorts' if len(cohorts) > 1 else cohorts[0]}").strip("-")
        return _write_page(connections, content, Path(output or f"{default_stem}.html"))


def _write_page(connections: ConnectionManager, content: PageContent, path: Path) -> Path:
    reject_source_overwrite(connections.get_snapshot(), path)
    with create_output_file(path, "html", connections.store.path) as temporary_path:
        temporary_path.write_text(render_page(content), encoding="utf-8")
    logger.info("Wrote the page %s", path)
    return path.expanduser().resolve()


def _write_figures(connections: ConnectionManager, content: PageContent, directory: Path, page_stem: str) -> None:
    """Write each figure of the evaluated `content` in every format, as `<page_stem>-<number>-<caption>`."""
    create_output_directory(directory)
    charts = list_charts(content)
    for number, chart in enumerate(charts, 1):
        for image_format in _FIGURE_FORMATS:
            path = directory / f"{page_stem}-{number:02d}-{format_file_stem(chart.caption)}.{image_format}"
            with create_output_file(path, image_format, connections.store.path) as temporary_path:
                temporary_path.write_bytes(render_figure(chart.figure, image_format, _FIGURE_DPI))
            chart.figure.set_layout_engine(None)  # later formats reuse the computed layout
    logger.info("Wrote %d figures to %s", len(charts), directory)
