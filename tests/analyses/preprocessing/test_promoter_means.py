import numpy as np
import pandas as pd
import pytest

from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.preprocessing import promoter_means
from methylhouse.analyses.preprocessing.promoter_means import average_probes, compute_promoter_means
from methylhouse.ingest.options import Source
from validation.confounded.scenarios.genome_wide import build_promoter_references

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ONE_GENE, ONE_TISSUE = np.zeros(3, dtype=int), np.zeros(8, dtype=int)


def test_probe_that_fails_in_a_shifted_group_leaves_no_bias():
    complete = np.add.outer([0.1, 0.2, 0.6], np.repeat([0, 0.3], 4))
    betas = complete.copy()
    betas[2, 4:] = np.nan
    np.testing.assert_allclose(average_probes(betas, ONE_GENE, ONE_TISSUE)[0], complete.mean(axis=0))
    np.testing.assert_allclose(average_probes(betas, ONE_GENE, None)[0], np.nanmean(betas, axis=0))


def test_probe_levels_are_those_of_the_tissue():
    complete = np.repeat([[0.1, 0.1], [0.1, 0.2], [0.1, 0.9]], 4, axis=1)
    betas = complete.copy()
    betas[2, [0, 7]] = np.nan
    np.testing.assert_allclose(average_probes(betas, ONE_GENE, np.repeat([0, 1], 4))[0], complete.mean(axis=0))


def test_missing_probe_counts_as_at_most_fully_methylated():
    betas = np.repeat([[0.1], [0.1], [0.9]], 8, axis=1)
    betas[:, 0] = 0.7, 0.7, np.nan
    assert average_probes(betas, ONE_GENE, ONE_TISSUE)[0, 0] == pytest.approx(0.8)


def test_result_does_not_depend_on_the_chunk_sizes(monkeypatch):
    rng = np.random.default_rng(1)
    probe_ids, samples = np.array([f"cg{index:02}" for index in range(40)], dtype=object), list("abcdefgh")
    matrix = Matrix.from_block(
        Block(probe_ids, np.where(rng.random((40, 8)) < 0.2, np.nan, rng.random((40, 8)))), samples
    )
    links = pd.DataFrame({"gene": rng.integers(15, size=60), "probe_id": rng.choice(probe_ids, 60)}).drop_duplicates()
    arguments = matrix, links, pd.Series("tumor", samples), samples[::2]
    expected = compute_promoter_means(*arguments).values
    monkeypatch.setattr(promoter_means, "_MAX_VALUES_PER_PASS", 160)
    monkeypatch.setattr(promoter_means, "_VALUES_PER_CHUNK", 40)
    np.testing.assert_allclose(compute_promoter_means(*arguments).values, expected)


def test_view_matrix_and_analysis_agree_on_mixed_platforms(db, tmp_path):
    rng, references = np.random.default_rng(1), build_promoter_references()
    samples = pd.DataFrame({"sample": [f"S{index:02}" for index in range(40)], "arm": np.arange(40) % 2})
    samples = samples.assign(
        patient=samples["sample"], tissue=rng.choice(["tumor", "normal", None], 40, p=[0.7, 0.2, 0.1])
    )
    betas = pd.DataFrame(rng.uniform(size=(40, 40)).round(3), references["probes"].probe[:40], samples["sample"])
    betas = betas.mask(rng.random(betas.shape) < np.linspace(0, 0.5, 40)[:, None])
    betas.iloc[5] = np.nan
    tables = references | {"samples": samples, "wide": betas.iloc[:, :25], "narrow": betas.iloc[:30:3, 25:]}
    for name, table in tables.items():
        table.to_csv(tmp_path / f"{name}.csv", index=name in ("wide", "narrow"))
    db.load(
        [
            *(Source(kind, tmp_path / f"{kind}.csv") for kind in references),
            Source("samples", tmp_path / "samples.csv", "c"),
        ]
    )
    db.ingest("methylation", tmp_path / "wide.csv", cohort="c", platform="450K")
    db.ingest("methylation", tmp_path / "narrow.csv", cohort="c", platform="27K")

    view = db.sql("FROM promoter_methylation").pivot(index="gene", columns="sample_id", values="beta")
    np.testing.assert_allclose(db.matrix("promoter_methylation", cohort="c"), view, atol=1e-6)
    subset = db.matrix("promoter_methylation", cohort="c", where="arm = 1")
    np.testing.assert_allclose(subset, view[subset.columns], atol=1e-6)
    run = db.run(
        "diff", cohort="c", by="arm", level="promoter", platform="all", max_missing=0.5, where="patient_id > 'S05'"
    )
    top = run.table("top").pivot(index="feature", columns="sample_id", values="value")
    assert len(top) >= 8
    np.testing.assert_allclose(top, view.loc[top.index, top.columns], atol=1e-6)
