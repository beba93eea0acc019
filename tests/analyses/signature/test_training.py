import numpy as np
import pytest

from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.preprocessing.confounding import BatchAdjustment
from methylhouse.analyses.signature.params import SignatureParams
from methylhouse.analyses.signature.training import train_signatures
from methylhouse.analyses.stats.survival import Outcome
from tests.support.survival_cohort import PROBES, simulate_cohort


def train_without_first_fold(betas, patients, folds):
    matrix = Matrix.from_block(Block(np.array(PROBES, object), betas), patients.patient)
    outcome = Outcome.from_arrays(patients.os_days, patients.os_event)
    params = SignatureParams(max_screened=20, stage_p=0.5)
    return train_signatures(
        matrix,
        outcome,
        patients.stage.to_numpy(dtype=float),
        BatchAdjustment(patients[[]]),
        [folds != 0],
        folds,
        params,
    )[0]


def test_held_out_risk_is_independent_of_other_data_in_its_fold():
    beta_table, patients = simulate_cohort(4, "P")
    betas = beta_table.to_numpy(dtype=np.float32, copy=True)
    betas[np.random.default_rng(0).random(betas.shape) < 0.02] = np.nan
    folds = np.arange(len(patients)) % 4
    original_model = train_without_first_fold(betas, patients, folds)

    other_held_out_columns = np.flatnonzero(folds == 0)[1:]
    betas[:, other_held_out_columns] = betas[::-1, other_held_out_columns]
    patients.loc[folds == 0, ["os_days", "os_event", "stage"]] = 5, 1, 4
    perturbed_model = train_without_first_fold(betas, patients, folds)

    assert len(original_model.features) > 0
    assert list(perturbed_model.features) == list(original_model.features)
    assert perturbed_model.risk[0] == pytest.approx(original_model.risk[0], abs=1e-9)
