"""The paper's comparison with other classifiers, using scikit-learn's equivalents of the Weka implementations."""

import warnings
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from methylhouse.analyses.framework.arrays import FloatArray, IntArray
from methylhouse.analyses.subtypes.classifier import CrossValidator


def score_baseline_classifiers(features: FloatArray, validator: CrossValidator) -> dict[str, float]:
    """Return the accuracy of six untuned classifiers, by name.

    Args:
        features: Shape (clustered tumors, genes).
        validator: Supplies the same tumors and folds as for the elastic net.
    """
    seed = int(validator.random_streams.create_generator("other classifiers").integers(2**31))
    estimators = {
        "support vector machine": SVC(kernel="linear"),
        "multilayer perceptron": MLPClassifier((32,), solver="lbfgs", max_iter=100, random_state=seed),
        "logistic regression": LogisticRegression(max_iter=500),
        "nearest neighbor": KNeighborsClassifier(1),
        "decision tree": DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=seed),
        "random forest": RandomForestClassifier(100, random_state=seed),
    }
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return {
            name: validator.compute_accuracy(features, partial(_fit_and_predict, estimator))
            for name, estimator in estimators.items()
        }


def _fit_and_predict(
    estimator: BaseEstimator,
    train_features: FloatArray,
    train_labels: IntArray,
    test_features: FloatArray,
    _stream_prefix: str,
) -> IntArray:
    pipeline = make_pipeline(StandardScaler(), clone(estimator))
    return np.asarray(pipeline.fit(train_features, train_labels).predict(test_features))
