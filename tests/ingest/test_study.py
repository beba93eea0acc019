"""Study directories as GDC, cBioPortal and GEO distribute them."""

import gzip
import hashlib
import json

import pytest

from methylhouse import MethylhouseError
from tests.ingest.reading import fetch_sorted_rows

PATIENT = "TCGA-AA-0001"
STAR_COUNTS = "gene_id\tgene_name\tunstranded\nN_unmapped\t\t9\nENSG01.1\tAR\t7\n"


def write_gdc_download(write_file, listing):
    """Write a GDC download whose samples are listed as `listing` (sheet or json), and return its directory."""
    files = {
        "a.methylation_array.sesame.level3betas.txt": (b"cg01\t0.25\n", PATIENT, {f"{PATIENT}-01A": "Primary Tumor"}),
        "b.methylation_array.sesame.level3betas.txt": (
            b"cg01\t0.5\n",
            PATIENT,
            {f"{PATIENT}-11A": "Solid Tissue Normal"},
        ),
        "c.rna_seq.augmented_star_gene_counts.tsv": (STAR_COUNTS.encode(), "C3L-1", {"C3L-1-02": "Primary Tumor"}),
        "d.wxs.aliquot_ensemble_masked.maf.gz": (
            gzip.compress(b"#tumor.aliquot 1-2\nHugo_Symbol\tTumor_Sample_Barcode\n"),
            "C3L-1",
            {"C3L-1-31": "Blood Derived Normal", "C3L-1-02": "Primary Tumor"},
        ),
        "e.rna_seq.star_splice_junctions.tsv.gz": (b"", PATIENT, {f"{PATIENT}-01A": "Primary Tumor"}),
    }
    sheet = [["File ID", "File Name", "Case ID", "Sample ID", "Sample Type"]]
    manifest, records = [["id", "filename", "md5", "size", "state"]], []
    for i, (name, (content, case, samples)) in enumerate(files.items()):
        uuid, md5 = f"{i:08}-0000-0000-0000-000000000000", hashlib.md5(content).hexdigest()
        write_file(f"gdc/{uuid}/{name}", content)
        write_file(f"gdc/{uuid}/logs/{name}.parcel", "log")
        write_file(f"gdc/{uuid}/annotations.txt", "id\tnotes\n")
        sheet.append([uuid, name, ", ".join([case] * len(samples)), ", ".join(samples), ", ".join(samples.values())])
        manifest.append([uuid, f"{uuid}/{name}", md5, len(content), "released"])
        sample_records = [{"submitter_id": sample, "sample_type": kind} for sample, kind in samples.items()]
        cases = [{"submitter_id": case, "samples": sample_records}]
        records.append({"file_id": uuid, "file_name": name, "md5sum": md5, "cases": cases})
    write_file("gdc/clinical.tsv", f"case_submitter_id\tage_at_index\n{PATIENT}\t60\nC3L-1\t70\n")
    write_file("gdc/exposure.tsv", "case_submitter_id\tbmi\n")
    write_file("gdc/clinical.cart.2025-01-01.tar.gz", b"")
    if listing == "json":
        return write_file("gdc/metadata.cart.2025-01-01.json", json.dumps(records)).parent
    write_file("gdc/MANIFEST.txt", manifest)
    return write_file("gdc/gdc_sample_sheet.2025-01-01.tsv", sheet).parent


@pytest.mark.parametrize("listing", ["sheet", "json"])
def test_gdc_download_is_loaded_and_verified(db, write_file, listing):
    directory = write_gdc_download(write_file, listing)
    summary = str(db.ingest("study", directory, cohort="c"))
    assert "splice_junctions" in summary
    assert fetch_sorted_rows(
        db, "SELECT patient_id, sample_id, tissue, assay FROM profiles JOIN samples USING (sample_id)"
    ) == [
        ("C3L-1", "C3L-1-02", "tumor", "expression"),
        ("C3L-1", "C3L-1-02", "tumor", "mutations"),
        (PATIENT, f"{PATIENT}-01", "tumor", "methylation"),
        (PATIENT, f"{PATIENT}-11", "normal", "methylation"),
    ]
    assert fetch_sorted_rows(db, "SELECT sample_id, beta FROM methylation") == [
        (f"{PATIENT}-01", 0.25),
        (f"{PATIENT}-11", 0.5),
    ]
    assert fetch_sorted_rows(db, "SELECT age FROM patients") == [(60,), (70,)]
    assert not db.ingest("study", directory, cohort="c").changed
    [betas_path] = directory.glob("*/a.*")
    betas_path.write_text("cg01\t0.2")
    with pytest.raises(MethylhouseError, match="MD5 checksum differs from the manifest's"):
        db.ingest("study", directory, cohort="c", dry_run=True)


