"""A fitted classifier: logistic weights, the geometry of its classes, and their conversion to and from rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from methylhouse.analyses.framework.arrays import FloatArray, IntArray, StringArray

# The pooled covariance counts as this many samples in the covariance of a class.
_POOLED_SAMPLE_COUNT = 10
_RELATIVE_RIDGE = 1e-4


class Distances(NamedTuple):
    """How far samples lie from the classes.

    Attributes:
        mahalanobis: Shape (samples, classes). Squared distances of the projections onto the centroids.
        residual: Shape (samples,). The mean square of the measured features that the centroids do not explain.
    """

    mahalanobis: FloatArray
    residual: FloatArray


@dataclass(frozen=True)
class ClassGeometry:
    """The location and spread of each class.

    Attributes:
        mean: The training mean of each feature.
        scale: The divisor that standardizes each feature.
        centroids: Shape (classes, features), standardized. Zero for a class without training samples.
        precisions: Shape (classes, classes, classes). For each class, the inverse covariance of the projections.
    """

    mean: FloatArray
    scale: FloatArray
    centroids: FloatArray
    precisions: FloatArray

    @classmethod
    def from_samples(cls, values: FloatArray, codes: IntArray, class_count: int, sd_floor: float) -> ClassGeometry:
        """Estimate it from `values` of shape (samples, features), with NaN where missing, and each sample's class."""
        mean = np.nanmean(values, axis=0)
        scale = np.sqrt(np.nanvar(values, axis=0) + sd_floor**2)
        z_scores = np.nan_to_num((values - mean) / scale)
        indicators = np.eye(class_count, dtype=np.float32)[codes].T
        centroids = (indicators @ z_scores / np.maximum(indicators @ ~np.isnan(values), 1)).astype(float)
        deviations = z_scores @ centroids.T - (centroids @ centroids.T)[codes]
        pooled = deviations.T @ deviations / len(codes)
        pooled += max(_RELATIVE_RIDGE * np.trace(pooled) / class_count, 1e-9) * np.eye(class_count)
        covariances = [
            (members.T @ members + _POOLED_SAMPLE_COUNT * pooled) / (len(members) + _POOLED_SAMPLE_COUNT)
            for members in (deviations[codes == code] for code in range(class_count))
        ]
        return cls(mean, scale, centroids, np.linalg.inv(covariances))

    def measure_samples(self, values: FloatArray) -> tuple[FloatArray, Distances]:
        """Standardize and complete `values` of shape (samples, features), and measure their distances.

        A missing value is taken from the least-squares fit of the sample's measured features on the centroids. The
        training mean would pull a sample from a sparser platform away from its class.
        """
        is_missing = np.isnan(values)
        z_scores = np.nan_to_num((values.astype(float) - self.mean) / self.scale)
        gram = self.centroids @ self.centroids.T
        regularized = gram + max(_RELATIVE_RIDGE * np.trace(gram) / len(gram), 1e-9) * np.eye(len(gram))
        products = z_scores @ self.centroids.T
        coefficients = np.linalg.solve(regularized, products.T).T
        for index in np.flatnonzero(is_missing.any(axis=1)):
            absent = self.centroids[:, is_missing[index]]
            coefficients[index] = np.linalg.solve(regularized - absent @ absent.T, products[index])
        fitted = coefficients @ self.centroids
        z_scores[is_missing] = fitted[is_missing]
        residual = ((z_scores - fitted) ** 2).sum(axis=1) / np.maximum((~is_missing).sum(axis=1), 1)
        deviations = z_scores @ self.centroids.T - gram[:, None, :]
        return z_scores, Distances(((deviations @ self.precisions) * deviations).sum(axis=2).T, residual)


class Calls(NamedTuple):
    """A classifier's output.

    Attributes:
        best: Shape (samples,). The class with the highest logit, which weights all classes equally.
        probabilities: Shape (samples, classes), calibrated for the class frequencies of training.
        novelty: Shape (samples,). The distance from `best` as a multiple of its limit; above 1 there is no call.
    """

    best: IntArray
    probabilities: FloatArray
    novelty: FloatArray


