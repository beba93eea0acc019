"""The layouts and rules of methylation files."""

import pandas as pd
import pytest

from methylhouse import MethylhouseError
from tests.ingest.reading import expand_table, parse_file

TUMOR = "TCGA-AA-0001-01A-11D-1234-05"
NORMAL = "TCGA-AA-0002-11A-01D-1234-05"
BETAS = {TUMOR: {"cg01": 0.25, "cg02": None}, NORMAL: {"cg01": 0.5, "cg02": 0.75}}


def format_table(text):
    return expand_table(text, tumor=TUMOR, normal=NORMAL)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("Composite Element REF|{tumor}|{normal}\ncg01|0.25|0.5\ncg02||0.75", id="Xena GDC"),
        pytest.param("sample|{tumor}|{normal}\ncg02|NA|0.75\ncg01|0.25|0.5", id="Xena TCGA"),
        pytest.param(
            "Hybridization REF|{tumor}|{tumor}|{tumor}|{normal}|{normal}|{normal}\n"
            "Composite Element REF|Beta_value|Gene_Symbol|Chromosome|Beta_Value|Gene_Symbol|Chromosome\n"
            "cg01|0.25|A;B|1|0.5|A;B|1\ncg02|NA||X|0.75||X",
            id="Firehose",
        ),
        pytest.param(
            "ENTITY_STABLE_ID|NAME|DESCRIPTION|TRANSCRIPT_ID|{tumor}|{normal}\ncg01|RBL2|Body|NM_1|0.25|0.5\ncg02|NA|NA|NA|NA|0.75",
            id="cBioPortal",
        ),
        pytest.param("|cg01|cg02\n{tumor}|0.25|NA\n{normal}|0.5|0.75", id="samples in rows"),
        pytest.param("cg01|cg02\n{tumor}|0.25|NA\n{normal}|0.5|0.75", id="samples in rows from R"),
        pytest.param(
            "My betas\nid|sex|cg01|cg02\n{tumor}|f|0.25|NA\n{normal}|m|0.5|0.75", id="samples in rows, titled"
        ),
        pytest.param("|probe|{tumor}|{normal}\n0|cg01|0.25|0.5\n1|cg02||0.75", id="row numbers"),
        pytest.param("{tumor}|{normal}|probe\n0.25|0.5|cg01\n|0.75|cg02", id="probes last"),
        pytest.param(
            "ID_REF|{tumor}|Detection Pval|{normal}|Detection Pval\ncg01|0.25|0|0.5|0.01\ncg02|0.9|0.011|0.75|0",
            id="detection p",
        ),
        pytest.param(
            "ID|beta_{tumor}|beta_{normal}|pval_{tumor}|pval_{normal}\ncg01|0.25|0.5|0|0\ncg02|0.9|0.75|0.5|0",
            id="role first",
        ),
        pytest.param(
            "[Header]\nGSGX Version|1.9\n[Sample Methylation Profile]\n"
            "Index|TargetID|{tumor}.AVG_Beta|{tumor}.Intensity|{tumor}.Detection Pval|"
            "{normal}.AVG_Beta|{normal}.Intensity|{normal}.Detection Pval|CHR\n"
            "1|cg01|0.25|900|0|0.5|900|0|1\n2|cg02|0.9|20|0.3|0.75|900|0|X",
            id="GenomeStudio",
        ),
        pytest.param(
            "ID_REF|{tumor} Unmethylated Signal|{tumor} Methylated Signal|{tumor} Detection Pval|"
            "{normal}.Signal_B|{normal}.Signal_A|{normal}.detectionP\ncg01|200|100|0|500|400|0\ncg02|5|5|0.5|600|100|0",
            id="signals",
        ),
    ],
)
def test_matrix_layouts_give_same_betas(write_file, text):
    assert parse_file("methylation", write_file("betas.txt", format_table(text))).values == BETAS


