import gzip
import tarfile

import pytest

from methylhouse.ingest.options import Options
from methylhouse.ingest.services import geo
from methylhouse.ingest.services.errors import ServiceError
from methylhouse.ingest.study import plan_study
from tests.ingest.services.layouts import encode_series_matrix, encode_tsv, publish_geo_directory
from tests.support import lab
from tests.support.arrays import SimulatedDesign

SERIES = "GSE12345"
SUPPLEMENT_INDEX = f"/geo/series/GSE12nnn/{SERIES}/suppl/"
BETAS = encode_tsv("ID_REF A B", "cg01 0.25 0.5")
SIGNALS = encode_tsv(["ID_REF", "A Unmethylated Signal", "A Methylated Signal"], "cg01 100 300")


@pytest.fixture
def download_series(mock_server, loopback_downloader):
    """A function that publishes a 450K series without values, with supplementary files by suffix, and downloads it."""

    def publish_and_download(supplements):
        matrix = encode_series_matrix(
            "GPL13534", ["GSM1", "GSM2"], [("title", ["A", "B"]), ("source_name_ch1", ["5 µm"] * 2)]
        )
        publish_geo_directory(mock_server, SERIES, "matrix", {f"{SERIES}_series_matrix.txt.gz": matrix})
        files = {f"{SERIES}_{suffix}": body for suffix, body in supplements.items()}
        publish_geo_directory(mock_server, SERIES, "suppl", files)
        return geo.list_series_sources(SERIES).download(loopback_downloader).path

    return publish_and_download


def test_series_on_several_platforms_loads_and_joins(db, mock_server):
    positions = ["5684819001_R01C01", "5684819001_R02C01"]
    idat_urls = [f"ftp://example.org/GSM{5 + index}_{position}_Grn.idat.gz" for index, position in enumerate(positions)]
    matrices = {
        "GPL13534": (["GSM1", "GSM2"], [("description", ["SAMPLE 1", "SAMPLE 2"])]),
        "GPL21145": (["GSM3", "GSM4"], [("description", ["blood"] * 2), ("description", ["SAMPLE 1", "SAMPLE 2"])]),
        "GPL33022": (["GSM5", "GSM6"], [("title", positions), ("supplementary_file", idat_urls)]),
        "GPL8490": (["GSM7"], [("characteristics_ch1", ["age: 61"])], [["cg01", 0.7]]),
        "GPL570": (["GSM8"], [], [["1007_s_at", 7.5]]),
        "GPL6244": (["GSM9"], [], [["7892501", 6.5]]),
        "GPL6801": (["GSM10"], [("molecule_ch1", ["genomic DNA"])], [["SNP_A-1", "AB"]]),
        "GPL8786": (["GSM11"], [], [["hsa-let-7a_st", 5.5]]),
    }
    files = {
        f"{SERIES}-{platform}_series_matrix.txt.gz": encode_series_matrix(platform, *arguments)
        for platform, arguments in matrices.items()
    }
    publish_geo_directory(mock_server, SERIES, "matrix", files)
    header = ["ID_REF", "SAMPLE 1", "SAMPLE 2"]
    supplements = {
        f"{SERIES}_GPL13534_processed.txt.gz": encode_tsv(header, "cg01 0.1 0.2"),
        f"{SERIES}_GPL13534_non-normalized.txt.gz": encode_tsv(header, "cg01 0.9 0.9"),
        f"{SERIES}_GPL21145_processed.txt.gz": encode_tsv(header, "cg01 0.3 0.4"),
        f"{SERIES}_GPL33022_betas.txt.gz": encode_tsv(f"ID_REF X{positions[0]} {positions[1]} C", "cg01 0.5 0.6 0.8"),
    }
    publish_geo_directory(mock_server, SERIES, "suppl", supplements)
    for path, row in {"GPLnnn/GPL570": "1007_s_at DDR1", "GPL6nnn/GPL6244": "7892501 TP53"}.items():
        annotation = gzip.compress(encode_tsv(["ID", "Gene symbol"], row))
        mock_server.files[f"/geo/platforms/{path}/annot/{path.split('/')[1]}.annot.gz"] = annotation

    report = db.fetch(SERIES, addresses=mock_server.addresses)
    assert not report.failures, str(report)
    betas = lab.fetch_rows(db.path, "SELECT sample_id, round(beta * 10) FROM methylation ORDER BY beta")
    assert betas == [*((f"GSM{number}", number) for number in range(1, 8)), ("C", 8)]
    genes = lab.fetch_rows(db.path, "SELECT sample_id, gene FROM expression ORDER BY 1")
    assert genes == [("GSM8", "DDR1"), ("GSM9", "TP53")]
    assert lab.fetch_rows(db.path, "SELECT patient_id, age FROM patients WHERE age NOT NULL") == [("GSM7", 61)]
    assert [row[:4] for row in report.coverage] == [
        *(("methylation", array, 2, 2) for array in ("450K", "EPIC", "EPICv2")),
        *(("expression", platform, 1, 1) for platform in ("GPL570", "GPL6244")),
        (None, "GPL6801", 1, 0),
        ("methylation", "27K", 1, 1),
        ("expression", "GPL8786", 1, 0),
        ("methylation", None, None, 1),
    ]


