"""Clinical tables: field spellings, endpoints, purity and column mappings."""

import openpyxl
import pytest

from methylhouse import MethylhouseError
from tests.ingest.reading import expand_table, parse_file

PATIENT_1, PATIENT_2 = "TCGA-AA-0001", "TCGA-AA-0002"


@pytest.fixture
def parse_clinical(write_file):
    def parse_text(text, kind="clinical", **options):
        return parse_file(kind, write_file("table.tsv", expand_table(text, p1=PATIENT_1, p2=PATIENT_2)), **options)

    return parse_text


def get_outcomes(parsed):
    return parsed.get_subject_rows("outcomes", "endpoint", "days", "event", "problem")


@pytest.mark.parametrize(
    ("column", "field", "spellings"),
    [
        ("stage", "stage", {"Stage IIIB": "3", "IV": "4", "stage ia1": "1", "2b": "2", "Stage_II": "2", "pIIIc": "3"}),
        ("stage", "stage", {"Stage X": None, "Stage 0": None, "I/II NOS": None, "Stage IS": "1", "3.0": "3"}),
        ("pathologic_T", "t_stage", {"pT3a": "3", "T2c": "2", "ypT1": "1", "Tis": "0", "TX": None, "4": "4"}),
        ("pN", "n_stage", {"pN1": "1", "N0 (i+)": "0", "NX": None, "N1mi": "1", "n2a": "2"}),
        ("TNM", "n_stage", {"T3N1M0": "1", "pT2a pN0 cM0": "0", "T2NXM0": None, "T4bN3aMX": "3"}),
        ("TNM", "m_stage", {"T3N1M0": "0", "pT2a, N0, M1b": "1", "T2N0MX": None}),
        ("Gleason Score", "gleason", {"4+3": "7", "3 + 3 = 6": "6", "9": "9", "7 (3+4)": "7", "GS8": "8", ">=8": None}),
        ("Gender", "sex", {"F": "female", "MALE": "male", "Female.": "female", "1": None}),
        ("Age (years)", "age", {"61": "61", "55.5": "55.5", "70 y": "70", "999": None, "-4": None}),
        ("grade", "grade", {"G2": "G2", "Grade III": "G3", "GX": None, "High Grade": "High Grade"}),
        ("PSA (ng/mL)", "psa", {"7.5": "7.5", "12 ng/ml": "12", "<0.1": None}),
        ("psa_value", "psa", {"0.1": None}),
        ("clinical_T", "t_stage", {"T1c": None}),
    ],
)
def test_field_spellings_are_normalized(parse_clinical, column, field, spellings):
    parsed = parse_clinical(
        "\n".join([f"patient|{column}", *(f"P{index}|{cell}" for index, cell in enumerate(spellings))])
    )
    values = {record: value for record, name, value in parsed.get_rows("facts") if name == field}
    assert {cell: values.get(index) for index, cell in enumerate(spellings)} == spellings


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(
            "submitter_id|age_at_diagnosis|vital_status|days_to_death|days_to_last_follow_up\n"
            "{p1}|22000|dead|487|100\n{p2}|--|alive|--|974",
            id="GDC 2019",
        ),
        pytest.param(
            "case_id|case_submitter_id|age_at_index|vital_status|days_to_death|days_to_last_follow_up\n"
            "u1|{p1}|60|Dead|487|'--\nu2|{p2}|'--|Alive|'--|974.0",
            id="GDC 2021",
        ),
        pytest.param(
            "cases.submitter_id|demographic.age_at_index|demographic.vital_status|demographic.days_to_death|"
            "diagnoses.days_to_last_follow_up\n{p1}|60|Dead|487|'--\n{p2}|'--|Alive|'--|974\n{p2}|'--|Alive|'--|'--",
            id="GDC 2025",
        ),
        pytest.param(
            "bcr_patient_barcode|age_at_initial_pathologic_diagnosis|vital_status|death_days_to|last_contact_days_to\n"
            "bcr_patient_barcode|age|vital_status|days_to_death|days_to_last_followup\nCDE_ID:1|CDE_ID:2|CDE_ID:||\n"
            "{p1}|60|Dead|487|[Not Available]\n{p2}|[Not Available]|Alive|[Not Applicable]|974",
            id="biotab",
        ),
        pytest.param("sample|_PATIENT|age|OS|OS.time\n{p1}-01|{p1}|60|1|487\n{p2}-11|{p2}||0|974", id="Xena survival"),
        pytest.param("sampleID|age|_OS|_OS_IND\n{p1}-01|60|487|1\n{p2}-01||974|0", id="Xena clinicalMatrix"),
        pytest.param(
            "#Patient Identifier|Age|Status|Months\n#STRING|NUMBER|STRING|NUMBER\n#1|1|1|1\n"
            "PATIENT_ID|AGE|OS_STATUS|OS_MONTHS\n{p1}|60|1:DECEASED|16\n{p2}||0:LIVING|32",
            id="cBioPortal",
        ),
        pytest.param("Patient|Age|OS (months)|OS status\n{p1}|60|16|Dead\n{p2}||32|alive", id="laboratory"),
    ],
)
def test_layouts_give_same_survival_and_age(parse_clinical, text):
    parsed = parse_clinical(text)
    assert [(subject[:12], *values) for subject, *values in get_outcomes(parsed)] == [
        (PATIENT_1, "os", 487, 1, None),
        (PATIENT_2, "os", 974, 0, None),
    ]
    assert parsed.get_rows("facts") == [(0, "age", "60")]


