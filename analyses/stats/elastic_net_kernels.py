"""Compiled coordinate descent for the multinomial elastic net.

`x` has shape (features + 1, padded samples). Its last row is the unpenalized intercept's: 1 for a sample and 0 for
padding. `y` is -1 for padding. Coefficients have one row per class, or a single row for class 0 against class 1.
"""

import numpy as np

from methylhouse.analyses.framework.arrays import FloatArray, IntArray, compile_kernel

_SCREENING_RATIO = 0.9  # features whose last |gradient| exceeds this fraction of the L1 penalty are optimized first
_MAX_NEWTON_ITERATIONS = 500
_MAX_SWEEPS = 1000
_FLOAT32_ONE = np.float32(1)


@compile_kernel
def solve_path(
    x: FloatArray,
    y: IntArray,
    path: FloatArray,
    l1_penalties: FloatArray,
    l2_penalties: FloatArray,
    tolerance: float,
    null_loss: float,
) -> int:
    """Fit each penalty, warm-started by linear extrapolation from the two preceding solutions.

    Args:
        x: The standardized features and the intercept row.
        y: The class index of each sample.
        path: Zero-initialized output of shape (penalties, coefficient rows, features + 1).
        l1_penalties: The weight of sum(|b|) at each step.
        l2_penalties: The weight of sum(b^2) / 2 at each step.
        tolerance: The convergence bound on curvature * change^2 of a coordinate update.
        null_loss: The mean log loss of the intercept-only model, for glmnet's early stopping. 0 disables it.

    Returns:
        The number of penalties fitted.
    """
    step_count, row_count, term_count = path.shape
    eta, log_odds = np.zeros((row_count, len(y)), np.float32), np.empty(len(y), np.float32)
    gradients = np.zeros((row_count, term_count))
    deviance_ratio, sample_weight = 0.0, _compute_sample_weight(x)
    for step in range(step_count):
        coefficients = path[step]
        for c in range(row_count if step else 0):
            for i in range(len(y)):
                eta[c, i] = 0
            for j in range(term_count):
                previous = path[step - 1, c, j]
                extrapolated = 2 * previous - path[max(step - 2, 0), c, j]
                if extrapolated * previous > 0 or j == term_count - 1:
                    coefficients[c, j] = extrapolated
                    for i in range(len(y)):
                        eta[c, i] += np.float32(extrapolated) * x[j, i]
        _minimize_objective(x, y, coefficients, eta, gradients, l1_penalties[step], l2_penalties[step], tolerance)
        if null_loss > 0:
            previous_ratio, deviance_ratio = deviance_ratio, 1.0
            for c in range(max(row_count, 2)):
                _compute_log_odds(eta, c, log_odds)
                for i in range(len(y)):
                    deviance_ratio -= _compute_softplus(-log_odds[i]) / null_loss * sample_weight if y[i] == c else 0.0
            if step >= 4 and (deviance_ratio > 0.999 or deviance_ratio - previous_ratio < 1e-5):
                return step + 1
    return int(step_count)


