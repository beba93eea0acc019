"""Scenarios of `scan` and `diff`: plates, a promoter probe that fails, and a small group with skewed betas."""

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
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
_PLANTED_COUNT = 20
_PLATE_COUNT = 10
_GENE_COUNT = 100
_PROMOTER_LOGITS = (-2.0, -1.5, -1.0, 1.5)  # the last probe of each promoter is the one that fails
_GENES = [f"SIM{index:04}" for index in range(_GENE_COUNT)]
_SMALL_GROUP_SIZE = 12


def list_significant_features(run: Run) -> list[str]:
    """Return the features that `run` marks as significant."""
    features = run.table("features")
    return list(features.feature[features.significant])


def simulate_scan_with_plates(setting: Setting) -> SimulatedCohort:
    """Plates differ in betas and in survival."""
    plates, plate_scores, logits = _simulate_plates(setting)
    risk = setting.rng.normal(size=setting.sample_count) * setting.is_planted
    logits[:_PLANTED_COUNT] += 0.5 * risk
    columns = simulate_survival(setting.rng, 0.6 * setting.strength * plate_scores + 0.8 * risk)
    return _build_cohort(logits, columns, list_probe_ids(_PLANTED_COUNT), plates)


def simulate_diff_with_plates(setting: Setting) -> SimulatedCohort:
    """Plates differ in betas and in their fraction of cases."""
    plates, plate_scores, logits = _simulate_plates(setting)
    is_case = setting.rng.logistic(size=setting.sample_count) < (0.5 + 0.5 * setting.strength) * plate_scores
    logits[:_PLANTED_COUNT] += 0.5 * is_case * setting.is_planted
    return _build_cohort(logits, _build_arm_column(is_case), list_probe_ids(_PLANTED_COUNT), plates)


def simulate_scan_with_failing_probe(setting: Setting) -> SimulatedCohort:
    """The most methylated probe of each promoter fails in degraded samples, whose patients die sooner."""
    is_degraded = setting.rng.random(setting.sample_count) < 0.35
    risk = setting.rng.normal(size=setting.sample_count) * setting.is_planted
    columns = simulate_survival(setting.rng, (0.5 + 0.5 * setting.strength) * is_degraded + 0.8 * risk)
    return _build_cohort(_simulate_promoters(setting, is_degraded, 0.4 * risk), columns, _GENES[:_PLANTED_COUNT])


def simulate_diff_with_failing_probe(setting: Setting) -> SimulatedCohort:
    """The same probe fails in degraded samples, which are mostly cases, or at the highest strength exactly those."""
    is_case = setting.rng.random(setting.sample_count) < 0.4
    is_degraded = setting.rng.random(setting.sample_count) < 0.5 + 0.25 * setting.strength * np.where(is_case, 1, -1)
    logits = _simulate_promoters(setting, is_degraded, 0.4 * is_case * setting.is_planted)
    return _build_cohort(logits, _build_arm_column(is_case), _GENES[:_PLANTED_COUNT])


def simulate_small_skewed_group(setting: Setting) -> SimulatedCohort:
    """Twelve patients are compared with the rest, at CpGs that are unmethylated except in a few tumors."""
    rng, shape = setting.rng, (_PROBE_COUNT, setting.sample_count)
    is_outlier = rng.random(shape) < rng.uniform(0.01, 0.15, (_PROBE_COUNT, 1))
    logits = rng.normal(-3, 0.3, shape) + is_outlier * rng.exponential(1 + setting.strength / 2, shape)
    is_case = rng.permutation(setting.sample_count) < _SMALL_GROUP_SIZE
    logits[:_PLANTED_COUNT] += 2.5 * is_case * setting.is_planted
    return _build_cohort(logits, _build_arm_column(is_case), list_probe_ids(_PLANTED_COUNT))


def build_promoter_references() -> dict[str, pd.DataFrame]:
    """Return the references in which each gene has consecutive island probes at its start site."""
    starts = 100_000 * np.arange(1, _GENE_COUNT + 1)
    positions = np.add.outer(starts, 100 * np.arange(len(_PROMOTER_LOGITS))).ravel()
    probes = {"probe": list_probe_ids(len(positions)), "chrom": "chr1", "pos": positions, "island_relation": "Island"}
    return {
        "probes": pd.DataFrame(probes),
        "tss": pd.DataFrame({"gene": _GENES, "chrom": "chr1", "tss": starts, "strand": "+"}),
    }


def _simulate_plates(setting: Setting) -> tuple[IntArray, FloatArray, FloatArray]:
    """Return each sample's plate, that plate's standardized score, and logits of which 30% follow the plate."""
    rng = setting.rng
    plates = rng.permutation(setting.sample_count) % _PLATE_COUNT
    scores = rng.normal(size=_PLATE_COUNT)
    scores = (scores - scores.mean()) / scores.std()
    effects = rng.normal(size=(_PROBE_COUNT, 1)) * scores + rng.normal(0, 0.5, (_PROBE_COUNT, _PLATE_COUNT))
    effects *= 0.3 * setting.strength * (rng.random((_PROBE_COUNT, 1)) < 0.3)
    return plates, scores[plates], simulate_logits(rng, _PROBE_COUNT, setting.sample_count) + effects[:, plates]


def _simulate_promoters(setting: Setting, is_degraded: BoolArray, planted_shift: FloatArray) -> FloatArray:
    """Return logits of shape (probes, samples). `planted_shift`, of shape (samples,), moves the planted promoters."""
    rng, sample_count = setting.rng, setting.sample_count
    logits = rng.normal(np.array(_PROMOTER_LOGITS)[:, None], 0.4, (_GENE_COUNT, len(_PROMOTER_LOGITS), sample_count))
    logits += rng.normal(0, 0.3, (_GENE_COUNT, 1, sample_count))
    logits[:_PLANTED_COUNT] += planted_shift
    logits[:, -1, is_degraded] = np.nan
    return logits.reshape(-1, sample_count)


def _build_arm_column(is_case: BoolArray) -> dict[str, IntArray]:
    return {"arm": is_case.astype(int)}


def _build_cohort(
    logits: FloatArray, columns: dict[str, IntArray], planted_features: list[str], plates: IntArray | None = None
) -> SimulatedCohort:
    patient_ids = list_patient_ids(logits.shape[1])
    tables = {
        "methylation": build_beta_table(logits, list_aliquot_ids(patient_ids, plates)),
        "clinical": pd.DataFrame({"patient": patient_ids, **columns}),
    }
    return SimulatedCohort(tables, planted_features)


SCENARIOS = (
    Scenario(name="scan/plate", simulate_cohort=simulate_scan_with_plates, list_selected=list_significant_features),
    Scenario(
        name="diff/plate",
        simulate_cohort=simulate_diff_with_plates,
        list_selected=list_significant_features,
        options={"by": "arm"},
    ),
    Scenario(
        name="scan/failing promoter probe",
        simulate_cohort=simulate_scan_with_failing_probe,
        list_selected=list_significant_features,
        options={"level": "promoter"},
        build_references=build_promoter_references,
    ),
    Scenario(
        name="diff/failing promoter probe",
        simulate_cohort=simulate_diff_with_failing_probe,
        list_selected=list_significant_features,
        options={"by": "arm", "level": "promoter"},
        build_references=build_promoter_references,
    ),
    Scenario(
        name="diff/small skewed group",
        simulate_cohort=simulate_small_skewed_group,
        list_selected=list_significant_features,
        options={"by": "arm"},
    ),
)
