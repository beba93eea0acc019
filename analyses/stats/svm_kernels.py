"""Compiled sequential minimal optimization of the support vector machine's dual (Fan, Chen and Lin 2005)."""

import numpy as np

from methylhouse.analyses.framework.arrays import FloatArray, IntArray, compile_kernel

_KKT_TOLERANCE = 1e-3
_MAX_ITERATIONS_PER_SAMPLE = 1000
_MAGNITUDE_MASK = 2**63 - 1  # all bits except the sign bit
_MIN_CURVATURE = 1e-12  # replaces a curvature <= 0, which a sigmoid kernel can produce


@compile_kernel
def solve_dual(kernel: FloatArray, signs: FloatArray, costs: FloatArray) -> tuple[FloatArray, float]:
    """Solve the dual problem with second-order working set selection.

    Args:
        kernel: Shape (samples, samples).
        signs: The class of each sample, 1.0 or -1.0.
        costs: The bound on the absolute value of each dual coefficient.

    Returns:
        The signed dual coefficients and the intercept.
    """
    sample_count = len(signs)
    diagonal = np.empty(sample_count)
    coefficients, residual = np.zeros(sample_count), signs.copy()
    upper_bound, lower_bound = np.zeros(sample_count), np.zeros(sample_count)
    # A barrier is infinite where the coefficient is at that bound and 0 elsewhere, which makes the loops branchless.
    upper_barrier, lower_barrier, gain = np.zeros(sample_count), np.zeros(sample_count), np.empty(sample_count)
    for t in range(sample_count):
        diagonal[t] = kernel[t, t]
        if signs[t] > 0:
            upper_bound[t], lower_barrier[t] = costs[t], np.inf
        else:
            lower_bound[t], upper_barrier[t] = -costs[t], np.inf
    gain_bits = gain.view(np.int64)

    for _ in range(_MAX_ITERATIONS_PER_SAMPLE * sample_count):
        for t in range(sample_count):
            gain[t] = residual[t] - upper_barrier[t]
        i = _find_last_argmax(gain_bits)
        max_residual, diagonal_i, kernel_i, violation_count = gain[i], diagonal[i], kernel[i], 0
        for t in range(sample_count):
            violation = max_residual - residual[t] - lower_barrier[t]
            curvature = diagonal_i + diagonal[t] - 2.0 * kernel_i[t]
            gain[t] = (
                violation * violation / (curvature if curvature > 0 else _MIN_CURVATURE) if violation > 0 else -1.0
            )
            violation_count += violation >= _KKT_TOLERANCE
        if not violation_count:
            break
        j = _find_last_argmax(gain_bits)

        curvature = diagonal[i] + diagonal[j] - 2.0 * kernel_i[j]
        slack_i, slack_j = upper_bound[i] - coefficients[i], coefficients[j] - lower_bound[j]
        step = min((max_residual - residual[j]) / (curvature if curvature > 0 else _MIN_CURVATURE), slack_i, slack_j)
        coefficients[i] = upper_bound[i] if step == slack_i else coefficients[i] + step
        coefficients[j] = lower_bound[j] if step == slack_j else coefficients[j] - step
        for t in (i, j):
            upper_barrier[t] = 0.0 if coefficients[t] < upper_bound[t] else np.inf
            lower_barrier[t] = 0.0 if coefficients[t] > lower_bound[t] else np.inf
        kernel_j = kernel[j]
        for t in range(sample_count):
            residual[t] -= step * (np.float64(kernel_i[t]) - kernel_j[t])

    # The intercept is the mean residual of the free support vectors, or else the midpoint of its feasible interval.
    free_sum, free_count, max_residual, min_residual = 0.0, 0, -np.inf, np.inf
    for t in range(sample_count):
        max_residual = max(max_residual, residual[t] - upper_barrier[t])
        min_residual = min(min_residual, residual[t] + lower_barrier[t])
        if upper_barrier[t] == 0 and lower_barrier[t] == 0:
            free_sum, free_count = free_sum + residual[t], free_count + 1
    return coefficients, free_sum / free_count if free_count else (max_residual + min_residual) / 2


@compile_kernel
def _find_last_argmax(float_bits: IntArray) -> int:
    """Return the last index of the maximum of a float64 array viewed as int64. Only integer maxima vectorize."""
    max_key, index = -_MAGNITUDE_MASK, 0
    for t in range(len(float_bits)):
        # Inverting the magnitude bits of a negative float makes integer order equal to float order.
        max_key = max(max_key, float_bits[t] ^ ((float_bits[t] >> 63) & _MAGNITUDE_MASK))
    max_bits = max_key ^ ((max_key >> 63) & _MAGNITUDE_MASK)
    for t in range(len(float_bits)):
        index = max(index, t if float_bits[t] == max_bits else 0)
    return index