def test_stage_comes_from_primary_diagnosis(parse_clinical):
    parsed = parse_clinical(
        "cases.submitter_id|diagnoses.diagnosis_is_primary_disease|diagnoses.ajcc_pathologic_stage|"
        "diagnoses.primary_gleason_grade|diagnoses.secondary_gleason_grade\n"
        "{p1}|false|Stage IV|'--|'--\n{p1}|true|Stage II|Pattern 4|Pattern 3"
    )
    assert parsed.get_rows("facts", "field", "value") == [("stage", "2"), ("gleason", "7")]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("Alive|NA|-5", (-5, 0, "negative time")),
        ("Alive|300|200", (300, 1, "alive, with a date of death")),
        ("Dead|[Not Available]|200", (None, 1, "dead, with no date of death")),
        ("Alive|NA|NA", (None, 0, "no time")),
        ("NA|NA|50", (50, None, "no status")),
        ("Alive|NA|>60", (None, 0, "the time is not a number")),
        ("Alive|[Not Available]|0", (0, 0, None)),
    ],
)
def test_invalid_outcomes_are_flagged_and_counted(parse_clinical, row, expected):
    parsed = parse_clinical(f"patient|vital_status|days_to_death|days_to_last_followup\nP1|{row}")
    assert get_outcomes(parsed) == [("P1", "os", *expected)]
    assert (f"1 os records: {expected[2]}" in parsed.diagnostics) == bool(expected[2])


def test_missing_survival_gives_no_outcome(parse_clinical):
    assert get_outcomes(parse_clinical("patient|os_days|os_event\nP1||\nP2|5|0")) == [("P2", "os", 5, 0, None)]


