import numpy as np
import pandas as pd
import pytest

from methylhouse.analyses.composition import deconvolve
from methylhouse.warehouse.errors import UsageError
from tests.support.paths import FIXTURE_DIRECTORY

COMPOSITION_FIXTURES = FIXTURE_DIRECTORY / "composition"


@pytest.fixture
def mixture_betas():
    table = pd.read_csv(COMPOSITION_FIXTURES / "mixtures.tsv", sep="\t")
    return table.set_axis(pd.Index([f"cg{i:08d}" for i in range(len(table))], name="probe"))


def test_fractions_match_rlm_and_missing_values_affect_only_their_sample(db, write_file, mixture_betas):
    reference = mixture_betas.iloc[:, :3]
    betas = mixture_betas.iloc[:, 3:].assign(incomplete=mixture_betas.s1[20:90], empty=mixture_betas.s1[:29])
    db.ingest("methylation", write_file("betas.tsv", betas.to_csv(sep="\t", na_rep="NA")), cohort="mix")
    with pytest.raises(UsageError, match="reference load cell-types"):
        db.run("composition", cohort="mix")
    db.load_reference("cell-types", write_file("cells.tsv", reference.to_csv(sep="\t")))
    run = db.run("composition", cohort="mix")
    fractions = run.scores.pivot(index="sample_id", columns="score", values="value")[reference.columns]
    assert fractions.loc["s1":].to_numpy() == pytest.approx(
        pd.read_csv(COMPOSITION_FIXTURES / "rlm.tsv", sep="\t").to_numpy(), abs=1e-5
    )
    assert fractions.loc["incomplete"].to_numpy() == pytest.approx([0.7, 0.2, 0.1], abs=0.03)
    assert "empty" not in fractions.index

    db.load_reference("cell-types", write_file("twins.tsv", reference.assign(twin=reference.immune).to_csv(sep="\t")))
    assert run.stale
    with pytest.raises(UsageError, match=r"cells, twins\. Select one with `panel`"):
        db.run("composition", cohort="mix")
    collinear_run = db.run("composition", cohort="mix", panel="twins")
    assert collinear_run.stopped_at and collinear_run.scores.empty and not collinear_run.figures()


def test_constrained_fit_minimizes_error_on_simplex(mixture_betas):
    reference, betas = mixture_betas.iloc[:, :3].to_numpy(), mixture_betas.s3.to_numpy()
    fractions = deconvolve.fit_constrained_fractions(reference, betas)
    random_fractions = np.random.default_rng(0).dirichlet([0.5] * 3, 20000)
    assert fractions.min() >= 0 and fractions.sum() == pytest.approx(1)
    assert (
        np.square(reference @ fractions - betas).sum()
        <= np.square(random_fractions @ reference.T - betas).sum(axis=1).min()
    )


def test_planted_purity_is_recovered(demo_db):
    run = demo_db.run("composition", cohort="demo")
    tumors = demo_db.sql(
        """SELECT value, purity FROM current_scores JOIN samples USING (cohort, sample_id)
           WHERE score = 'epithelial' AND tissue = 'tumor'"""
    )
    assert len(tumors) == 300 and (tumors.value - tumors.purity).abs().max() < 0.03
    assert run.table("samples").r.min() > 0.5
    assert len(run.figures()) == 4
