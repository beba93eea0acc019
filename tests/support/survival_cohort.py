"""Small simulated survival cohorts in which the first 12 probes are correlated with each patient's risk."""

import numpy as np
import pandas as pd
from scipy.special import expit

PROBES = [f"cg{index:08d}" for index in range(150)]
PLANTED = PROBES[:12]
QUICK_PARAMS = {"folds": 4, "resamples": 100}


def simulate_cohort(seed, id_prefix, patient_count=150, *, null=False):
    """Simulate betas and clinical data.

    Args:
        seed: The seed of the random generator.
        id_prefix: The start of every patient ID.
        patient_count: The number of patients.
        null: Whether survival and stage are independent of the betas.

    Returns:
        The betas, of shape (probes, patients), and a table with one row per patient.
    """
    rng = np.random.default_rng(seed)
    patient_ids = [f"{id_prefix}{index:03d}" for index in range(patient_count)]
    risk = rng.normal(size=patient_count)
    logits = rng.normal(0, 0.6, (len(PROBES), patient_count))
    logits[: len(PLANTED)] += 0.6 * np.outer(np.resize([1, -1], len(PLANTED)), risk)
    betas = pd.DataFrame(expit(logits).round(4), pd.Index(PROBES, name="probe"), patient_ids)
    if null:
        risk = rng.normal(size=patient_count)
    event_days = np.ceil(rng.exponential(1500 * np.exp(-1.2 * risk)))
    censoring_days = rng.integers(300, 4000, patient_count)
    patients = {
        "patient": patient_ids,
        "age": rng.integers(40, 85, patient_count),
        "sex": rng.choice(["male", "female"], patient_count),
        "stage": 1 + np.digitize(risk + rng.normal(0, 1.5, patient_count), [-1.5, 0, 1.5]),
        "os_days": np.minimum(event_days, censoring_days),
        "os_event": (event_days <= censoring_days).astype(int),
    }
    return betas, pd.DataFrame(patients)


def load_cohort(db, cohort, betas, patients):
    """Load `betas` and `patients` into `db` as `cohort`. Each sample is the tumor of the patient with the same ID."""
    study_directory = db.path.parent / cohort
    study_directory.mkdir(exist_ok=True)
    betas.to_csv(study_directory / "betas.tsv", sep="\t", na_rep="NA")
    patients.to_csv(study_directory / "patients.tsv", sep="\t", index=False, na_rep="NA")
    samples = pd.DataFrame({"sample": betas.columns, "patient": betas.columns, "tissue": "tumor"})
    samples.to_csv(study_directory / "samples.tsv", sep="\t", index=False)
    db.ingest("study", study_directory, cohort=cohort)


def get_metric(run, name="c_index", model="molecular", part=None):
    """Return the first row of `run.metrics` for the metric `name` of `model`, in `part` or else in any part."""
    rows = run.metrics[(run.metrics.metric == name) & (run.metrics.model == model)]
    return (rows if part is None else rows[rows.part == part]).iloc[0]