@pytest.mark.parametrize(
    ("supplements", "expected_names"),
    [
        ({"non-normalized.txt.gz": BETAS, "normalized.txt.gz": BETAS}, ["normalized"]),
        ({"MatrixUnnormalised.txt.gz": BETAS, "unprocessed.txt.gz": BETAS, "betas.txt.gz": BETAS}, ["betas"]),
        ({"processed_signal_intensities.txt.gz": SIGNALS, "processed.txt.gz": BETAS}, ["processed"]),
        ({"non_normalized.txt.gz": SIGNALS}, ["non_normalized"]),
        ({"non-normalized.txt.gz": BETAS, "detection_pval_matrix.txt.gz": BETAS}, []),
    ],
)
def test_only_betas_or_named_signals_are_selected(download_series, supplements, expected_names):
    sources, _ = plan_study(download_series(supplements), "c", Options())
    file_names = [path.name for source in sources if source.kind == "methylation" for path in source.files]
    assert file_names == [f"{SERIES}_{name}.txt.gz" for name in expected_names]


def test_series_without_loadable_values_fails(db, run_fetch_command, download_series):
    with pytest.raises(ServiceError, match=rf"no supplementary table: only {SERIES}_data\.rds"):
        download_series({"data.rds": b"object"})
    assert run_fetch_command("fetch", SERIES).exit_code == 1
    download_series({"non-normalized.txt.gz": BETAS})
    result = run_fetch_command("fetch", SERIES)
    assert (result.exit_code, "no assay values" in result.stdout, lab.count_rows(db, "loads")) == (1, True, 0)


def test_series_with_only_idat_files_loads_after_fetching_addresses(db, tmp_path, mock_server, download_series):
    design = SimulatedDesign()
    with tarfile.open(archive_path := tmp_path / "raw.tar", "w") as archive:
        for path in design.write_pair(tmp_path / "GSM2_tumor", suffix=".gz"):
            archive.add(path, path.name)
    download_series({"RAW.tar": archive_path.read_bytes()})
    urls = (
        "/zhou_ordering/HM450/HM450.ordering.tsv.gz",
        "/array_controls/manifest-450k_control-probes.csv.gz",
        "/zhou/Anno/HM450/HM450.hg38.mask.tsv.gz",
    )
    for url, path in zip(urls, design.write_tables(tmp_path, "HM450", design.probe_ids[:1]), strict=True):
        mock_server.files[url] = gzip.compress(path.read_bytes())
    assert not db.fetch_references(kind="addresses", platform="450k", addresses=mock_server.addresses).failures
    assert not db.fetch(SERIES, addresses=mock_server.addresses).failures
    rows = lab.fetch_rows(
        db.path, "SELECT sample_id, value FROM array_qc JOIN clinical USING (sample_id) WHERE attribute = 'title'"
    )
    assert rows == [("GSM2", "B")]


def test_blocked_index_page_preserves_cache(mock_server, loopback_downloader, download_series):
    """NCBI has answered with 403 (seandavi/GEOquery#86), and with a CAPTCHA page under status 200 (#230)."""
    directory = download_series({"processed.txt.gz": BETAS})
    mock_server.faults[SUPPLEMENT_INDEX] = [403]
    mock_server.files[SUPPLEMENT_INDEX] = b"<html>Checking your browser</html>"
    for cause in ("403 Forbidden", "did not return a directory index"):
        with pytest.raises(ServiceError, match=cause):
            geo.list_series_sources(SERIES).download(loopback_downloader)
    assert (directory / f"{SERIES}_processed.txt.gz").exists()
