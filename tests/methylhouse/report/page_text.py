"""Extracts the visible text of a page."""

import html
import re


def read_page_text(path):
    return html.unescape(re.sub(r"(?s)<(script|style)>.*?</\1>|<[^>]+>", " ", path.read_text()))
