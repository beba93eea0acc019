import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from methylhouse.analyses.stats.meta_analysis import fit_random_effects
from tests.support.paths import FIXTURE_DIRECTORY


def test_random_effects_match_metafor():
    rows = pd.read_csv(FIXTURE_DIRECTORY / "meta/metafor.tsv", sep="\t")
    fit = fit_random_effects(rows.filter(regex=r"^effect\d").to_numpy(), rows.filter(regex=r"^se\d").to_numpy())
    assert_allclose(np.transpose(fit[:5]), rows.loc[:, "estimate":], rtol=1e-5, atol=1e-5)


def test_single_study_is_its_own_estimate():
    fit = fit_random_effects(np.array([[0.4, np.nan]]), np.array([[0.1, np.nan]]))
    assert_allclose([fit.effect, fit.se, fit.study_count], [[0.4], [0.1], [1]])
    assert np.isnan(fit.i2[0])
