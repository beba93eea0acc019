"""One linear model per feature: least squares on blocks of features, then ordinary or moderated t tests."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, polygamma, stdtr

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.analyses.stats.design import find_independent_columns
from methylhouse.warehouse.errors import UsageError

# A residual sum of squares below this fraction of the total is the rounding error of an exact fit.
EXACT_FIT_TOLERANCE = 1e-13
_VALUES_PER_CHUNK = 200_000  # a chunk of this size fits in the CPU cache
_MIN_EIGENVALUE = 1e-10


class LinearFit(NamedTuple):
    """The least-squares estimate of one term. Each array has shape (features,).

    Attributes:
        effect: The term's coefficient.
        unscaled_variance: The coefficient's variance, divided by `residual_variance`.
        residual_variance: The residual sum of squares, divided by `df`.
        df: The residual degrees of freedom.
    """

    effect: FloatArray
    unscaled_variance: FloatArray
    residual_variance: FloatArray
    df: FloatArray

    @classmethod
    def from_blocks(cls, blocks: Sequence[LinearFit]) -> LinearFit:
        """Concatenate the fits of consecutive blocks of features."""
        return cls(*(np.concatenate(field_blocks) for field_blocks in zip(*blocks, strict=True)))

    def compute_t(self, variance: FloatArray, df: FloatArray) -> TTestResult:
        """Test each feature with the residual `variance`, which has `df`. A feature with zero variance gets NaN."""
        return TTestResult(self.effect / np.sqrt(self.unscaled_variance * np.where(variance > 0, variance, np.nan)), df)


class LeastSquaresSolution(NamedTuple):
    """The fit of each feature to an orthonormal basis, on its observed samples.

    Attributes:
        coefficients: Shape (features, terms).
        contrasts: Each inverse Gram matrix times the directions, of shape (features, terms, directions); NaN where one
            is not estimable. Times the projections of any values with the same gaps, it gives their effect.
        residual_squares: The residual sums of squares, of shape (features,).
        df: The residual degrees of freedom, of shape (features,).
    """

    coefficients: FloatArray
    contrasts: FloatArray
    residual_squares: FloatArray
    df: FloatArray

    @property
    def residual_variance(self) -> FloatArray:
        """The residual sums of squares, divided by `df`."""
        return self.residual_squares / np.where(self.df > 0, self.df, np.nan)

    def estimate_contrasts(self, directions: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the estimates, of shape (features, directions), and their unscaled covariance matrices."""
        covariances = directions.T @ self.contrasts
        is_estimable = np.isfinite(covariances.diagonal(axis1=1, axis2=2))
        return np.where(is_estimable, self.coefficients @ directions, np.nan), covariances


class TTestResult(NamedTuple):
    """The t statistic and its degrees of freedom for each feature. The term's F statistic is `t` squared."""

    t: FloatArray
    df: FloatArray

    @property
    def p(self) -> FloatArray:
        """The two-sided p values."""
        return np.asarray(2 * stdtr(self.df, -np.abs(self.t)))


def fit_least_squares(
    values: FloatArray, term: FloatArray, covariates: FloatArray | None = None, *, intercept: bool = True
) -> LinearFit:
    """Regress each feature on `term`, adjusted for `covariates`.

    For a paired design, pass the within-pair differences, a `term` of ones and `intercept=False`.

    Args:
        values: Shape (features, samples). A feature with missing values is fitted to its observed samples, and its
            effect is NaN if `term` is not estimable from them.
        term: The tested column of the design, of shape (samples,).
        covariates: Shape (samples, terms).
        intercept: Whether the model has an intercept.

    Raises:
        UsageError: The design has no residual degrees of freedom, or `term` is collinear with `covariates`.
    """
    basis, term_scale = build_orthonormal_basis(np.asarray(term, dtype=float), covariates, intercept=intercept)
    directions = np.eye(basis.shape[1])[:, -1:] / term_scale
    solution = solve_least_squares(values, basis, directions)
    estimates, covariances = solution.estimate_contrasts(directions)
    return LinearFit(estimates[:, 0], covariances[:, 0, 0], solution.residual_variance, solution.df)


