import numpy as np
import pandas as pd

from methylhouse.analyses.preprocessing.confounding import BatchAdjustment
from methylhouse.analyses.scan.model import ScanModel, compute_martingale_residuals
from methylhouse.analyses.stats.survival import Outcome
from tests.fixtures.survival.frozen import BETAS, OUTCOME, PATIENTS


def test_two_batch_variables_leave_no_inflation():
    rng = np.random.default_rng(1)
    plates, sites = rng.integers(10, size=(2, 300))
    scores = rng.normal(size=10)[plates] + rng.normal(size=10)[sites]
    outcome = Outcome.from_arrays(np.ceil(rng.exponential(1000 * np.exp(-0.5 * scores))), rng.random(300) < 0.7)
    values = rng.normal(size=(500, 300)) + 0.5 * scores
    factors = pd.DataFrame({"plate": plates, "site": sites}).astype(str)
    unadjusted, adjusted = (
        ScanModel(outcome, np.empty((300, 0)), BatchAdjustment(columns)).fit_features(values)
        for columns in (factors[[]], factors)
    )
    assert (unadjusted.z**2).mean() > 5
    assert 0.7 < (adjusted.z**2).mean() < 1.2


def test_covariate_that_is_constant_within_strata_still_gives_estimates():
    batches = BatchAdjustment(PATIENTS[["group"]].astype(str))
    model = ScanModel(OUTCOME, PATIENTS[["group"]].to_numpy(float), batches)
    assert model.strata is None
    assert model.fit_features(BETAS).converged.all()


def test_martingale_residuals_are_in_patient_order():
    age = PATIENTS[["age"]].to_numpy(float)
    np.testing.assert_allclose(compute_martingale_residuals(OUTCOME, age) @ np.c_[np.ones(80), age], 0, atol=1e-4)
