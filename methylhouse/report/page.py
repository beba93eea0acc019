"""Renders sections as one self-contained HTML page."""

import base64
import dataclasses
import gzip
import io
import json
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup, escape
from matplotlib.figure import Figure

from methylhouse.analyses.figures.style import ReportFigure, apply_report_style
from methylhouse.analyses.framework.sections import Calculator, Chart, DataTable, Section
from methylhouse.warehouse.output import FORMULA_PATTERN

_MAX_PAGE_BYTES = 5_000_000
_MAX_HALF_WIDTH_INCHES = 6
_MAX_DOWNLOAD_STEM_LENGTH = 48
_TEMPLATE_DIRECTORY = Path(__file__).parent


class _DetailLevel(NamedTuple):
    """Limits on the size of a page.

    Attributes:
        max_rows: The maximum number of rows that a table displays.
        max_attachment_cells: The maximum size of a truncated table that is also attached in full.
        dpi: The resolution of the rasterized parts of a figure.
        includes_pdf: Whether each figure is also attached as a PDF.
    """

    max_rows: int
    max_attachment_cells: int
    dpi: int
    includes_pdf: bool


class Cell(NamedTuple):
    """The displayed text of a table cell, and its full-precision text if the former is rounded."""

    text: str
    exact_text: str | None = None


_DETAIL_LEVELS = (
    _DetailLevel(max_rows=500, max_attachment_cells=60_000, dpi=130, includes_pdf=True),
    _DetailLevel(max_rows=100, max_attachment_cells=10_000, dpi=90, includes_pdf=True),
    _DetailLevel(max_rows=20, max_attachment_cells=0, dpi=60, includes_pdf=False),
)


@dataclass(frozen=True)
class PageContent:
    """The content of a page. All text is plain, and is escaped on rendering.

    Attributes:
        title: The heading and the document title.
        subtitle: The line above the heading.
        finding: The summary below the heading.
        warnings: Highlighted notices below the finding.
        sections: The body, which is iterated once. A generator creates its figures under the report style.
        links: The relative paths of other pages, by link text.
    """

    title: str
    subtitle: str
    finding: str
    warnings: Sequence[str]
    sections: Iterable[Section]
    links: Mapping[str, str] = frozendict()


def collect_figures(content: PageContent) -> dict[str, Figure]:
    """Return the figures of `content` by caption."""
    charts = list_charts(evaluate_sections(content))
    for chart in charts:
        if isinstance(chart.figure, ReportFigure):
            chart.figure.finalize()
    return {chart.caption: chart.figure for chart in charts}


def evaluate_sections(content: PageContent) -> PageContent:
    """Return `content` with its sections built under the report style, so that they can be iterated repeatedly."""
    with apply_report_style():
        return dataclasses.replace(content, sections=list(content.sections))


def list_charts(content: PageContent) -> list[Chart]:
    """Return the charts of the evaluated `content`, in page order."""
    return [item for section in content.sections for item in section.items if isinstance(item, Chart)]


def format_file_stem(caption: str) -> str:
    """Abbreviate `caption` to a file name without a suffix."""
    return re.sub(r"\W+", "-", caption.lower())[:_MAX_DOWNLOAD_STEM_LENGTH].strip("-")


def render_page(content: PageContent) -> str:
    """Render `content` as HTML, at the highest detail level that stays below 5 MB, or else at the lowest."""
    loader = jinja2.FileSystemLoader(_TEMPLATE_DIRECTORY)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    environment.filters["mark_up_commands"] = mark_up_commands
    template = environment.get_template("page.html")
    assets = {suffix: (_TEMPLATE_DIRECTORY / f"page.{suffix}").read_text(encoding="utf-8") for suffix in ("css", "js")}
    with apply_report_style():
        sections = list(content.sections)
        for detail in _DETAIL_LEVELS:
            contexts = [
                (section, [_build_item_context(item, detail) for item in section.items]) for section in sections
            ]
            html = template.render(content=content, sections=contexts, formula_pattern=FORMULA_PATTERN, **assets)
            if len(html.encode()) < _MAX_PAGE_BYTES:
                break
    return html


