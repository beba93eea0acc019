import numpy as np
from numpy.testing import assert_allclose
from sklearn.svm import SVC

from methylhouse.analyses.stats.svm import predict_held_out_decisions


def test_held_out_decisions_match_scikit_learn():
    rng = np.random.default_rng(0)
    is_positive = rng.random(90) < 0.3
    x = rng.normal(size=(90, 100)) + 0.3 * is_positive[:, None]
    labels, folds = np.array([is_positive, rng.permutation(is_positive)]), np.arange(90) % 3

    expected = np.empty(labels.shape)
    for fold in range(3):
        is_training = folds != fold
        standardized = (x - x[is_training].mean(axis=0)) / x[is_training].std(axis=0, ddof=1)
        for index, y in enumerate(labels):
            # "balanced" weights a class by 1 / (2 * frequency), so C=2 gives the cost 1 / frequency.
            model = SVC(C=2, kernel="sigmoid", gamma="auto", class_weight="balanced")
            model.fit(standardized[is_training], y[is_training])
            expected[index, ~is_training] = model.decision_function(standardized[~is_training])
    assert_allclose(predict_held_out_decisions(x, labels, folds), expected, atol=0.005)


def test_fold_with_one_training_class_has_zero_decisions():
    x, folds = np.random.default_rng(1).normal(size=(12, 4)), np.arange(12) % 3
    (decisions,) = predict_held_out_decisions(x, np.array([folds == 0]), folds)
    assert list(decisions == 0) == list(folds == 0)
