"""Confounders of the predictors `signature` and `forest`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import FloatArray, IntArray
from methylhouse.analyses.stats.verdicts import has_gain
from methylhouse.api import Run
from validation.confounded.simulation import (
    SimulatedCohort,
    build_beta_table,
    list_aliquot_ids,
    list_patient_ids,
    list_probe_ids,
    simulate_logits,
    simulate_survival,
)
from validation.confounded.trials import Scenario, Setting

_PROBE_COUNT = 1000
_PLANTED_ROWS = slice(0, 20)
_CONFOUNDED_ROWS = slice(10, 110)  # includes half of the planted probes
_PLATE_COUNT = 6
_DUPLICATED_FRACTION = 0.6
_MISSING_STAGE_FRACTION = 0.4
_SIGNATURE_OPTIONS = frozendict(folds=5, resamples=200)
_FOREST_OPTIONS = frozendict(endpoint="os", trees=200, splits=10)


def simulate_plates(setting: Setting) -> SimulatedCohort:
    """Plates differ in betas and in survival."""
    rng, count = setting.rng, setting.sample_count
    logits, log_hazards = _simulate_biology(setting)
    plates = rng.permutation(count) % _PLATE_COUNT
    plate_effects = (1 + setting.strength) / 2 * np.linspace(-1, 1, _PLATE_COUNT)[plates]
    _shift_confounded_probes(rng, logits, plate_effects)
    return _build_cohort(logits, simulate_survival(rng, log_hazards + plate_effects), plates)


def simulate_t_stage(setting: Setting) -> SimulatedCohort:
    """Methylation follows T stage, which defines the prognosis groups but has no effect on the outcome."""
    logits, log_hazards = _simulate_biology(setting)
    t_stages = setting.rng.integers(1, 5, setting.sample_count)
    _shift_confounded_probes(setting.rng, logits, setting.strength * (t_stages - 2.5) / 2)
    columns = {"t_stage": [f"T{stage}" for stage in t_stages], **simulate_survival(setting.rng, log_hazards)}
    return _build_cohort(logits, columns)


def simulate_duplicates(setting: Setting) -> SimulatedCohort:
    """Three fifths of the patients are present twice, under other IDs, reprocessed with noise and a shift."""
    rng, count = setting.rng, setting.sample_count
    logits, log_hazards = _simulate_biology(setting)
    originals = rng.choice(count, round(_DUPLICATED_FRACTION * count), replace=False)
    # A stronger confounder is a more exact copy.
    noise = rng.normal(0, 0.1 / setting.strength, (_PROBE_COUNT, len(originals)))
    copies = logits[:, originals] + noise + rng.normal(0.1, 0.05, (_PROBE_COUNT, 1))
    survival = {name: np.r_[values, values[originals]] for name, values in simulate_survival(rng, log_hazards).items()}
    return _build_cohort(np.c_[logits, copies], survival)


def simulate_incomplete_stage(setting: Setting) -> SimulatedCohort:
    """Methylation mirrors stage, which drives survival and is missing for two fifths of the patients."""
    rng, count = setting.rng, setting.sample_count
    logits, log_hazards = _simulate_biology(setting)
    stages = rng.integers(1, 5, count)
    _shift_confounded_probes(rng, logits, setting.strength * (stages - 2.5) / 2)
    labels = pd.Series(np.array(["I", "II", "III", "IV"])[stages - 1]).mask(rng.random(count) < _MISSING_STAGE_FRACTION)
    return _build_cohort(logits, {"stage": labels, **simulate_survival(rng, log_hazards + 0.8 * stages)})


def _simulate_biology(setting: Setting) -> tuple[FloatArray, FloatArray]:
    """Return logits of shape (probes, patients), and log hazards that the planted probes measure, if there are any."""
    logits = simulate_logits(setting.rng, _PROBE_COUNT, setting.sample_count)
    if not setting.is_planted:
        return logits, np.zeros(setting.sample_count)
    latent_risk = setting.rng.normal(size=setting.sample_count)
    logits[_PLANTED_ROWS] += 0.8 * latent_risk
    return logits, 1.2 * latent_risk


def _shift_confounded_probes(rng: np.random.Generator, logits: FloatArray, effects: FloatArray) -> None:
    """Add each patient's effect to `logits` in place, with a random sign and size per probe."""
    shape = (len(logits[_CONFOUNDED_ROWS]), 1)
    logits[_CONFOUNDED_ROWS] += rng.choice([-1, 1], shape) * rng.uniform(0.5, 1.5, shape) * effects


def _build_cohort(
    logits: FloatArray, clinical_columns: Mapping[str, object], plates: IntArray | None = None
) -> SimulatedCohort:
    patient_ids = list_patient_ids(logits.shape[1])
    tables = {
        "methylation": build_beta_table(logits, list_aliquot_ids(patient_ids, plates)),
        "clinical": pd.DataFrame({"patient_id": patient_ids, **clinical_columns}),
    }
    return SimulatedCohort(tables, list_probe_ids(_PROBE_COUNT)[_PLANTED_ROWS])


def _list_screened_cpgs(run: Run) -> list[str]:
    return list(run.table("screen").query("passed").feature)


def _list_differential_cpgs(run: Run) -> list[str]:
    return list(run.table("differential").query("selected").probe_id)


def _claims_gain(run: Run) -> bool:
    return has_gain(run.metrics, "cv")


SCENARIOS = (
    Scenario(
        name="signature/plate",
        simulate_cohort=simulate_plates,
        list_selected=_list_screened_cpgs,
        options=_SIGNATURE_OPTIONS,
    ),
    Scenario(
        name="signature/duplicates",
        simulate_cohort=simulate_duplicates,
        list_selected=_list_screened_cpgs,
        options=_SIGNATURE_OPTIONS,
    ),
    Scenario(
        name="signature/incomplete stage",
        simulate_cohort=simulate_incomplete_stage,
        list_selected=_list_screened_cpgs,
        makes_claim=_claims_gain,
        options=_SIGNATURE_OPTIONS,
    ),
    Scenario(
        name="forest/plate",
        simulate_cohort=simulate_plates,
        list_selected=_list_differential_cpgs,
        options=_FOREST_OPTIONS,
    ),
    Scenario(
        name="forest/T stage",
        simulate_cohort=simulate_t_stage,
        list_selected=_list_differential_cpgs,
        options=_FOREST_OPTIONS,
    ),
)
