"""The demo recovers the planted signals, writes complete pages, and preserves user files."""

import multiprocessing
import os
import re
import shutil
from contextlib import closing

import pandas as pd
import pytest
from typer.testing import CliRunner

import methylhouse
from methylhouse.cli.app import app
from methylhouse.demo.build import PAPER_ANALYSES, build_demo
from methylhouse.demo.events import CohortLoaded

pytestmark = pytest.mark.slow


@pytest.fixture
def demo_runs(demo_directory):
    with methylhouse.connect(demo_directory / "methylhouse.duckdb") as db:
        yield {name: db.get_run(run_id) for run_id, name in db.sql("SELECT run_id, analysis FROM runs").to_numpy()}


@pytest.fixture
def planted_features(demo_directory):
    return pd.read_csv(demo_directory / "simulated/planted/features.tsv", sep="\t").groupby("role").feature.agg(set)


@pytest.fixture
def latent_factors(demo_directory):
    return pd.read_csv(demo_directory / "simulated/planted/tumors.tsv", sep="\t", index_col="sample_id")


def get_scores(run, name):
    return run.scores[run.scores.score == name].set_index("sample_id")


def test_silencing_selects_exactly_the_silenced_genes(demo_runs, planted_features):
    assert set(demo_runs["silencing"].table("genes").query("silenced").gene) == planted_features["silenced"]


def test_signature_correlates_with_planted_risk(demo_runs, planted_features, latent_factors):
    """The simulated hazard of death depends on both the risk and the instability."""
    terms = demo_runs["signature"].table("terms")
    assert (
        terms.feature.isin(planted_features["prognostic"]) | terms.gene.isin(planted_features["unstable"])
    ).mean() > 0.5
    assert get_scores(demo_runs["signature"], "risk").value.corr(latent_factors.risk + latent_factors.instability) > 0.8


def test_forest_selects_prognostic_cpgs(demo_runs, planted_features):
    selected_probes = set(demo_runs["forest"].table("differential").query("selected").probe_id)
    # The planted risk also raises T stage, so the weakest CpGs are left out as explained by it.
    assert len(selected_probes & planted_features["prognostic"]) >= 0.8 * len(planted_features["prognostic"])
    assert (
        demo_runs["forest"].metrics.query("model == 'molecular' and part == 'cv' and metric == 'auc'").lower.max() > 0.8
    )


def test_instability_recovers_score_and_genes(demo_runs, planted_features, latent_factors):
    assert get_scores(demo_runs["instability"], "mfa").value.corr(latent_factors.instability) > 0.8
    related_genes = set(demo_runs["instability"].table("genes").query("related").gene)
    assert len(related_genes & planted_features["unstable"]) >= 0.9 * max(
        len(related_genes), len(planted_features["unstable"])
    )


def test_subtypes_recovers_three_groups(demo_runs, latent_factors):
    counts = pd.crosstab(get_scores(demo_runs["subtypes"], "subtype").label, latent_factors.subtype)
    assert counts.shape == (3, 3)
    assert counts.max().sum() >= 0.95 * len(latent_factors)
    assert counts.idxmax().is_unique


def test_overview_links_to_every_page(demo_directory, demo_runs):
    assert f"Report: {demo_directory.resolve() / 'index.html'}" in (demo_directory / "printed.txt").read_text()
    last_line = (demo_directory / "printed.txt").read_text().splitlines()[-1]
    assert last_line.endswith(f"methylhouse serve --db {demo_directory.resolve() / 'methylhouse.duckdb'}")
    linked_pages = re.findall(r'href="\./(\w+)\.html"', (demo_directory / "index.html").read_text())
    assert linked_pages == [*PAPER_ANALYSES, "gene"]
    for name in PAPER_ANALYSES:
        page = (demo_directory / f"{name}.html").read_text()
        assert len(page.encode()) < 5_000_000
        assert re.findall("<h2>(.*)</h2>", page)[-2:] == ["Methods", "Provenance"]
        assert not demo_runs[name].stale
    assert 'class="calculator' in (demo_directory / "signature.html").read_text()


@pytest.mark.parametrize("name", ["index.html", "methylhouse.duckdb"])
def test_existing_user_files_are_not_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    result = CliRunner().invoke(app, ["demo", str(tmp_path)])
    assert result.exit_code == 1
    assert "would overwrite" in result.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


def test_demo_warehouse_with_user_data_is_not_overwritten(db, write_file, tmp_path):
    db.ingest("clinical", write_file("mine.tsv", [["patient", "age"], ["A", 50]]), cohort="mine")
    (tmp_path / "demo/simulated/planted").mkdir(parents=True)
    warehouse_copy = shutil.copy(db.path, tmp_path / "demo/methylhouse.duckdb")
    assert "the demo did not load" in CliRunner().invoke(app, ["demo", str(tmp_path / "demo")]).stderr
    assert warehouse_copy.read_bytes() == db.path.read_bytes()


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
@pytest.mark.extended
def test_single_core_renders_without_worker_process(tmp_path, blank_figures):
    """No thread count is passed, so the demo must use the one that it resolves from the CPU affinity."""
    available_cores, initial_children = os.sched_getaffinity(0), set(multiprocessing.active_children())
    os.sched_setaffinity(0, {min(available_cores)})
    try:
        with closing(build_demo(tmp_path)) as events:
            assert isinstance(next(events), CohortLoaded)
            assert next(events).analysis == PAPER_ANALYSES[0]
            assert set(multiprocessing.active_children()) <= initial_children
            assert {path.stem for path in tmp_path.glob("*.html")} == {"gene", PAPER_ANALYSES[0]}
    finally:
        os.sched_setaffinity(0, available_cores)
