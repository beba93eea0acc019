"""A stored cluster run: its scores, report and model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from tests.support.survival_cohort import load_cohort
from validation.cluster import simulate_cohort

pytestmark = pytest.mark.slow


def test_run_stores_labels_draws_report_and_scores_cohort_of_one_cluster(db, monkeypatch):
    rng = np.random.default_rng(1)
    monkeypatch.setattr("methylhouse.analyses.cluster.report.find_spec", lambda _: None)  # UMAP compiles for seconds
    values, samples = simulate_cohort(1, sample_count=120, probe_count=600, fractions=(0.3, 0.2, 0.5))
    samples.index = [f"P{index:03}" for index in range(120)]
    betas = pd.DataFrame(values, [f"cg{index:08}" for index in range(600)], samples.index).rename_axis("probe")
    betas["P999"] = betas.P000
    patients = pd.DataFrame(
        {
            "patient": betas.columns,
            "age": rng.integers(40, 80, 121),
            "plate": [*samples.plate, "P0"],
            "os_days": np.ceil(rng.exponential(900, 121)),
            "os_event": 1,
        }
    )
    is_new = betas.columns.isin(samples.index[80:])
    load_cohort(db, "train", betas.loc[:, ~is_new], patients[~is_new])
    load_cohort(db, "new", betas.loc[:, is_new].iloc[20:], patients[is_new])

    run = db.run("cluster", cohort="train", name="groups", k="2,3,4", runs=10, nulls=19)
    assert run.verdict == "signal"
    assert run.metrics.query("metric == 'k'").value.item() == 3
    labels = run.scores.set_index("sample_id").label
    assert adjusted_rand_score(samples.cluster[labels.index], labels) == 1
    outcomes = dict(db.sql("SELECT name, outcome FROM diagnostics").itertuples(index=False))
    assert (outcomes["duplicates"], outcomes["batch"]) == ("adjusted", "passed")
    assert {"Heat map", "Principal components", "Silhouettes at k = 3", "Survival by cluster (os)"} <= {*run.figures()}

    # A cohort of one cluster differs from the training means, which must not be removed as a laboratory's shift.
    new_labels = db.score("groups", cohort="new").scores.label
    assert new_labels.tolist() == [labels["P070"]] * 40
