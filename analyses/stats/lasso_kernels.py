"""The compiled kernel of the LASSO."""

from methylhouse.analyses.framework.arrays import FloatArray, compile_kernel

SWEEP_TOLERANCE = 1e-10


@compile_kernel
def run_coordinate_descent(
    hessian: FloatArray, gradient: FloatArray, coefficients: FloatArray, penalty: float, max_sweeps: int
) -> float:
    """Minimize an L1-penalized quadratic by cyclic coordinate descent.

    Args:
        hessian: Shape (terms, terms), positive definite.
        gradient: The negative gradient of the quadratic at `coefficients`. Updated in place.
        coefficients: The starting point. Updated in place.
        penalty: The weight of sum(abs(coefficients)).
        max_sweeps: The maximum number of passes over the terms.

    Returns:
        The maximum absolute change in the last sweep. It is below `SWEEP_TOLERANCE` at convergence.
    """
    max_change = 0.0
    for _ in range(max_sweeps):
        max_change = 0.0
        for j in range(len(coefficients)):
            partial_gradient = gradient[j] + hessian[j, j] * coefficients[j]
            soft_thresholded = max(partial_gradient - penalty, 0.0) + min(partial_gradient + penalty, 0.0)
            change = soft_thresholded / hessian[j, j] - coefficients[j]
            if change != 0:
                coefficients[j] += change
                max_change = max(max_change, abs(change))
                for k in range(len(coefficients)):
                    gradient[k] -= change * hessian[j, k]
        if max_change < SWEEP_TOLERANCE:
            break
    return max_change
