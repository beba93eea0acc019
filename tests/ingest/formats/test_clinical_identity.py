"""Clinical tables and sample sheets: headers, ID columns, tissues, chips, list cells and limits."""

import pytest

from methylhouse import MethylhouseError
from methylhouse.ingest.formats import clinical
from tests.ingest.reading import expand_table, parse_file


@pytest.fixture
def parse_table(write_file):
    def parse_text(text, kind="clinical", **options):
        return parse_file(kind, write_file("table.tsv", expand_table(text)), **options)

    return parse_text


@pytest.mark.parametrize(
    "text",
    [
        "Patient Identifier|Age at Dx (yrs)|Sex (M/F)|Path. Stage|pT category\nP1|61|F|II|3",
        "PatientID|AgeAtDiagnosis|Gender|TumourStage|PathologicT\nP1|61|F|2|T3",
        "Study ID|Patient ID|Diagnosis Age|Sex|Neoplasm Disease Stage American Joint Committee on Cancer Code|"
        "American Joint Committee on Cancer Tumor Stage Code\nx|P1|61|Female|STAGE IIA|T3",
        "icgc_donor_id|donor_age_at_diagnosis|donor_sex|stage|donor_tumour_stage_at_diagnosis\nP1|61|female|2|T3N0",
        "TARGET USI|Age at Diagnosis in Days|Gender|Stage|T\nP1|22300|Female|2|3",
    ],
)
def test_header_spellings_give_standard_fields(parse_table, text):
    facts = parse_table(text).get_subject_rows("facts", "field", "value")
    assert facts[:4] == [("P1", "age", "61"), ("P1", "sex", "female"), ("P1", "stage", "2"), ("P1", "t_stage", "3")]


def test_summary_lists_column_of_each_field(parse_table):
    parsed = parse_table("patient|Age at Dx|os_days|Status\nP1|61|400|Dead")
    assert "patient (patient), age (Age at Dx), os (os_days, Status)." in parsed.diagnostics


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("bcr_sample_barcode|sampleID|age\nTCGA-AA-0001-01A|TCGA-AA-0001-01|1\n|TCGA-AA-0002-01|2", "TCGA-AA-0002-01"),
        ("patient|subject_id|age\nP1|S1|1\n|S2|2", "S2"),
        ("patient|ID|age\nP1|S1|1\n|S2|2", "S2"),
        ("bcr_patient_barcode|case_id|age\nTCGA-AA-0001|C1|1\n|C2|2", "C2"),
    ],
)
def test_complete_id_column_keeps_every_row(parse_table, text, expected):
    assert parse_table(text).get_subject_rows("facts", "value")[1] == (expected, "2")


def test_row_numbers_and_groups_do_not_replace_ids(parse_table):
    parsed = parse_table("id|patient|case\n1|P1|yes\n2||yes\n3|P3|yes")
    assert parsed.get_rows("records", "patient") == [("P1",), ("P3",)]
    assert "1 rows without an ID" in parsed.diagnostics


@pytest.mark.parametrize(
    ("column", "labels", "options", "expected"),
    [
        ("group", ("Recurrence", "No recurrence", "Recurrence-free"), {}, (None, None, None)),
        ("group", ("Metastasis", "Stable"), {}, (None, None)),
        ("condition", ("With tumor", "Tumor free"), {}, (None, None)),
        ("type", ("Normal", "LumA", "Basal"), {}, (None, None, None)),
        ("sample_type", ("Normal-like", "LumB"), {}, (None, None)),
        ("type", ("Normal-like", "LumA"), {"tissue": "tumor"}, ("tumor", "tumor")),
        ("group", ("Normal", "Tumor"), {"tissue": "tumor"}, ("tumor", "tumor")),
        ("group", ("Normal", "Primary", "Metastasis"), {}, ("normal", "tumor", "metastasis")),
        ("group", ("Normal", "HCC"), {}, ("normal", None)),
        ("tissue", ("Normal", ""), {"tissue": "tumor"}, ("normal", "tumor")),
        ("specimen_type", ("Normal - blood derived", "Primary tumour - solid tissue"), {}, ("blood", "tumor")),
    ],
)
def test_tissue_is_read_only_from_tissue_labels(parse_table, column, labels, options, expected):
    rows = [f"S{index}|P{index}|{label}" for index, label in enumerate(labels)]
    parsed = parse_table("\n".join([f"sample|patient|{column}", *rows]), "samples", **options)
    assert parsed.get_rows("records", "tissue") == [(tissue,) for tissue in expected]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Slide|Array", "209990000150|R01C01"),
        ("Chip ID|Position", "209990000150.0|r01c01"),
        ("SentrixBarcode_A|SentrixPosition_A", "2.09990000150E+11|R01C01"),
        ("Slide|Array", "209.990.000.150|R01C01"),
        ("Sentrix", "209990000150_R01C01"),
    ],
)
def test_chip_and_position_give_alias(parse_table, header, row):
    parsed = parse_table(f"Sample_Name|{header}\nA|{row}", "samples")
    assert parsed.get_rows("records", "sample", "aliases") == [("A", ["209990000150_R01C01"])]


@pytest.mark.parametrize("chip", ["2.0999E+11", "2,0999E+11"])
def test_rounded_chip_id_is_rejected_unless_unneeded(parse_table, chip):
    text = f"Sample_Name|tissue|Sentrix_ID|Sentrix_Position\nA|tumor|{chip}|R01C01"
    with pytest.raises(MethylhouseError, match=r"line 2: '2.0999E\+11' .* rounded"):
        parse_table(text, "samples")
    assert parse_table(text, "samples", map="chip=").get_rows("records", "aliases") == [([],)]


def test_list_cells_give_primary_or_common_value(parse_table):
    parsed = parse_table(
        "patient|ajcc_pathologic_stage.diagnoses|diagnosis_is_primary_disease.diagnoses\n"
        "P1|['Stage IIB', '', '']|\nP2|['Stage IV', 'Stage I']|[False, True]\n"
        "P3|['Stage IIIA', 'Stage IIIB']|\nP4|['Stage I', 'Stage IV']|\nP5|['', '']|"
    )
    assert parsed.get_subject_rows("facts", "value") == [("P1", "2"), ("P2", "1"), ("P3", "3")]
    assert ("P1", "Stage IIB") in parsed.get_subject_rows("cells", "value")
    assert "1 values of ajcc_pathologic_stage.diagnoses not understood" in parsed.diagnostics


def test_table_above_limits_is_rejected(parse_table, monkeypatch):
    names = "|".join(f"c{index}" for index in range(5000))
    with pytest.raises(MethylhouseError, match=r"5,001 columns, and the limit .* is 5,000"):
        parse_table(f"patient|{names}\nP1|{names}")
    monkeypatch.setattr(clinical, "MAX_CLINICAL_CELLS", 3)
    with pytest.raises(MethylhouseError, match="4 filled cells"):
        parse_table("patient|age|sex\nP1|60|\nP2|70|")
