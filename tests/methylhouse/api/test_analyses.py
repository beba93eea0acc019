"""`Warehouse.run` and `Run`."""


def test_run_exposes_tables_and_figures_and_becomes_stale(demo_db):
    run = demo_db.run("silencing", cohort="demo", svm=False, name="first")
    assert demo_db.get_run("first").run_id == run.run_id
    assert "genes" in run.tables
    assert run.table("genes").gene.tolist() == demo_db.sql("FROM silencing.genes").gene.tolist()
    assert run.scores.score.value_counts().to_dict() == {"burden": 300, "purity": 300}
    figures = run.figures()
    assert figures
    assert all(figure.axes for figure in figures.values())
    assert [step.name for step in run.summary.steps] == run.steps.step.tolist()
    assert str(run).startswith("Run 1: silencing on demo, sound protocol.\n")
    assert str(run).endswith(run.finding)
    assert not run.stale
    demo_db.exclude("SIM-001", cohort="demo", reason="test")
    assert run.stale
