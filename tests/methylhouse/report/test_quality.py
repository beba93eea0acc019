import numpy as np
import pandas as pd
import pytest

from methylhouse.report.quality import assess_array_quality


def assess_cohort(db, cohort):
    with db._connections.open_streaming_snapshot() as connection:
        return assess_array_quality(connection, cohort)


def test_demo_has_one_sex_mismatch_and_no_outlier(demo_db):
    quality = assess_cohort(demo_db, "demo")
    assert quality.sex_mismatches.sample_id.tolist() == ["SIM-300-T"]
    assert (quality.sex_checked_count, quality.batch_column, len(quality.outliers)) == (340, "batch", 0)


@pytest.mark.parametrize("probe_count", [25, 400])
def test_planted_outliers_are_flagged_and_components_match_svd(db, tmp_path, probe_count):
    rng = np.random.default_rng(1)
    probe_means = rng.choice([0.1, 0.85], (probe_count, 1))
    betas = np.clip(probe_means + rng.normal(0, 0.03, (probe_count, 40)), 0, 1).round(4)
    betas[:, 3] = rng.random(probe_count).round(4)
    betas[: probe_count // 3, 7] = np.nan
    table = pd.DataFrame(betas, [f"cg{i:08d}" for i in range(probe_count)], [f"S{i:02d}" for i in range(40)])
    table.to_csv(tmp_path / "betas.csv", index_label="probe")
    db.ingest("methylation", tmp_path / "betas.csv", cohort="x")

    quality = assess_cohort(db, "x")
    reasons = dict(quality.outliers[["sample_id", "reason"]].to_numpy())
    assert reasons == {"S03": "far from its tissue", "S07": "many missing values"}
    imputed = table.T.fillna(table.median(axis=1))
    left_vectors, singular_values, _ = np.linalg.svd(imputed - imputed.mean(), full_matrices=False)
    expected_scores, variances = np.abs(left_vectors * singular_values)[:, :2], singular_values**2
    np.testing.assert_allclose(quality.samples[["pc1", "pc2"]].abs(), expected_scores, atol=1e-4)
    np.testing.assert_allclose(quality.explained_variance_ratios, (variances / variances.sum())[:2], atol=1e-5)