@dataclass(frozen=True, kw_only=True)
class Classifier:
    """A calibrated multinomial logistic model with a rejection rule.

    Attributes:
        features: The feature names, by rank.
        geometry: The standardization and the classes' centroids.
        weights: Shape (classes, features).
        intercepts: Shape (classes,). Negative infinity for a class without training samples.
        class_sizes: The number of training samples of each class.
        inverse_temperature: The factor on the logits.
        distance_limits: The largest `Distances.mahalanobis` that gets a call, for each class.
        residual_limit: The largest `Distances.residual` that gets a call.
    """

    features: StringArray
    geometry: ClassGeometry
    weights: FloatArray
    intercepts: FloatArray
    class_sizes: IntArray
    inverse_temperature: float
    distance_limits: FloatArray
    residual_limit: float

    def predict_classes(self, values: FloatArray) -> Calls:
        """Classify `values` of shape (samples, features), with NaN for a missing value or an absent feature."""
        z_scores, distances = self.geometry.measure_samples(values)
        logits = z_scores @ self.weights.T + self.intercepts
        best = logits.argmax(axis=1)
        log_priors = np.log(np.maximum(self.class_sizes, 1))
        novelty = np.maximum(
            distances.mahalanobis[np.arange(len(best)), best] / self.distance_limits[best],
            distances.residual / self.residual_limit,
        )
        return Calls(best, softmax(self.inverse_temperature * logits + log_priors, axis=1), novelty)

    def to_tables(self, labels: StringArray) -> dict[str, pd.DataFrame]:
        """Return the result tables that store the model, whose classes are named `labels`, in sorted order."""
        geometry, ranks = self.geometry, np.arange(len(self.features)) + 1
        weight_index = pd.MultiIndex.from_product([labels, self.features], names=["label", "feature"])
        precision_index = pd.MultiIndex.from_product([labels] * 3, names=["label", "row_label", "column_label"])
        return {
            "features": pd.DataFrame(
                {"feature": self.features, "rank": ranks, "mean": geometry.mean, "scale": geometry.scale}
            ),
            "weights": weight_index.to_frame(index=False).assign(
                weight=self.weights.ravel(), centroid=geometry.centroids.ravel()
            ),
            "classes": pd.DataFrame({"label": labels, "n": self.class_sizes}).assign(
                intercept=self.intercepts, distance_limit=self.distance_limits
            ),
            "precisions": precision_index.to_frame(index=False).assign(value=geometry.precisions.ravel()),
            "model": pd.DataFrame(
                {"inverse_temperature": [self.inverse_temperature], "residual_limit": [self.residual_limit]}
            ),
        }

    @classmethod
    def from_tables(cls, read_table: Callable[[str], pd.DataFrame]) -> tuple[Classifier, StringArray]:
        """Invert `to_tables`, whatever the order of the rows, and return the model with its sorted labels."""
        features, classes = read_table("features").sort_values("rank"), read_table("classes").sort_values("label")
        labels, names = classes.label.to_numpy(object), features.feature.to_numpy(object)
        weights = read_table("weights").pivot(index="label", columns="feature")
        precisions = read_table("precisions").sort_values(["label", "row_label", "column_label"]).value.to_numpy()
        settings = read_table("model").iloc[0]
        geometry = ClassGeometry(
            features["mean"].to_numpy(),
            features.scale.to_numpy(),
            weights["centroid"].loc[labels, names].to_numpy(),
            precisions.reshape((len(labels),) * 3),
        )
        classifier = cls(
            features=names,
            geometry=geometry,
            weights=weights["weight"].loc[labels, names].to_numpy(),
            intercepts=classes.intercept.to_numpy(),
            class_sizes=classes.n.to_numpy(),
            inverse_temperature=settings.inverse_temperature,
            distance_limits=classes.distance_limit.to_numpy(),
            residual_limit=settings.residual_limit,
        )
        return classifier, labels
