"""A cross-validated support vector classifier with a sigmoid kernel, fitted with libsvm's algorithm.

The kernel matrix of each training set is computed once, and shared by all outcomes and permutations.
"""

from functools import partial

import numpy as np

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.analyses.framework.tasks import map_tasks
from methylhouse.analyses.stats.svm_kernels import solve_dual

_MAX_TASKS = 20


def predict_held_out_decisions(x: FloatArray, labels: BoolArray, folds: IntArray) -> FloatArray:
    """Cross-validate one classifier per row of `labels`.

    Features are standardized on each training set. Gamma is 1 / features, and the cost of a class is the reciprocal of
    its training frequency.

    Args:
        x: Shape (samples, features), without missing values.
        labels: Shape (outcomes, samples).
        folds: The fold index of each sample.

    Returns:
        Out-of-fold decision values of shape (outcomes, samples). A positive value predicts True.
    """
    fold_ids = np.unique(folds)
    fold_batches = np.array_split(fold_ids, min(_MAX_TASKS, len(fold_ids)))
    return np.asarray(np.sum(map_tasks(partial(_predict_fold_batch, x, labels, folds), fold_batches), axis=0))


def _predict_fold_batch(x: FloatArray, labels: BoolArray, folds: IntArray, fold_ids: IntArray) -> FloatArray:
    """Return the decision values of the samples in `fold_ids`, and 0 for all other samples."""
    decisions = np.zeros(labels.shape)
    for fold in fold_ids:
        is_held_out = folds == fold
        decisions[:, is_held_out] = predict_fold_decisions(x, labels, is_held_out)
    return decisions


def predict_fold_decisions(x: FloatArray, labels: BoolArray, is_held_out: BoolArray) -> FloatArray:
    """Fit one classifier per row of `labels` without the held-out samples, and score those samples.

    Args:
        x: Shape (samples, features), without missing values.
        labels: Shape (outcomes, samples).
        is_held_out: The mask of the fold.

    Returns:
        Decision values of shape (outcomes, held-out samples); 0 for an outcome with only one training class.
    """
    training_kernel, test_kernel = compute_sigmoid_kernels(x[~is_held_out], x[is_held_out])
    decisions = np.zeros((len(labels), len(test_kernel)))
    for index, is_positive in enumerate(labels[:, ~is_held_out]):
        # The sigmoid kernel makes the problem non-convex, so the solution depends on the label coding. As in libsvm,
        # the class of the first sample is coded +1.
        in_first_class = is_positive == is_positive[0]
        frequency = in_first_class.mean()
        if frequency < 1:
            costs = 1 / np.where(in_first_class, frequency, 1 - frequency)
            dual_coefficients, intercept = solve_dual(training_kernel, 2.0 * in_first_class - 1, costs)
            decisions[index] = (test_kernel @ dual_coefficients + intercept) * (1 if is_positive[0] else -1)
    return decisions


def compute_sigmoid_kernels(training_x: FloatArray, test_x: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Compute tanh(u @ v / features) between samples, standardized by the training means and standard deviations.

    Args:
        training_x: Shape (training samples, features).
        test_x: Shape (test samples, features).

    Returns:
        The float32 kernel matrix of the training samples, and the matrix of shape (test samples, training samples).
    """
    mean, sd = training_x.mean(axis=0), training_x.std(axis=0, ddof=1)
    scale = np.where(sd > 1e-12, sd, np.inf) * np.sqrt(training_x.shape[1])
    standardized = ((training_x - mean) / scale).astype(np.float32)
    training_kernel = standardized @ standardized.T.copy()
    np.tanh(training_kernel, out=training_kernel)
    return training_kernel, np.tanh((test_x - mean) / scale @ standardized.T)
