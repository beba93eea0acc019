import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy.stats import false_discovery_control

from methylhouse.analyses.preprocessing.confounding import BatchAdjustment
from methylhouse.analyses.signature.subgroups import evaluate_subgroups
from methylhouse.analyses.stats.survival import Outcome


def test_subgroup_tests_are_corrected_for_multiplicity_and_batch():
    rng = np.random.default_rng(1)
    plates = np.arange(300) % 2
    risk = plates + rng.normal(0, 0.3, 300)
    outcome = Outcome.from_arrays(rng.exponential(np.exp(-1.5 * plates)), np.ones(300))
    factors = pd.DataFrame({"stage": rng.integers(1, 4, 300)})
    (pooled, _), (adjusted, members) = (
        evaluate_subgroups(factors, risk, risk > 0.5, outcome, BatchAdjustment(batches))
        for batches in (factors[[]], pd.DataFrame({"plate": plates.astype(str)}))
    )
    assert_allclose(adjusted.q, false_discovery_control(adjusted.p))
    assert members.groupby("level").size().tolist() == adjusted.patients.tolist()
    assert abs(np.corrcoef(members.high, plates[members.patient_index])[0, 1]) < 0.1
    assert pooled.q.max() < 0.01
    assert adjusted.q.min() > 0.05
