import numpy as np
import pytest
from numpy.testing import assert_allclose

from methylhouse.analyses.preprocessing.values import convert_beta_to_m
from methylhouse.analyses.stats.linear import LinearFit, compute_moderated_t, compute_ordinary_t, fit_least_squares
from methylhouse.warehouse.errors import UsageError
from tests.fixtures.survival.frozen import BETAS, BETAS_WITH_MISSING, PATIENTS, read_fixture

pytestmark = pytest.mark.filterwarnings("error")
GROUP, AGE = PATIENTS.event.to_numpy(), PATIENTS[["age"]].to_numpy(float)


@pytest.mark.parametrize(("betas", "fixture_name"), [(BETAS, "limma"), (BETAS_WITH_MISSING, "limma_gaps")])
def test_blockwise_fit_matches_limma(betas, fixture_name):
    block_fits = [fit_least_squares(convert_beta_to_m(block), GROUP, AGE) for block in np.split(betas, [0, 7])]
    fit = LinearFit.from_blocks(block_fits)
    moderated = compute_moderated_t(fit)
    actual = np.c_[fit.effect, compute_ordinary_t(fit).t, moderated.t, moderated.p]
    assert_allclose(actual, read_fixture(fixture_name), rtol=1e-7)


def test_paired_differences_match_limma_with_pair_terms():
    m_values = convert_beta_to_m(BETAS)
    fit = fit_least_squares(m_values[:, :40] - m_values[:, 40:], np.ones(40), AGE[:40] - AGE[40:], intercept=False)
    moderated = compute_moderated_t(fit)
    assert_allclose(np.c_[moderated.t, moderated.p], read_fixture("limma_paired"), rtol=1e-7)


def test_untestable_features_have_nan_p():
    values = np.array([np.full(80, 0.3), np.where(GROUP, np.nan, BETAS[0]), np.full(80, np.nan), BETAS[0]])
    fit = fit_least_squares(values, GROUP)
    assert list(np.isnan(compute_ordinary_t(fit).p)) == [True, True, True, False]
    assert list(np.isnan(compute_moderated_t(fit).p))[1:] == [True, True, False]


def test_covariate_collinear_with_groups_is_rejected():
    with pytest.raises(UsageError, match="collinear with the covariates"):
        fit_least_squares(BETAS, GROUP, 1.0 - GROUP[:, None])


def test_many_terms_with_missing_values_match_fits_on_observed_samples():
    rng = np.random.default_rng(2)
    term, batches, values = rng.normal(size=60), np.arange(60) // 3 % 12, rng.normal(size=(40, 60))
    values[rng.random(values.shape) < np.linspace(0, 0.3, 40)[:, None]] = np.nan
    values[0, batches == 11] = np.nan
    indicators = np.eye(12)[batches]
    fit = fit_least_squares(values, term, indicators)
    for index, row in enumerate(values):
        design = np.c_[term, indicators][~np.isnan(row)]
        coefficients, _, rank, _ = np.linalg.lstsq(design, row[~np.isnan(row)])
        df = len(design) - rank
        variance = ((row[~np.isnan(row)] - design @ coefficients) ** 2).sum() / df
        expected = [coefficients[0], np.linalg.pinv(design.T @ design)[0, 0], variance, df]
        np.testing.assert_allclose([field[index] for field in fit], expected, rtol=1e-7)
