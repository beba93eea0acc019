"""The routes, and the threads that serve them."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from methylhouse.api.exploration.session import Exploration
from methylhouse.api.exploration.tables import TablePage
from methylhouse.api.exploration.view import View
from methylhouse.explorer.address import Address
from methylhouse.explorer.pages import CONSOLE_PATH, PAGES, Page
from methylhouse.explorer.rendering import REPORT_DIRECTORY, create_environment, render_item
from methylhouse.warehouse.errors import MethylhouseError, UsageError
from methylhouse.warehouse.messages import format_command_option, render_message

_CACHED_PAGE_COUNT = 8
_MAX_SUGGESTIONS = 40
_MISSING_PAGE = Page(title="No such page", tab="", load_result=lambda exploration, address: None)
# A report is one self-contained file, whose own meta element states its policy.
_REPORT_HEADERS = frozendict({"Content-Security-Policy": "frame-ancestors 'none'"})


def create_app(exploration: Exploration) -> Starlette:
    """Return the application, without access control."""
    handlers = _RequestHandlers(exploration)
    return Starlette(
        routes=[
            *(Route(path, handlers.serve_page) for path in PAGES),
            Route("/report", handlers.serve_report),
            Route("/suggestions", handlers.serve_suggestions),
            Route("/commit", lambda request: PlainTextResponse(exploration.get_commit_id())),
            Route("/static/page.css", lambda request: FileResponse(REPORT_DIRECTORY / "page.css")),
            Route("/static/page.js", lambda request: FileResponse(REPORT_DIRECTORY / "page.js")),
            Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
        ],
        exception_handlers={404: handlers.serve_missing_page, Exception: handlers.serve_error},
    )


class _RequestHandlers:
    """The endpoints. Neither a snapshot nor Matplotlib's settings are thread-safe, so one thread builds all pages."""

    def __init__(self, exploration: Exploration) -> None:
        self._exploration = exploration
        self._environment = create_environment()
        self._page_thread = ThreadPoolExecutor(1, "page")
        self._query_thread = ThreadPoolExecutor(1, "query")  # a slow query of the console blocks no other page
        self._tested_addresses: set[Address] = set()
        # A page's figures are separate requests for the same result.
        self._load_cached_result = lru_cache(_CACHED_PAGE_COUNT)(self._load_result)

    async def serve_page(self, request: Request) -> Response:
        """Return a page or, with the parameter `format`, a file of its data or of the figure or table `item`."""
        address, commit_id = Address.from_request(request), self._exploration.get_commit_id()
        try:
            if address.cohort is None:
                cohorts = await _run_in(self._page_thread, self._exploration.list_cohorts)
                address = address.replace(cohort=cohorts[0]) if len(cohorts) == 1 else address
            if address.path == CONSOLE_PATH and "format" in request.query_params:
                return await self._download_query(address.require_value("query"), request.query_params["format"])
            thread = self._query_thread if address.path == CONSOLE_PATH else self._page_thread
            result = await _run_in(thread, self._load_cached_result, address, commit_id)
            if isinstance(result, Address):
                return RedirectResponse(str(result), 303)
            if (file_format := request.query_params.get("format")) is None:
                return await _run_in(self._page_thread, self._render_page, address, commit_id, result)
            if isinstance(result, TablePage):
                return await self._download_query(result.sql, file_format)
            if not isinstance(result, View):
                raise UsageError("This page has nothing to download.")
            return await _run_in(
                self._page_thread, render_item, result, request.query_params.get("item", ""), file_format
            )
        except MethylhouseError as error:
            return await self._render_error(address, render_message(error, format_command_option), 400)

    async def serve_report(self, request: Request) -> Response:
        """Return the self-contained report of a run."""
        address = Address.from_request(request)
        try:
            html = await _run_in(self._page_thread, self._exploration.render_report, address.require_value("run"))
        except MethylhouseError as error:
            return await self._render_error(address, str(error), 400)
        return HTMLResponse(html, headers=_REPORT_HEADERS)

    async def serve_suggestions(self, request: Request) -> Response:
        """Return the completions of `q` as JSON: variables if `kind` is `variable`, and else search results."""
        return JSONResponse(await _run_in(self._page_thread, self._list_suggestions, Address.from_request(request)))

    async def serve_missing_page(self, request: Request, _error: Exception) -> Response:
        """Return the page for an unknown path."""
        message = "There is no page at this address. Choose one above, or search."
        return await self._render_error(Address("/missing"), message, 404)

    async def serve_error(self, request: Request, error: Exception) -> Response:
        """Return the page for a defect. Starlette then raises `error` again, and the server logs its traceback."""
        message = f"methylhouse failed with {type(error).__name__}. The terminal has the details; please report them."
        return await self._render_error(Address.from_request(request), message, 500)

    def _load_result(self, address: Address, _commit_id: str) -> Any:
        page = PAGES[address.path]
        result = page.load_result(self._exploration, address)
        if page.is_test and result:
            self._tested_addresses.add(Address(address.path, tuple(sorted(address.parameters))))
        return result

    def _list_suggestions(self, address: Address) -> list[str]:
        text = address.get_value("q") or ""
        try:
            if address.get_value("kind") == "variable":
                names = self._exploration.complete_variable(text, cohort=address.require_value("cohort"))
            else:
                names = [match.name for match in self._exploration.search(text, cohort=address.cohort)]
        except MethylhouseError:
            return []  # submitting the form shows the error
        return names[:_MAX_SUGGESTIONS]

    async def _download_query(self, query: str, file_format: str) -> Response:
        cleanup = ExitStack()
        path = await _run_in(
            self._query_thread, cleanup.enter_context, self._exploration.save_query(query, file_format)
        )
        return FileResponse(path, filename=path.name, background=BackgroundTask(cleanup.close))

    async def _render_error(self, address: Address, message: str, status_code: int) -> Response:
        commit_id = self._exploration.get_commit_id()
        return await _run_in(self._page_thread, self._render_page, address, commit_id, None, message, status_code)

    def _render_page(
        self, address: Address, commit_id: str, result: object, error: str | None = None, status_code: int = 200
    ) -> Response:
        page = PAGES.get(address.path, _MISSING_PAGE)
        choices: dict[str, Any] = {"cohorts": []}
        try:
            choices["cohorts"] = self._exploration.list_cohorts()
            choices |= page.load_choices(self._exploration, address)
        except MethylhouseError as choices_error:
            error = error or render_message(choices_error, format_command_option)
        html = self._environment.get_template(page.template).render(
            page=page,
            address=address,
            result=result,
            error=error,
            commit_id=commit_id,
            file_name=self._exploration.path.name,
            test_count=len(self._tested_addresses),
            **choices,
        )
        return HTMLResponse(html, status_code)


async def _run_in[T](thread: ThreadPoolExecutor, function: Callable[..., T], *arguments: Any) -> T:
    return await asyncio.wrap_future(thread.submit(function, *arguments))
