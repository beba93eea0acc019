import numpy as np
import pandas as pd
import pytest

from methylhouse.analyses.stats.added_effect import estimate_added_effect
from methylhouse.analyses.stats.survival import Outcome

NO_BATCH_TERMS = np.empty((400, 0))


@pytest.fixture
def cohort():
    """Stages with a nonlinear effect, of which 40% are missing, and an independent risk."""
    rng = np.random.default_rng(1)
    stage, risk = rng.integers(1, 5, 400), rng.normal(size=400)
    stage_effect = np.array([0, 0, 0.2, 2.5])[stage - 1]
    outcome = Outcome.from_arrays(rng.exponential(np.exp(-stage_effect - 0.5 * risk)), np.ones(400))
    factors = pd.DataFrame({"stage": np.where(np.arange(400) < 240, stage, np.nan)})
    return stage_effect + rng.normal(0, 0.3, 400), risk, factors, outcome


def test_score_that_mirrors_a_nonlinear_stage_effect_adds_nothing(cohort):
    mirror, _, factors, outcome = cohort
    effect = estimate_added_effect(mirror, factors, outcome, NO_BATCH_TERMS)
    assert (effect.patient_count, effect.is_significant) == (240, False)
    assert effect.dependence_p < 1e-9


def test_independent_risk_is_significant_and_its_negation_is_not(cohort):
    _, risk, factors, outcome = cohort
    effect = estimate_added_effect(risk, factors, outcome, NO_BATCH_TERMS)
    assert effect.is_significant
    assert effect.dependence_p > 0.01
    assert not estimate_added_effect(-risk, factors, outcome, NO_BATCH_TERMS).is_significant


def test_too_few_complete_cases_give_no_estimate(cohort):
    _, risk, factors, outcome = cohort
    assert estimate_added_effect(risk, factors.head(5).reindex(factors.index), outcome, NO_BATCH_TERMS) is None
