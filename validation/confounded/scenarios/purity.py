"""Tumor purity as a confounder of `instability` and `silencing`."""

from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.api import Run
from validation.confounded.simulation import (
    SimulatedCohort,
    build_beta_table,
    list_aliquot_ids,
    list_patient_ids,
    list_probe_ids,
    simulate_survival,
)
from validation.confounded.trials import Scenario, Setting

_GENE_COUNT = 400  # each with one promoter probe
_GENES_PER_BAND = 20
_GENE_SPACING_BP = 10_000
_STROMAL_GENE_COUNT = 100
_PLANTED_GENE_COUNT = 80
_NORMAL_COUNT = 30
_GENES = np.array([f"G{index:03}" for index in range(_GENE_COUNT)])


def build_references() -> dict[str, pd.DataFrame]:
    """Place the genes and their probes on one chromosome, in bands of 20."""
    positions = _GENE_SPACING_BP * np.arange(_GENE_COUNT) + _GENE_SPACING_BP // 2
    band_starts = _GENE_SPACING_BP * np.arange(0, _GENE_COUNT, _GENES_PER_BAND)
    return {
        "probes": pd.DataFrame(
            {"probe": list_probe_ids(_GENE_COUNT), "chrom": "chr1", "pos": positions, "island_relation": "Island"}
        ),
        "tss": pd.DataFrame({"gene": _GENES, "chrom": "chr1", "tss": positions, "strand": "+"}),
        "cytobands": pd.DataFrame(
            {
                "chrom": "chr1",
                "start": band_starts,
                "end": band_starts + _GENE_SPACING_BP * _GENES_PER_BAND,
                "band": [f"q{11 + index}" for index in range(len(band_starts))],
            }
        ),
    }


def simulate_prognostic_purity(
    setting: Setting, *, loaded: Literal["exact", "noisy", "none"], normal_count: int = _NORMAL_COUNT
) -> SimulatedCohort:
    """Simulate purity that drives betas, expression and survival.

    The planted signal is a factor within the cancer cells that methylates four bands and raises the hazard.

    Args:
        setting: The trial.
        loaded: The purity in the sample sheet. `noisy` correlates with the true one at about 0.15.
        normal_count: The number of matched normals.
    """
    rng, tumor_count = setting.rng, setting.sample_count
    purity, factor = rng.uniform(0.3, 0.95, tumor_count), rng.normal(size=tumor_count)
    band_gains = rng.uniform(1.5, 2.5, _GENE_COUNT // _GENES_PER_BAND).repeat(_GENES_PER_BAND)[:, None]
    band_gains[:_PLANTED_GENE_COUNT] = 3.5
    normal_logits = rng.normal(-2.2, 0.3, (_GENE_COUNT, 1))
    cancer_logits = normal_logits + band_gains + rng.normal(0, 0.4, (_GENE_COUNT, tumor_count))
    log_hazards = -3 * setting.strength * purity
    if setting.is_planted:
        cancer_logits[:_PLANTED_GENE_COUNT] += 0.8 * factor
        log_hazards += factor
    betas = purity * expit(cancer_logits) + (1 - purity) * expit(normal_logits)
    expression = 9 - 4 * betas + rng.normal(0, 0.4, betas.shape)
    tables = _build_tables(rng, betas, expit(normal_logits), expression, normal_count)
    patient_ids = list_patient_ids(tumor_count)
    tables["clinical"] = pd.DataFrame({"patient": patient_ids, **simulate_survival(rng, log_hazards)})
    if loaded != "none":
        values = purity if loaded == "exact" else 0.13 * purity + 0.87 * rng.uniform(0.3, 0.95, tumor_count)
        tables["samples"] = pd.DataFrame({"sample": list_aliquot_ids(patient_ids), "purity": values.round(2)})
    return SimulatedCohort(tables, _GENES[:_PLANTED_GENE_COUNT].tolist())


def simulate_stromal_genes(setting: Setting) -> SimulatedCohort:
    """Simulate genes that only the stroma expresses and every cancer cell methylates, with no purity loaded.

    The planted signal is a CIMP: genes that are silenced mostly in the same fifth of the tumors.
    """
    rng, tumor_count = setting.rng, setting.sample_count
    purity = rng.uniform(0.05, 0.95, tumor_count)
    normal_betas = rng.uniform(0.02, 0.05, (_GENE_COUNT, 1))
    is_methylated = np.zeros((_GENE_COUNT, tumor_count), dtype=bool)
    is_methylated[-_STROMAL_GENE_COUNT:] = True
    expression = rng.normal(7, 0.5, is_methylated.shape)
    expression[-_STROMAL_GENE_COUNT:] += setting.strength * np.log2(1 - purity)
    if setting.is_planted:
        probabilities = np.where((rng.random(tumor_count) < 0.25) & (purity > 0.3), 0.9, 0.01)
        is_methylated[:_PLANTED_GENE_COUNT] = rng.random((_PLANTED_GENE_COUNT, tumor_count)) < probabilities
        expression[:_PLANTED_GENE_COUNT] -= 2 * is_methylated[:_PLANTED_GENE_COUNT]
    betas = normal_betas + 0.85 * purity * is_methylated
    tables = _build_tables(rng, betas, normal_betas, expression, _NORMAL_COUNT)
    return SimulatedCohort(tables, _GENES[:_PLANTED_GENE_COUNT].tolist())


def _build_tables(
    rng: np.random.Generator, betas: FloatArray, normal_betas: FloatArray, expression: FloatArray, normal_count: int
) -> dict[str, pd.DataFrame]:
    """Add `normal_count` copies of `normal_betas` (genes x 1) and measurement noise to `betas` (genes x tumors)."""
    patient_ids = list_patient_ids(betas.shape[1])
    tumor_ids, normal_ids = list_aliquot_ids(patient_ids), list_aliquot_ids(patient_ids[:normal_count], type_code="11")
    logits = logit(np.c_[betas, normal_betas.repeat(normal_count, axis=1)])
    return {
        "methylation": build_beta_table(logits + rng.normal(0, 0.15, logits.shape), tumor_ids + normal_ids),
        "expression": pd.DataFrame(expression.round(3), pd.Index(_GENES, name="gene"), tumor_ids).reset_index(),
    }


def list_confirmed_markers(run: Run) -> list[str]:
    """List the genes that the test set of `run` confirms."""
    return list(run.table("markers").query("confirmed").gene)


def list_silenced_genes(run: Run) -> list[str]:
    """List the genes that `run` calls silenced."""
    return list(run.table("genes").query("silenced").gene)


_INSTABILITY_SIMULATORS = {
    "purity loaded": partial(simulate_prognostic_purity, loaded="exact"),
    "purity loaded with errors": partial(simulate_prognostic_purity, loaded="noisy"),
    "purity not loaded": partial(simulate_prognostic_purity, loaded="none"),
    "purity not loaded, no normals": partial(simulate_prognostic_purity, loaded="none", normal_count=0),
}
SCENARIOS = (
    *(
        Scenario(
            name=f"instability/{confounder}",
            simulate_cohort=simulate_cohort,
            list_selected=list_confirmed_markers,
            build_references=build_references,
        )
        for confounder, simulate_cohort in _INSTABILITY_SIMULATORS.items()
    ),
    Scenario(
        name="silencing/stromal genes",
        simulate_cohort=simulate_stromal_genes,
        list_selected=list_silenced_genes,
        build_references=build_references,
    ),
)
