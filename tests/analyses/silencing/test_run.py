import numpy as np
import pytest
from scipy.special import expit

from methylhouse import UsageError


def simulate_silencing(seed=1, tumor_count=120):
    """Simulate 30 genes. Genes 0-9 are methylated in some tumors, which silences 0-4 and activates 5.

    Returns:
        The true calls, the betas and the expression, each of shape (genes, tumors), and the keywords `purity` and
        `clinical` of `load_arrays`.
    """
    rng = np.random.default_rng(seed)
    true_calls = np.zeros((30, tumor_count), bool)
    is_severe = np.arange(tumor_count) % 2 == 0
    true_calls[:10] = rng.random((10, tumor_count)) < np.where(is_severe, 0.55, 0.1)
    purity = rng.uniform(0.5, 0.95, tumor_count).round(2)
    betas = expit(rng.normal(-3, 0.3, (30, tumor_count))) + 0.7 * purity * true_calls
    fold_changes = np.r_[[-2] * 5, 2, [0] * 24]
    expression = rng.normal(7, 0.5, (30, tumor_count)) + fold_changes[:, None] * true_calls
    clinical = {
        "severe": np.where(is_severe, "Yes", "No"),
        "coin": rng.choice(["heads", "tails"], tumor_count),
        "age": rng.integers(40, 80, tumor_count),
    }
    return true_calls, betas, expression, {"purity": purity, "clinical": clinical}


@pytest.mark.parametrize(
    ("normal_count", "expected_baselines"),
    [(0, {"lower quartile of tumors"}), (10, {"own normal", "pooled normals"}), (120, {"own normal"})],
)
def test_every_tumor_is_called_with_any_number_of_normals(load_arrays, normal_count, expected_baselines):
    true_calls, betas, expression, annotations = simulate_silencing()
    normal_betas = expit(np.random.default_rng(2).normal(-3, 0.3, (30, normal_count))) if normal_count else None
    run = load_arrays(betas, expression, normal_betas=normal_betas, **annotations).run("silencing", cohort="c")
    genes = run.table("genes").set_index("gene").sort_index()
    assert list(genes.index[genes.silenced]) == ["G0", "G1", "G2", "G3", "G4"]
    assert list(genes.index[genes.activated]) == ["G5"]
    np.testing.assert_allclose(genes.prevalence, true_calls[:10].mean(axis=1))
    np.testing.assert_array_equal(run.scores.value, true_calls[:5].sum(axis=0))
    assert set(run.table("burden").baseline) == expected_baselines
    assert (run.table("correlations").query("part == 'test'").r < -0.6).sum() == 5


@pytest.mark.extended
def test_bimodal_criterion_rejects_skewed_distributions(load_arrays):
    rng = np.random.default_rng(1)
    shape = (40, 300)
    betas = np.clip(np.r_[rng.gamma(3, 0.06, shape), rng.beta(2, 6, shape), rng.lognormal(-1.6, 0.5, shape)], 0, 1)
    db = load_arrays(betas, rng.normal(7, 1, betas.shape), normal_betas=np.full(betas.shape, 0.15), purity=0.8)
    split_fractions = {
        criterion: (db.run("silencing", cohort="c", two_groups=criterion).table("mixtures").classifier == 1).mean()
        for criterion in ("aic", "bimodal")
    }
    assert split_fractions["aic"] > 0.25
    assert split_fractions["bimodal"] <= 0.05


@pytest.mark.extended
def test_adjusted_test_removes_purity_confounding(load_arrays):
    """Purer tumors are methylated more often, and have lower expression regardless of their methylation."""
    rng = np.random.default_rng(1)
    purity = rng.uniform(0.3, 1, 200).round(2)
    betas = 0.04 + 0.7 * purity * (rng.random((40, 200)) < purity**3)
    expression = rng.normal(9, 0.4, betas.shape) - 3 * purity
    db = load_arrays(betas, expression, normal_betas=np.full((40, 5), 0.04), purity=purity)
    assert db.run("silencing", cohort="c", test="mann-whitney").table("genes").silenced.mean() > 0.9
    run = db.run("silencing", cohort="c")
    assert (run.verdict, run.stopped_at) == ("no_signal", "expression test")
    assert "Of 40 genes with a measured promoter and expression" in run.finding
    assert len(run.table("genes")) == 40


@pytest.mark.extended
def test_batch_is_adjusted_for_or_makes_run_confounded(load_arrays):
    """One batch has more methylation and lower expression. In cohort d it determines the calls."""
    rng = np.random.default_rng(1)
    is_second_batch = np.arange(120) % 2 == 1
    is_methylated = rng.random((10, 120)) < np.where(is_second_batch, 0.7, 0.1)
    expression = rng.normal(7, 0.5, (10, 120)) - 2 * is_second_batch
    labels = np.where(is_second_batch, "B", "A")
    db = load_arrays(0.04 + 0.7 * is_methylated, expression, clinical={"batch": labels})
    load_arrays(np.tile(0.04 + 0.7 * is_second_batch, (10, 1)), expression, clinical={"batch": labels}, cohort="d")
    assert db.run("silencing", cohort="c", technical=()).verdict == "signal"
    assert db.run("silencing", cohort="c").verdict == "no_signal"
    confounded_run = db.run("silencing", cohort="d")
    assert confounded_run.verdict == "confounded"
    assert not confounded_run.table("genes").silenced.any()


