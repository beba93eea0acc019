"""Expectation-maximization for a mixture of two Gaussians."""

import math

import numpy as np

from methylhouse.analyses.framework.arrays import FloatArray, compile_kernel

_RELATIVE_TOLERANCE = 1.4901161193847656e-08  # the square root of double-precision epsilon
_SQRT_TWO_PI = math.sqrt(2 * math.pi)


@compile_kernel
def fit_mixture(values: FloatArray, initial_cutoff: float, min_sd: float, max_iterations: int) -> tuple[float, ...]:
    """Fit two Gaussians, with the convergence criterion of the R package nor1mix, which the paper used.

    Args:
        values: The observations, without NaN.
        initial_cutoff: Observations above it start in the second component.
        min_sd: The lower bound of each standard deviation.
        max_iterations: The maximum number of iterations.

    Returns:
        mean1, sd1, mean2, sd2, weight2 and the log-likelihood, where mean1 <= mean2.
    """
    count = len(values)
    posterior = np.empty(count)  # each observation's probability of belonging to the second component
    for i in range(count):
        posterior[i] = values[i] > initial_cutoff
    likelihood_offset = count * math.log(count * _SQRT_TWO_PI)
    mean1 = sd1 = mean2 = sd2 = weight2 = np.nan
    log_likelihood = -np.inf
    for _ in range(max_iterations):
        # Maximization step.
        size1 = size2 = sum1 = sum2 = squares1 = squares2 = 0.0
        for i in range(count):
            size1 += 1 - posterior[i]
            sum1 += (1 - posterior[i]) * values[i]
            size2 += posterior[i]
            sum2 += posterior[i] * values[i]
        mean1, mean2, weight2 = sum1 / size1, sum2 / size2, size2 / count
        for i in range(count):
            squares1 += (1 - posterior[i]) * (values[i] - mean1) ** 2
            squares2 += posterior[i] * (values[i] - mean2) ** 2
        sd1, sd2 = max(math.sqrt(squares1 / size1), min_sd), max(math.sqrt(squares2 / size2), min_sd)

        # Expectation step.
        peak1, peak2 = size1 / count / sd1 / _SQRT_TWO_PI, weight2 / sd2 / _SQRT_TWO_PI
        rate1, rate2 = -0.5 / sd1**2, -0.5 / sd2**2
        previous_log_likelihood, log_likelihood = log_likelihood, 0.0
        for i in range(count):
            density2 = peak2 * math.exp(rate2 * (values[i] - mean2) ** 2)
            density = max(peak1 * math.exp(rate1 * (values[i] - mean1) ** 2) + density2, 1e-300)
            posterior[i] = density2 / density
            log_likelihood += math.log(density)

        change = abs(log_likelihood - previous_log_likelihood) / (abs(log_likelihood + likelihood_offset) + 1e-7)
        if not change > _RELATIVE_TOLERANCE:  # also true for NaN
            break
    if mean1 > mean2:
        return mean2, sd2, mean1, sd1, 1 - weight2, log_likelihood
    return mean1, sd1, mean2, sd2, weight2, log_likelihood