def test_zero_survival_with_later_endpoint_is_flagged(parse_clinical):
    parsed = parse_clinical("PATIENT_ID|OS_MONTHS|OS_STATUS|DFS_MONTHS|DFS_STATUS\nP1|0|LIVING|4|Recurred/Progressed")
    assert get_outcomes(parsed) == [
        ("P1", "os", 0, 0, "time 0, though another endpoint ends later"),
        ("P1", "dfs", 121.75, 1, None),
    ]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("YES|300|NA", (300, 1, None)),
        ("NO|300|NA", (300, 1, None)),
        ("NA|300|NA", (300, 1, None)),
        ("YES|NA|450", (450, 1, None)),
        ("YES|NA|NA", (None, 1, "recurred, with no date")),
        ("NO|NA|NA", (900, 0, None)),
    ],
)
def test_recurrence_is_derived_from_flag_and_dates(parse_clinical, row, expected):
    parsed = parse_clinical(
        "patient|days_to_last_followup|biochemical_recurrence|days_to_first_biochemical_recurrence|"
        f"days_to_new_tumor_event_after_initial_treatment\nP1|900|{row}"
    )
    assert [outcome[2:] for outcome in get_outcomes(parsed) if outcome[1] == "recurrence"] == [expected]


def test_nonstandard_endpoint_requires_event_column(parse_clinical):
    parsed = parse_clinical(
        "patient|smoking_years|smoking_status|age_years|age|met_years|met_event\nP1|20|former|60|60|2|1"
    )
    assert get_outcomes(parsed) == [("P1", "met", 730.5, 1, None)]


GERMAN_TABLE = "Nr|Geschlecht|FU|Tod|TZ\n007|w|2|2|70\n008|m|4|1|80\n009|m|6|9|NA"
GERMAN_MAPPINGS = ("patient=Nr", "sex=Geschlecht:w=female", "os_years=fu", "os_event=Tod:2=1,1=0,9=", "purity=TZ")


def test_map_selects_columns_units_and_codes(parse_clinical):
    parsed = parse_clinical(GERMAN_TABLE, map=GERMAN_MAPPINGS)
    assert get_outcomes(parsed) == [
        ("007", "os", 730.5, 1, None),
        ("008", "os", 1461, 0, None),
        ("009", "os", 2191.5, None, "no status"),
    ]
    assert parsed.get_rows("facts", "value") == [("female",), ("male",), ("male",)]
    assert parsed.get_rows("purity_readings", "purity") == [(0.7,), (0.8,)]


def test_map_recodes_vital_status_and_selects_dates(parse_clinical):
    text = "patient|vital_status|tod|seen\nP1|DOD|40|30\nP2|NED|NA|90"
    parsed = parse_clinical(text, map=("os_event=vital_status:DOD=1,NED=0", "death_days=tod", "last_contact_days=seen"))
    assert get_outcomes(parsed) == [("P1", "os", 40, 1, None), ("P2", "os", 90, 0, None)]


@pytest.mark.parametrize(
    ("text", "mappings", "cause"),
    [
        (GERMAN_TABLE, ("patient=Nr", "os_days=FU", "os_event=Tod"), "line 2: '2' in column Tod is neither an event"),
        (GERMAN_TABLE, ("patient=Nr", "os_days=FU"), "os_days has no event"),
        (GERMAN_TABLE, ("patient=Nr", "os_event=Tod:2=1,1=0,9="), "os_event has no time"),
        (GERMAN_TABLE, ("patient=Nr", "agee=FU"), "Did you mean age"),
        (GERMAN_TABLE, ("patient=Nummer",), "No column .* named 'Nummer'"),
        (GERMAN_TABLE, ("patient",), "FIELD=COLUMN"),
        (GERMAN_TABLE, ("sample=Nr", "tissue=Tod:1=tumor"), "is not a tissue"),
        ("patient|OS|OS.time\nP1|1|12", (), "unit of OS.time is not stated"),
    ],
)
def test_invalid_or_missing_mapping_is_rejected(parse_clinical, text, mappings, cause):
    with pytest.raises(MethylhouseError, match=cause):
        parse_clinical(text, map=mappings)


