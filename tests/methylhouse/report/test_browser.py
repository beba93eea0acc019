"""The behavior of rendered pages in headless Chromium."""

import base64
import gzip
import math
from urllib.parse import unquote

import pandas as pd
import pytest

from methylhouse.analyses.framework.sections import Calculator, DataTable, Factor, Section
from methylhouse.report.page import PageContent, render_page
from tests.support.browser import start_browser

SCRIPT_INJECTION = "</script><script>alert(1)</script>"
FIRST_COLUMN_SCRIPT = (
    "[...document.querySelectorAll('table')[0].tBodies[0].rows].filter(r => !r.hidden).map(r => r.cells[0].textContent)"
)


@pytest.fixture(scope="module")
def browser_tab(tmp_path_factory):
    with start_browser(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture
def example_page(browser_tab, tmp_path):
    names = ["b", "=1+1", SCRIPT_INJECTION, "a10", "a9", *"vwxy"]
    table = pd.DataFrame({"name": names, "p": [0.5, 1e-12, None, 10, 9, 0.12341, 0.12339, -3, 200]})
    factors = [Factor("age", 0.05, 40, 80, 60), Factor(SCRIPT_INJECTION, levels={"low": 0, SCRIPT_INJECTION: 0.7})]
    long_table = pd.DataFrame({"=name": ["=1+1"] * 600, "n": range(600)})
    items = [
        DataTable(SCRIPT_INJECTION, table),
        Calculator("Try it", factors, 3, {"5 years": 0.8}),
        DataTable("Long", long_table),
    ]
    path = tmp_path / "page.html"
    path.write_text(
        render_page(
            PageContent(
                SCRIPT_INJECTION,
                SCRIPT_INJECTION,
                SCRIPT_INJECTION,
                [SCRIPT_INJECTION],
                [Section(SCRIPT_INJECTION, f"`methylhouse {SCRIPT_INJECTION}`", items)],
            )
        )
    )
    browser_tab.open_page(path)
    yield browser_tab
    assert browser_tab.errors == []


def set_field_value(example_page, selector, value):
    example_page.evaluate_script(
        f"{{ const field = document.querySelector({selector!r}); field.value = {value!r};"
        "field.dispatchEvent(new Event('input', {bubbles: true})); }"
    )


def test_numbers_sort_by_exact_value_with_missing_last(example_page):
    ascending_order = ["x", "=1+1", "w", "v", "b", "a9", "a10", "y"]
    for expected_order in (ascending_order, ascending_order[::-1]):
        example_page.evaluate_script("document.querySelectorAll('th button')[1].click()")
        assert example_page.evaluate_script(FIRST_COLUMN_SCRIPT) == [*expected_order, SCRIPT_INJECTION]


def test_tsv_download_is_filtered_and_escapes_formulas(example_page):
    set_field_value(example_page, "input[type=search]", "A")
    example_page.evaluate_script("document.querySelector('th button').click()")
    assert example_page.evaluate_script(FIRST_COLUMN_SCRIPT) == [SCRIPT_INJECTION, "a9", "a10"]
    set_field_value(example_page, "input[type=search]", "=")
    download_url = example_page.evaluate_script(
        "{ const a = document.querySelector('.tsv'); a.onclick = () => false; a.click(); a.href }"
    )
    assert unquote(download_url.split(",", 1)[1]) == "name\tp\n'=1+1\t1e-12\n"
    attachment = gzip.decompress(
        base64.b64decode(example_page.evaluate_script("document.querySelector('.all-rows').href").split(",")[1])
    )
    assert attachment.decode().splitlines()[::600] == ["'=name\tn", "'=1+1\t599"]


def test_calculator_evaluates_cox_model(example_page):
    output_script = "document.querySelector('output').textContent"
    assert example_page.evaluate_script(output_script) == "5 years: 80.0%"
    set_field_value(example_page, ".calculator input", "70")
    set_field_value(example_page, ".calculator select", "0.7")
    assert example_page.evaluate_script(output_script) == f"5 years: {0.8 ** math.exp(0.05 * 70 + 0.7 - 3):.1%}"
    set_field_value(example_page, ".calculator input", "95")
    assert "Outside the training range: age" in example_page.evaluate_script(output_script)
    set_field_value(example_page, ".calculator input", "")
    assert example_page.evaluate_script(output_script) == "Fill in every field."


def test_script_text_is_escaped(example_page):
    assert example_page.evaluate_script("[document.title, document.querySelector('h1').textContent]") == [
        SCRIPT_INJECTION,
        SCRIPT_INJECTION,
    ]
    assert example_page.evaluate_script("document.scripts.length") == 1


def test_demo_pages_load_offline_without_errors(browser_tab, demo_directory):
    page_paths = sorted(demo_directory.glob("*.html"))
    assert page_paths
    for path in page_paths:
        browser_tab.open_page(path, width=420)
        assert browser_tab.evaluate_script(
            "document.images.length && [...document.images].every((image) => image.naturalWidth)"
        ), path
        assert browser_tab.evaluate_script("document.documentElement.scrollWidth <= innerWidth"), path
        assert browser_tab.evaluate_script(
            "[...document.querySelectorAll('output')].every((output) => /\\d%/.test(output.value))"
        ), path
        assert [url for url in browser_tab.requested_urls if not url.startswith("data:")] == [path.as_uri()]
        assert browser_tab.errors == [], path
