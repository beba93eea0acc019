import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from methylhouse.analyses.silencing.mixtures import fit_mixtures
from methylhouse.analyses.silencing.params import SilencingParams


def test_mixture_matches_scikit_learn():
    rng = np.random.default_rng(1)
    values = np.r_[rng.normal(0, 0.4, 150), rng.normal(3, 0.9, 50)]
    mixture = fit_mixtures(np.r_[values, np.nan][None], SilencingParams.from_mapping({"protocol": "paper"})).iloc[0]

    observations = values[:, None]
    expected_mixture, null_model = (
        GaussianMixture(component_count, tol=1e-12, reg_covar=0, random_state=0).fit(observations)
        for component_count in (2, 1)
    )
    order = np.argsort(expected_mixture.means_.ravel())
    expected_sds = np.sqrt(expected_mixture.covariances_.ravel()[order])
    expected_ratio = 2 * len(values) * (expected_mixture.score(observations) - null_model.score(observations))
    np.testing.assert_allclose(mixture[["mean1", "mean2"]], expected_mixture.means_.ravel()[order], atol=1e-3)
    np.testing.assert_allclose(mixture[["sd1", "sd2"]], expected_sds, atol=1e-3)
    assert mixture.likelihood_ratio == pytest.approx(expected_ratio, abs=1e-3)
