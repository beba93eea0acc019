import numpy as np
import pytest
from numpy.testing import assert_allclose

from methylhouse.analyses.stats import clinical
from methylhouse.analyses.stats.survival import Outcome
from tests.fixtures.survival.frozen import OUTCOME, PATIENTS, read_fixture

pytestmark = pytest.mark.filterwarnings("error")
PREDICTORS = PATIENTS[["age", "group"]]


def test_held_out_risk_is_independent_of_held_out_outcomes():
    folds = PATIENTS.fold.to_numpy()
    modified_outcome = Outcome.from_arrays(np.where(folds == 0, 1, OUTCOME.days), OUTCOME.event)
    original_risk = clinical.predict_held_out_risk(PREDICTORS, OUTCOME, folds)
    modified_risk = clinical.predict_held_out_risk(PREDICTORS, modified_outcome, folds)
    assert list(original_risk == modified_risk) == list(folds == 0)


def test_unpenalized_logistic_model_matches_glm(monkeypatch):
    monkeypatch.setattr(clinical, "RIDGE_PENALTY", 0.0)
    log_odds = clinical.predict_clinical_risk(PREDICTORS, OUTCOME.event, np.full(len(PREDICTORS), True))
    expected = (PREDICTORS - PREDICTORS.mean()) @ read_fixture("logistic").coefficient.to_numpy()
    assert_allclose(log_odds, expected, atol=1e-5)
