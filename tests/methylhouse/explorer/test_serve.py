"""`methylhouse serve` from end to end: one server process, an HTTP client and headless Chromium."""

import io
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from urllib.parse import urlencode

import httpx
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import methylhouse
from tests.support.browser import OFFLINE_FLAGS, find_browser
from tests.support.explorer_fixtures import HOSTILE_COHORT, PAYLOADS, SILENCED_GENE

TIMEOUT_MS = 120_000
VIEWPORT_WIDTH = 1024


@pytest.fixture(scope="module")
def warehouse_path(explorer_warehouse_path, tmp_path_factory):
    return shutil.copy(explorer_warehouse_path, tmp_path_factory.mktemp("explorer"))


@pytest.fixture(scope="module")
def printed_url(warehouse_path):
    """The address that the running server printed. The server must exit cleanly on Ctrl-C."""
    command = [sys.executable, "-m", "methylhouse", "serve", "--no-browser", "--db", warehouse_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, ExitStack() as cleanup:
        cleanup.callback(server.kill)
        yield httpx.URL(server.stdout.readline().strip())
        server.send_signal(signal.SIGINT)
        assert server.wait(TIMEOUT_MS / 1000) == 0


@pytest.fixture(scope="module")
def origin(printed_url):
    return f"http://{printed_url.host}:{printed_url.port}"


@pytest.fixture
def client(origin):
    with httpx.Client(base_url=origin, timeout=TIMEOUT_MS / 1000, trust_env=False) as client:
        yield client


@pytest.fixture(scope="module")
def browser_tab(printed_url, origin):
    """A tab that has opened the printed address."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_browser(), args=OFFLINE_FLAGS)
        tab = browser.new_page(base_url=origin, viewport={"width": VIEWPORT_WIDTH, "height": 700})
        tab.set_default_timeout(TIMEOUT_MS)
        expect.set_options(timeout=TIMEOUT_MS)
        tab.goto(str(printed_url))
        assert "token" not in tab.url
        yield tab
        browser.close()


@pytest.fixture
def page(browser_tab, origin):
    """The tab. No page may open a dialog, raise, break its policy, ask another server, or overflow the viewport."""
    problems = []
    listeners = {
        "dialog": lambda dialog: (problems.append(dialog.message), dialog.dismiss()),
        "pageerror": lambda error: problems.append(error),
        "console": lambda message: "status of 40" in message.text or problems.append(message.text),
        "request": lambda request: request.url.startswith(f"{origin}/") or problems.append(request.url),
    }
    for event, listener in listeners.items():
        browser_tab.on(event, listener)
    yield browser_tab
    for event, listener in listeners.items():
        browser_tab.remove_listener(event, listener)
    assert problems == []
    assert browser_tab.evaluate("document.documentElement.scrollWidth") <= VIEWPORT_WIDTH


def open_page(page, path, **parameters):
    assert page.goto(f"{path}?{urlencode(parameters)}").status == 200


def submit_field(page, label, text):
    with page.expect_navigation():
        page.get_by_label(label, exact=True).fill(text)
        page.keyboard.press("Enter")


def follow_link(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name, exact=True).first.press("Enter")


def download_file(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name, exact=True).first.click()
    return download.value.path().read_bytes()


def download_table(page):
    return pd.read_csv(io.BytesIO(download_file(page, "TSV")), sep="\t")


def assert_figure_is_drawn(page):
    figure = page.locator("figure img").first
    figure.scroll_into_view_if_needed()
    assert figure.evaluate("image => image.decode().then(() => image.naturalWidth)") > 100


@pytest.mark.parametrize("path", ["/", "/sql?query=SELECT+1", "/commit", "/static/explorer.js", "/?token=é"])
def test_request_without_token_is_refused(client, path):
    response = client.get(path)
    assert (response.status_code, dict(response.cookies)) == (403, {})
    assert "token" in response.text


def test_token_sets_cookie(client, printed_url):
    assert printed_url.host == "127.0.0.1"
    assert "HttpOnly; SameSite=Strict" in client.get(printed_url).headers["set-cookie"]
    assert client.get("/commit").status_code == 200
    assert client.post("/sql").status_code == 405


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_request_from_another_site_is_refused(client, printed_url, headers):
    token = printed_url.params["token"]
    cookie = {"Cookie": f"methylhouse_{printed_url.port}={token}"}
    assert client.get("/commit", headers=cookie).status_code == 200
    assert client.get("/commit", headers=cookie | headers).status_code == 403


def test_busy_port_is_reported(printed_url, warehouse_path, run_cli):
    result = run_cli(methylhouse.connect(warehouse_path), "serve", "--no-browser", "--port", printed_url.port)
    assert result.exit_code == 1
    assert f"Port {printed_url.port} is in use" in result.output


def test_bar_filters_cohort_and_other_pages(page):
    open_page(page, "/")
    follow_link(page, "demo")
    expect(page.locator(".counts dd").first).to_have_text("300")
    follow_link(page, "sex = 'female': 148 patients")
    expect(page.locator(".counts dd").first).to_have_text("148")
    follow_link(page, "Plot")
    page.get_by_label("First variable").fill("stage")
    submit_field(page, "Second variable", f"promoter:{SILENCED_GENE}")
    expect(page.locator(".finding")).to_contain_text("Kruskal-Wallis")
    expect(page.locator(".finding")).to_contain_text("in 148 patients")
    assert_figure_is_drawn(page)
    assert download_file(page, "PDF").startswith(b"%PDF")
    follow_link(page, "Remove the filter sex = 'female'")
    expect(page.locator(".finding")).to_contain_text("in 300 patients")
    expect(page.locator(".test-count")).to_contain_text("comparisons since the explorer started")


def test_quality_page_asks_for_cohort_and_shows_checks(page):
    open_page(page, "/quality")
    follow_link(page, "demo")
    expect(page.locator(".finding")).to_contain_text("among 340 arrays")


def test_keyboard_search_leads_to_gene_probe_and_region(page):
    open_page(page, "/runs", cohort="demo")
    page.keyboard.press("/")
    page.keyboard.type(SILENCED_GENE.lower())
    expect(page.locator("#suggestions option").first).to_have_attribute("value", SILENCED_GENE)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(f"{SILENCED_GENE} in demo")
    assert {"Probes", "Methylation and expression", "Mutations", "Survival"} < {*page.locator("h2").all_inner_texts()}
    assert_figure_is_drawn(page)
    probe_id = page.locator("td a").first.inner_text()
    follow_link(page, probe_id)
    expect(page.locator(".finding")).to_contain_text("measured in")
    open_page(page, "/search", q=page.locator(".subtitle").inner_text().split(" · ")[1], cohort="demo")
    expect(page.get_by_role("link", name=probe_id)).to_be_visible()


def test_gene_page_of_all_cohorts_leads_to_copy_number(page):
    open_page(page, "/gene", name=SILENCED_GENE)
    assert list(download_table(page).cohort) == ["demo", HOSTILE_COHORT]
    follow_link(page, HOSTILE_COHORT)
    expect(page.locator("main")).to_contain_text("lost in 10 of 40 tumors (deep deletions: 5) and gained in 5")


def test_survival_page_shows_command_that_repeats_it(page):
    open_page(page, "/survival", cohort="demo", where="age > 50")
    page.get_by_label("Adjusted for").fill("age")
    submit_field(page, "Variable", "factor:stage")
    expect(page.locator(".finding")).to_contain_text("test of factor:stage, given age")
    assert_figure_is_drawn(page)
    page.get_by_text("Command and SQL behind this page").press("Enter")
    assert shlex.split(page.locator("pre").inner_text()) == [
        *("methylhouse", "run", "cox", "--cohort", "demo", "--covariates", "factor:stage,age"),
        *("--endpoint", "os", "--where", "age > 50"),
    ]


def test_run_leads_to_table_that_sorts_filters_pages_and_links_genes(page):
    open_page(page, "/runs")
    expect(page.locator(".badge").first).to_have_text("signal")
    follow_link(page, "1 · diff")
    expect(page.locator(".finding")).to_contain_text("CpGs differ")
    with page.expect_navigation():
        page.locator(".tables a", has_text="features").first.click()
    submit_field(page, "Condition", "effect > 0.1 AND gene IS NOT NULL")
    follow_link(page, "effect")
    follow_link(page, "Next")
    rows = download_table(page)
    assert rows.effect.is_monotonic_increasing
    assert rows.effect.min() > 0.1
    page.reload()
    expect(page.locator("#row-range")).to_have_text(f"Rows 51 to 100 of {len(rows):,}.")
    assert page.locator("tbody tr td:first-child").all_inner_texts() == list(rows.feature[50:100])
    expect(page.get_by_role("link", name=rows.gene[50]).first).to_have_attribute(
        "href", f"/gene?cohort=demo&name={rows.gene[50]}"
    )
    submit_field(page, "Containing", "no such text")
    expect(page.locator(".empty")).to_contain_text("No row matches")


def test_console_runs_queries_but_reads_no_file(page, tmp_path):
    (tmp_path / "private.txt").write_text("private text")
    open_page(page, "/sql")
    page.get_by_label("Find a view or column").fill("hypermutated")
    expect(page.locator(".views summary:visible").first).to_have_text("mutation_burden")
    for query, selector, expected_text in [
        ("SELECT count(*) AS patient_count FROM patients WHERE cohort = 'demo'", "tbody", "300"),
        (f"FROM read_text('{tmp_path / 'private.txt'}')", ".error", "cannot access other files"),
    ]:
        with page.expect_navigation():
            page.get_by_label("Query").fill(query)
            page.keyboard.press("Control+Enter")
        expect(page.locator(selector)).to_contain_text(expected_text)
    assert "private text" not in page.content()


def test_errors_say_what_to_do(page):
    assert page.goto("/plot?cohort=demo&x=agee&y=sex").status == 400
    expect(page.get_by_role("alert")).to_contain_text("Did you mean age")
    expect(page.get_by_label("First variable")).to_have_value("agee")
    assert page.goto("/no-such-page").status == 404
    expect(page.get_by_role("alert")).to_contain_text("Choose one above")


def test_hostile_text_stays_text(page):
    markup, statement, formula, script = PAYLOADS
    for path, parameters, expected_text in [
        ("/search", {"q": "alert"}, script),
        ("/patient", {"id": script}, script),
        ("/gene", {"name": markup}, f"{markup} in {HOSTILE_COHORT}"),
        ("/plot", {"x": markup, "y": f"expression:{statement}"}, f"expression:{statement} against {markup}"),
        (
            "/sql",
            {"query": "FROM patients WHERE patient_id LIKE '%<%' -- </textarea>" + markup},
            script,
        ),
        ("/", {"show": markup}, markup),
    ]:
        open_page(page, path, cohort=HOSTILE_COHORT, **parameters)
        expect(page.locator("main")).to_contain_text(expected_text)
        assert page.locator("body script, [onerror]").count() == 0
    assert f"'{formula}" in set(download_table(page).level)
    with page.expect_navigation():
        page.locator(".card", has_text="histology").locator(".bar", has_text=statement).click()
    expect(page.locator(".counts dd").first).to_have_text("10")
    follow_link(page, statement)
    expect(page.locator("h1")).to_have_text(statement)


def test_open_page_announces_commit(page, warehouse_path):
    open_page(page, "/", cohort=HOSTILE_COHORT, where="patient_id LIKE 'H_'")
    expect(page.locator(".counts dd").first).to_have_text("10")
    expect(page.locator("#changed")).to_be_hidden()
    with methylhouse.connect(warehouse_path) as db:
        db.exclude("H2", cohort=HOSTILE_COHORT, reason="withdrawn")
        follow_link(page, "Show the new data")
        expect(page.locator(".counts dd").first).to_have_text("9")
        db.include("H2", cohort=HOSTILE_COHORT)
