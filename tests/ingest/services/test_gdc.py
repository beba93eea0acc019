import csv

import pytest

from methylhouse.ingest.services import gdc
from methylhouse.ingest.services.errors import NotPublishedError, ServiceError

BETA_FILE_FIELDS = {"data_type": "Methylation Beta Value", "platform": "Illumina Human Methylation 450"}


def read_tsv_rows(path):
    with path.open() as lines:
        return list(csv.DictReader(lines, delimiter="\t"))


def get_gdc_source(kind):
    return next(source for source in gdc.list_project_sources("TCGA-TEST") if source.kind == kind)


def add_beta_file(mock_server, number, **fields):
    sample = f"TCGA-AA-{number:04}-01A"
    return mock_server.add_gdc_file(
        f"{number}.level3betas.txt", b"cg00000001\t0.%d\n" % number, [sample], **BETA_FILE_FIELDS | fields
    )


def test_files_download_despite_paging_and_faults(mock_server, loopback_downloader):
    paths = [add_beta_file(mock_server, number) for number in range(1, 6)]
    add_beta_file(mock_server, 6, access="controlled")
    mock_server.faults |= {
        "/gdc/files": [429, None, "truncate", 500, "corrupt"],
        paths[0]: ["truncate"],
        paths[1]: ["corrupt", 500],
    }
    directory = get_gdc_source("methylation").download(loopback_downloader).path
    sample_sheet = read_tsv_rows(directory / "gdc_sample_sheet.tsv")
    assert {row["Sample ID"]: (directory / row["File ID"] / row["File Name"]).read_text() for row in sample_sheet} == {
        f"TCGA-AA-000{number}-01A": f"cg00000001\t0.{number}\n" for number in range(1, 6)
    }


def test_new_release_adds_new_files_and_deletes_withdrawn(mock_server, loopback_downloader):
    for number in (1, 2):
        add_beta_file(mock_server, number)
    get_gdc_source("methylation").download(loopback_downloader)
    del mock_server.gdc_records["files"][0], mock_server.requests[:]
    new_path = add_beta_file(mock_server, 3)
    directory = get_gdc_source("methylation").download(loopback_downloader).path
    assert [request.path for request in mock_server.requests] == ["/gdc/files", new_path]
    assert sorted(path.name for path in directory.glob("*/*.txt")) == ["2.level3betas.txt", "3.level3betas.txt"]


def test_empty_or_incomplete_listing_preserves_cache(mock_server, loopback_downloader):
    add_beta_file(mock_server, 1)
    directory = get_gdc_source("methylation").download(loopback_downloader).path
    mock_server.omitted_record_count = 4
    with pytest.raises(ServiceError, match="listed 1 of 5"):
        get_gdc_source("methylation").download(loopback_downloader)
    mock_server.omitted_record_count, mock_server.gdc_records["files"] = 0, []
    with pytest.raises(NotPublishedError, match="lists no open methylation files"):
        get_gdc_source("methylation").download(loopback_downloader)
    assert len(list(directory.glob("*/*.txt"))) == 1


@pytest.mark.parametrize(("status", "cause"), [(403, "403 Forbidden"), (404, "The GDC lists")])
def test_listed_file_that_is_not_served_is_an_error(mock_server, loopback_downloader, status, cause):
    """After a release, the GDC has listed open files that it refused: Bioconductor/GenomicDataCommons#98."""
    mock_server.faults[add_beta_file(mock_server, 1)] = [status]
    with pytest.raises(ServiceError, match=cause) as error_info:
        get_gdc_source("methylation").download(loopback_downloader)
    assert not isinstance(error_info.value, NotPublishedError)


def test_query_warning_is_logged(mock_server, loopback_downloader, monkeypatch):
    messages = []
    monkeypatch.setattr(gdc.logger, "warning", lambda template, *values: messages.append(template % values))
    add_beta_file(mock_server, 1)
    mock_server.gdc_warnings = {"fields": "unrecognized values: [platform]"}
    get_gdc_source("methylation").download(loopback_downloader)
    assert ["unrecognized values: [platform]" in message for message in messages] == [True]


def test_panels_are_offered_but_not_downloaded_beside_exomes(mock_server, loopback_downloader):
    """Both strategies have this data type and workflow: `_XENA_GDC_DTYPE` in ucscXena/xena-GDC-ETL."""
    workflow = {"workflow_type": "Aliquot Ensemble Somatic Variant Merging and Masking"}
    for strategy in ("WXS", "Targeted Sequencing"):
        fields = {"data_type": "Masked Somatic Mutation", "analysis": workflow, "experimental_strategy": strategy}
        mock_server.add_gdc_file(f"{strategy}.maf", b"#version gdc-1.0.0\n", ["TCGA-AA-0001-01A"], **fields)
    download = get_gdc_source("mutations").download(loopback_downloader)
    assert [path.name for path in download.path.glob("*/*.maf")] == ["WXS.maf"]
    assert [offer[1:3] for offer in download.list_offers()] == [(None, 1), ("Targeted Sequencing", 1)]


def test_client_error_includes_response_body(mock_server, loopback_downloader):
    mock_server.faults["/gdc/cases"] = [400]
    with pytest.raises(ServiceError, match="400 Bad Request: injected fault"):
        get_gdc_source("clinical").download(loopback_downloader)
