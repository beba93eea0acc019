"""A linear model for each feature, fitted block by block, with variances moderated across all features."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from methylhouse.analyses.diff.design import DiffDesign
from methylhouse.analyses.diff.params import ComparisonParams
from methylhouse.analyses.diff.permutation import MAX_SAMPLE_COUNT, compute_permutation_p
from methylhouse.analyses.diff.robust import ResidualMoments, compute_residual_powers, compute_robust_p
from methylhouse.analyses.framework.arrays import FloatArray, StringArray
from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.framework.tasks import map_tasks
from methylhouse.analyses.preprocessing.values import convert_beta_to_m, convert_m_to_beta
from methylhouse.analyses.stats.linear import (
    LinearFit,
    compute_null_residuals,
    moderate_variances,
    project_rows,
    solve_least_squares,
)
from methylhouse.analyses.stats.multiple_testing import compute_q_values

_MIN_P = 1e-300


class DiffFit(NamedTuple):
    """The tests of the features that pass `max_missing`.

    Attributes:
        contrasts: One table per contrast, with the columns of the table `features` and `se`, in feature order.
        overall: With three or more groups, the table `features` of the F test; otherwise None.
    """

    contrasts: list[pd.DataFrame]
    overall: pd.DataFrame | None

    @property
    def features(self) -> pd.DataFrame:
        """The table `features`: the F test, or the only contrast."""
        return self.contrasts[0] if self.overall is None else self.overall


class _BlockFit(NamedTuple):
    """The estimates of one block. The first axis of each array is its tested features.

    Attributes:
        features: Their names.
        coefficients: On the tested scale, of shape (features, contrasts).
        unscaled_variances: Their variances, divided by `residual_variance`.
        effects: The same contrasts on the scale of the stored values.
        residual_variance: The residual sum of squares, divided by `df`.
        df: The residual degrees of freedom.
        group_squares: The sum of squares that three or more groups explain together.
        means: The mean of the stored values, of shape (features, groups).
        counts: The number of those values.
        powers: The result of `compute_residual_powers`, if it is needed.
        observations: The tested values, if they will be permuted.
    """

    features: StringArray
    coefficients: FloatArray
    unscaled_variances: FloatArray
    effects: FloatArray
    residual_variance: FloatArray
    df: FloatArray
    group_squares: FloatArray
    means: FloatArray
    counts: FloatArray
    powers: FloatArray
    observations: FloatArray


def fit_diff(matrix: Matrix, design: DiffDesign, params: ComparisonParams, rng: np.random.Generator) -> DiffFit:
    """Test each feature against each contrast of `design`. Betas are tested as M values.

    Args:
        matrix: Shape (features, samples).
        design: The groups or the variable, with the covariates.
        params: The test and its thresholds.
        rng: The generator of the permutations of a small comparison.
    """
    # Differences within pairs have one variance, and are symmetric if the groups do not differ.
    is_robust = params.robust and not design.is_paired
    blocks = matrix.map_blocks(lambda block: _fit_block(block, design, params, is_robust))
    fit = _BlockFit(*map(np.concatenate, zip(*blocks, strict=True)))
    variance, df = fit.residual_variance, fit.df
    if params.test == "moderated":
        variance, df = moderate_variances(variance, df)
    generators = [rng] if len(design.contrasts) == 1 else rng.spawn(len(design.contrasts))

    def test_contrast(index: int) -> pd.DataFrame:
        contrast = design.contrasts[index]
        linear_fit = LinearFit(
            fit.coefficients[:, index], fit.unscaled_variances[:, index], fit.residual_variance, fit.df
        )
        test = linear_fit.compute_t(variance, df)
        p = robust_p = test.p
        if is_robust:
            moments = ResidualMoments(fit.powers[:, :-1], fit.powers[:, -1], fit.counts)
            robust_p = compute_robust_p(test, p, moments, contrast, design.memberships)
        if fit.observations.size:
            residuals = compute_null_residuals(fit.observations, contrast.basis)
            permutation_p = compute_permutation_p(residuals, linear_fit, contrast, generators[index])
            robust_p = np.where(permutation_p > robust_p, permutation_p, robust_p)
        case_mean, control_mean = fit.means[:, contrast.groups].T
        effect = fit.effects[:, index]
        if params.reads_betas:
            effect = _align_with_coefficient(effect, linear_fit.effect, (case_mean + control_mean) / 2)
        columns = {
            "feature": fit.features,
            "effect": effect,
            "case_mean": np.nan if design.is_continuous else case_mean,
            "control_mean": np.nan if design.is_continuous else control_mean,
            "coefficient": linear_fit.effect,
            "se": np.sqrt(linear_fit.unscaled_variance * variance),
            "statistic": test.t if params.test == "moderated" else test.t**2,
            "df": test.df,
            "p": p,
            "robust_p": robust_p,
        }
        return _mark_significant(pd.DataFrame(columns), params)

    contrasts = map_tasks(test_contrast, range(len(design.contrasts)))
    if len(contrasts) == 1:
        return DiffFit(contrasts, None)
    overall = _mark_significant(_test_all_groups(fit, contrasts, variance, df), params)
    return DiffFit([rows.assign(significant=rows.significant & overall.significant) for rows in contrasts], overall)


def _fit_block(block: Block, design: DiffDesign, params: ComparisonParams, is_robust: bool) -> _BlockFit:
    is_missing = np.isnan(block.values)
    is_tested = is_missing.sum(axis=1, dtype=np.int32) <= params.max_missing * block.values.shape[1]
    values, is_missing = (
        (block.values, is_missing) if is_tested.all() else (block.values[is_tested], is_missing[is_tested])
    )
    y = design.convert_to_observations(values, as_m_values=params.reads_betas)
    if design.is_paired:
        is_missing = np.tile(np.isnan(y), 2)
        values = np.where(is_missing, np.nan, values)
    solution = solve_least_squares(y, design.basis, design.directions)
    coefficients, covariances = solution.estimate_contrasts(design.directions)

    group_count = design.memberships.shape[1]
    sample_basis = np.r_[design.basis, -design.basis] if design.is_paired else design.basis
    projections, _ = project_rows(values, np.c_[design.memberships, sample_basis])
    counts = np.tile(design.memberships.sum(axis=0, dtype=float), (len(values), 1))
    incomplete_rows = np.flatnonzero(is_missing.any(axis=1))
    counts[incomplete_rows] -= is_missing[incomplete_rows].astype(np.float32) @ design.memberships.astype(np.float32)
    no_columns = np.empty((len(values), 0), np.float32)
    return _BlockFit(
        features=block.features[is_tested],
        coefficients=coefficients,
        unscaled_variances=covariances.diagonal(axis1=1, axis2=2).copy(),
        effects=np.vecmat(projections[:, group_count:], solution.contrasts),
        residual_variance=solution.residual_variance,
        df=solution.df,
        group_squares=_compute_group_squares(coefficients, covariances, group_count - 1),
        means=projections[:, :group_count] / np.where(counts, counts, np.nan),
        counts=counts,
        powers=compute_residual_powers(y, design.basis, solution, design.memberships) if is_robust else no_columns,
        observations=y.astype(np.float32) if is_robust and y.shape[1] <= MAX_SAMPLE_COUNT else no_columns,
    )


def _compute_group_squares(coefficients: FloatArray, covariances: FloatArray, df: int) -> FloatArray:
    """Return the Wald quadratic form of the first `df` contrasts, or NaN if `df` is 1 or one is not estimable."""
    squares = np.full(len(coefficients), np.nan)
    if df > 1:
        rows = np.flatnonzero(np.isfinite(coefficients[:, :df]).all(axis=1))
        estimates = coefficients[rows, :df]
        squares[rows] = np.vecdot(estimates, np.linalg.solve(covariances[rows, :df, :df], estimates[..., None])[..., 0])
    return squares


def _test_all_groups(
    fit: _BlockFit, contrasts: list[pd.DataFrame], variance: FloatArray, df: FloatArray
) -> pd.DataFrame:
    """Return the F test. Its `robust_p` is raised by the factor by which the best contrast's is."""
    group_df = fit.means.shape[1] - 1
    statistic = fit.group_squares / group_df / np.where(variance > 0, variance, np.nan)
    p = fdtrc(group_df, df, statistic)
    best_p, best_robust_p = (
        np.fmin.reduce([rows[name] for rows in contrasts]).clip(_MIN_P) for name in ("p", "robust_p")
    )
    effects, coefficients = (
        np.column_stack([np.zeros(len(p)), *(rows[name] for rows in contrasts[:group_df])])
        for name in ("effect", "coefficient")
    )
    columns = {
        "feature": fit.features,
        "effect": np.ptp(effects, axis=1),
        "coefficient": np.ptp(coefficients, axis=1),
        "statistic": statistic,
        "df": df,
        "p": p,
        "robust_p": np.minimum(p.clip(_MIN_P) * (best_robust_p / best_p), 1),
    }
    return pd.DataFrame(columns).assign(case_mean=np.nan, control_mean=np.nan, se=np.nan)


def _mark_significant(tests: pd.DataFrame, params: ComparisonParams) -> pd.DataFrame:
    q = compute_q_values(tests.robust_p.to_numpy())
    return tests.assign(q=q, significant=(q < params.fdr) & (tests.effect.abs() >= params.min_difference))


def _align_with_coefficient(effect: FloatArray, coefficient: FloatArray, mean_beta: FloatArray) -> FloatArray:
    """Where `effect` (beta) and the tested `coefficient` (M) differ in sign, convert the latter at `mean_beta`."""
    rows = np.flatnonzero(effect * coefficient < 0)
    center, half_width = convert_beta_to_m(mean_beta[rows]), coefficient[rows] / 2
    aligned = effect.copy()
    aligned[rows] = convert_m_to_beta(center + half_width) - convert_m_to_beta(center - half_width)
    return aligned
