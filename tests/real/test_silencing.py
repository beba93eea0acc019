import pandas as pd
import pytest


def test_mlh1_calls_match_tcga_stomach_annotation(annotated_db, data_directory):
    cohort_directory = data_directory / "cohorts" / "tcga_stad"
    for kind in ("methylation", "expression"):
        annotated_db.ingest(kind, cohort_directory / f"{kind}_chr3.tsv.gz", cohort="stad")
    promoter = annotated_db.sql("FROM promoter_methylation WHERE gene = 'MLH1'")
    assert (len(promoter), promoter.n_probes.max()) == (372, 28)
    assert promoter.beta.mean() == pytest.approx(0.106242, abs=1e-6)

    run = annotated_db.run("silencing", cohort="stad")
    mlh1 = run.table("genes").set_index("gene").loc["MLH1"]
    assert mlh1.silenced
    assert 0.12 <= mlh1.prevalence <= 0.24
    calls = run.table("calls").query("gene == 'MLH1'")
    tcga_table = pd.read_csv(cohort_directory / "marker_paper_table.tsv.gz", sep="\t")
    silenced_patient_ids = tcga_table.iloc[:, 0][tcga_table["MLH1.Epigenetically.Silenced"] == 1]
    silenced_patient_calls = calls[calls.sample_id.str[:12].isin(silenced_patient_ids)]
    assert len(silenced_patient_calls) == 37
    assert silenced_patient_calls.methylated.sum() >= 35


def test_paper_protocol_finds_no_silenced_gene_in_liver_pairs(annotated_db, data_directory):
    file_stems = {"methylation": "methylation", "expression": "expression", "samples": "gdc_slide"}
    for kind, file_stem in file_stems.items():
        annotated_db.ingest(kind, data_directory / "cohorts" / "tcga_lihc" / f"{file_stem}.tsv.gz", cohort="lihc")
    run = annotated_db.run("silencing", cohort="lihc", protocol="paper")
    genes = run.table("genes").set_index("gene")
    assert (len(genes), run.table("calls").sample_id.nunique(), genes.silenced.sum()) == (5, 41, 0)
    assert genes.p["SLC6A6"] == pytest.approx(0.0170872, abs=1e-7)