def test_cbioportal_study_is_loaded_by_meta_files(db, write_file):
    files = {
        "patient": ("CLINICAL", "PATIENT_ATTRIBUTES", "#a\tb\tc\nPATIENT_ID\tFU\tSTATE\nP1\t12\tgone\n"),
        "sample": ("CLINICAL", "SAMPLE_ATTRIBUTES", "#a\tb\nPATIENT_ID\tSAMPLE_ID\nP1\tS1\nP1\tS2\n"),
        "mrna_seq_v2_rsem": ("MRNA_EXPRESSION", "CONTINUOUS", "Hugo_Symbol\tEntrez_Gene_Id\tS1\nAR\t367\t900.5\n"),
        "mrna_scaled": ("MRNA_EXPRESSION", "Z-SCORE", "Hugo_Symbol\tS1\nAR\t0.5\n"),
        "methylation_hm27": ("METHYLATION", "CONTINUOUS", "Hugo_Symbol\tS1\nAR\t0.5\n"),
        "methylation_hm450": (
            "GENERIC_ASSAY\ngeneric_assay_type: METHYLATION",
            "LIMIT-VALUE",
            "ENTITY_STABLE_ID\tNAME\tS1\ncg01\tAR\t0.25\n",
        ),
        "mutations": ("MUTATION_EXTENDED", "MAF", "Hugo_Symbol\tTumor_Sample_Barcode\nAR\tS1\n"),
        "cna": ("COPY_NUMBER_ALTERATION", "DISCRETE", "Hugo_Symbol\tS1\nAR\t2\n"),
    }
    for name, (alteration_type, datatype, content) in files.items():
        meta = f"genetic_alteration_type: {alteration_type}\ndatatype: {datatype}\ndata_filename: data_{name}.txt\n"
        write_file(f"portal/meta_{name}.txt", meta)
        directory = write_file(f"portal/data_{name}.txt", content).parent
    write_file("portal/case_lists/cases_sequenced.txt", "case_list_ids: S1\tS2\n")
    with pytest.raises(MethylhouseError, match=r"age=nowhere.*: no clinical or mutation table"):
        db.ingest("study", directory, cohort="c", map="age=nowhere")
    summary = str(db.ingest("study", directory, cohort="c", map={"os_months": "FU", "os_event": "STATE:gone=1"}))
    assert "Skipped data_mrna_scaled.txt: it holds z scores" in summary
    assert "Skipped data_methylation_hm27.txt: it has for each gene the probe most anti-correlated" in summary
    assert fetch_sorted_rows(
        db, "SELECT sample_id, tissue, assay, unit FROM profiles JOIN samples USING (sample_id)"
    ) == [
        ("S1", "tumor", "copy_number", "call"),
        ("S1", "tumor", "expression", "rsem"),
        ("S1", "tumor", "methylation", "beta"),
        ("S1", "tumor", "mutations", None),
        ("S2", "tumor", "mutations", None),
    ]
    assert fetch_sorted_rows(db, "SELECT patient_id, days, event FROM survival") == [("P1", 365.25, 1)]


SERIES_TEMPLATE = """!Sample_title\t"case 1"\t"case 2"
!Sample_geo_accession\t"GSM1"\t"GSM2"
!Sample_characteristics_ch1\t"donor: D1"\t"donor: D1"
!Sample_characteristics_ch1\t"state: 1"\t"state: 0"
!series_matrix_table_begin
"ID_REF"\t"GSM1"\t"GSM2"
{}!series_matrix_table_end
"""


@pytest.mark.parametrize("has_matrix_values", [True, False])
def test_geo_series_uses_matrix_or_supplementary_file(db, write_file, has_matrix_values):
    series = SERIES_TEMPLATE.format('"cg01"\t0.25\t0.5\n' if has_matrix_values else "")
    directory = write_file("geo/GSE1_series_matrix.txt.gz", gzip.compress(series.encode())).parent
    write_file("geo/GSE1_processed.csv", "ID_REF,case 1,Detection Pval,case 2,Detection Pval\ncg01,0.25,0,0.5,0\n")
    write_file("geo/GSE1_RAW.tar", b"")
    db.ingest("study", directory, cohort="c", map="tissue=state:1=tumor,0=normal")
    assert fetch_sorted_rows(db, "SELECT sample_id, beta FROM methylation") == [("GSM1", 0.25), ("GSM2", 0.5)]
    assert fetch_sorted_rows(db, "SELECT patient_id, tumor_id, normal_id FROM pairs") == [("D1", "GSM1", "GSM2")]


def test_directory_without_data_is_rejected(db, write_file):
    with pytest.raises(MethylhouseError, match=r"nothing here can be loaded.*notes\.txt"):
        db.ingest("study", write_file("empty/notes.txt", "hello").parent, cohort="c")
