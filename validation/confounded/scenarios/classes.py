"""Classes that are unrelated to methylation, or that follow a plate or purity."""

from functools import partial

import numpy as np
import pandas as pd

from validation.confounded.simulation import (
    SimulatedCohort,
    build_beta_table,
    list_aliquot_ids,
    list_patient_ids,
    simulate_logits,
)
from validation.confounded.trials import Scenario, Setting

_PROBE_COUNT = 300
_MARKER_COUNT = 10
_CLASS_FREQUENCIES = (0.6, 0.3, 0.1)


def simulate_classes(confounder: str | None, setting: Setting) -> SimulatedCohort:
    """Simulate three unequal classes, with markers of their own if planted, beside `plate`, `purity` or neither."""
    rng, sample_count = setting.rng, setting.sample_count
    codes = rng.choice(len(_CLASS_FREQUENCIES), sample_count, p=_CLASS_FREQUENCIES)
    logits = simulate_logits(rng, _PROBE_COUNT, sample_count)
    patient_ids, plates = list_patient_ids(sample_count), None
    clinical = pd.DataFrame({"patient_id": patient_ids, "subtype": [f"class {code}" for code in codes]})
    affected = logits[_PROBE_COUNT // 2 :]
    if confounder == "plate":
        plates = np.where(rng.random(sample_count) < 0.6, codes, rng.integers(4, size=sample_count))
        affected += rng.normal(0, 0.3 * setting.strength, (len(affected), 4))[:, plates]
    if confounder == "purity":
        purity = np.clip(0.75 - 0.15 * codes + rng.normal(0, 0.12, sample_count), 0.05, 1)
        affected += rng.normal(0, 2 * setting.strength, (len(affected), 1)) * purity
        clinical["purity"] = np.clip(purity + rng.normal(0, 0.03, sample_count), 0.05, 1).round(3)
    if setting.is_planted:
        for code in range(len(_CLASS_FREQUENCIES)):
            logits[code * _MARKER_COUNT : (code + 1) * _MARKER_COUNT, codes == code] += 0.6
    betas = build_beta_table(logits, list_aliquot_ids(patient_ids, plates))
    return SimulatedCohort({"methylation": betas, "clinical": clinical})


SCENARIOS = [
    Scenario(
        name=f"classify/{confounder or 'random classes'}",
        simulate_cohort=partial(simulate_classes, confounder),
        options={"target": "subtype"},
    )
    for confounder in (None, "plate", "purity")
]