def test_where_filters_on_file_columns(parse_clinical):
    text = "cases.submitter_id|type|age\nP1|STAD|9\nP2|STAD|70\nP3|PRAD|70"
    parsed = parse_clinical(text, where="type = 'STAD' AND age > 10 AND cases.submitter_id LIKE 'P%'")
    assert parsed.get_rows("records", "patient") == [("P2",)]
    assert "2 rows outside --where" in parsed.diagnostics
    for where, cause in [
        ("typ = 'STAD'", "Did you mean type"),
        ("type = 'X'", "no row matches"),
        ("1; DROP", "1; DROP"),
    ]:
        with pytest.raises(MethylhouseError, match=cause):
            parse_clinical(text, where=where)


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("sample|purity\nS1|0.75\nS2|7", [("stated", 0.75)]),
        ("sample|Tumor purity\nS1|75%\nS2|1%", [("stated", 0.75), ("stated", 0.01)]),
        ("array|sample|purity|Genome doublings\n{p1}-01|x|0.4|1", [("absolute", 0.4)]),
        ("Sample ID|ESTIMATE|LUMP|CPE\n{p1}-01A|0.9|NaN|0.8", [("cpe", 0.8), ("estimate", 0.9)]),
        ("sample_submitter_id|percent_tumor_cells|percent_tumor_nuclei\n{p1}-01A|1|released", [("slide", 0.01)]),
    ],
)
def test_purity_method_and_scale_are_detected(parse_clinical, text, readings):
    assert parse_clinical(text).get_rows("purity_readings", "method", "purity") == readings


def test_tissue_labels_are_normalized(parse_clinical):
    labels_by_tissue = {
        "tumor": ["Primary Tumor", "Tumour", "adenocarcinoma", "T", "non-metastatic tumor", "non-recurrent tumor"],
        "normal": ["Solid Tissue Normal", "tumor-adjacent", "non-tumor", "peritumoral", "cancer-free", "N"],
        "blood": ["Blood Derived Normal"],
        "metastasis": ["Metastatic"],
        "recurrence": ["Recurrent Tumor"],
        "other": ["precancerous lesion", "Cell Lines"],
        None: ["liver", "abnormal"],
    }
    rows = [f"{label}|{label}" for labels in labels_by_tissue.values() for label in labels]
    parsed = parse_clinical("\n".join(["sample|tissue", *rows]), "samples")
    assert parsed.get_rows("records", "sample", "tissue") == [
        (label, tissue) for tissue, labels in labels_by_tissue.items() for label in labels
    ]
    assert "2 tissues that are not clearly tumor or normal" in parsed.diagnostics


@pytest.mark.parametrize(
    "row",
    [
        "C1, C1|N1, T1|Normal, Tumor|Not Applicable, Primary",
        "C1, C1|T2, T1|Tumor, Tumor|Primary, Primary",
        "C1|T1, T2|Tumor|Primary",
    ],
)
def test_multi_sample_file_is_assigned_to_first_tumor(parse_clinical, row):
    parsed = parse_clinical(f"File ID|Case ID|Sample ID|Tissue Type|Tumor Descriptor\nf1|{row}", "samples")
    assert parsed.get_rows("records", "patient", "sample", "tissue") == [("C1", "T1", "tumor")]


def test_footnote_is_not_a_patient(parse_clinical):
    parsed = parse_clinical("patient|age\nP1|60\nP2|\n* age at diagnosis|")
    assert parsed.get_rows("records", "patient") == [("P1",), ("P2",)]


def test_sheet_option_selects_worksheet(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Exported", "on a Monday"])
    for name, age in (("old", 50), ("new", 60)):
        sheet = workbook.create_sheet(name)
        sheet.append(["patient", "age"])
        sheet.append(["007", age])
    workbook.save(path := tmp_path / "lab.xlsx")
    assert parse_file("clinical", path).get_subject_rows("facts", "value") == [("007", "50")]
    assert parse_file("clinical", path, sheet="new").get_subject_rows("facts", "value") == [("007", "60")]
    with pytest.raises(MethylhouseError, match="Did you mean new"):
        parse_file("clinical", path, sheet="neww")
