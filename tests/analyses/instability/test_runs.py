"""End-to-end tests of `run instability` on the simulated demo cohort."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import methylhouse
from methylhouse.analyses.instability import cpgs, model
from methylhouse.analyses.stats.cox import fit_cox
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.demo import load_demo_cohort
from methylhouse.warehouse.errors import UsageError

FAST_OPTIONS = {"cohort": "demo", "permutations": 499}


def build_warehouse(db, directory):
    load_demo_cohort(db, directory)
    db.run("instability", name="fitted", **FAST_OPTIONS)


@pytest.fixture
def fitted_db(copy_warehouse):
    return copy_warehouse("instability", build_warehouse)


@pytest.fixture
def demo_directory(fitted_db):
    """The directory of the demo's simulated files."""
    return Path(fitted_db.sql("FROM loads WHERE kind = 'methylation'").path[0]).parent


def read_indexed_tsv(path):
    return pd.read_csv(path, sep="\t", index_col=0)


def get_scores(run, name):
    return run.scores[run.scores.score == name].set_index("sample_id").sort_index()


def test_planted_factor_and_genes_are_recovered(fitted_db, demo_directory):
    run, planted = fitted_db.get_run("fitted"), read_indexed_tsv(demo_directory / "planted/features.tsv")
    genes, unstable_genes = run.table("genes").set_index("gene"), planted.index[planted.role == "unstable"]
    assert (
        abs(get_scores(run, "mfa").value.corr(read_indexed_tsv(demo_directory / "planted/tumors.tsv").instability))
        > 0.9
    )
    assert genes.related.reindex(unstable_genes).eq(True).mean() > 0.9
    assert genes.index[genes.related].isin(unstable_genes).mean() > 0.9
    assert set(genes.methylation[genes.index.isin(unstable_genes)]) == {"hypo"}
    top_marker = run.table("markers").iloc[0]
    assert top_marker.gene in unstable_genes
    assert top_marker.confirmed
    assert run.verdict == "signal"
    assert {"purity", "batch", "proportional_hazards"} <= set(fitted_db.sql("FROM diagnostics").name)
    assert not fitted_db.sql("FROM runs").stale.any()


@pytest.mark.extended
def test_test_set_hazard_ratio_is_per_training_sd_and_age_adjusted(fitted_db):
    run = fitted_db.run("instability", purity="ignore", technical=(), **FAST_OPTIONS)
    rows = get_scores(run, "risk").join(run.table("samples").set_index("sample_id")[["days", "event", "stage"]])
    rows = rows.join(fitted_db.sql("FROM patients").set_index("patient_id").age.astype(float), on="patient_id")
    train, test = rows[rows.part == "train"], rows[rows.part == "test"]
    assert (rows.label == "high").equals(rows.value > train.value.median())
    cox_fit = fit_cox(np.c_[test.value / train.value.std(), test.age], Outcome.from_arrays(test.days, test.event))
    marker = run.table("markers").query("rank == 1 and part == 'test'").iloc[0]
    assert marker.hazard_ratio == pytest.approx(np.exp(cox_fit.coefficient[0]), rel=1e-3)
    assert marker.stage_p == pytest.approx(stats.kruskal(*(values for _, values in test.groupby("stage").value)).pvalue)
    subgroups = run.table("subgroups").query("gene == @marker.gene")
    assert subgroups.groupby("variable").n.sum().to_dict() == {"histology": len(test), "stage": len(test)}


def test_score_reproduces_test_set_scores(fitted_db):
    run, score_run = fitted_db.get_run("fitted"), fitted_db.score("fitted", cohort="demo", resamples=20)
    for name in ("risk", "mfa"):
        expected = get_scores(run, name).query("part == 'test'")
        pd.testing.assert_series_equal(get_scores(score_run, name).value, expected.value)
        assert get_scores(score_run, name).label.equals(expected.label)


@pytest.mark.extended
def test_test_set_does_not_affect_training(fitted_db):
    options = {"purity": "ignore", "technical": (), **FAST_OPTIONS}  # both covariates are derived from all tumors
    full_run = fitted_db.run("instability", **options)
    training_only_run = fitted_db.run("instability", where="holdout = 'train'", **options)
    for table in ("sam", "regression", "genes", "screen"):
        pd.testing.assert_frame_equal(training_only_run.table(table), full_run.table(table))
    assert "no marker is claimed" in training_only_run.finding


