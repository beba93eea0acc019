"""Comparison of column names regardless of word order, abbreviations and legends."""

import re
from functools import lru_cache

from methylhouse.ingest.table import normalize_column_name

_CACHE_SIZE = 16_384
# Such as "(0=alive, 1=dead)" or "(M/F)".
_LEGEND_PATTERN = r"[(\[][^)\]]*[=/:][^)\]]*[)\]]"
_CAMEL_CASE_BOUNDARY = r"(?<=[A-Za-z][a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})"
_UNITS_BY_INITIAL = frozendict(d="days", m="months", y="years")
_STOP_WORDS = frozenset({"", "at", "in", "of", "s", "the", "to"})
# Applied in order. A singular unit before "of" is a part of a date, as in "year of death".
_PATTERNS_BY_TOKEN = frozendict(
    ajcc="american joint committee on cancer",
    dfs="disease free( survival)?",
    pfs="progress(ion)? free( survival)?",
    rfs="(relapse|recurrence) free( survival)?",
    efs="event free( survival)?",
    dmfs="distant metastasis free( survival)?",
    mfs="metastasis free( survival)?",
    dss="disease specific( survival)?",
    css="cancer specific( survival)?",
    os="(overall )?surv(ival)?",
    followup="follow up|fup?|f u",
    diagnosis="dx|diag|diagnosed",
    tumor="tumour",
    pathologic="path|pathological|pathology",
    histologic="histological",
    id="identifier",
    days="day(?! of)",
    weeks="week(?! of)|wks?",
    months="month(?! of)|mos?|mons?|mths?",
    years="year(?! of)|yrs?",
)
_SYNONYMS = tuple((re.compile(rf"\b(?:{pattern})\b"), token) for token, pattern in _PATTERNS_BY_TOKEN.items())


@lru_cache(_CACHE_SIZE)
def tokenize_name(name: str) -> frozenset[str]:
    """Return the canonical words of the column name `name`. "Age at Dx" and "diagnosis_age" have the same ones."""
    name = re.sub(_LEGEND_PATTERN, " ", name)
    name = re.sub(r"\(([dmy])\)", lambda match: f" {_UNITS_BY_INITIAL[match[1]]}", name)
    text = normalize_column_name(re.sub(_CAMEL_CASE_BOUNDARY, " ", name)).replace("_", " ")
    for pattern, token in _SYNONYMS:
        text = pattern.sub(token, text)
    return frozenset(text.split(" ")) - _STOP_WORDS
