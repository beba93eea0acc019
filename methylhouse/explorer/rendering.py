"""The template environment, and the figures and tables of a view as files."""

import dataclasses
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from starlette.responses import Response

from methylhouse.analyses.framework.sections import Calculator, Chart, DataTable
from methylhouse.api.exploration.tables import PAGE_ROW_COUNT, ColumnInfo, TablePage
from methylhouse.api.exploration.view import View, format_command
from methylhouse.explorer.address import Address
from methylhouse.explorer.pages import link_to_match
from methylhouse.report import page
from methylhouse.warehouse.errors import UnknownNameError

REPORT_DIRECTORY = Path(page.__file__).parent
_MAX_DISPLAYED_ROWS = 100
_MAX_KEY_LENGTH = 60
_FIGURE_TYPES = frozendict(svg="image/svg+xml", pdf="application/pdf", png="image/png")
_FIGURE_DPI = frozendict(svg=150, pdf=300, png=300)
# An SVG file styles its elements inline, and embeds its rasterized parts.
_FIGURE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"

# The page and the query parameter that a value of each column links to.
_COLUMN_LINKS = frozendict(
    gene=("/gene", "name"),
    genes=("/gene", "name"),
    gene_a=("/gene", "name"),
    gene_b=("/gene", "name"),
    probe_id=("/probe", "id"),
    feature=("/search", "q"),
    patient_id=("/patient", "id"),
    sample_id=("/patient", "id"),
    run_id=("/run", "run"),
)


def create_environment() -> jinja2.Environment:
    """Return the environment of the explorer's templates, which escapes all text."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([Path(__file__).parent / "templates", REPORT_DIRECTORY]),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "mark_up_commands": page.mark_up_commands,
        "format_count": "{:,}".format,
        "format_cell": page.format_cell,
        "format_sql": _format_sql,
        "convert_frame": _convert_frame,
        "serialize_calculator": lambda calculator: json.dumps(dataclasses.asdict(calculator)),
    }
    environment.tests |= {
        "chart": lambda item: isinstance(item, Chart),
        "calculator": lambda item: isinstance(item, Calculator),
    }
    environment.globals |= {
        "index_items": index_items,
        "link_cell": _link_cell,
        "link_to_match": link_to_match,
        "format_command": format_command,
        "page_row_count": PAGE_ROW_COUNT,
    }
    return environment


def index_items(view: View) -> list[dict[str, Chart | DataTable | Calculator]]:
    """Return the items of each section by a key. It derives from the caption, and so outlasts a commit."""
    sections: list[dict[str, Chart | DataTable | Calculator]] = []
    for section in view.sections:
        sections.append({})
        for item in section.items:
            key = re.sub(r"[^a-z0-9]+", "-", item.caption.lower())[:_MAX_KEY_LENGTH].strip("-") or "item"
            while any(key in items for items in sections):
                key += "-2"
            sections[-1][key] = item
    return sections


def render_item(view: View, key: str, file_format: str) -> Response:
    """Return a figure of `view` as SVG, PDF or PNG, or a table as TSV.

    Raises:
        UnknownNameError: There is no such item, or it has no such format.
    """
    items = {name: item for section in index_items(view) for name, item in section.items()}
    headers = {"Content-Disposition": f'attachment; filename="{key}.{file_format}"'}
    match items.get(key):
        case Chart(figure=figure) if file_format in _FIGURE_TYPES:
            content = page.render_figure(figure, file_format, _FIGURE_DPI[file_format])
            figure.set_layout_engine(None)  # later formats reuse the computed layout
            return Response(
                content, 200, headers | {"Content-Security-Policy": _FIGURE_POLICY}, _FIGURE_TYPES[file_format]
            )
        case DataTable(rows=rows) if file_format == "tsv":
            return Response(page.format_tsv(rows), 200, headers, "text/tab-separated-values")
    raise UnknownNameError("download", f"{key}.{file_format}", items)


def _convert_frame(frame: pd.DataFrame) -> TablePage:
    """Return the first rows of `frame`, in the form that the table macro takes."""
    columns = [
        ColumnInfo(str(name), "double" if pd.api.types.is_any_real_numeric_dtype(column) else "varchar")
        for name, column in frame.items()
    ]
    rows = list(frame.head(_MAX_DISPLAYED_ROWS).itertuples(index=False, name=None))
    return TablePage(columns=columns, rows=rows, row_count=len(frame), sql="")


def _link_cell(
    address: Address, column: ColumnInfo, text: str, row: Mapping[str, Any], cohort: str | None
) -> list[tuple[str, Address | None]]:
    """Split the text of a cell into parts, each with the page that it links to, if any."""
    if column.name == "cohort" and text:
        return [(text, (address if address.path == "/gene" else address.link_to("/")).replace(cohort=text))]
    if not text or column.name not in _COLUMN_LINKS or (column.is_numeric and column.name != "run_id"):
        return [(text, None)]
    path, parameter = _COLUMN_LINKS[column.name]
    row_cohort = row.get("cohort") if isinstance(row.get("cohort"), str) else cohort or address.cohort
    names = re.split(r"[,;]\s*", text) if column.name == "genes" else [text]
    return [(name, address.link_to(path, cohort=row_cohort, **{parameter: name})) for name in names]


def _format_sql(sql: str) -> str:
    """Reduce the indentation that generated SQL inherits from Python source."""
    return re.sub(r"\n {5,}", "\n    ", sql)