@compile_kernel
def _minimize_objective(
    x: FloatArray,
    y: IntArray,
    coefficients: FloatArray,
    eta: FloatArray,
    gradients: FloatArray,
    l1: float,
    l2: float,
    tolerance: float,
) -> None:
    """Minimize mean log loss + l1 * sum(|b|) + l2 * sum(b^2) / 2, updating `coefficients` and `eta` in place.

    Each class in turn takes a proximal Newton step. Screened-out features are checked only near convergence.
    """
    term_count, sample_count = x.shape
    log_odds, eta_change = np.empty(sample_count, np.float32), np.empty(sample_count, np.float32)
    weight, residual = np.empty(sample_count, np.float32), np.empty(sample_count, np.float32)
    previous = np.empty(term_count)
    sample_weight, min_gradient = np.float32(_compute_sample_weight(x)), _SCREENING_RATIO * l1
    for _ in range(_MAX_NEWTON_ITERATIONS):
        max_update = 0.0
        for c in range(len(coefficients)):
            _compute_log_odds(eta, c, log_odds)
            # `eta_change` is scratch space for the exponentials, then the initial residuals.
            for i in range(sample_count):
                eta_change[i] = np.exp(-log_odds[i])
            for i in range(sample_count):  # separate from the `exp` loop, so that it vectorizes
                p = _FLOAT32_ONE / (_FLOAT32_ONE + eta_change[i])
                weight[i] = max(p * (_FLOAT32_ONE - p), np.float32(1e-6)) * sample_weight * x[term_count - 1, i]
                eta_change[i] = residual[i] = (np.float32(y[i] == c) - p) * sample_weight * x[term_count - 1, i]
            for j in range(term_count):
                previous[j] = coefficients[c, j]
            update = _solve_weighted_least_squares(
                x, weight, residual, coefficients[c], gradients[c], min_gradient, l1, l2, tolerance
            )
            max_update = max(max_update, update)
            large_change_count = 0
            for i in range(sample_count):
                eta_change[i] = (eta_change[i] - residual[i]) / (weight[i] + np.float32(1e-30))
                large_change_count += abs(eta_change[i]) > _FLOAT32_ONE
            step_size = 1.0
            if large_change_count:  # the quadratic approximation may be inaccurate, so backtrack
                while step_size > 1e-6 and tolerance < _compute_objective_change(
                    log_odds, eta_change, y, c, previous, coefficients[c], step_size, l1, l2, _compute_sample_weight(x)
                ):
                    step_size /= 2
                for j in range(term_count):
                    coefficients[c, j] = previous[j] + step_size * (coefficients[c, j] - previous[j])
            for i in range(sample_count):
                eta[c, i] += np.float32(step_size) * eta_change[i]
        if len(coefficients) > 1:
            _recenter_coefficients(coefficients, l1, l2)
        if min_gradient < 0 and max_update < tolerance:
            break
        min_gradient = -1.0 if max_update < 100 * tolerance else _SCREENING_RATIO * l1


@compile_kernel
def _solve_weighted_least_squares(
    x: FloatArray,
    weight: FloatArray,
    residual: FloatArray,
    coefficients: FloatArray,
    gradients: FloatArray,
    min_gradient: float,
    l1: float,
    l2: float,
    tolerance: float,
) -> float:
    """Solve one class's penalized weighted least squares in place, by coordinate descent.

    A zero coefficient can become nonzero only in the first sweep, and only if its entry in `gradients` exceeds
    `min_gradient`. Features are implicitly centered on their weighted means, which decouples them from the intercept.

    Returns:
        The maximum curvature * change^2 of the first sweep.
    """
    term_count, sample_count = x.shape
    weight_sum = residual_sum = np.float32(0)
    for i in range(sample_count):
        weight_sum += weight[i]
        residual_sum += residual[i]
    coefficients[-1] += residual_sum / weight_sum
    for i in range(sample_count):
        residual[i] -= residual_sum / weight_sum * weight[i]
    first_sweep_update = float(residual_sum * residual_sum / weight_sum)
    mean, curvature = np.empty(term_count, np.float32), np.zeros(term_count)
    for sweep in range(_MAX_SWEEPS):
        max_update = 0.0
        for j in range(term_count - 1):
            if coefficients[j] == 0 and (sweep > 0 or gradients[j] <= min_gradient):
                continue
            gradient = np.float32(0)
            for i in range(sample_count):
                gradient += x[j, i] * residual[i]
            gradients[j] = abs(gradient)
            if coefficients[j] == 0 and abs(gradient) <= l1:
                continue
            if curvature[j] == 0:
                linear_sum = square_sum = np.float32(0)
                for i in range(sample_count):
                    linear_sum += weight[i] * x[j, i]
                    square_sum += weight[i] * x[j, i] * x[j, i]
                mean[j] = linear_sum / weight_sum
                curvature[j] = max(square_sum - linear_sum * mean[j], 1e-5 * square_sum) + 1e-30
            partial_gradient = gradient + curvature[j] * coefficients[j]
            updated = (partial_gradient - min(max(partial_gradient, -l1), l1)) / (curvature[j] + l2)  # soft threshold
            change, center = np.float32(updated - coefficients[j]), mean[j]
            coefficients[j] = updated
            coefficients[-1] -= change * center
            for i in range(sample_count):
                residual[i] -= change * weight[i] * (x[j, i] - center)
            max_update = max(max_update, curvature[j] * change * change)
        if sweep == 0:
            first_sweep_update = max(first_sweep_update, max_update)
        if max_update < tolerance:
            break
    return first_sweep_update


