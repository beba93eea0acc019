"""ComBat (Johnson, Li and Rabinovic 2007) with parametric priors, for a matrix that is read in blocks.

`summarize_block` reduces a block to sufficient statistics per feature and batch, `estimate_correction` pools those of
all blocks, and `BatchCorrection.adjust_values` then adjusts any block.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray

_TOLERANCE = 1e-4  # the stopping rule of sva, so that both stop at the same iteration
_MAX_ITERATIONS = 200


class BlockSummary(NamedTuple):
    """The least-squares fit of each feature of a block.

    Attributes:
        is_adjustable: Shape (features,). False if the feature is constant in a batch or has no residual variance.
        grand_mean: Shape (features,).
        slopes: The covariate coefficients, of shape (features, covariates).
        counts: The number of measured values, of shape (features, batches).
        offsets: Each batch's mean minus `grand_mean`, of shape (features, batches).
        residual_squares: The residual sums of squares, of shape (features, batches).
    """

    is_adjustable: BoolArray
    grand_mean: FloatArray
    slopes: FloatArray
    counts: FloatArray
    offsets: FloatArray
    residual_squares: FloatArray


@dataclass(frozen=True)
class BatchCorrection:
    """The estimated ComBat model.

    Attributes:
        grand_mean: Shape (features,), preserved.
        slopes: Shape (features, covariates), preserved.
        shift: The additive batch effects to remove, of shape (features, batches).
        scale: The multiplicative batch effects to remove, of shape (features, batches).
    """

    grand_mean: FloatArray
    slopes: FloatArray
    shift: FloatArray
    scale: FloatArray

    def adjust_values(
        self, values: FloatArray, rows: IntArray, batch_codes: IntArray, covariates: FloatArray
    ) -> FloatArray:
        """Return `values` without the batch effects. `rows` are the indexes of its features in this model."""
        preserved = self.grand_mean[rows, None] + self.slopes[rows] @ covariates.T
        shift, scale = self.shift[rows][:, batch_codes], self.scale[rows][:, batch_codes]
        return np.asarray((values - preserved - shift) / scale + preserved)


def summarize_block(values: FloatArray, batch_codes: IntArray, covariates: FloatArray) -> BlockSummary:
    """Regress each row's measured values on the batch and the covariates.

    Args:
        values: Shape (features, samples), with NaN for missing values.
        batch_codes: The 0-based batch of each sample.
        covariates: Shape (samples, covariates).
    """
    batch_columns = [np.flatnonzero(batch_codes == batch) for batch in range(batch_codes.max() + 1)]
    row_count, covariate_count = len(values), covariates.shape[1]
    counts, means, residual_squares = np.zeros((3, row_count, len(batch_columns)))
    covariate_means = np.zeros((row_count, len(batch_columns), covariate_count))
    xtx, xty = np.zeros((row_count, covariate_count, covariate_count)), np.zeros((row_count, covariate_count))
    is_constant = np.zeros(row_count, dtype=bool)
    for batch, columns in enumerate(batch_columns):
        y, x = values[:, columns], covariates[columns]
        is_constant |= np.ptp(y, axis=1) == 0
        is_measured = ~np.isnan(y)
        counts[:, batch] = is_measured.sum(axis=1)
        divisor = np.maximum(counts[:, batch], 1)
        means[:, batch] = y.sum(axis=1, where=is_measured) / divisor
        center = covariate_means[:, batch] = is_measured @ x / divisor[:, None]
        xty += np.where(is_measured, y - means[:, [batch]], 0) @ x
        xtx += (is_measured @ (x[:, :, None] * x[:, None, :]).reshape(len(x), -1)).reshape(xtx.shape)
        xtx -= counts[:, batch, None, None] * center[:, :, None] * center[:, None, :]
    # A negligible ridge penalty: missing values can leave a covariate without within-batch variation in some row.
    ridge = 1e-11 * np.diag(np.square(covariates).sum(axis=0))
    slopes = np.linalg.solve(xtx + ridge, xty[:, :, None])[:, :, 0]
    means -= np.einsum("rbc,rc->rb", covariate_means, slopes)
    for batch, columns in enumerate(batch_columns):
        residuals = values[:, columns] - slopes @ covariates[columns].T - means[:, [batch]]
        residual_squares[:, batch] = np.nansum(residuals**2, axis=1)
    weights = (counts > 0) * np.bincount(batch_codes)
    grand_mean = (means * weights).sum(axis=1) / np.maximum(weights.sum(axis=1), 1)
    return BlockSummary(
        is_adjustable=~is_constant & (residual_squares.sum(axis=1) > 1e-12),
        grand_mean=grand_mean,
        slopes=slopes,
        counts=counts.astype(np.float32),
        offsets=(means - grand_mean[:, None]).astype(np.float32),
        residual_squares=residual_squares.astype(np.float32),
    )


def estimate_correction(summaries: Sequence[BlockSummary], batch_sizes: IntArray) -> BatchCorrection:
    """Compute the empirical Bayes estimates of the batch effects. A feature that is not adjustable is left unchanged.

    Args:
        summaries: The summary of every block, in order.
        batch_sizes: The number of samples in each batch.
    """
    grand_mean = np.concatenate([summary.grand_mean for summary in summaries])
    slopes = np.concatenate([summary.slopes for summary in summaries])
    rows = np.flatnonzero(np.concatenate([summary.is_adjustable for summary in summaries]))
    total_counts = np.concatenate([summary.counts.sum(axis=1, dtype=float) for summary in summaries])[rows]
    total_squares = np.concatenate([summary.residual_squares.sum(axis=1, dtype=float) for summary in summaries])[rows]
    # sva divides by n for a complete matrix, and by n - 1 if any value is missing.
    pooled_sd = np.sqrt(total_squares / (total_counts - np.any(total_counts < batch_sizes.sum())))
    shift = np.zeros((len(grand_mean), len(batch_sizes)), dtype=np.float32)
    scale = np.ones_like(shift)
    for batch in range(len(batch_sizes)):
        statistics = [
            np.stack([summary.counts[:, batch], summary.offsets[:, batch], summary.residual_squares[:, batch]])
            for summary in summaries
        ]
        counts, offsets, squares = np.concatenate(statistics, axis=1, dtype=float)[:, rows]
        is_measured = counts > 0
        mean, variance = _estimate_posterior(
            counts[is_measured], (offsets / pooled_sd)[is_measured], (squares / pooled_sd**2)[is_measured]
        )
        shift[rows[is_measured], batch] = mean * pooled_sd[is_measured]
        scale[rows[is_measured], batch] = np.sqrt(variance)
    return BatchCorrection(grand_mean, slopes, shift, scale)


def _estimate_posterior(counts: FloatArray, means: FloatArray, squares: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return one batch's mean and variance per feature, under moment-matched normal and inverse gamma priors."""
    sample_variances = (squares / np.maximum(counts - 1, 1))[counts > 1]
    if len(sample_variances) < 2 or not np.ptp(sample_variances):
        return means, np.ones(len(counts))
    prior_mean, prior_variance = means.mean(), means.var(ddof=1)
    prior_shape = 2 + sample_variances.mean() ** 2 / sample_variances.var(ddof=1)
    prior_rate = sample_variances.mean() * (prior_shape - 1)
    shift, variance = means, np.where(counts > 1, squares / np.maximum(counts - 1, 1), sample_variances.mean())
    with np.errstate(divide="ignore", invalid="ignore"):
        for _ in range(_MAX_ITERATIONS):
            new_shift = (prior_variance * counts * means + variance * prior_mean) / (prior_variance * counts + variance)
            new_squares = squares + counts * (means - new_shift) ** 2
            new_variance = (new_squares / 2 + prior_rate) / (counts / 2 + prior_shape - 1)
            change = np.fmax(np.abs(new_shift - shift) / shift, np.abs(new_variance - variance) / variance)
            shift, variance = new_shift, new_variance
            if not (change > _TOLERANCE).any():
                break
    return shift, variance