def mark_up_commands(text: str) -> Markup:
    """Escape `text`, and wrap each backquoted `methylhouse ...` command in a code element."""
    return Markup(re.sub(r"`(methylhouse [^`]*)`", r"<code>\1</code>", str(escape(text))))


def _build_item_context(item: Chart | DataTable | Calculator, detail: _DetailLevel) -> dict[str, Any]:
    """Return the template variables of one item."""
    context: dict[str, Any] = {"caption": item.caption, "download_stem": format_file_stem(item.caption)}
    match item:
        case Chart():
            return context | _build_chart_context(item.figure, detail)
        case DataTable():
            return context | _build_table_context(item.rows, detail)
        case Calculator():
            model_json = json.dumps(dataclasses.asdict(item))
            return context | {"kind": "calculator", "model_json": model_json, "factors": item.factors}


def _build_chart_context(figure: Figure, detail: _DetailLevel) -> dict[str, Any]:
    svg_base64 = _encode_figure(figure, "svg", detail.dpi)
    figure.set_layout_engine(None)  # Reuse the computed layout, which costs as much as the drawing.
    return {
        "kind": "chart",
        "is_wide": figure.get_figwidth() > _MAX_HALF_WIDTH_INCHES,
        "width_inches": figure.get_figwidth(),
        "svg_base64": svg_base64,
        "pdf_base64": _encode_figure(figure, "pdf", detail.dpi) if detail.includes_pdf else None,
    }


def _build_table_context(table: pd.DataFrame, detail: _DetailLevel) -> dict[str, Any]:
    displayed = table.head(detail.max_rows)
    is_truncated = len(displayed) < len(table)
    has_attachment = is_truncated and table.size <= detail.max_attachment_cells
    return {
        "kind": "table",
        "total_row_count": len(table),
        "is_truncated": is_truncated,
        "attachment_base64": _encode_table(table) if has_attachment else None,
        "columns": [(str(name), pd.api.types.is_any_real_numeric_dtype(column)) for name, column in displayed.items()],
        "rows": [[format_cell(value) for value in row] for row in displayed.itertuples(index=False)],
    }


def render_figure(figure: Figure, image_format: str, dpi: int) -> bytes:
    """Return the file contents of `figure`."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser renders SVG text with its own fonts.
        figure.savefig(buffer, format=image_format, dpi=dpi)
    return buffer.getvalue()


def _encode_figure(figure: Figure, image_format: str, dpi: int) -> str:
    return base64.b64encode(render_figure(figure, image_format, dpi)).decode()


def format_tsv(table: pd.DataFrame) -> str:
    """Return `table` as TSV, in which no text is a spreadsheet formula."""
    escaped = table.rename(columns=_escape_formula).map(_escape_formula)
    return str(escaped.to_csv(sep="\t", index=False, float_format="%.10g"))


def _encode_table(table: pd.DataFrame) -> str:
    """Return `table` as base64 of gzipped TSV."""
    return base64.b64encode(gzip.compress(format_tsv(table).encode(), mtime=0)).decode()


def _escape_formula(value: object) -> object:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    return f"'{value}" if isinstance(value, str) and re.search(FORMULA_PATTERN, value) else value


def format_cell(value: Any) -> Cell:
    """Format a value of a table, with numbers rounded to three significant digits."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return Cell("")
    if pd.api.types.is_bool(value):
        return Cell("yes" if value else "no")
    if isinstance(value, list | tuple | np.ndarray):
        return Cell(", ".join(map(str, value)))
    if pd.api.types.is_float(value):
        text = f"{value:.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"
        return Cell(text, None if float(text) == value else f"{value:.10g}")
    return Cell(str(value))
