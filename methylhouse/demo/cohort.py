"""A simulated cohort with a signal planted for each analysis. It supports no biological conclusion."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from methylhouse.analyses.framework.arrays import FloatArray
from methylhouse.demo.genome import SUBTYPE_COUNT, SimulatedGenome
from methylhouse.demo.matrices import NORMAL_COUNT, SAMPLE_COUNT, TUMOR_COUNT, simulate_matrices

_PASSENGER_CLASS_PROBABILITIES = frozendict(Missense_Mutation=0.7, Silent=0.22, Nonsense_Mutation=0.08)
_DRIVERS_PER_TUMOR = 4


@dataclass(frozen=True, kw_only=True)
class SimulatedCohort:
    """The tables of the cohort, in the plain layouts that `ingest` reads, and their ground truth.

    Attributes:
        betas: One row per probe, with one column per sample.
        expression: One row per gene, with one column of log2 values per sample.
        mutations: One row per mutation call.
        samples: One row per sample, with its patient, tissue, purity and plate.
        patients: One row per patient, with clinical factors and two endpoints.
        cell_type_reference: The betas of the pure cell types.
        planted_features: One row per feature that carries a signal, with its role.
        latent_factors: One row per tumor, with the risk, instability, subtype and purity behind its data.
    """

    betas: pd.DataFrame
    expression: pd.DataFrame
    mutations: pd.DataFrame
    samples: pd.DataFrame
    patients: pd.DataFrame
    cell_type_reference: pd.DataFrame
    planted_features: pd.DataFrame
    latent_factors: pd.DataFrame


def simulate_cohort(rng: np.random.Generator, genome: SimulatedGenome) -> SimulatedCohort:
    """Simulate 300 patients on `genome`, each with a tumor, and the first 40 also with a normal sample."""
    patient_ids = [f"SIM-{number:03d}" for number in range(1, TUMOR_COUNT + 1)]
    latent_factors = _simulate_latent_factors(rng, patient_ids)
    samples = _simulate_samples(rng, patient_ids, latent_factors)
    matrices = simulate_matrices(rng, genome, latent_factors)
    mutations = _simulate_mutations(rng, genome, latent_factors)
    patients = _simulate_patients(rng, patient_ids, latent_factors)
    x_betas = _simulate_x_betas(rng.spawn(1)[0], len(genome.x_probes), samples, patients)

    probe_ids = pd.concat([genome.probes.probe_id, genome.x_probes.probe_id]).rename("probe")
    betas = pd.DataFrame(np.vstack([matrices.betas, x_betas]).round(4), probe_ids, samples["sample"])
    expression = pd.DataFrame(matrices.expression.round(3), genome.genes.symbol.rename("gene"), samples["sample"])
    return SimulatedCohort(
        betas=betas.reset_index(),
        expression=expression.reset_index(),
        mutations=mutations,
        samples=samples,
        patients=patients,
        cell_type_reference=matrices.cell_type_reference,
        planted_features=matrices.planted_features,
        latent_factors=latent_factors,
    )


def _simulate_latent_factors(rng: np.random.Generator, patient_ids: list[str]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "sample_id": [f"{patient_id}-T" for patient_id in patient_ids],
            "risk": rng.normal(size=TUMOR_COUNT),
            "instability": np.abs(rng.normal(size=TUMOR_COUNT)),
            "subtype": rng.integers(SUBTYPE_COUNT, size=TUMOR_COUNT),
            "purity": rng.uniform(0.5, 0.95, TUMOR_COUNT).round(2),
        }
    )


def _simulate_samples(rng: np.random.Generator, patient_ids: list[str], latent_factors: pd.DataFrame) -> pd.DataFrame:
    paired_patient_ids = patient_ids[:NORMAL_COUNT]
    return pd.DataFrame(
        {
            "sample": [*latent_factors.sample_id, *(f"{patient_id}-N" for patient_id in paired_patient_ids)],
            "patient": patient_ids + paired_patient_ids,
            "tissue": ["tumor"] * TUMOR_COUNT + ["normal"] * NORMAL_COUNT,
            "purity": latent_factors.purity.reindex(range(SAMPLE_COUNT)),
            "plate": rng.choice(["A", "B", "C"], SAMPLE_COUNT),
        }
    )


def _simulate_mutations(
    rng: np.random.Generator, genome: SimulatedGenome, latent_factors: pd.DataFrame
) -> pd.DataFrame:
    """Draw passenger mutations in any gene, and drivers in the network module of each tumor's subtype."""
    class_names, class_probabilities = zip(*_PASSENGER_CLASS_PROBABILITIES.items(), strict=True)
    calls = []
    for sample_id, subtype in zip(latent_factors.sample_id, latent_factors.subtype, strict=True):
        passengers = rng.choice(genome.genes.symbol, int(rng.lognormal(2.3, 0.5)) + 1)
        classes = rng.choice(class_names, len(passengers), p=class_probabilities)
        drivers = rng.choice(genome.modules[subtype], _DRIVERS_PER_TUMOR, replace=False)
        calls += [(sample_id, gene, variant_class) for gene, variant_class in zip(passengers, classes, strict=True)]
        calls += [(sample_id, gene, "Missense_Mutation") for gene in drivers]
    return pd.DataFrame(calls, columns=["sample", "gene", "variant_class"])


