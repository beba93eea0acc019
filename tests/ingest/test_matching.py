"""Matching of samples, patients and genes across files, including failures reported for other tools."""

import math

import pytest

from methylhouse import MethylhouseError
from methylhouse.ingest.options import Options, Source
from tests.ingest.reading import expand_table, fetch_sorted_rows

PATIENT_1, PATIENT_2, PATIENT_3 = "TCGA-AA-0001", "TCGA-AA-0002", "TCGA-AA-0003"


@pytest.fixture
def load_tables(db, write_file):
    """Return a function that loads `(kind, name, text[, options])` tuples into cohort c and returns the summary."""

    def create_source(kind, name, text, options=None):
        path = write_file(name, expand_table(text, PATIENT_1=PATIENT_1, PATIENT_2=PATIENT_2, PATIENT_3=PATIENT_3))
        cohort = None if kind in ("genes", "probes", "cytobands") else "c"
        return Source(kind, path, cohort, Options(**options or {}))

    return lambda *files, **keywords: str(db.load([create_source(*file) for file in files], **keywords))


def test_barcodes_match_across_lengths_and_spellings(db, load_tables):
    summary = load_tables(
        (
            "methylation",
            "m.tsv",
            "probe|{PATIENT_1}-01A-21D-A1-05|{PATIENT_1}-01A-11D-A1-05|tcga.aa.0002.03a|{PATIENT_3}-01\ncg01|0.25|0.5|1|0",
        ),
        ("expression", "e.tsv", "gene|TCGA.AA.0001.01A|{PATIENT_3}-06\nAR|500|900"),
        (
            "mutations",
            "m.maf",
            "Hugo_Symbol|Tumor_Sample_Barcode|case_id\nAR|{PATIENT_1}|\nAR|{PATIENT_2}|\nAR|{PATIENT_3}-01A|",
        ),
        ("clinical", "c.tsv", "bcr_patient_barcode|age\n{PATIENT_1}|60\nTCGA-AA-0009|70"),
    )
    # Two portions of one sample are both kept, and the first by name is used.
    assert fetch_sorted_rows(
        db, f"SELECT aliquot, used FROM aliquots WHERE sample_id = '{PATIENT_1}-01' AND assay = 'methylation'"
    ) == [
        (f"{PATIENT_1}-01A-11D-A1-05", True),
        (f"{PATIENT_1}-01A-21D-A1-05", False),
    ]
    assert "1 replicate aliquot stored but not used" in summary
    assert fetch_sorted_rows(db, "SELECT sample_id, beta FROM methylation") == [
        (f"{PATIENT_1}-01", 0.5),
        (f"{PATIENT_2}-03", 1),
        (f"{PATIENT_3}-01", 0),
    ]
    # R's dots are converted to dashes, and the raw ID is kept. A patient barcode denotes the primary sample.
    assert (f"{PATIENT_1}-01", "TCGA.AA.0001.01A") in fetch_sorted_rows(db, "SELECT sample_id, aliquot FROM profiles")
    assert fetch_sorted_rows(db, "SELECT sample_id FROM mutations") == [
        (f"{PATIENT_1}-01",),
        (f"{PATIENT_2}-03",),
        (f"{PATIENT_3}-01",),
    ]
    assert (
        "Methylation: of its 3 samples, 1 have clinical data, 1 have expression data, 3 have mutations data" in summary
    )
    # One tumor as -01 in one assay and -06 in another is flagged, not joined.
    assert fetch_sorted_rows(db, "SELECT DISTINCT patient_id FROM conflicts WHERE attribute = 'tumor_sample'") == [
        (PATIENT_3,)
    ]
    assert "1 patient with assays on different tumor samples" in summary


def test_two_gdc_mafs_of_one_aliquot_are_replicates(db, write_file):
    for i in (1, 2):
        maf = f"Hugo_Symbol\tTumor_Sample_Barcode\tcase_id\nAR\t{PATIENT_1}-01A-11D-A1-08\t\n"
        path = write_file(f"gdc/{i:08}-0000-0000-0000-000000000000/{i}.maf", maf)
    assert "1 replicate aliquot" in str(db.ingest("mutations", path.parents[1], cohort="c"))
    assert fetch_sorted_rows(db, "SELECT sample_id, gene FROM mutations") == [(f"{PATIENT_1}-01", "AR")]


