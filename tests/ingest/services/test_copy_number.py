"""Fetching of a project's segments."""

import gzip

from methylhouse.ingest.services import gdc, xena
from tests.ingest.reading import fetch_sorted_rows

SEGMENTS = "{}\tChromosome\tStart\tEnd\tNum_Probes\tSegment_Mean\n{}\t1\t1\t9000\t5\t-0.5\n"


def test_segments_are_fetched_only_on_request():
    for service in (gdc, xena):
        assert [source.kind for source in service.list_project_sources("TCGA-TEST") if not source.is_default] == [
            "copy_number"
        ]


def test_segments_of_both_services_agree(db, mock_server, run_fetch_command):
    content = SEGMENTS.format("GDC_Aliquot", "0aeed974-0000-4208-9c09-43418386665f").encode()
    name = "a.nocnv_grch38.seg.v2.txt"
    mock_server.add_gdc_file(name, content, ["TCGA-AA-0001-01A"], data_type="Masked Copy Number Segment")
    content = gzip.compress(SEGMENTS.format("sample", "TCGA-AA-0001-01A").encode())
    mock_server.files["/xena_gdc/TCGA-TEST.masked_cnv_DNAcopy.tsv.gz"] = content
    for service in ("gdc", "xena"):
        run_fetch_command("fetch", "TCGA-TEST", "--via", service, "--kind", "copy-number", "--cohort", service)
    assert fetch_sorted_rows(db, "SELECT cohort, sample_id, log2_ratio FROM copy_number_segments") == [
        ("gdc", "TCGA-AA-0001-01", -0.5),
        ("xena", "TCGA-AA-0001-01", -0.5),
    ]
    assert fetch_sorted_rows(db, "SELECT DISTINCT genome FROM loads WHERE kind = 'copy_number'") == [("hg38",)]


def test_fetch_names_the_kinds_that_it_omits(db, mock_server):
    reports = {
        "copy-number": db.fetch("TCGA-TEST", addresses=mock_server.addresses, retries=0),
        "addresses": db.fetch_references(addresses=mock_server.addresses, retries=0),
    }
    for kind, report in reports.items():
        assert f"fetch again with `kind={kind!r}`" in str(report)