def solve_least_squares(values: FloatArray, basis: FloatArray, directions: FloatArray) -> LeastSquaresSolution:
    """Fit each row of `values` to `basis`.

    Args:
        values: Shape (features, samples), with NaN for a missing value.
        basis: The orthonormal design, of shape (samples, terms).
        directions: The linear combinations of its coefficients that will be tested, of shape (terms, directions).
    """
    sample_count, term_count = basis.shape
    projections, total_squares = project_rows(values, basis)
    coefficients, contrasts = projections.copy(), np.tile(directions, (len(values), 1, 1))
    is_missing = np.isnan(values)
    missing_counts = is_missing.sum(axis=1, dtype=np.int32)
    df = (sample_count - term_count - missing_counts).astype(float)
    is_unsolved = missing_counts > 0
    for missing_count in np.unique(missing_counts[is_unsolved & (missing_counts < term_count)]):
        rows = np.flatnonzero(missing_counts == missing_count)
        missing_basis = basis[np.flatnonzero(is_missing[rows]).reshape(len(rows), -1) % sample_count]
        updates, is_regular = _compute_downdates(missing_basis, np.dstack([projections[rows], contrasts[rows]]))
        coefficients[rows] += updates[:, :, 0]
        contrasts[rows] += updates[:, :, 1:]
        is_unsolved[rows[is_regular]] = False
    rows_per_chunk = max(1, 10 * _VALUES_PER_CHUNK // term_count**2)
    for start in range(0, np.count_nonzero(is_unsolved), rows_per_chunk):
        rows = np.flatnonzero(is_unsolved)[start : start + rows_per_chunk]
        inverses, ranks, is_estimable = _invert_gram_matrices(basis, is_missing[rows], directions)
        coefficients[rows] = np.einsum("ijk,ik->ij", inverses, projections[rows])
        contrasts[rows] = np.where(is_estimable[:, None], inverses @ directions, np.nan)
        df[rows] += term_count - ranks
    residual_squares = total_squares - np.einsum("ij,ij->i", coefficients, projections)
    residual_squares[residual_squares < EXACT_FIT_TOLERANCE * total_squares] = 0
    return LeastSquaresSolution(coefficients, contrasts, residual_squares, df)


def project_rows(values: FloatArray, basis: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return `values @ basis` and each row's sum of squares, in double precision, with missing values as 0."""
    projections, total_squares = np.empty((len(values), basis.shape[1])), np.empty(len(values))
    chunk_size = max(1, _VALUES_PER_CHUNK // len(basis))
    for start in range(0, len(values), chunk_size):
        chunk = slice(start, start + chunk_size)
        y = values[chunk].astype(float, order="C")
        np.copyto(y, 0, where=np.isnan(y))
        projections[chunk], total_squares[chunk] = y @ basis, np.einsum("ij,ij->i", y, y)
    return projections, total_squares


def compute_null_residuals(values: FloatArray, basis: FloatArray, *, intercept: bool = True) -> FloatArray:
    """Regress all but the last column of `basis` out of `values` (features x samples), and return float32.

    A missing value takes its row's mean if the model has an `intercept`, and otherwise 0.
    """
    is_missing = np.isnan(values)
    residuals = np.where(is_missing, 0, values)
    if intercept:
        residuals -= (residuals.sum(axis=1) / np.maximum((~is_missing).sum(axis=1), 1))[:, None]
        np.copyto(residuals, 0, where=is_missing)
    if basis.shape[1] > 1 + intercept:
        residuals -= residuals @ basis[:, :-1] @ basis[:, :-1].T
    return np.asarray(residuals, dtype=np.float32)


def compute_ordinary_t(fit: LinearFit) -> TTestResult:
    """Test each feature of `fit` with its own residual variance."""
    return fit.compute_t(fit.residual_variance, fit.df)


def compute_moderated_t(fit: LinearFit) -> TTestResult:
    """Test each feature of `fit` with the variance of `moderate_variances`."""
    return fit.compute_t(*moderate_variances(fit.residual_variance, fit.df))


def moderate_variances(variances: FloatArray, df: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Shrink `variances` toward a common prior, as limma's eBayes (Smyth 2004), and return them with their new df."""
    has_variance = df > 0
    if has_variance.sum() < 2:
        return variances, df
    prior_variance, prior_df = estimate_variance_prior(variances[has_variance], df[has_variance])
    data_weight = df / (df + prior_df)
    moderated = data_weight * np.where(has_variance, variances, 0) + (1 - data_weight) * prior_variance
    return moderated, np.minimum(df + prior_df, df.sum())


def build_orthonormal_basis(
    term: FloatArray, covariates: FloatArray | None, *, intercept: bool
) -> tuple[FloatArray, float]:
    """Orthonormalize a design by QR decomposition. The arguments and errors are those of `fit_least_squares`.

    Returns:
        The basis, of shape (samples, rank), and a signed scale. The last column of the basis is the component of
        `term` that is orthogonal to the other terms, divided by that scale.
    """
    nuisance_terms = np.ones((len(term), 1 if intercept else 0))
    if covariates is not None:
        nuisance_terms = np.c_[nuisance_terms, covariates[:, find_independent_columns(covariates)]]
    term_count = nuisance_terms.shape[1] + 1
    if len(term) <= term_count:
        raise UsageError(f"{len(term)} samples are too few for a model with {term_count} terms. Use fewer covariates.")
    basis, upper_triangle = np.linalg.qr(np.c_[nuisance_terms, term])
    term_scale = float(upper_triangle[-1, -1])
    if abs(term_scale) <= 1e-7 * np.linalg.norm(term):
        raise UsageError(
            "The groups are collinear with the covariates, so their effects cannot be told apart. "
            "Remove the covariate that defines the groups."
        )
    return basis, term_scale


def _compute_downdates(missing_basis: FloatArray, vectors: FloatArray) -> tuple[FloatArray, BoolArray]:
    """Apply the Woodbury identity, whose cost depends on the number of missing samples and not on that of the terms.

    Args:
        missing_basis: The basis rows of each feature's missing samples, of shape (features, missing, terms).
        vectors: Shape (features, terms, vectors).

    Returns:
        The inverse Gram matrix times `vectors`, minus `vectors`; and whether that matrix is far from singular.
    """
    transposed = missing_basis.transpose(0, 2, 1)
    # The ridge keeps a singular matrix invertible, so that the size of its inverse identifies it.
    inverses = np.linalg.inv((1 + 1e-13) * np.eye(missing_basis.shape[1]) - missing_basis @ transposed)
    return transposed @ (inverses @ (missing_basis @ vectors)), np.abs(inverses).max(axis=(1, 2)) < 1e4


def _invert_gram_matrices(
    basis: FloatArray, is_missing: BoolArray, directions: FloatArray
) -> tuple[FloatArray, IntArray, BoolArray]:
    """Return the pseudoinverse and rank of each row's Gram matrix, and whether each direction is estimable."""
    sample_count, term_count = basis.shape
    # The Gram matrix of a row's observed samples is the identity minus the outer products of its missing samples.
    outer_products = (basis[:, :, None] * basis[:, None, :]).reshape(sample_count, -1)
    gram = np.eye(term_count) - (is_missing @ outer_products).reshape(-1, term_count, term_count)
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    is_nonzero = eigenvalues > _MIN_EIGENVALUE
    divisors = np.where(is_nonzero, eigenvalues, np.inf)[:, None, :]
    components = eigenvectors.mT @ (directions / np.linalg.norm(directions, axis=0))
    is_estimable = (components**2 * ~is_nonzero[..., None]).sum(axis=1) < _MIN_EIGENVALUE
    return eigenvectors / divisors @ eigenvectors.transpose(0, 2, 1), is_nonzero.sum(axis=1), is_estimable


def estimate_variance_prior(variances: FloatArray, df: FloatArray) -> tuple[float, float]:
    """Estimate the prior's scale and degrees of freedom from two or more `variances`, by their log moments."""
    variances = np.maximum(variances, 1e-5 * (np.median(variances) or 1))
    half_df, df_index = np.unique(df / 2, return_inverse=True)
    log_variances = np.log(variances) - (digamma(half_df) - np.log(half_df))[df_index]
    excess_variance = log_variances.var(ddof=1) - polygamma(1, half_df)[df_index].mean()
    if excess_variance <= 0:
        return float(variances.mean()), np.inf
    # Solve trigamma(x) = excess_variance by Newton's method on 1 / trigamma, which is almost linear.
    half_prior_df = 0.5 + 1 / excess_variance
    for _ in range(50):
        trigamma = polygamma(1, half_prior_df)
        half_prior_df += trigamma * (1 - trigamma / excess_variance) / polygamma(2, half_prior_df)
    prior_variance = np.exp(log_variances.mean() + digamma(half_prior_df) - np.log(half_prior_df))
    return float(prior_variance), float(2 * half_prior_df)
