def test_classifier_recovers_the_glioma_classes(db, data_directory):
    directory = data_directory / "cohorts" / "tcga_glioma"
    db.ingest("methylation", directory / "methylation_idh.tsv.gz", cohort="glioma")
    db.ingest("clinical", directory / "marker_paper_table.tsv.gz", cohort="glioma")
    run = db.run("classify", cohort="glioma", target="Supervised.DNA.Methylation.Cluster")
    assert run.verdict == "signal"
    assert run.metrics.query("model == 'molecular' and metric == 'balanced_accuracy'").value.item() >= 0.87
