"""The selection of k, the verdicts and the statistics of the cluster analysis, on arrays."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency, kruskal
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from methylhouse.analyses.cluster.associations import run_association_tests
from methylhouse.analyses.cluster.features import compute_components, select_variable_features
from methylhouse.analyses.cluster.gaps import measure_gaps, merge_indistinct_clusters, simulate_null_points
from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.warehouse.errors import UsageError
from validation.cluster import fit_cohort, simulate_cohort

FAST_OPTIONS = {"runs": 10, "nulls": 19, "k": (2, 3, 4, 5)}


def fit_scenario(settings, **options):
    betas, samples = simulate_cohort(1, sample_count=90, probe_count=400, **settings)
    return samples, *fit_cohort(betas, samples, **FAST_OPTIONS | options)


@pytest.mark.parametrize("settings", [{"factor_count": 5}, {"purity": "uniform"}, {"is_curved": True}])
def test_continuous_cohort_has_one_cluster(settings):
    _, verdict, result = fit_scenario(settings)
    assert verdict == "no_signal"
    assert set(result.scores.label) == {"cluster 1"}
    assert "centroids" not in result.tables


def test_planted_clusters_are_recovered():
    samples, verdict, result = fit_scenario({"fractions": (0.5, 0.3, 0.2)})
    assert verdict == "signal"
    assert adjusted_rand_score(samples.cluster, result.scores.label) == 1


def test_parts_without_significant_gap_are_merged():
    points = np.array([[0.0], [1], [2], [10], [10], [10], [10], [10], [13]])
    gaps = pd.DataFrame({"cluster_a": [2, 3], "cluster_b": [3, 1], "significant": [False, True]})
    labels = merge_indistinct_clusters(points, np.array([1, 1, 2, 0, 0, 0, 0, 0, 3]), gaps)
    assert labels.tolist() == [1, 1, 1, 0, 0, 0, 0, 0, 0]


def test_single_k_is_obeyed_and_tested():
    _, verdict, result = fit_scenario({}, k=(3,))
    assert (verdict, result.scores.label.nunique()) == ("no_signal", 3)
    _, verdict, result = fit_scenario({"fractions": (0.5, 0.5)}, k=(3,))
    assert verdict == "signal"
    assert "No gap is shown between clusters" in result.finding


@pytest.mark.parametrize(
    ("settings", "variable"),
    [({"fractions": (0.5, 0.5), "plate_shift": 1.5}, "plate"), ({"purity": "bimodal"}, "purity")],
)
def test_technical_clusters_are_confounded(settings, variable):
    _, verdict, result = fit_scenario(settings)
    assert verdict == "confounded"
    assert result.finding.startswith(f"Confounded: {variable} ")


def test_single_outlier_is_not_a_cluster():
    betas, samples = simulate_cohort(1, sample_count=60, probe_count=400)
    betas[:, 0] = 1 - betas[:, 0]
    assert fit_cohort(betas, samples, **FAST_OPTIONS)[0] == "no_signal"


def test_too_few_samples_raise_usage_error():
    with pytest.raises(UsageError, match="need 100 samples, and there are 90"):
        fit_scenario({}, k=(20,))


def test_feature_selection_across_blocks_matches_numpy(monkeypatch):
    rng = np.random.default_rng(1)
    monkeypatch.setattr("methylhouse.analyses.framework.blocks._VALUES_PER_BLOCK", 1)
    values = (rng.random((5000, 20)) * rng.random((5000, 1))).astype(np.float32)
    values[rng.random(values.shape) < 0.05] = np.nan
    names = np.array([f"cg{index:04}" for index in range(5000)], object)
    block = select_variable_features(Matrix.from_block(Block(names, values), list("abcdefghijklmnopqrst")), 50, 0.1)
    variances = np.where(np.isnan(values).sum(axis=1) <= 2, np.nanvar(values, axis=1), 0)
    assert block.features.tolist() == names[np.argsort(-variances)[:50]].tolist()
    assert not np.isnan(block.values).any()


@pytest.mark.parametrize("shape", [(30, 12), (12, 30)])
def test_components_match_scikit_learn_and_null_keeps_covariance(shape):
    rng = np.random.default_rng(1)
    values = rng.normal(size=shape) + 9 * rng.normal(size=(shape[0], 3)) @ np.eye(3, shape[1])
    points, _ = compute_components(values - values.mean(axis=1, keepdims=True), 5, rng)
    np.testing.assert_allclose(np.abs(points), np.abs(PCA(points.shape[1]).fit_transform(values.T)), atol=1e-8)
    np.testing.assert_allclose(np.cov(simulate_null_points(points, rng).T), np.cov(points.T), atol=1e-8)


def test_parts_of_uniform_gradient_have_separation_of_root_three():
    positions = np.linspace(0, 1, 3000)
    pairs, separations = measure_gaps(positions[:, None], np.digitize(positions, [0.2, 0.7]), 5)
    assert pairs.tolist() == [[0, 1], [1, 2]]
    np.testing.assert_allclose(separations, np.sqrt(3), rtol=0.01)


def test_associations_match_scipy():
    rng = np.random.default_rng(1)
    labels = np.repeat([0, 1, 2], 30)
    variables = pd.DataFrame({"age": rng.normal(labels), "sex": rng.choice(["f", "m"], 90)})
    follow_up = pd.DataFrame({"days": np.nan, "event": np.nan}, variables.index)
    tests = run_association_tests(labels, variables, variables[[]], follow_up, 5)
    p_values = tests.fillna({"cluster": 0}).set_index(["variable", "cluster"]).p
    assert p_values["age", 3] == pytest.approx(kruskal(variables.age[:60], variables.age[60:]).pvalue)
    assert p_values["sex", 0] == pytest.approx(chi2_contingency(pd.crosstab(variables.sex, labels)).pvalue)


def test_pooled_clusters_are_tested_within_cohorts():
    rng = np.random.default_rng(0)
    cohort_codes = np.arange(400) // 200
    labels = (rng.random(400) < 0.2 + 0.6 * cohort_codes).astype(int)
    clinical = pd.DataFrame({"by_cohort": 3 * cohort_codes, "by_cluster": labels}) + rng.normal(size=(400, 2))
    follow_up = pd.DataFrame({"days": rng.exponential(100 * 10**cohort_codes), "event": 1})
    cohorts = np.array(["a", "b"], object)[cohort_codes]
    for cohort_labels, expected in [(None, {"by_cohort", "by_cluster", "survival"}), (cohorts, {"by_cluster"})]:
        tests = run_association_tests(labels, clinical, clinical[[]], follow_up, 5, cohort_labels)
        assert set(tests.variable[tests.p < 0.01]) == expected
