"""The building blocks of a simulated cohort with a confounder."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit

from methylhouse.analyses.framework.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class SimulatedCohort:
    """The tables of one cohort.

    Attributes:
        tables: By kind of data (`methylation`, `clinical`, ...), the table to load, with its IDs in the first column.
        planted_features: The features that carry the true signal, if there is one.
        options: Options of the run that are particular to this cohort.
    """

    tables: Mapping[str, pd.DataFrame]
    planted_features: Collection[str] = ()
    options: Mapping[str, object] = field(default_factory=dict)


def list_probe_ids(probe_count: int) -> list[str]:
    """Return simulated probe IDs, in ascending order."""
    return [f"cg{index:08}" for index in range(probe_count)]


def list_patient_ids(patient_count: int) -> list[str]:
    """Return simulated TCGA patient barcodes of one site."""
    return [f"TCGA-AA-{index:04}" for index in range(patient_count)]


def list_aliquot_ids(patient_ids: list[str], plates: IntArray | None = None, type_code: str = "01") -> list[str]:
    """Return a full barcode per patient, on plate 0 unless `plates` (shape (patients,)) is given."""
    plate_numbers = np.zeros(len(patient_ids), dtype=int) if plates is None else plates
    pairs = zip(patient_ids, plate_numbers, strict=True)
    return [f"{patient_id}-{type_code}A-11D-A{plate:03}-05" for patient_id, plate in pairs]


def simulate_logits(rng: np.random.Generator, probe_count: int, sample_count: int) -> FloatArray:
    """Return independent logit betas of shape (probes, samples), with an SD of 0.5 around each probe's own mean."""
    return rng.normal(0, 1, (probe_count, 1)) + rng.normal(0, 0.5, (probe_count, sample_count))


def build_beta_table(logits: FloatArray, aliquot_ids: list[str]) -> pd.DataFrame:
    """Convert logits of shape (probes, samples), with NaN for missing, to a beta matrix to load."""
    probe_ids = pd.Index(list_probe_ids(len(logits)), name="probe")
    return pd.DataFrame(expit(logits).round(4), probe_ids, aliquot_ids).reset_index()


def simulate_survival(rng: np.random.Generator, log_hazards: FloatArray, endpoint: str = "os") -> dict[str, IntArray]:
    """Return the two clinical columns of an exponential endpoint in which about 60% of the patients have an event."""
    event_days = rng.exponential(1500 * np.exp(log_hazards.mean() - log_hazards))
    censoring_days = rng.uniform(200, 3500, len(log_hazards))
    days = np.ceil(np.minimum(event_days, censoring_days)).astype(int)
    return {f"{endpoint}_days": days, f"{endpoint}_event": (event_days <= censoring_days).astype(int)}
