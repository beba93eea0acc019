"""The documentation's code blocks run, its links resolve, and its generated pages are current."""

import os
import re
import runpy
import shutil
from unittest import mock

import pytest

import methylhouse
from tests.support import manual
from tests.support.paths import PROJECT_ROOT

PAGES = [PROJECT_ROOT / "README.md", *sorted((PROJECT_ROOT / "docs").rglob("*.md"))]
RUNNABLE_PAGES = [
    page for page in PAGES if {"sh", "sql", "python"} & {language for language, _ in manual.list_code_blocks(page)}
]


def get_page_name(page):
    return str(page.relative_to(PROJECT_ROOT))


@pytest.mark.usefixtures("blank_figures")
@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[pytest.mark.extended] * (page.parent.name == "analyses")) for page in RUNNABLE_PAGES],
    ids=get_page_name,
)
def test_code_blocks_run(page, demo_db, tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.delenv("METHYLHOUSE_DB", raising=False)
    shutil.copy(demo_db.path, "methylhouse.duckdb")
    namespace = {}
    with mock.patch.dict(os.environ):
        for language, code in manual.list_code_blocks(page):
            if language == "python":
                exec(compile(code, get_page_name(page), "exec"), namespace)
            elif language == "sql":
                with methylhouse.connect() as db:
                    rows = db.arrow(code)
                assert len(rows) or page.stem != "cookbook", f"No rows from {code}"
            elif language == "sh":
                for command in manual.split_commands(code):
                    assert not re.match(r"\s*(make|pip|git) ", command), "Mark a block that installs as bash"
                    manual.run_command(command)


@pytest.mark.parametrize("page", ["commands.md", "schema.md"])
def test_generated_page_is_current(page):
    render_page = runpy.run_path(str(PROJECT_ROOT / "docs/generate.py"))["PAGE_RENDERERS"][page]
    is_current = (PROJECT_ROOT / "docs" / page).read_text(encoding="utf-8") == render_page()
    assert is_current, "Run python docs/generate.py"


def test_relative_links_resolve():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^):#\s]+)(?:#[^)]*)?\)", page.read_text())]
    assert links
    assert [(get_page_name(page), link) for page, link in links if not (page.parent / link).exists()] == []