def test_larger_array_is_used_in_either_load_order(db, load_tables):
    files = [
        ("methylation", f"{patient}.methylation{array}.tsv", f"probe|{patient}-01A\ncg01|{beta}")
        for patient, array, beta in (
            (PATIENT_1, "27", 0.25),
            (PATIENT_1, "450", 0.5),
            (PATIENT_2, "450", 0.75),
            (PATIENT_2, "27", 0.25),
        )
    ]
    assert f"{PATIENT_1}-01A on 27K beside {PATIENT_1}-01A on 450K" in load_tables(*files)
    query = "SELECT platform, beta FROM methylation JOIN profiles USING (sample_id)"
    assert fetch_sorted_rows(db, query) == [("450K", 0.5), ("450K", 0.75)]
    with pytest.raises(MethylhouseError, match=r"already has methylation from .*methylation27"):
        load_tables(("methylation", "other.methylation27.tsv", files[0][2]))


@pytest.mark.parametrize(
    ("original_id", "altered_id"), [("007", "X007"), (PATIENT_1, "LUSC-AA-0001"), (PATIENT_1, "P1")]
)
def test_no_overlap_error_shows_both_ids(db, load_tables, original_id, altered_id):
    assay_id, clinical_id = (altered_id, original_id) if altered_id == "X007" else (original_id, altered_id)
    files = (
        ("methylation", "m.tsv", f"probe|{assay_id}\ncg01|0.5"),
        ("clinical", "c.tsv", f"patient|age\n{clinical_id}|60"),
    )
    with pytest.raises(MethylhouseError, match=f"IDs like {assay_id}, .* like {clinical_id}"):
        load_tables(*files)
    assert db.sql("FROM loads").empty


def test_sample_sheet_links_ids_and_overrides_barcode(db, load_tables):
    summary = load_tables(
        ("methylation", "m.tsv", "probe|007|8_R01C01|{PATIENT_1}-01\ncg01|0.25|0.5|1"),
        ("expression", "e.tsv", "gene|X007\nAR|500"),
        ("clinical", "c.tsv", "patient|age\nP1|60"),
    )
    assert "X007 here looks like 007 in methylation" in summary
    sheet = (
        "Sample_Name|patient|Sample_Group|Sentrix_ID|Sentrix_Position\n"
        "007|P1|T||\n008|P1|N|8|R01C01\n{PATIENT_1}-01||N||"
    )
    load_tables(("samples", "s.tsv", sheet))
    assert fetch_sorted_rows(db, "SELECT patient_id, tumor_id, normal_id FROM pairs") == [("P1", "007", "008")]
    assert fetch_sorted_rows(db, f"SELECT tissue FROM samples WHERE patient_id = '{PATIENT_1}'") == [("normal",)]


def test_follow_up_is_merged_with_its_source(db, load_tables):
    load_tables(
        (
            "clinical",
            "clinical.tsv",
            "cases.submitter_id|demographic.vital_status|demographic.days_to_death|diagnoses.days_to_last_follow_up\n"
            "moved|Alive|'--|'--\nboth|Alive|'--|100\ndead|Dead|50|'--\nundated|Dead|'--|'--\nlater|Alive|'--|2651",
        ),
        (
            "clinical",
            "follow_up.tsv",
            "cases.submitter_id|follow_ups.days_to_follow_up\nmoved|900\nmoved|300\nboth|40\ndead|60\nundated|9\nstray|7",
        ),
        (
            "clinical",
            "biotab.tsv",
            "bcr_patient_barcode|form_version|vital_status|death_days_to|last_contact_days_to\n"
            "later|4.0|Dead|6972|NA\nlater|4.0|Alive|NA|3000\nvisits|4.0|Alive|NA|800\nvisits|4.0|Alive|NA|20",
        ),
        ("clinical", "dfs.tsv", "patient|dfs_days|dfs_event\nboth|500|1"),
    )
    assert fetch_sorted_rows(
        db, "SELECT patient_id, days, event, parse_filename(source) FROM survival WHERE endpoint = 'os'"
    ) == [
        ("both", 100, 0, "clinical.tsv"),
        ("dead", 50, 1, "clinical.tsv"),
        ("later", 6972, 1, "biotab.tsv"),
        ("moved", 900, 0, "follow_up.tsv"),
        ("visits", 800, 0, "biotab.tsv"),
    ]
    assert fetch_sorted_rows(db, "SELECT patient_id, value, used FROM conflicts") == [
        ("later", "censored at day 2651", False),
        ("later", "event at day 6972", True),
    ]
    assert fetch_sorted_rows(db, "SELECT patient_id, problem, set_aside FROM survival_problems") == [
        ("both", "ends after overall survival", False),
        ("moved", "no time", True),
        ("undated", "dead, with no date of death", True),
    ]


