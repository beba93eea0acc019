"""A multinomial elastic net that predicts subtypes, trained on core tumors, and its cross-validated accuracy."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.tasks import map_tasks
from methylhouse.analyses.stats.consensus import ConsensusSolution
from methylhouse.analyses.stats.elastic_net import ElasticNetPath, fit_elastic_net_path, predict_held_out_classes
from methylhouse.analyses.stats.survival import Z95
from methylhouse.analyses.subtypes.params import SubtypesParams

# (training features, training labels, test features, random stream prefix) -> predicted test labels
type FitPredict = Callable[[FloatArray, IntArray, FloatArray, str], IntArray]


@dataclass(frozen=True)
class TunedClassifier:
    """The elastic net with the lowest cross-validated error.

    Attributes:
        subtypes: The 0-based subtype of each class of `model`.
        model: A path with the one selected penalty.
        cv_errors: The table `elastic_net`: the error at each alpha and penalty.
    """

    subtypes: IntArray
    model: ElasticNetPath
    cv_errors: pd.DataFrame

    def predict_subtypes(self, features: FloatArray) -> IntArray:
        """Return the 0-based subtype of each row of `features`, of shape (tumors, genes)."""
        return np.asarray(self.subtypes[self.model.predict_classes(features)[0]])


def select_core_tumors(solution: ConsensusSolution, params: SubtypesParams) -> BoolArray:
    """Mark the tumors with a silhouette width above `min_silhouette`, in subtypes with at least `min_size` of them."""
    is_well_clustered = solution.silhouettes > params.min_silhouette
    subtype_sizes = np.bincount(solution.labels[is_well_clustered], minlength=solution.k)
    return np.asarray(is_well_clustered & (subtype_sizes[solution.labels] >= params.min_size))


@dataclass(frozen=True)
class CrossValidator:
    """Tunes and scores classifiers. Every `features` argument has shape (clustered tumors, genes).

    Classifiers are trained on core tumors. They are scored on all tumors in outer folds or, if `outer_folds` is 0, on
    the core tumors as in the paper.

    Attributes:
        labels: The 0-based subtype of each clustered tumor.
        is_core: The mask of the core tumors.
        params: Supplies `alpha`, `folds` and `outer_folds`.
        random_streams: Supplies the fold assignments.
    """

    labels: IntArray
    is_core: BoolArray
    params: SubtypesParams
    random_streams: RandomStreams

    @property
    def _is_scored(self) -> BoolArray:
        return np.ones_like(self.is_core) if self.params.outer_folds else self.is_core

    def tune_on_core_tumors(self, features: FloatArray) -> TunedClassifier:
        """Tune the elastic net on all core tumors."""
        return self._tune_elastic_net(features[self.is_core], self.labels[self.is_core], "core")

    def score_elastic_net(self, features: FloatArray, classifier: TunedClassifier | None = None) -> float:
        """Return the nested cross-validated accuracy or, if `outer_folds` is 0, the tuning's optimistic best score.

        Args:
            features: Shape (clustered tumors, genes).
            classifier: The result of `tune_on_core_tumors(features)`, if it is already available.
        """
        if self.params.outer_folds:
            return self.compute_accuracy(features, self._tune_and_predict)
        classifier = classifier or self.tune_on_core_tumors(features)
        return float(1 - classifier.cv_errors.error.min())

    def compute_accuracy(self, features: FloatArray, fit_predict: FitPredict) -> float:
        """Return the fraction of held-out tumors that `fit_predict` labels correctly."""
        is_scored = self._is_scored
        features, labels, is_core = features[is_scored], self.labels[is_scored], self.is_core[is_scored]
        if self.params.outer_folds:
            strata = 2 * labels + is_core
            folds = self.random_streams.draw_folds("outer folds", len(labels), self.params.outer_folds, strata)
        else:
            folds = self._draw_tuning_folds(labels, "core")

        def count_correct(fold: int) -> int:
            is_test, is_train = folds == fold, (folds != fold) & is_core
            predicted = fit_predict(features[is_train], labels[is_train], features[is_test], f"fold {fold}")
            return int(np.sum(predicted == labels[is_test]))

        return sum(map_tasks(count_correct, np.unique(folds))) / len(labels)

    def build_accuracy_table(self, accuracies: Mapping[tuple[str, int], float]) -> pd.DataFrame:
        """Build the table `accuracy`, with 95% Wilson score intervals and the majority-class rate.

        Args:
            accuracies: The accuracy by (classifier name, gene count).
        """
        n = self._is_scored.sum()
        accuracy = np.array(list(accuracies.values()))
        center = accuracy + Z95**2 / (2 * n)
        half_width = Z95 * np.sqrt(accuracy * (1 - accuracy) / n + (Z95 / (2 * n)) ** 2)
        lower, upper = np.clip(np.array([center - half_width, center + half_width]) / (1 + Z95**2 / n), 0, 1)
        majority_rate = np.bincount(self.labels[self._is_scored]).max() / n
        table = pd.DataFrame(list(accuracies), columns=["classifier", "genes"])
        return table.assign(n=n, accuracy=accuracy, lower=lower, upper=upper, majority=majority_rate)

    def _tune_elastic_net(self, features: FloatArray, labels: IntArray, stream_prefix: str) -> TunedClassifier:
        """Select alpha and the penalty by cross-validation. Ties resolve to the sparser model."""
        subtypes, classes = np.unique(labels, return_inverse=True)
        paths = map_tasks(lambda alpha: fit_elastic_net_path(features, classes, alpha), self.params.alpha)
        folds = self._draw_tuning_folds(classes, stream_prefix)
        predictions = predict_held_out_classes(features, classes, folds, paths)
        path_errors = [
            pd.DataFrame({"alpha": path.alpha, "penalty": path.penalties, "error": (predicted != classes).mean(axis=1)})
            for path, predicted in zip(paths, predictions, strict=True)
        ]
        cv_errors = pd.concat(path_errors, ignore_index=True)
        best_index = np.lexsort((-cv_errors.penalty, -cv_errors.alpha, cv_errors.error))[0]
        coefficients = np.concatenate([path.coefficients for path in paths])[[best_index]]
        model = ElasticNetPath(cv_errors.alpha[best_index], cv_errors.penalty.to_numpy()[[best_index]], coefficients)
        return TunedClassifier(subtypes, model, cv_errors.assign(chosen=cv_errors.index == best_index))

    def _tune_and_predict(
        self, train_features: FloatArray, train_labels: IntArray, test_features: FloatArray, stream_prefix: str
    ) -> IntArray:
        return self._tune_elastic_net(train_features, train_labels, stream_prefix).predict_subtypes(test_features)

    def _draw_tuning_folds(self, labels: IntArray, stream_prefix: str) -> IntArray:
        if not self.params.folds:
            return np.arange(len(labels))  # leave-one-out
        return self.random_streams.draw_folds(f"{stream_prefix} folds", len(labels), self.params.folds, labels)
