from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.preprocessing.params import MatrixParams

CPGS = [f"cg{index:08d}" for index in range(200)]
PROBES = [*CPGS, "ch.1.100F", "ch.2.200R", "rs100"]
SAMPLE_COUNT = 36


def _build_warehouse(db, directory):
    """Load the simulated cohort `lab`: 30 tumors and 6 normals on two plates; the second plate shifts probes 0 to 39.

    Probes 190 to 199 are on X. The mask `snps` has probes 185 to 194, and `reactive` 180 to 186.
    """
    rng = np.random.default_rng(0)
    is_second_plate, is_normal = np.arange(SAMPLE_COUNT) % 2, np.arange(SAMPLE_COUNT) >= 30
    patients = [f"TCGA-AA-{index % 30:04d}" for index in range(SAMPLE_COUNT)]
    aliquots = [
        f"{patients[index]}-{'11' if is_normal[index] else '01'}A-11D-A00{is_second_plate[index]}-05"
        for index in range(SAMPLE_COUNT)
    ]
    logit = rng.normal(size=(len(PROBES), 1)) + rng.normal(0, 0.3, (len(PROBES), SAMPLE_COUNT))
    logit[:40] += 1.5 * is_second_plate
    logit[40:60] += 1.5 * is_normal
    betas = pd.DataFrame(expit(logit).round(4), pd.Index(PROBES, name="probe"), aliquots)
    failing = betas.copy()
    failing.iloc[:150, 3] = failing.iloc[170, :30] = failing.iloc[171] = np.nan
    event = np.arange(30) // 2 % 2
    clinical = {
        "patient": patients[:30],
        "sex": ["male", "female", "female"] * 10,
        "age": rng.integers(40, 80, 30),
        "site": [f"site {number}" for number in is_second_plate[:30]],
        "ward": [f"ward {number}" for number in np.arange(30) // 15],
        "partly": ["a", "b", None] * 10,
        "fate": np.where(event, "relapsed", "well"),
        "os_days": rng.integers(100, 2000, 30),
        "os_event": event,
    }
    coordinates = {"probe_id": PROBES, "chrom": ["chr1"] * 190 + ["chrX"] * 10 + ["chr2"] * 3, "pos": range(1000, 1203)}
    tables = {
        "betas": betas.reset_index(),
        "failing": failing.reset_index(),
        "other": (betas.iloc[:, :30:2] * np.where(np.arange(len(PROBES)) // 20 == 5, 0.3, 1)[:, None]).reset_index(),
        "expression": pd.DataFrame(logit[:60] + 8, [f"G{index:02d}" for index in range(60)], aliquots).reset_index(
            names="gene"
        ),
        "clinical": pd.DataFrame(clinical),
        "probes": pd.DataFrame(coordinates),
        "snps": pd.DataFrame({"probe_id": CPGS[185:195]}),
        "reactive": pd.DataFrame({"probe_id": CPGS[180:187]}),
    }
    for name, table in tables.items():
        table.to_csv(directory / f"{name}.tsv", sep="\t", index=False, na_rep="NA")
    for name, cohort in {"betas": "lab", "failing": "failing", "other": "other"}.items():
        db.ingest("methylation", directory / f"{name}.tsv", cohort=cohort)
    db.ingest("expression", directory / "expression.tsv", cohort="lab", unit="log2")
    db.ingest("clinical", directory / "clinical.tsv", cohort="lab")
    db.load_reference("probes", directory / "probes.tsv", genome="hg19")
    db.load_reference("mask", [directory / "snps.tsv", directory / "reactive.tsv"])


@pytest.fixture
def batch_db(copy_warehouse):
    """A warehouse with the simulated cohorts `lab`, `failing` (with failed measurements) and `other`."""
    return copy_warehouse("batches", _build_warehouse)


@pytest.fixture
def start_analysis(batch_db):
    """A context manager factory: `start(cohort, **options)` yields the `Inputs` and params after quality control."""

    @contextmanager
    def open_inputs(cohort="lab", **options):
        params = MatrixParams.from_mapping(options)
        with batch_db._store.open_snapshot(streaming=True) as snapshot:
            inputs = Inputs(snapshot, batch_db._store.definitions, cohort, params.where)
            params.run_quality_control(inputs)
            yield inputs, params

    return open_inputs