@pytest.mark.extended
def test_results_are_independent_of_threads_and_batching(fitted_db, monkeypatch):
    monkeypatch.setattr(cpgs, "_MAX_CACHED_BETAS", 0)
    monkeypatch.setattr(model, "_BETAS_PER_BATCH", 50_000)
    with methylhouse.connect(fitted_db.path, threads=1) as db:
        batched_run = db.run("instability", rerun=True, **FAST_OPTIONS)
        for table in ("regression", "samples", "markers"):
            pd.testing.assert_frame_equal(batched_run.table(table), db.get_run("fitted").table(table))


@pytest.mark.extended
def test_few_events_or_noise_yield_no_marker(fitted_db, write_file):
    rng = np.random.default_rng(0)
    rows = []
    for index in range(300):
        days = rng.integers(1, 3000)
        rows.append((f"SIM-{index + 1:03d}", days, days, int(index % 25 == 0), index % 2))
    header = ("patient", "rare_days", "noise_days", "rare_event", "noise_event")
    fitted_db.ingest("clinical", write_file("more.tsv", [header, *rows]), cohort="demo")
    rare_run, noise_run = (
        fitted_db.run("instability", endpoint=endpoint, **FAST_OPTIONS) for endpoint in ("rare", "noise")
    )
    assert (rare_run.stopped_at, noise_run.stopped_at) == ("events", "survival screen")
    assert (
        set(rare_run.scores.score) - {"purity"}
        == set(fitted_db.score(rare_run.run_id, cohort="demo", resamples=20).scores.score)
        == {"mfa"}
    )


@pytest.mark.extended
def test_sam_is_skipped_without_normals(fitted_db, demo_directory):
    fitted_db.exclude(cohort="demo", where="tissue = 'normal'", reason="test")
    run = fitted_db.run("instability", **FAST_OPTIONS)
    assert "SAM was skipped" in run.finding
    assert run.table("genes").methylation.isna().all()
    assert (
        abs(get_scores(run, "mfa").value.corr(read_indexed_tsv(demo_directory / "planted/tumors.tsv").instability))
        > 0.9
    )
    paper_run = fitted_db.run("instability", protocol="paper", **FAST_OPTIONS)
    assert paper_run.stopped_at == "training set"
    with pytest.raises(UsageError, match="stored no model"):
        fitted_db.score(paper_run.run_id, cohort="demo")


@pytest.mark.extended
def test_paper_protocol_trains_on_paired_tumors(fitted_db):
    run = fitted_db.run("instability", protocol="paper", **FAST_OPTIONS)
    assert get_scores(run, "mfa").part.value_counts().to_dict() == {"test": 260, "train": 40}
    assert run.steps.step.str.contains("ComBat").sum() == 2
    diagnostics = fitted_db.score(run.run_id, cohort="demo", resamples=20).diagnostics.set_index("name")
    assert diagnostics.loc["batch_correction", ["variable", "outcome"]].tolist() == ["plate", "adjusted"]


@pytest.mark.parametrize(
    ("options", "expected_step", "figure_count"),
    [
        ({"min_delta": 1}, "CpGs", 0),
        ({"regression_p": 0}, "regression", 1),
        ({"min_band": 99}, "bands", 3),
        ({"mfa_p": 0}, "MFA", 8),
    ],
)
@pytest.mark.extended
def test_early_stop_yields_result_and_report(fitted_db, options, expected_step, figure_count):
    run = fitted_db.run("instability", **FAST_OPTIONS, **options)
    assert run.stopped_at == expected_step
    assert len(run.figures()) == figure_count


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"tissue": "normal"}, "cannot be normal"),
        ({"endpoint": "pfi"}, "No endpoint"),
        ({"split": "stage"}, "a part named train"),
        ({"adjust": "os_event"}, "is an outcome"),
        ({"subgroups": "histologie"}, "Did you mean histology"),
    ],
)
def test_invalid_options_raise(fitted_db, options, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        fitted_db.run("instability", **FAST_OPTIONS, **options)


@pytest.mark.extended
def test_report_contains_all_figures_and_genes_can_be_enriched(fitted_db):
    run = fitted_db.get_run("fitted")
    captions = " ".join(run.figures())
    for expected_text in (
        "cytoband",
        "clustered",
        "against MFA",
        "Kaplan",
        "expression",
        "by stage",
        "ROC",
        "gene sets",
    ):
        assert expected_text in captions
    genes, lists = run.table("genes"), fitted_db.run("enrich", cohort="demo", run="fitted").table("lists")
    assert lists[["selected", "tested"]].to_numpy().tolist() == [[genes.related.sum(), len(genes)]]
