"""Which samples a run uses: tissue, platform and duplicated patients."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from methylhouse.analyses.preprocessing.duplicates import find_persons
from methylhouse.ingest.options import Options, Source
from methylhouse.warehouse.errors import UnknownNameError
from validation.confounded.simulation import build_beta_table, list_aliquot_ids, list_patient_ids, simulate_logits


def load_mixed_cohort(db, directory):
    """Patients 0-29 have a metastasis on 450K, and 0-9 a primary tumor too; 30-39 have a primary tumor on 27K."""
    rng, patient_ids = np.random.default_rng(1), list_patient_ids(40)
    dense_ids = list_aliquot_ids(patient_ids[:30], type_code="06") + list_aliquot_ids(patient_ids[:10])
    logits = simulate_logits(rng, 400, 50)
    tables = {
        "450K": build_beta_table(logits[:, :40], dense_ids),
        "27K": build_beta_table(logits[:20, 40:], list_aliquot_ids(patient_ids[30:])),
        "clinical": pd.DataFrame({"patient": patient_ids, "os_days": rng.integers(50, 999, 40), "os_event": 1}),
    }
    for name, table in tables.items():
        table.to_csv(directory / f"{name}.tsv", sep="\t", index=False)
    arrays = [
        Source("methylation", directory / f"{name}.tsv", "mixed", Options(platform=name)) for name in ("450K", "27K")
    ]
    db.load([*arrays, Source("clinical", directory / "clinical.tsv", "mixed")])


def run_scan_steps(db, **options):
    steps = db.run("scan", cohort="mixed", **options).steps
    return {row.step: (row.n, row.note) for row in steps.itertuples()}


def test_default_keeps_dense_platform_and_prefers_primary_tumors(copy_warehouse):
    steps = run_scan_steps(copy_warehouse("mixed", load_mixed_cohort))
    assert steps["Samples on 450K"] == (30, "400 probes; used")
    assert steps["Samples on 450K + 27K"] == (40, "20 probes; not used")
    assert steps["Samples that are not primary tumors"] == (20, "20 metastasis")
    assert (steps["Tumors followed for os"][0], steps["Tested CpGs"][0]) == (30, 400)


def test_options_override_platform_and_tissue(copy_warehouse):
    db = copy_warehouse("mixed", load_mixed_cohort)
    steps = run_scan_steps(db, platform="all", tissue="tumor")
    assert (steps["Tumors followed for os"][0], steps["Tested CpGs"][0]) == (20, 20)
    with pytest.raises(UnknownNameError, match="450K"):
        run_scan_steps(db, platform="450")


def test_reprocessed_copies_are_matched_to_their_originals():
    rng = np.random.default_rng(2)
    logits = simulate_logits(rng, 800, 100)
    copies = logits[:, :60] + rng.normal(0, 0.4, (800, 1)) + rng.normal(0, 0.25, (800, 60))
    persons = find_persons(expit(np.c_[logits, copies]))
    assert persons[100:].tolist() == persons[:60].tolist()
    assert len(set(persons)) == 100


def test_tight_subtypes_are_not_merged():
    rng = np.random.default_rng(3)
    logits = simulate_logits(rng, 800, 120) + rng.normal(0, 1.5, (800, 20))[:, np.arange(120) % 20]
    assert len(set(find_persons(expit(logits)))) == 120
