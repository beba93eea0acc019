import pytest

from methylhouse.ingest.services import xena
from methylhouse.warehouse.errors import UsageError


def test_dataset_falls_back_to_uncompressed_file(mock_server, loopback_downloader):
    mock_server.files["/xena_tcga/survival%2FTEST_survival.txt"] = b"sample\tOS\n"
    source = xena.create_dataset_source("survival/TEST_survival.txt")
    assert (source.kind, source.download(loopback_downloader).path.name) == ("clinical", "TEST_survival.txt")
    assert [request.status for request in mock_server.requests] == [403, 200]


@pytest.mark.parametrize(
    ("name", "is_dataset"),
    [("BEATAML1.0-COHORT", False), ("BEATAML1.0-COHORT.star_tpm.tsv", True), ("mc3/PRAD_mc3", True)],
)
def test_project_name_may_contain_a_version(name, is_dataset):
    assert xena.is_dataset_name(name) == is_dataset


def test_ambiguous_dataset_requires_kind():
    with pytest.raises(UsageError, match="Cannot infer the kind"):
        xena.create_dataset_source("TCGA-TEST.protein.tsv")
