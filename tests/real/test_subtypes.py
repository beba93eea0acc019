"""Mutations and subtypes of TCGA-PRAD."""

import numpy as np
import pytest


def test_prad_matches_published_frequencies_and_paper_protocol_clusters_by_burden(annotated_db, data_directory):
    annotated_db.ingest("mutations", data_directory / "cohorts/tcga_prad/mutations_mc3.maf.gz", cohort="prad")
    frequency = annotated_db.sql("SELECT frequency FROM mutation_frequency WHERE gene IN ('SPOP', 'TP53')").frequency
    assert len(frequency) == 2
    assert frequency.between(0.11, 0.12).all()
    burden_table = annotated_db.sql("FROM mutation_burden ORDER BY mutations DESC")
    assert burden_table.hypermutated[0]
    assert burden_table.mutations[0] / burden_table.mutations.sum() == pytest.approx(0.3, abs=0.02)

    run = annotated_db.run("subtypes", cohort="prad", protocol="paper", k=(2, 3), runs=20, classify=False)
    assert run.scores.value.nunique() == 2
    assert run.table("associations").query("k == 2 and variable == 'burden'").p.item() < 1e-12
    smoothed = run.table("smoothed").set_index(["gene", "sample_id"]).value
    expected_from_r = [2.14460588401893e-08, 6.39261779993811e-06]
    np.testing.assert_allclose(smoothed["CCDC178"][["TCGA-2A-A8VL-01", "TCGA-2A-A8VO-01"]], expected_from_r, rtol=1e-2)


def test_thca_reports_braf_and_ras_as_exclusive(annotated_db, data_directory):
    annotated_db.ingest("mutations", data_directory / "cohorts/tcga_thca/mutations_mc3.maf.gz", cohort="thca")
    run = annotated_db.run("subtypes", cohort="thca", k=(2,), runs=4, shuffle_runs=2, classify=False)
    exclusive_pairs = run.table("gene_pairs").query("exclusive")
    assert exclusive_pairs[["gene_a", "gene_b"]].to_numpy().tolist()[:2] == [["BRAF", "NRAS"], ["BRAF", "HRAS"]]
    assert "BRAF and NRAS" in run.finding
