"""The pages. Each function maps an address to calls of the Python API."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from methylhouse.api.exploration.comparison import TISSUE_CHOICES
from methylhouse.api.exploration.search import SearchMatch
from methylhouse.api.exploration.session import Exploration
from methylhouse.api.exploration.tables import TablePage
from methylhouse.api.exploration.view import View
from methylhouse.explorer.address import Address
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.variable_names import split_outside_parentheses

_MATCH_PARAMETERS = frozendict(gene="name", probe="id", region="interval", patient="id")


@dataclass(frozen=True, kw_only=True)
class Page:
    """A route.

    Attributes:
        title: The heading, while there is no result.
        tab: The path of the navigation entry that it belongs to.
        template: The file in `templates/`.
        load_result: Returns the content, an address to redirect to, or None if the form is incomplete.
        load_choices: Returns the further template variables that its form needs, even if `load_result` fails.
        is_test: Whether each result is a hypothesis test, which the explorer counts.
    """

    title: str
    tab: str
    template: str = "view.html"
    load_result: Callable[[Exploration, Address], Any]
    load_choices: Callable[[Exploration, Address], Mapping[str, Any]] = lambda exploration, address: {}
    is_test: bool = False


def link_to_match(address: Address, match: SearchMatch) -> Address:
    """Return the address of the page of a search result."""
    return address.link_to(
        f"/{match.kind}", cohort=match.cohort or address.cohort, **{_MATCH_PARAMETERS[match.kind]: match.name}
    )


def _load_cohort(exploration: Exploration, address: Address) -> View:
    if address.cohort is None:
        return exploration.describe_warehouse()
    return exploration.describe_cohort(address.cohort, where=address.where, variables=address.get_values("show"))


def _load_quality(exploration: Exploration, address: Address) -> View | None:
    return exploration.check_quality(address.cohort, where=address.where) if address.cohort else None


def _load_matches(exploration: Exploration, address: Address) -> list[SearchMatch] | Address | None:
    if not (text := address.get_value("q")):
        return None
    matches = exploration.search(text, cohort=address.cohort, where=address.where)
    exact_matches = [match for match in matches if match.is_exact]
    # A current symbol wins over another gene's previous one.
    exact_matches = [match for match in exact_matches if match.name.lower() == text.strip().lower()] or exact_matches
    return link_to_match(address, exact_matches[0]) if len(exact_matches) == 1 else matches


def _load_gene(exploration: Exploration, address: Address) -> View:
    name, endpoint = address.require_value("name"), address.get_value("endpoint")
    return exploration.describe_gene(name, cohort=address.cohort, endpoint=endpoint, where=address.where)


def _load_probe(exploration: Exploration, address: Address) -> View:
    return exploration.describe_probe(address.require_value("id"), cohort=address.cohort, where=address.where)


def _load_region(exploration: Exploration, address: Address) -> View:
    return exploration.describe_region(address.require_value("interval"), cohort=address.cohort, where=address.where)


def _load_patient(exploration: Exploration, address: Address) -> View | Address:
    if address.cohort is None:
        return address.link_to("/search", q=address.require_value("id"))
    return exploration.describe_patient(address.require_value("id"), cohort=address.cohort)


def _load_plot(exploration: Exploration, address: Address) -> View | None:
    x, y, tissue = map(address.get_value, ("x", "y", "tissue"))
    if not (x and y and address.cohort):
        return None
    return exploration.compare_variables(
        x.strip(), y.strip(), cohort=address.cohort, where=address.where, tissue=tissue
    )


def _load_survival(exploration: Exploration, address: Address) -> View | None:
    variable, adjust, endpoint = map(address.get_value, ("by", "adjust", "endpoint"))
    if not (variable and address.cohort):
        return None
    names = [name.strip() for name in split_outside_parentheses(adjust or "", ",") if name.strip()]
    return exploration.compare_survival(
        variable.strip(), cohort=address.cohort, adjust=names, endpoint=endpoint, where=address.where
    )


def _load_table(exploration: Exploration, address: Address) -> TablePage:
    page_text = address.get_value("page") or "1"
    if not (page_text.isascii() and page_text.isdecimal() and len(page_text) < 10):
        raise UsageError(f"The page must be a positive number, not {page_text!r}.")
    return exploration.read_table(
        address.require_value("run"),
        address.require_value("name"),
        text=address.get_value("text"),
        condition=address.get_value("condition"),
        where=address.where,
        sort=address.get_value("sort"),
        descending=address.get_value("order") == "descending",
        page=int(page_text),
    )


def _load_query(exploration: Exploration, address: Address) -> TablePage | None:
    query = address.get_value("query")
    return exploration.run_query(query) if query else None


def _load_endpoints(exploration: Exploration, address: Address) -> dict[str, Any]:
    return {"endpoints": exploration.list_endpoints(address.cohort)}


def _load_schema(exploration: Exploration, address: Address) -> dict[str, Any]:
    choices: dict[str, Any] = {"views": exploration.describe_views().values(), "limits": exploration.limits}
    if address.cohort and address.where:
        choices["selection_sql"] = exploration.build_selection_query(address.cohort, address.where)
    return choices


CONSOLE_PATH = "/sql"
PAGES = frozendict(
    {
        "/": Page(title="Cohorts", tab="/", template="cohort.html", load_result=_load_cohort),
        "/quality": Page(title="Quality", tab="/quality", template="quality.html", load_result=_load_quality),
        "/search": Page(title="Search", tab="/search", template="search.html", load_result=_load_matches),
        "/gene": Page(
            title="Gene", tab="/search", template="gene.html", load_result=_load_gene, load_choices=_load_endpoints
        ),
        "/probe": Page(title="CpG", tab="/search", template="probe.html", load_result=_load_probe),
        "/region": Page(title="Region", tab="/search", load_result=_load_region),
        "/patient": Page(title="Patient", tab="/search", load_result=_load_patient),
        "/plot": Page(
            title="Plot two variables",
            tab="/plot",
            template="plot.html",
            load_result=_load_plot,
            load_choices=lambda exploration, address: {"tissues": TISSUE_CHOICES},
            is_test=True,
        ),
        "/survival": Page(
            title="Survival",
            tab="/survival",
            template="survival.html",
            load_result=_load_survival,
            load_choices=_load_endpoints,
            is_test=True,
        ),
        "/runs": Page(
            title="Runs",
            tab="/runs",
            template="runs.html",
            load_result=lambda exploration, address: exploration.list_runs(address.cohort),
        ),
        "/run": Page(
            title="Run",
            tab="/runs",
            template="run.html",
            load_result=lambda exploration, address: exploration.describe_run(address.require_value("run")),
        ),
        "/table": Page(title="Result table", tab="/runs", template="table.html", load_result=_load_table),
        CONSOLE_PATH: Page(
            title="SQL", tab=CONSOLE_PATH, template="sql.html", load_result=_load_query, load_choices=_load_schema
        ),
    }
)
