def test_forest_separates_early_deaths_from_survivors_in_glioma(db, data_directory):
    db.ingest("methylation", data_directory / "cohorts" / "tcga_glioma" / "methylation_idh.tsv.gz", cohort="glioma")
    db.ingest("clinical", data_directory / "cohorts" / "tcga_reference" / "tcga_cdr.tsv.gz", cohort="glioma")
    group_options = {"endpoint": "os", "poor_days": 730, "good_days": 1096, "late_events": True}
    run = db.run("forest", cohort="glioma", trees=100, splits=5, **group_options)
    assert run.table("groups").n.tolist() == [180, 288]
    assert run.metrics.query("model == 'molecular' and part == 'cv' and metric == 'auc'").value.item() >= 0.9
