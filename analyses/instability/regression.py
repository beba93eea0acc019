"""Ordinary least squares of each gene's expression on its CpGs, batched over genes."""

import numpy as np
from scipy.special import stdtr

from methylhouse.analyses.framework.arrays import FloatArray, IntArray
from methylhouse.analyses.framework.tasks import map_tasks

_VALUES_PER_TASK = 1_000_000
_COLLINEARITY_TOLERANCE = 1e-13  # the minimum fraction of a CpG's sum of squares left unexplained by preceding CpGs


def fit_gene_regressions(
    betas: FloatArray, probe_indexes: IntArray, expression: FloatArray, gene_indexes: IntArray, tumor_indexes: IntArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Fit one multiple regression with an intercept per gene.

    Args:
        betas: Shape (probes, samples), without NaN.
        probe_indexes: The row of `betas` of each term.
        expression: Shape (genes, tumors), without NaN.
        gene_indexes: The row of `expression` of each term. Each gene's terms must be adjacent.
        tumor_indexes: The column of `betas` of each column of `expression`.

    Returns:
        The coefficient, standard error and two-sided p of each term. NaN for a term collinear with preceding ones.
    """
    gene_starts = np.flatnonzero(np.diff(gene_indexes, prepend=-1))
    term_counts = np.diff(gene_starts, append=len(gene_indexes))
    batches = []  # each holds term indexes of shape (genes, terms), for genes with the same number of terms
    for term_count in np.unique(term_counts):
        term_indexes = gene_starts[term_counts == term_count, None] + np.arange(term_count)
        batch_count = min(len(term_indexes), 1 + term_indexes.size * len(tumor_indexes) // _VALUES_PER_TASK)
        batches += np.array_split(term_indexes, batch_count)

    def solve_batch(term_indexes: IntArray) -> FloatArray:
        predictors = betas[probe_indexes[term_indexes][:, :, None], tumor_indexes]
        responses = expression[gene_indexes[term_indexes[:, :1]]]
        return _solve_by_sweep(np.concatenate([predictors, responses], axis=1, dtype=float))

    estimates = np.empty((3, len(gene_indexes)))
    for term_indexes, batch_estimates in zip(batches, map_tasks(solve_batch, batches), strict=True):
        estimates[:, term_indexes] = batch_estimates
    return estimates[0], estimates[1], estimates[2]


def _solve_by_sweep(variables: FloatArray) -> FloatArray:
    """Apply Goodnight's sweep operator to each gene's cross-product matrix.

    Args:
        variables: Shape (genes, terms + 1, tumors), with the response last. Centered in place.

    Returns:
        The coefficients, standard errors and p values, of shape (3, genes, terms).
    """
    gene_count, variable_count, tumor_count = variables.shape
    term_count = variable_count - 1
    min_pivots = _COLLINEARITY_TOLERANCE * np.einsum("gkn,gkn->gk", variables, variables)
    variables -= variables.mean(axis=2, keepdims=True)
    cross_products = variables @ variables.transpose(0, 2, 1)
    is_swept = np.zeros((gene_count, term_count), dtype=bool)
    for term in range(term_count):
        is_swept[:, term] = cross_products[:, term, term] > min_pivots[:, term]
        inverse_pivot = is_swept[:, term] / np.where(is_swept[:, term], cross_products[:, term, term], 1)
        pivot_row = cross_products[:, term] * inverse_pivot[:, None]
        cross_products -= cross_products[:, :, term, None] * pivot_row[:, None, :]
        cross_products[:, term] = cross_products[:, :, term] = pivot_row
        cross_products[:, term, term] = -inverse_pivot

    df = tumor_count - 1 - is_swept.sum(axis=1, keepdims=True)
    coefficients = np.where(is_swept, cross_products[:, :-1, -1], np.nan)
    residual_sums_of_squares = cross_products[:, -1, -1, None]
    variances = np.abs(residual_sums_of_squares * np.einsum("gkk->gk", cross_products)[:, :-1]) / df
    se = np.where(is_swept, np.sqrt(variances), np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.stack([coefficients, se, 2 * stdtr(df, -np.abs(coefficients / se))])