@compile_kernel
def _recenter_coefficients(coefficients: FloatArray, l1: float, l2: float) -> None:
    """Shift each feature's coefficients by the constant that minimizes the penalty. The likelihood is invariant."""
    class_count, term_count = coefficients.shape
    for j in range(term_count - 1):
        total = l1_norm = 0.0
        for c in range(class_count):
            total += coefficients[c, j]
            l1_norm += abs(coefficients[c, j])
        if l1_norm == 0:
            continue
        best_shift, min_penalty = 0.0, np.inf
        # The minimum is at a coefficient, or at a stationary point of the penalty between two coefficients.
        for candidate in range(-1, 2 * class_count + 1 if l2 > 0 else class_count):
            if candidate < 0:
                shift = 0.0
            elif candidate < class_count:
                shift = coefficients[candidate, j]
            else:
                shift = (total + l1 / l2 * (2 * candidate - 3 * class_count)) / class_count
            penalty = 0.0
            for c in range(class_count):
                penalty += l1 * abs(coefficients[c, j] - shift) + l2 / 2 * (coefficients[c, j] - shift) ** 2
            if penalty < min_penalty * (1 - 1e-12):
                best_shift, min_penalty = shift, penalty
        for c in range(class_count):
            coefficients[c, j] -= best_shift


@compile_kernel
def _compute_objective_change(
    log_odds: FloatArray,
    eta_change: FloatArray,
    y: IntArray,
    class_index: int,
    old: FloatArray,
    new: FloatArray,
    step_size: float,
    l1: float,
    l2: float,
    sample_weight: float,
) -> float:
    """Return the change in the objective when one class moves from `old` to `old + step_size * (new - old)`."""
    change = 0.0
    for i in range(len(log_odds)):
        sign = -1.0 if y[i] == class_index else 1.0
        change += sample_weight * (
            _compute_softplus(sign * (log_odds[i] + step_size * eta_change[i])) - _compute_softplus(sign * log_odds[i])
        )
    for j in range(len(old) - 1):
        candidate = old[j] + step_size * (new[j] - old[j])
        change += l1 * (abs(candidate) - abs(old[j])) + l2 / 2 * (candidate * candidate - old[j] * old[j])
    return change


@compile_kernel
def _compute_log_odds(eta: FloatArray, class_index: int, log_odds: FloatArray) -> None:
    """Write the log odds of `class_index` against all other classes to `log_odds`, from the linear predictors."""
    row_count, sample_count = eta.shape
    if row_count == 1:
        for i in range(sample_count):
            log_odds[i] = -eta[0, i] if class_index else eta[0, i]
        return
    for i in range(sample_count):
        max_eta, exp_sum = np.float32(-np.inf), np.float32(0)
        for c in range(row_count):
            if c != class_index:
                max_eta = max(max_eta, eta[c, i])
        for c in range(row_count):
            if c != class_index:
                exp_sum += np.exp(eta[c, i] - max_eta)
        log_odds[i] = eta[class_index, i] - max_eta - np.log(exp_sum)


@compile_kernel
def _compute_softplus(z: float) -> float:
    """Return log(1 + exp(z)) without overflow."""
    return float(max(z, 0.0) + np.log(1 + np.exp(-abs(z))))


@compile_kernel
def _compute_sample_weight(x: FloatArray) -> float:
    """Return the reciprocal of the number of samples, excluding padding."""
    return float(1 / np.sum(x[-1]))