@pytest.mark.parametrize(
    ("name", "text", "sample", "platform"),
    [
        ("ab-12.methylation_array.sesame.level3betas.txt", "cg01|0.25\ncg02|NA", "ab-12", None),
        (
            f"jhu-usc.edu_X.HumanMethylation27.1.lvl-3.{TUMOR}.txt",
            "Hybridization REF|{tumor}|{tumor}\nComposite Element REF|Beta_value|Gene_Symbol\ncg01|0.25|A\ncg02|NA|",
            TUMOR,
            "27K",
        ),
        (
            f"jhu-usc.edu_X.HumanMethylation450.1.lvl-3.{TUMOR}.gdc_hg38.txt",
            "Composite Element REF|Beta_value|Chromosome|Start|End|Position_to_TSS|Feature_Type\n"
            "cg01|0.25|chr1|5|6|373|Island\ncg02|NA|*|-1|-1|.|.",
            TUMOR,
            "450K",
        ),
        (
            "reversed.txt",
            "{tumor}|{tumor}|Hybridization REF\nGene_Symbol|Beta_value|Composite Element REF\nA|0.25|cg01\nB|NA|cg02",
            TUMOR,
            None,
        ),
        ("GSM1.txt", "ID_REF|VALUE|Detection Pval\ncg01|0.25|0\ncg02|0.5|0.9", "GSM1", None),
    ],
)
def test_per_sample_file_gives_sample_and_platform(write_file, name, text, sample, platform):
    parsed = parse_file("methylation", write_file(name, format_table(text)))
    assert (parsed.values, parsed.first_aliquot.platform) == ({sample: BETAS[TUMOR]}, platform)


@pytest.mark.parametrize("is_transposed", [False, True])
def test_pandas_parquet_is_parsed(tmp_path, is_transposed):
    betas = pd.DataFrame(BETAS, dtype=float)
    (betas.T if is_transposed else betas).to_parquet(tmp_path / "betas.parquet")
    assert parse_file("methylation", tmp_path / "betas.parquet").values == BETAS


def test_m_values_require_unit_option(write_file):
    path = write_file("m.tsv", format_table("probe|S\ncg01|0\ncg02|-2\ncg03|Inf"))
    assert parse_file("methylation", path, unit="m").values == {"S": {"cg01": 0.5, "cg02": 0.2, "cg03": 1}}
    with pytest.raises(MethylhouseError, match="unit='m'"):
        parse_file("methylation", path)


def test_detection_p_sets_threshold(write_file):
    parsed = parse_file(
        "methylation",
        write_file("b.tsv", format_table("ID|S|Detection Pval\ncg01|0.5|0.04\ncg02|0.5|0.06")),
        detection_p=0.05,
    )
    assert parsed.values == {"S": {"cg01": 0.5, "cg02": None}}
    assert "1 values with a detection p above 0.05" in parsed.diagnostics


@pytest.mark.parametrize(
    "text",
    [
        "probe|S|T\ncg01_BC11|0.25|0\ncg02_TC21|0.5|0\ncg01_BC12|0.75|0\ncg01_TO13|NA|0",
        "probe|S\ncg01_BC11|0.25\ncg02_TC21|0.5\ncg01_BC12|0.75\ncg01_TO13|NA",
        "id|cg01_BC11|cg02_TC21|cg01_BC12|cg01_TO13\nS|0.25|0.5|0.75|NA",
    ],
)
def test_epic_v2_replicates_are_averaged(write_file, text):
    parsed = parse_file("methylation", write_file("b.tsv", format_table(text)))
    assert (parsed.values["S"], parsed.first_aliquot.platform) == ({"cg01": 0.5, "cg02": 0.5}, "EPICv2")


def test_duplicate_probe_ids_are_rejected(write_file):
    with pytest.raises(MethylhouseError, match="cg01 names 2 rows"):
        parse_file("methylation", write_file("b.tsv", format_table("probe|S\ncg01|0.25\ncg01|0.75")))


def test_clipped_betas_are_counted(write_file):
    parsed = parse_file("methylation", write_file("betas.csv", "probe,A,B\ncg01,-0.004,0\ncg02,1,1.002\n"))
    assert parsed.values == {sample: {"cg01": 0, "cg02": 1} for sample in "AB"}
    assert "2 betas up to 0.005 outside 0 to 1" in parsed.diagnostics
