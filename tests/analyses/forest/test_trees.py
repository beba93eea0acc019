import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from methylhouse.analyses.forest.trees import FittedForest, Forest, grow_forest
from tests.support.paths import FIXTURE_DIRECTORY

RANGER_DIRECTORY = FIXTURE_DIRECTORY / "forest"


def draw_seeds(count):
    return np.random.default_rng(0).integers(2**63, size=count)


def compute_bootstrap_counts(seed, sample_count):
    """Reproduce a tree's bootstrap sample from its linear congruential generator."""
    state, counts = int(seed), np.zeros(sample_count)
    for _ in range(sample_count):
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        counts[(state >> 32) * sample_count >> 32] += 1
    return counts


@pytest.fixture(scope="module")
def fitted_forest():
    table = pd.read_csv(RANGER_DIRECTORY / "cohort.tsv", sep="\t")
    values, is_case = table.drop(columns="case").to_numpy().T, table["case"].to_numpy() == 1
    return grow_forest(values, is_case, mtry=6, seeds=draw_seeds(2000))


@pytest.mark.parametrize(
    ("statistic", "compute_statistic"),
    [
        ("error", FittedForest.compute_oob_error),
        ("score", FittedForest.predict_oob_votes),
        ("gini", FittedForest.compute_gini_importance),
        ("accuracy", FittedForest.compute_permutation_importance),
    ],
)
def test_statistics_match_ranger_within_monte_carlo_error(fitted_forest, statistic, compute_statistic):
    expected = pd.read_csv(RANGER_DIRECTORY / "ranger.tsv", sep="\t").query("figure == @statistic")
    z = (compute_statistic(fitted_forest) - expected["mean"].to_numpy()) / expected["sd"].to_numpy()
    assert np.abs(z).max() < 4
    assert np.sqrt(np.mean(z**2)) < (1.4 if len(z) > 1 else 3)


def test_oob_votes_match_scikit_learn_within_monte_carlo_error(fitted_forest):
    model = RandomForestClassifier(500, max_features=fitted_forest.mtry, oob_score=True, random_state=0)
    expected = model.fit(fitted_forest.values.T, fitted_forest.is_case).oob_decision_function_[:, 1]
    votes = fitted_forest.predict_oob_votes()
    # A sample is out of bag for a fraction 1/e of the trees, and each of those casts a Bernoulli vote.
    z = (votes - expected) / np.sqrt(votes * (1 - votes) * np.e * (1 / 500 + 1 / 2000))
    assert np.abs(z).max() < 4
    assert np.sqrt(np.mean(z**2)) < 1.4


@pytest.mark.parametrize("sample_count", [20, 64, 65, 200])
def test_split_gains_match_scikit_learn(sample_count):
    rng = np.random.default_rng(sample_count)
    is_case = rng.random(sample_count) < 0.4
    values = (rng.normal(size=(5, sample_count)) + is_case).round(1).astype(np.float32)
    seeds = draw_seeds(1)
    fitted = grow_forest(values, is_case, mtry=5, seeds=seeds)
    nodes, weights = fitted.forest.batches[0].nodes, compute_bootstrap_counts(seeds[0], sample_count)
    assert (fitted.oob_masks[0][0] == (weights == 0)).all()

    masks_by_node = {0: weights > 0}
    for node_index in np.flatnonzero(nodes["left"]):
        node, mask = nodes[node_index], masks_by_node[node_index]
        stump = DecisionTreeClassifier(max_depth=1).fit(values.T[mask], is_case[mask], weights[mask]).tree_
        assert node["gain"] == pytest.approx(stump.impurity * stump.weighted_n_node_samples @ [1, -1, -1])
        is_left = values[node["feature"]] <= node["threshold"]
        masks_by_node |= {node["left"]: mask & is_left, node["left"] + 1: mask & ~is_left}
    assert len(masks_by_node) == len(nodes) > 1
    assert (fitted.forest.predict_votes(values) == is_case)[weights > 0].all()


def test_frame_round_trip_preserves_votes(fitted_forest):
    forest, values = fitted_forest.forest, fitted_forest.values
    feature_names = np.array([f"cg{index:02d}" for index in range(40)], dtype=object)
    shuffled_frame = forest.to_frame(feature_names).astype({"feature": object}).sample(frac=1, random_state=0)
    restored = Forest.from_frame(shuffled_frame, feature_names[::-1])
    assert np.array_equal(restored.predict_votes(values[::-1]), forest.predict_votes(values))


def test_oob_curve_ends_at_forest_error(fitted_forest):
    curve = fitted_forest.compute_oob_curve()
    final_error = curve["error"].iloc[-1]
    assert curve["trees"].iloc[[0, -1]].tolist() == [1, 2000]
    assert final_error == pytest.approx(fitted_forest.compute_oob_error())
    assert final_error == pytest.approx(curve[["error_case", "error_control"]].iloc[-1].mean())
    assert curve["error"].iloc[:10].mean() > final_error


def test_constant_features_predict_case_fraction():
    fitted = grow_forest(np.ones((2, 40)), np.arange(40) < 10, mtry=19, seeds=draw_seeds(2000))
    assert fitted.forest.predict_votes(np.ones((2, 1))) == pytest.approx(0.25, abs=0.01)
    assert not fitted.compute_gini_importance().any()
