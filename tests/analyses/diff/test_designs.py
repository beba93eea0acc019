import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from methylhouse.analyses.diff.design import DiffDesign
from methylhouse.analyses.diff.fit import fit_diff
from methylhouse.analyses.diff.hits import list_hits
from methylhouse.analyses.diff.params import DiffParams
from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.warehouse.errors import UsageError
from tests.support.tables import read_table_fixture

PATIENTS, LIMMA = read_table_fixture("patients"), read_table_fixture("limma")
BETAS = read_table_fixture("betas_times_1024").to_numpy(dtype=np.float32) / 1024


def fit_betas(betas, design, **options):
    matrix = Matrix.from_block(Block(np.arange(len(betas)), betas), np.arange(betas.shape[1]))
    return fit_diff(matrix, design, DiffParams(**options), np.random.default_rng(0))


def test_slope_matches_limma():
    design = DiffDesign.from_values("age", PATIENTS.age.to_numpy(float), np.c_[PATIENTS.sex == "male"].astype(float))
    [tests] = fit_betas(BETAS, design).contrasts
    assert_allclose(tests[["coefficient", "statistic", "p"]], LIMMA[["slope", "slope_t", "slope_p"]], rtol=1e-6)


def test_three_groups_match_limma():
    codes, labels = pd.factorize(PATIENTS.grade, sort=True)
    design = DiffDesign.from_groups(codes, labels, PATIENTS[["age"]].to_numpy(float))
    contrasts, overall = fit_betas(BETAS, design)
    assert [contrast.name for contrast in design.contrasts] == ["G3 vs G2", "G4 vs G2", "G4 vs G3"]
    assert_allclose(np.transpose([rows.statistic for rows in contrasts]), LIMMA[["g3_t", "g4_t", "g4_g3_t"]], rtol=1e-6)
    # limma's F is approximate for the first five features, which have a missing value.
    assert_allclose(overall[["statistic", "p"]][5:], LIMMA[["f", "f_p"]][5:], rtol=1e-5)


@pytest.mark.parametrize("is_continuous", [False, True])
def test_outliers_rarely_give_a_hit_and_a_planted_effect_is_found(is_continuous):
    counts = np.zeros(3, dtype=int)
    for seed in range(20):
        rng, no_covariates = np.random.default_rng(seed), np.empty((150, 0))
        logits = rng.normal(-3, 0.3, (600, 150)) + 3 * (rng.random((600, 150)) < 0.05)
        codes, values = np.repeat([0, 1, 2], [70, 68, 12]), rng.lognormal(0, 1, 150)
        design = DiffDesign.from_groups(codes, "abc", no_covariates)
        planted_logits = logits.copy()
        planted_logits[0] += 0.6 * values if is_continuous else 2 * (codes == 1)
        if is_continuous:
            design = DiffDesign.from_values("psa", values, no_covariates)
        fits = [
            fit_betas(expit(data), design, robust=robust)
            for data, robust in [(logits, False), (logits, True), (planted_logits, True)]
        ]
        plain, robust, planted = ((fit.contrasts[0] if is_continuous else fit.overall).significant for fit in fits)
        counts += [plain.any(), robust.any(), planted[0]]
    assert counts[0] >= 8 and counts[1] <= 3 and counts[2] >= 17, counts


def test_multi_group_run_has_located_contrasts(multiomic_db):
    by = "factor:(\"mutation:TP53\" || ' ' || sex)=wild_type male"
    run = multiomic_db.run("diff", cohort="multi", by=by, contrasts="reference")
    hits = multiomic_db.sql(
        "SELECT DISTINCT contrast, gene, island_relation FROM diff.contrasts WHERE significant AND pos < 2000"
    )
    assert sorted(hits.contrast) == ["mutated female vs wild_type male", "mutated male vs wild_type male"]
    assert set(hits.gene) == {"MLH1"} and set(hits.island_relation) == {"Island"}
    assert run.table("features").pos[1] == 1100
    assert "higher, mutated male vs wild_type male" in [hits.name for hits in list_hits(run._read_stored_run())]
    assert "mutated male vs wild_type male" in run.figures()
    with pytest.raises(UsageError, match="compares two groups"):
        multiomic_db.run("diff", cohort="multi", by="age", paired=True)
