"""The compiled kernel of the Cox screen. Features are the last axis, so that each inner loop vectorizes across them."""

import numpy as np

from methylhouse.analyses.framework.arrays import FloatArray, IntArray, compile_kernel


@compile_kernel
def accumulate_derivatives(
    x: FloatArray,
    covariates: FloatArray,
    coefficients: FloatArray,
    remaining_ties: IntArray,
    strata: IntArray,
    gradient: FloatArray,
    information: FloatArray,
) -> None:
    """Add the derivatives of each feature's log partial likelihood, with Efron ties, to the output arrays.

    Args:
        x: Shape (patients, features), sorted by stratum, then by descending follow-up, events last within a day.
        covariates: Shape (patients, terms - 1), in the same order.
        coefficients: Shape (terms, features). Term 0 is the feature, and the others are the covariates.
        remaining_ties: 0 for a censored patient. Over the events of one day it counts down to 1.
        strata: The stratum of each patient. A risk set holds patients of one stratum.
        gradient: Output of shape (terms, features).
        information: Output of shape (terms, terms, features). Only the lower triangle is written.
    """
    term_count, feature_count = coefficients.shape
    # Weighted sums over the risk set. Row 0 sums the weights. Then each term has one row for its values, followed by
    # one row for its product with each term up to and including itself.
    sums = np.zeros((1 + term_count + term_count * (term_count + 1) // 2, feature_count))
    sums_before_tie, mean = np.zeros(sums.shape), np.zeros((term_count, feature_count))
    weight, offset, inverse_weight_sum = np.zeros(feature_count), np.zeros(feature_count), np.zeros(feature_count)
    weight_sum, value_sum, square_sum, feature_coefficient = sums[0], sums[1], sums[2], coefficients[0]
    tie_size = 0
    for patient in range(len(x)):
        values = x[patient]
        if patient and strata[patient] != strata[patient - 1]:
            for row in range(len(sums)):
                for k in range(feature_count):
                    sums[row, k] = 0.0
        if tie_size == 0 and remaining_ties[patient] > 1:
            for row in range(len(sums)):
                for k in range(feature_count):
                    sums_before_tie[row, k] = sums[row, k]
        for i in range(1, term_count):
            # `carry` is 0 for the first covariate, which resets `offset` without a separate loop.
            covariate, carry = covariates[patient, i - 1], min(i - 1, 1)
            for k in range(feature_count):
                offset[k] = carry * offset[k] + covariate * coefficients[i, k]
        for k in range(feature_count):
            # exp(eta) is the Taylor series of exp(eta / 256), squared 8 times: a call to `exp` would not vectorize.
            t = min(max(values[k] * feature_coefficient[k] + offset[k], -100.0), 100.0) * (1 / 256)
            square = t * t
            high_order = 1 / 24 + t * (1 / 120) + square * (1 / 720 + t * (1 / 5040) + square * (1 / 40320))
            exponential = 1 + t + square * (1 / 2 + t * (1 / 6)) + square * square * high_order
            for _ in range(8):
                exponential *= exponential
            weight[k] = exponential
        for k in range(feature_count):
            weight_sum[k] += weight[k]
            value_sum[k] += weight[k] * values[k]
            square_sum[k] += weight[k] * values[k] * values[k]
        row = 3
        for i in range(1, term_count):
            covariate = covariates[patient, i - 1]
            for k in range(feature_count):
                sums[row, k] += weight[k] * covariate
            for k in range(feature_count):
                sums[row + 1, k] += weight[k] * covariate * values[k]
            for j in range(i):
                product = covariate * covariates[patient, j]
                for k in range(feature_count):
                    sums[row + 2 + j, k] += weight[k] * product
            row += i + 2
        if remaining_ties[patient] == 0:
            continue

        tie_size += 1
        for k in range(feature_count):
            gradient[0, k] += values[k]
        for i in range(1, term_count):
            covariate = covariates[patient, i - 1]
            for k in range(feature_count):
                gradient[i, k] += covariate
        if remaining_ties[patient] > 1:
            continue

        # Efron's risk sets interpolate between the sums with and without the tied events.
        for event in range(tie_size):
            removed, retained = event / tie_size, 1 - event / tie_size
            for k in range(feature_count):
                inverse_weight_sum[k] = 1 / (retained * weight_sum[k] + removed * sums_before_tie[0, k])
            row = 1
            for i in range(term_count):
                for k in range(feature_count):
                    mean[i, k] = (retained * sums[row, k] + removed * sums_before_tie[row, k]) * inverse_weight_sum[k]
                    gradient[i, k] -= mean[i, k]
                for j in range(i + 1):
                    row += 1
                    for k in range(feature_count):
                        moment = (retained * sums[row, k] + removed * sums_before_tie[row, k]) * inverse_weight_sum[k]
                        information[i, j, k] += moment - mean[i, k] * mean[j, k]
                row += 1
        tie_size = 0
