import pandas as pd
from sklearn.metrics import adjusted_rand_score


def test_two_clusters_of_glioma_are_idh_status(db, data_directory):
    directory = data_directory / "cohorts" / "tcga_glioma"
    db.ingest("methylation", directory / "methylation_idh.tsv.gz", cohort="glioma")
    run = db.run("cluster", cohort="glioma", k=2)
    idh_status = pd.read_csv(directory / "marker_paper_table.tsv.gz", sep="\t", index_col="patient")["IDH.status"]
    samples = run.table("samples")
    assert run.verdict == "signal"
    assert adjusted_rand_score(idh_status[samples.patient_id], samples.cluster) >= 0.95
