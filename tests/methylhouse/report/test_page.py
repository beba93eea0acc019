import base64
import re

import pandas as pd

from methylhouse.analyses.figures.style import create_axes
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.report.page import PageContent, render_page


def test_large_tables_are_truncated_to_stay_below_5_mb():
    table = DataTable("Long", pd.DataFrame({"text": ["x" * 1000] * 500}))
    html = render_page(PageContent("", "", "", [], [Section("Many", items=[table] * 11)]))
    assert len(html) < 5_000_000
    assert "first 100 of 500 rows" in html


def test_log_ticks_and_dollar_signs_render_as_plain_text():
    def build_sections():
        figure, axes = create_axes("$x^{$")
        axes.semilogx([1, 1000], [0, 1])
        yield Section("Log", items=[Chart("Log", figure)])

    html = render_page(PageContent("", "", "", [], build_sections()))
    svg = base64.b64decode(re.search(r'svg\+xml;base64,([^"]+)', html)[1]).decode()
    assert {"$x^{$", "1", "10", "1000"} <= set(re.findall(r">([^<]+)</text>", svg))
