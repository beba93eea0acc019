"""IDs and column names that contain HTML, SQL or a formula are treated as text by every interface."""

import csv
import json
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

INJECTION_PAYLOADS = [
    "<script>alert(1)</script>",
    "'; DROP TABLE _store.loads; --",
    "=1+1",
    '"><img src=x onerror=alert(1)>',
    "$x^{$",
]
PATIENT_IDS = [*INJECTION_PAYLOADS, *(f"P{i}" for i in range(35))]


class ParsedPage(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], set()
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.add(data)

    def assert_no_injected_script(self):
        assert [tag for tag, _ in self.tags].count("script") == 1
        assert not any(name.startswith("on") for _, attributes in self.tags for name in attributes)


@pytest.fixture
def payload_warehouse(copy_warehouse):
    """A warehouse that has each payload as a patient, a sample, a gene, a column name and a value."""

    def build_warehouse(db, directory):
        rng = np.random.default_rng(3)
        outcomes = {"os_days": rng.integers(10, 2000, 40), "os_event": [0, 1] * 20, "histology": INJECTION_PAYLOADS * 8}
        tables = {
            "clinical": pd.DataFrame(
                {"patient": PATIENT_IDS, **outcomes, **dict.fromkeys(INJECTION_PAYLOADS, INJECTION_PAYLOADS[:2] * 20)}
            ),
            "samples": pd.DataFrame(
                {"sample": PATIENT_IDS, "patient": PATIENT_IDS, "tissue": "tumor", "batch": INJECTION_PAYLOADS * 8}
            ),
            "methylation": pd.DataFrame(rng.random((30, 40)).round(3), [f"cg{i:08d}" for i in range(30)], PATIENT_IDS),
            "expression": pd.DataFrame(rng.normal(5, 1, (5, 40)).round(3), INJECTION_PAYLOADS, PATIENT_IDS),
            "mutations": pd.DataFrame(
                {"sample": PATIENT_IDS, "gene": INJECTION_PAYLOADS * 8, "protein_change": INJECTION_PAYLOADS * 8}
            ),
        }
        for kind, table in tables.items():
            index_label = {"methylation": "probe", "expression": "gene"}.get(kind)
            table.to_csv(directory / f"{kind}.csv", index=bool(index_label), index_label=index_label)
            db.ingest(kind, directory / f"{kind}.csv", cohort="x", unit="log2" if kind == "expression" else None)

    return copy_warehouse("escaping", build_warehouse)


def test_ingest_and_queries_preserve_payloads(payload_warehouse, run_cli):
    assert set(payload_warehouse.sql("FROM patients").patient_id) == set(PATIENT_IDS)
    assert set(payload_warehouse.sql("FROM clinical").attribute) >= set(INJECTION_PAYLOADS)
    assert set(payload_warehouse.matrix("expression", cohort="x", genes=INJECTION_PAYLOADS).dropna().index) == set(
        INJECTION_PAYLOADS
    )
    for payload in INJECTION_PAYLOADS:
        assert len(payload_warehouse.sql("FROM methylation WHERE sample_id = ?", [payload])) == 30
        column = '"' + payload.replace('"', '""') + '"'
        assert payload_warehouse.matrix(cohort="x", where=f"{column} LIKE '<%'").shape == (30, 20)
        assert payload in run_cli(payload_warehouse, "sql", "SELECT patient_id FROM patients").stdout
    json_output = run_cli(payload_warehouse, "sql", "SELECT patient_id FROM patients", "--format", "json").stdout
    assert {row["patient_id"] for row in json.loads(json_output)} == set(PATIENT_IDS)
    assert payload_warehouse.exclude(INJECTION_PAYLOADS[1], cohort="x", reason=INJECTION_PAYLOADS[1])["patients"] == 1
    assert len(payload_warehouse.sql("FROM loads")) == 5


def test_export_escapes_formulas(payload_warehouse, run_cli, tmp_path):
    escaped_payloads = {"'=1+1" if payload == "=1+1" else payload for payload in INJECTION_PAYLOADS}
    for arguments in (
        ["export", "clinical"],
        ["export", "methylation", "--matrix", "--cohort", "x"],
        ["sql", "FROM samples"],
    ):
        assert run_cli(payload_warehouse, *arguments, "--output", tmp_path / "out.csv").exit_code == 0
        cells = {cell for row in csv.reader((tmp_path / "out.csv").read_text().splitlines()) for cell in row}
        assert escaped_payloads <= cells
        assert not any(cell.startswith("=") for cell in cells)
    payload_warehouse.export("patients", tmp_path / "out.parquet")
    assert set(pd.read_parquet(tmp_path / "out.parquet").patient_id) == set(PATIENT_IDS)


def test_overview_and_gene_page_escape_payloads(payload_warehouse, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ParsedPage(payload_warehouse.report()).assert_no_injected_script()
    for gene in INJECTION_PAYLOADS[:2]:
        path = payload_warehouse.gene(gene, cohort="x")
        assert path.parent == tmp_path
        page = ParsedPage(path)
        page.assert_no_injected_script()
        assert set(INJECTION_PAYLOADS) <= page.texts


@pytest.mark.parametrize("column", INJECTION_PAYLOADS[:3])
def test_run_report_escapes_payloads(payload_warehouse, tmp_path, column):
    run = payload_warehouse.run("mask", cohort="x", by=column)
    page = ParsedPage(payload_warehouse.report(run, tmp_path / "run.html"))
    page.assert_no_injected_script()
    assert column in page.texts
    assert set(INJECTION_PAYLOADS) <= set(run.table("samples").sample_id)