def test_precedence_applies_per_field(db, load_tables):
    load_tables(
        ("clinical", "a.tsv", "patient|age|sex|stage|os_days|os_event\n{PATIENT_1}|61|m|II|900|0"),
        ("clinical", "cdr.tsv", "bcr_patient_barcode|age|gender|OS|OS.time|PFI|PFI.time\n{PATIENT_1}|60|NA|1|800|0|5"),
        ("clinical", "z.tsv", "patient|stage|age\n{PATIENT_1}|IV|NA", {"priority": 1}),
    )
    assert fetch_sorted_rows(db, "SELECT age, sex, stage FROM patients") == [(60, "male", 4)]
    assert fetch_sorted_rows(db, "SELECT days, event FROM survival WHERE endpoint = 'os'") == [(800, 1)]


HGNC = (
    "hgnc_id|symbol|alias_symbol|prev_symbol|entrez_id|ensembl_gene_id\n"
    "HGNC:1|SEPTIN9||SEPT9|10801|ENSG01\nHGNC:2|CD99|MIC2||4267|ENSG02\nHGNC:3|AR|||367|ENSG03"
)


def test_gene_ids_and_units_are_harmonized(db, load_tables):
    load_tables(
        ("genes", "hgnc.tsv", HGNC),
        ("expression", "a.tsv", "gene|counts_of\nENSG01.5|250\nENSG02.1_PAR_Y|0\nENSG02.1|750\nN_unmapped|9000"),
        ("expression", "b.tsv", "gene|rsem_of\nOLD¦10801|3\n?¦4267|7.5\n?¦99|1", {"unit": "rsem"}),
        ("expression", "X.star_counts.tsv", "Ensembl_ID|xena\nENSG01.5|1\nENSG03.2|2"),
        ("expression", "d.tsv", "gene|logged\nSEPT9|-1.5\nID367|2\nmic2|3\nNOVEL|4"),
    )
    log2_values = {
        row[:2]: row[2] for row in fetch_sorted_rows(db, "SELECT sample_id, gene, log2_value FROM expression")
    }
    assert log2_values == pytest.approx(
        {
            ("counts_of", "SEPTIN9"): math.log2(250_001),
            ("counts_of", "CD99"): math.log2(750_001),
            ("rsem_of", "SEPTIN9"): 2,
            ("rsem_of", "CD99"): math.log2(8.5),
            ("rsem_of", "99"): 1,
            ("xena", "SEPTIN9"): math.log2(250_001),
            ("xena", "AR"): math.log2(750_001),
            **{("logged", gene): value for gene, value in {"SEPTIN9": -1.5, "AR": 2, "CD99": 3, "NOVEL": 4}.items()},
        }
    )


def test_mixed_builds_and_unmatched_manifest_are_rejected(db, load_tables, write_file):
    load_tables(("probes", "manifest.tsv", "probe_id|chrom|pos\ncg00000029|16|53468112"))
    with pytest.raises(MethylhouseError, match="is on hg38, but this warehouse is on hg19"):
        load_tables(("cytobands", "bands.txt", "chr1|0|248956422|p36.33|gneg"))
    betas = ("methylation", "m.tsv", "\n".join(["probe|S", *(f"cg{i:08}_BC11|0.5" for i in range(200))]))
    with pytest.raises(MethylhouseError, match="only 1 of its 200 probes are in the loaded manifest"):
        load_tables(betas)
    assert "1 of its 200 probes are in the reference" in load_tables(betas, allow_unmatched=True)


def test_string_info_is_found_and_promoters_use_distance(db, write_file):
    write_file("9606.protein.info.v12.0.txt", "#string_protein_id\tpreferred_name\n9606.A\tAR\n9606.B\tRB1\n")
    links = write_file(
        "9606.protein.links.v12.0.txt", "protein1 protein2 combined_score\n9606.A 9606.B 900\n9606.B 9606.A 900\n"
    )
    db.load_reference("network", links)
    assert fetch_sorted_rows(db, "SELECT gene_a, gene_b, score FROM network") == [("AR", "RB1", 900)]
    probes = [["cg01", "chr1", 8500], ["cg02", "chr1", 8499], ["cg03", "chr1", 10900]]
    db.load(
        [
            Source("probes", write_file("probes.tsv", [["Probe_ID", "chrom", "pos"], *probes])),
            Source("tss", write_file("genes.bed", "chr1\t500\t10000\tAR\t0\t-\n")),
            Source("islands", write_file("islands.bed", "chr1\t8000\t10500\n")),
        ]
    )
    assert fetch_sorted_rows(db, "SELECT gene, probe_id FROM promoter_probes") == [("AR", "cg01")]
