"""The warehouse that the explorer's tests share: the simulated demo, and a cohort whose every name is hostile."""

import shutil

import numpy as np
import pandas as pd
import pytest

import methylhouse
from methylhouse.demo import load_demo_cohort

PAYLOADS = ("<img src=x onerror=alert(1)>", "'; DROP TABLE _store.loads; --", "=1+1", '"><script>alert(1)</script>&#?')
HOSTILE_COHORT = "other"
HOSTILE_PATIENTS = (*PAYLOADS, *(f"H{index}" for index in range(36)))
SILENCED_GENE = "SIM0594"


def _write_hostile_study(directory):
    """Write 40 tumors with each payload as a patient, a gene, a column name and a value."""
    rng = np.random.default_rng(3)
    patients, genes = list(HOSTILE_PATIENTS), [*PAYLOADS, SILENCED_GENE]
    outcomes = {"os_days": rng.integers(10, 2000, 40), "os_event": [0, 1] * 20, "histology": PAYLOADS * 10}
    calls = np.tile([-2, -1, 0, 0, 0, 0, 0, 1], 5)
    tables = {
        "clinical": pd.DataFrame({"patient": patients, **outcomes, PAYLOADS[0]: PAYLOADS[:2] * 20}),
        "samples": pd.DataFrame({"sample": patients, "patient": patients, "tissue": "tumor"}),
        "expression": pd.DataFrame(rng.normal(5, 1, (5, 40)).round(3), genes, patients).reset_index(names="gene"),
        "copy_number": pd.DataFrame([calls] * 5, genes, patients).reset_index(names="gene"),
    }
    for kind, table in tables.items():
        table.to_csv(directory / f"{kind}.csv", index=False)
    return list(tables)


@pytest.fixture(scope="session")
def explorer_warehouse_path(get_shared_warehouse):
    """The path of the warehouse. Run 1 is a `diff` of tumor against normal in the cohort `demo`."""

    def build_warehouse(db, directory):
        shutil.copy(get_shared_warehouse("demo", load_demo_cohort), db.path)
        options = {"expression": {"unit": "log2"}, "copy_number": {"unit": "call"}}
        for kind in _write_hostile_study(directory):
            db.ingest(kind, directory / f"{kind}.csv", cohort=HOSTILE_COHORT, **options.get(kind, {}))
        db.run("diff", cohort="demo", by="tissue")

    return get_shared_warehouse("explorer", build_warehouse)


@pytest.fixture(scope="module")
def exploration(explorer_warehouse_path):
    """An `Exploration` of the warehouse."""
    with methylhouse.connect(explorer_warehouse_path).explore() as exploration:
        yield exploration
