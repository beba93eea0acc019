import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from methylhouse.analyses.stats.elastic_net import fit_elastic_net_path, predict_held_out_classes
from tests.support.paths import FIXTURE_DIRECTORY

GLMNET_DIRECTORY = FIXTURE_DIRECTORY / "elastic_net"
INPUT_TABLE = np.loadtxt(GLMNET_DIRECTORY / "input.tsv")
LABELS_BY_CLASS_COUNT = {2: INPUT_TABLE[:, 0].astype(int), 3: INPUT_TABLE[:, 1].astype(int)}
X = INPUT_TABLE[:, 2:]


def read_glmnet_results(name, class_count, alpha):
    table = pd.read_csv(GLMNET_DIRECTORY / f"{name}.tsv", sep="\t")
    return table[(table.k == class_count) & (table.alpha == alpha)]


def predict_leave_one_out(x, y, path):
    return predict_held_out_classes(x, y, np.arange(len(y)), [path])[0]


@pytest.mark.parametrize("alpha", [0.1, 0.5, 1.0])
@pytest.mark.parametrize("class_count", [2, 3])
def test_path_and_leave_one_out_errors_match_glmnet(class_count, alpha):
    y = LABELS_BY_CLASS_COUNT[class_count]
    path = fit_elastic_net_path(X, y, alpha)
    expected = read_glmnet_results("paths", class_count, alpha)
    assert_allclose(path.penalties, expected.penalty, rtol=1e-6)
    for step, rows in read_glmnet_results("coefficients", class_count, alpha).groupby("step"):
        expected_coefficients = np.zeros((class_count, X.shape[1] + 1))
        expected_coefficients[rows["class"], rows.feature] = rows.value
        assert_allclose(path.coefficients[step], expected_coefficients, atol=1e-3)
    error_count_difference = (predict_leave_one_out(X, y, path) != y).sum(axis=1) - expected.wrong.to_numpy()
    # The fixture's folds converged to 1e-14 and ours to glmnet's default of 1e-7, which changes borderline predictions.
    assert np.abs(error_count_difference).max() <= 1
    assert (error_count_difference == 0).mean() >= 0.8


@pytest.mark.parametrize("class_count", [2, 3])
def test_probabilities_match_scikit_learn(class_count):
    x, y, alpha, step = scale(X), LABELS_BY_CLASS_COUNT[class_count], 0.5, 15
    path = fit_elastic_net_path(x, y, alpha)
    coefficients = path.coefficients[step]
    probabilities = softmax(x @ coefficients[:, :-1].T + coefficients[:, -1], axis=1)
    # For two classes, scikit-learn fits the difference of the two coefficient vectors, which halves the L2 term.
    total_weight = alpha + (1 - alpha) / (2 if class_count == 2 else 1)
    model = LogisticRegression(
        alpha=len(y) * path.penalties[step] * total_weight,
        l1_ratio=alpha / total_weight,
        solver="saga",
        tol=1e-7,
        max_iter=20_000,
        random_state=0,
    )
    assert coefficients[:, :-1].any()
    assert_allclose(probabilities, model.fit(x, y).predict_proba(x), atol=1e-4)


def test_noise_is_overfitted_but_has_chance_held_out_accuracy():
    rng = np.random.default_rng(0)
    accuracies = []
    for _ in range(6):
        x, y = rng.normal(size=(80, 120)), np.arange(80) % 2
        path = fit_elastic_net_path(x, y, 0.1, penalty_count=15)
        assert (path.predict_classes(x)[-1] == y).all()
        (predictions,) = predict_held_out_classes(x, y, np.arange(80) // 2, [path])
        accuracies.append((predictions[-1] == y).mean())
    assert np.mean(accuracies) < 0.57


def test_feature_constant_in_training_fold_is_ignored():
    base_x, y = X[:, :4], LABELS_BY_CLASS_COUNT[2]
    extended_x = np.c_[base_x, np.full(len(X), 0.1), np.arange(len(X)) == 0]  # the last column varies only in sample 0
    extended_path = fit_elastic_net_path(extended_x, y, 0.5)
    assert not extended_path.coefficients[:, :, 4].any()
    predictions = predict_leave_one_out(extended_x, y, extended_path)
    expected = predict_leave_one_out(base_x, y, fit_elastic_net_path(base_x, y, 0.5))
    assert (predictions[:25, 0] == expected[:25, 0]).all()