@pytest.mark.extended
def test_promoters_without_island_are_tested_on_request(load_arrays):
    _, betas, expression, _ = simulate_silencing()
    db = load_arrays(betas, expression, island_relation=["OpenSea"] + ["Island"] * 29)
    for islands_only in (True, False):
        genes = db.run("silencing", cohort="c", islands_only=islands_only).table("genes")
        assert ("G0" in set(genes.gene[genes.silenced])) != islands_only


@pytest.mark.extended
def test_svm_predicts_associated_outcome_but_not_random_outcome(load_arrays):
    _, betas, expression, annotations = simulate_silencing()
    run = load_arrays(betas, expression, **annotations).run("silencing", cohort="c", outcomes="severe,coin=heads")
    svm = run.table("svm").query("profile != 'clinical'").set_index("outcome")
    assert (svm.q["severe"] < 0.05).all()
    assert (svm.auc["severe"] > 0.8).all()
    assert (svm.q["coin=heads"] > 0.05).all()
    assert "severe" in run.finding
    assert "coin" not in run.finding
    assert "clinical:severe" in set(run.metrics.model)


@pytest.mark.extended
def test_endpoint_excludes_tumors_censored_before_horizon(load_arrays):
    _, betas, expression, _ = simulate_silencing()
    days, event = np.tile([100, 200, 2000, 3000], 30), np.tile([1, 0, 1, 0], 30)
    db = load_arrays(betas, expression, clinical={"os_days": days, "os_event": event})
    counts_by_horizon = {}
    for horizon in (1096, None):
        svm = db.run("silencing", cohort="c", outcomes="os", horizon=horizon, permutations=0).table("svm")
        counts_by_horizon[horizon] = svm.n[0], svm.positives[0]
    assert counts_by_horizon == {1096: (90, 30), None: (120, 60)}


@pytest.mark.extended
def test_genes_from_validates_cohorts_with_and_without_methylation(load_arrays):
    _, betas, expression, annotations = simulate_silencing()
    load_arrays(betas, expression, **annotations).run("silencing", cohort="c")
    _, betas, expression, annotations = simulate_silencing(seed=5)
    load_arrays(betas, expression, **annotations, cohort="both")
    db = load_arrays(None, expression, **annotations, cohort="rna")
    both_assays_run, expression_only_run, same_cohort_run = (
        db.run("silencing", cohort=cohort, genes_from=1, outcomes="severe", permutations=0, shared_ids="different")
        for cohort in ("both", "rna", "c")
    )
    assert (both_assays_run.table("correlations").query("part == 'external'").r < -0.6).sum() == 5
    assert list(expression_only_run.table("svm").profile) == ["clinical", "expression"]
    assert expression_only_run.table("svm").auc[1] > 0.8
    assert expression_only_run.table("correlations").empty
    assert same_cohort_run.table("correlations").empty
    assert "Held-out ROC curves" in db.report(expression_only_run, db.path.with_suffix(".html")).read_text()


@pytest.mark.parametrize("shared_ids", ["auto", "different"])
@pytest.mark.extended
def test_genes_from_excludes_discovery_patients_in_another_cohort(load_arrays, shared_ids):
    _, betas, expression, annotations = simulate_silencing()
    load_arrays(betas, expression, **annotations).run("silencing", cohort="c")
    db = load_arrays(betas, expression, **annotations, cohort="duplicate")
    run = db.run(
        "silencing", cohort="duplicate", genes_from=1, outcomes="severe", permutations=0, shared_ids=shared_ids
    )
    assert run.table("correlations").empty


@pytest.mark.extended
def test_paper_protocol_reports_missing_matched_normals(load_arrays, run_cli):
    _, betas, expression, annotations = simulate_silencing()
    db = load_arrays(betas, expression, **annotations)
    result = run_cli(db, "run", "silencing", "--cohort", "c", "--protocol", "paper")
    assert result.exit_code == 0
    assert "0 tumors have a purity and their own normal" in result.stdout
    assert "No gene was sought" in db.report(1, db.path.with_suffix(".html")).read_text()


def test_unmethylated_cohort_stops_at_classifiers(load_arrays):
    _, betas, expression, _ = simulate_silencing()
    db = load_arrays(betas[10:], expression[10:])
    assert db.run("silencing", cohort="c").stopped_at == "classifiers"
    with pytest.raises(UsageError, match="no silenced gene"):
        db.run("silencing", cohort="c", genes_from=1)


@pytest.mark.parametrize(("outcome", "message"), [("coin", "coin=heads"), ("coin=head", "heads"), ("sever", "severe")])
def test_invalid_outcome_is_rejected(load_arrays, outcome, message):
    _, betas, expression, annotations = simulate_silencing()
    db = load_arrays(betas, expression, **annotations)
    with pytest.raises(UsageError, match=message):
        db.run("silencing", cohort="c", outcomes=outcome)