def _simulate_patients(rng: np.random.Generator, patient_ids: list[str], latent_factors: pd.DataFrame) -> pd.DataFrame:
    """Draw clinical factors and recurrence from the risk, and death from the risk, instability and age."""
    risk, instability = latent_factors.risk.to_numpy(), latent_factors.instability.to_numpy()
    age = rng.normal(63, 8, TUMOR_COUNT).round()
    severity = risk + rng.normal(0, 1.1, TUMOR_COUNT)
    clinical_factors = pd.DataFrame(
        {
            "patient": patient_ids,
            "age": age.astype(int),
            "sex": rng.choice(["female", "male"], TUMOR_COUNT),
            "stage": 1 + np.digitize(severity, [-1.3, 0, 1.7]),
            "t_stage": 2 + np.digitize(severity, [0, 2.5]),
            "n_stage": (severity > 1.3).astype(int),
            "gleason": 6 + np.digitize(severity, [-1, 0.8, 1.6]),
            "psa": np.exp(2 + 0.25 * severity + rng.normal(0, 0.5, TUMOR_COUNT)).round(1),
            "histology": rng.choice(["acinar", "ductal"], TUMOR_COUNT, p=[0.7, 0.3]),
        }
    )
    log_hazard = 0.9 * risk + 0.9 * (instability - 0.8) + 0.02 * (age - 63)
    death_days = rng.exponential(3500 * np.exp(-log_hazard))
    follow_up_days = np.minimum(death_days, rng.uniform(1000, 4500, TUMOR_COUNT))
    recurrence_days = rng.exponential(3000 * np.exp(-1.3 * risk))
    return clinical_factors.assign(
        os_days=np.ceil(follow_up_days).astype(int),
        os_event=(death_days <= follow_up_days).astype(int),
        recurrence_days=np.ceil(np.minimum(recurrence_days, follow_up_days)).astype(int),
        recurrence_event=(recurrence_days <= follow_up_days).astype(int),
    )


def _simulate_x_betas(
    rng: np.random.Generator, probe_count: int, samples: pd.DataFrame, patients: pd.DataFrame
) -> FloatArray:
    """Return the betas of X islands, of shape (probes, samples): about half methylated in women.

    The last tumor has the opposite sex to its patient, which simulates a sample swap.
    """
    is_recorded_female = samples.patient.map(patients.set_index("patient").sex) == "female"
    is_female = is_recorded_female ^ (samples.index == TUMOR_COUNT - 1)
    mean_logits = np.where(is_female, -0.45, -2.8) + rng.normal(0, 0.15, len(samples))
    return np.asarray(expit(rng.normal(mean_logits, 0.4, (probe_count, len(samples)))))
