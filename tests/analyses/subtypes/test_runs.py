"""End-to-end tests of `run subtypes` on small simulated cohorts."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import methylhouse
from methylhouse.ingest.options import Source
from methylhouse.warehouse.errors import UsageError

GENES = np.array([f"G{index:03}" for index in range(400)])
MODULES = GENES[:45].reshape(3, 15)
FAST_OPTIONS = {"k": (2, 3, 4), "runs": 8, "shuffle_runs": 4, "iterations": 30, "top": 100, "alpha": (0.5,), "folds": 3}


def simulate_network(rng):
    module_edges = [pair for module in MODULES for pair in combinations(module, 2) if rng.random() < 0.5]
    return pd.DataFrame([*module_edges, *rng.choice(GENES, (900, 2))], columns=["gene_a", "gene_b"]).assign(score=900)


def simulate_cohort(rng, name, tumor_count, has_subtypes):
    """Simulate tumors whose subtype is their index modulo 3. Gleason depends on subtype, and age on burden."""
    samples, burden = (
        [f"{name}{index:03}" for index in range(tumor_count)],
        rng.lognormal(2, 0.7, tumor_count).astype(int) + 1,
    )
    calls = [
        (sample, gene, "Missense_Mutation")
        for index, sample in enumerate(samples)
        for gene in {*rng.choice(GENES, burden[index]), *rng.choice(MODULES[index % 3], 5 if has_subtypes else 0)}
    ]
    if name == "planted":
        calls += [(samples[0], gene, "Missense_Mutation") for gene in GENES[45:]]
    patients = {
        "patient": samples,
        "age": (50 + 6 * np.log(burden) + rng.normal(0, 2, tumor_count)).round(),
        "gleason": 6 + (np.arange(tumor_count) % 3 == 0) * 2 + rng.integers(2, size=tumor_count),
        "os_days": rng.integers(100, 3000, tumor_count),
        "os_event": rng.integers(2, size=tumor_count),
    }
    return {
        "mutations": pd.DataFrame(calls, columns=["sample", "gene", "variant_class"]).sort_values(["sample", "gene"]),
        "clinical": pd.DataFrame(patients),
        "samples": pd.DataFrame({"sample": samples, "patient": samples, "tissue": "tumor"}),
    }


def build_warehouse(db, directory):
    rng = np.random.default_rng(3)
    tables = {(None, "network"): simulate_network(rng)}
    for name, tumor_count, has_subtypes in [("planted", 120, True), ("noise", 120, False), ("new", 45, True)]:
        tables |= {(name, kind): table for kind, table in simulate_cohort(rng, name, tumor_count, has_subtypes).items()}
    for (name, kind), table in tables.items():
        table.to_csv(directory / f"{name}-{kind}.tsv", sep="\t", index=False)
    gene_set_lines = ["\t".join([f"MODULE{index}", "", *genes]) + "\n" for index, genes in enumerate(MODULES)]
    (directory / "sets.gmt").write_text("".join(gene_set_lines))
    sources = [Source(kind, directory / f"{name}-{kind}.tsv", name) for name, kind in tables]
    db.load([*sources, Source("gene-sets", directory / "sets.gmt")])
    db.run("subtypes", cohort="planted", name="model", **FAST_OPTIONS)


@pytest.fixture
def db(copy_warehouse):
    return copy_warehouse("subtypes", build_warehouse)


def get_true_subtypes(scores):
    return scores.sample_id.str[-3:].astype(int) % 3


def test_planted_subtypes_markers_and_association_are_recovered(db):
    run = db.get_run("model")
    metrics = run.metrics.set_index("metric").value
    assert metrics["k"] == 3
    assert metrics["accuracy"] > 0.85 > 0.45 > metrics["majority_rate"]
    scores = db.sql("FROM current_scores WHERE score = 'subtype'")
    assert len(scores) == 120
    assert adjusted_rand_score(get_true_subtypes(scores), scores.label) >= 0.9
    assert list(scores.sample_id[scores.part == "assigned"]) == ["planted000"]  # hypermutated
    q_values = run.table("associations").query("k == 3").set_index("variable").q
    assert q_values["gleason"] < 1e-6 < 0.05 < q_values["age"]
    assert len(run.table("pairs").query("variable == 'gleason' and q < 0.05")) == 2
    for subtype, markers in run.table("markers").groupby("subtype"):
        assert set(markers.gene[:3]) <= set(MODULES[get_true_subtypes(scores)[scores.value == subtype].mode()[0]])


def test_score_assigns_new_patients(db):
    training_scores = db.get_run("model").scores
    label_by_subtype = training_scores.label.groupby(get_true_subtypes(training_scores)).agg(
        lambda labels: labels.mode()[0]
    )
    new_scores = db.score("model", cohort="new").scores
    assert len(new_scores) == 45
    assert (new_scores.label == get_true_subtypes(new_scores).map(label_by_subtype)).mean() >= 0.9
    assert set(new_scores.part) == {"external"}


@pytest.mark.extended
def test_report_contains_all_figures_and_marker_enrichment(db, tmp_path):
    html = db.report("model", tmp_path / "report.html").read_text()
    captions = ["Mutation burden of", "most often mutated", "Oncoplot", "Consensus at k = 3", "Stability by k"]
    captions += ["Silhouettes", "clinical factors by subtype", "Kaplan-Meier", "Overlap of", "markers of subtype 3"]
    captions += [
        "at every k",
        "frequency of all genes",
        "Baseline characteristics",
        "subtype 3 (n = ",
        "Pairs of genes",
    ]
    assert [text for text in [*captions, "MODULE1"] if text not in html] == []


@pytest.mark.extended
def test_random_mutations_yield_one_group_except_under_paper_protocol(db, tmp_path):
    sound_run = db.run("subtypes", cohort="noise", **FAST_OPTIONS)
    assert sound_run.verdict == "no_signal"
    assert sound_run.finding.splitlines()[1].startswith("No subtypes (k = 1)")
    assert set(sound_run.scores.value) == {1}
    assert "None was chosen" in db.report(sound_run, tmp_path / "report.html").read_text()
    with pytest.raises(UsageError, match="no classifier"):
        db.score(sound_run.run_id, cohort="new")
    paper_run = db.run("subtypes", cohort="noise", protocol="paper", classify=False, **FAST_OPTIONS)
    assert paper_run.scores.value.nunique() > 1
    assert "not tested against chance" in paper_run.finding


def test_comparisons_are_independent_of_thread_count(db):
    options = FAST_OPTIONS | {"protocol": "paper", "k": (3,), "compare": True, "gene_counts": (20,)}
    tables = []
    for threads in (1, 3):
        with methylhouse.connect(db.path, threads=threads) as connection:
            run = connection.run("subtypes", cohort="new", rerun=True, **options | {"min_size": 4})
            tables.append([run.table(name) for name in ("members", "accuracy", "markers")])
    for single_threaded, multithreaded in zip(*tables, strict=True):
        pd.testing.assert_frame_equal(single_threaded, multithreaded, check_exact=True)
    accuracy = tables[0][1]
    assert accuracy.classifier.nunique() == 7
    assert sorted(accuracy.genes[accuracy.classifier == "elastic net"]) == [20, 100]


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["--where", "sample_id < 'new005'"], "at least 16 tumors"),
        (["--min-score", "950"], "no edge with a score above 950"),
        (["--shuffles", "5"], "no k could pass"),
        (["--endpoint", "pfi"], "No endpoint"),
        (["--clinical", "gleeson"], "gleason"),
    ],
)
def test_invalid_run_reports_cause(db, run_cli, options, expected_message):
    result = run_cli(db, "run", "subtypes", "--cohort", "new", *options)
    assert result.exit_code == 1
    assert expected_message in result.stderr
