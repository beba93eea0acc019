"""Association tests with and without adjustment for mutation burden."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2, chi2_contingency, kruskal, rankdata

from methylhouse.analyses.stats.group_association import compute_partial_score_p
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.analyses.subtypes.associations import ClinicalCovariates


def simulate_p_values(rng, *, adjust, subtype_effect):
    """Test age, site and survival between two subtypes, where burden confounds all of them."""
    log_burden = rng.normal(size=200)
    labels = (log_burden + rng.normal(0, 0.7, 200) > 0).astype(int)
    risk = log_burden + subtype_effect * labels
    factors = {"age": risk + rng.normal(size=200), "site": np.where(risk > rng.normal(size=200), "a", "b")}
    covariates = ClinicalCovariates(
        factors=pd.DataFrame(factors),
        burden=np.exp(3 + log_burden),
        outcome=Outcome.from_arrays(rng.exponential(np.exp(-risk)), rng.random(200) < 0.7),
        has_outcome=np.ones(200, bool),
        adjust=adjust,
        min_size=8,
    )
    return covariates.run_pairwise_tests(labels).set_index("variable").p[["age", "site", "survival"]]


def test_partial_score_test_without_covariates_matches_scipy(seeded_rng):
    labels, values = seeded_rng.integers(3, size=90), seeded_rng.integers(4, size=90)
    no_covariates = np.empty((90, 0))
    expected = kruskal(*(values[labels == label] for label in range(3))).pvalue
    assert compute_partial_score_p(rankdata(values)[:, None], labels, no_covariates) == pytest.approx(expected)
    expected = chi2.sf(chi2_contingency(pd.crosstab(labels, values)).statistic * 89 / 90, 6)
    assert compute_partial_score_p(np.eye(4)[values], labels, no_covariates) == pytest.approx(expected)


@pytest.mark.extended
def test_adjustment_removes_confounding_and_keeps_power(seeded_rng):
    assert (simulate_p_values(seeded_rng, adjust=False, subtype_effect=0) < 1e-3).all()
    assert (simulate_p_values(seeded_rng, adjust=True, subtype_effect=2) < 1e-3).all()
    rejections = [simulate_p_values(seeded_rng, adjust=True, subtype_effect=0) < 0.05 for _ in range(100)]
    assert (np.mean(rejections, axis=0) <= 0.11).all()
