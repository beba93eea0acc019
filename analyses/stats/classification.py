"""The performance of a classifier with any number of classes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray, StringArray
from methylhouse.analyses.framework.prediction import NO_CALL
from methylhouse.analyses.stats.survival import Z95

type Labels = StringArray | IntArray


class Proportion(NamedTuple):
    """An estimate with its 95% limits."""

    value: float
    lower: float
    upper: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.lower:.3f} to {self.upper:.3f})"


def estimate_proportion(is_success: BoolArray) -> Proportion:
    """Return the mean of a non-empty mask, with Wilson's interval."""
    value, ratio = float(is_success.mean()), Z95**2 / len(is_success)
    center = (value + ratio / 2) / (1 + ratio)
    half_width = (ratio * value * (1 - value) + ratio**2 / 4) ** 0.5 / (1 + ratio)
    return Proportion(value, max(center - half_width, 0), min(center + half_width, 1))


def estimate_balanced_accuracy(actual: Labels, predicted: Labels) -> Proportion:
    """Return the mean sensitivity of the classes in `actual`. Its limits combine their Wilson limits in quadrature."""
    sensitivities = [estimate_proportion(predicted[actual == label] == label) for label in np.unique(actual)]
    return average_estimates(sensitivities, [1] * len(sensitivities))


def average_estimates(estimates: Sequence[Proportion], weights: Sequence[int]) -> Proportion:
    """Return the weighted mean of independent `estimates`, with their limits combined in quadrature."""
    values, lower, upper = np.array(estimates).T
    below, above = (float(np.linalg.norm((limits - values) * weights)) / sum(weights) for limits in (lower, upper))
    value = float(np.average(values, weights=weights))
    return Proportion(value, value - below, value + above)


def estimate_accuracy_gain(actual: Labels, predicted: Labels, baseline: Labels) -> Proportion:
    """Return the balanced accuracy of `predicted` minus that of `baseline`, with a paired Wald interval."""
    differences = pd.Series((predicted == actual).astype(float) - (baseline == actual)).groupby(actual)
    value = float(differences.mean().mean())
    half_width = Z95 * float(np.linalg.norm(differences.sem().fillna(0))) / differences.ngroups
    return Proportion(value, value - half_width, value + half_width)


def compute_agreement_p(
    actual: Labels, predicted: Labels, basis: FloatArray | None = None, *, variance_factor: float = 1
) -> float:
    """Test whether predictions agree with the classes more than chance does, given covariates.

    The statistic is the covariance of the indicators of `actual` and `predicted`, summed over classes with equal
    weight. Without covariates it is linear in the balanced accuracy, and its variance is that under permutation.

    Args:
        actual: The class of each sample.
        predicted: Its predicted class.
        basis: Orthonormal, centered columns of shape (samples, terms), which are regressed out of both.
        variance_factor: The factor on the null variance, for predictions that are not independent.

    Returns:
        The one-sided p value, from the normal approximation.
    """
    labels, sizes = np.unique(actual, return_counts=True)
    basis = np.empty((len(actual), 0)) if basis is None else basis
    left, right = (actual[:, None] == labels) / sizes, (predicted[:, None] == labels).astype(float)
    left, right = (part - part.mean(axis=0) - basis @ (basis.T @ part) for part in (left, right))
    products = (left * right).sum(axis=1)
    residual_df = max(len(actual) - 1 - basis.shape[1], 1)
    variance = ((left.T @ left) * (right.T @ right)).sum() / residual_df
    if basis.size:
        # Both residuals are large at the same covariate values, which permutation does not allow for.
        variance = max(variance, products.var() * len(actual) ** 2 / residual_df)
    return float(ndtr(-products.sum() / np.sqrt(variance_factor * variance))) if variance > 1e-18 else 1.0


def evaluate_calls(
    actual: Labels, best: Labels, is_called: BoolArray
) -> tuple[dict[str, Proportion], dict[str, pd.DataFrame]]:
    """Compare a classifier's output with the recorded classes.

    Accuracies are those of `best` in all samples, so that rejecting difficult samples does not raise them.

    Args:
        actual: The recorded class of each sample.
        best: The class that fits it best.
        is_called: Whether the classifier calls that class.

    Returns:
        The overall metrics by name, and the tables of `CLASS_TABLES`.
    """
    is_correct = best == actual
    metrics = {
        "accuracy": estimate_proportion(is_correct),
        "balanced_accuracy": estimate_balanced_accuracy(actual, best),
        "call_rate": estimate_proportion(is_called),
    }
    if is_called.any():
        metrics["called_accuracy"] = estimate_proportion(is_correct[is_called])
    rows: list[dict[str, Any]] = []
    for label in np.unique(actual):
        outcomes = {
            "sensitivity": is_correct[actual == label],
            "specificity": best[actual != label] != label,
            "precision": is_correct[best == label],
            "call_rate": is_called[actual == label],
        }
        rows += [
            {"label": label, "metric": name, "n": len(mask), **estimate_proportion(mask)._asdict()}
            for name, mask in outcomes.items()
            if len(mask)
        ]
    return metrics, {"confusion": count_confusions(actual, best, is_called), "class_metrics": pd.DataFrame(rows)}


def count_confusions(actual: Labels, best: Labels, is_called: BoolArray) -> pd.DataFrame:
    """Return the table `confusion`. The parameters are those of `evaluate_calls`."""
    pairs = pd.DataFrame({"actual": actual, "predicted": np.where(is_called, best, NO_CALL)})
    return pairs.value_counts().sort_index().reset_index(name="n")


def list_metric_rows(metrics: dict[str, Proportion], model: str, part: str) -> list[dict[str, Any]]:
    """Convert estimates by name to rows of `Result.metrics`."""
    return [{"model": model, "part": part, "metric": name, **value._asdict()} for name, value in metrics.items()]
