import numpy as np
import pandas as pd

from methylhouse.analyses.formulas.formula import load_published_formula
from tests.support.survival_cohort import load_cohort, simulate_cohort


def test_published_gastric_formula_scores_weighted_sum_of_betas(db):
    formula = load_published_formula("gastric_11cpg")
    betas, patients = simulate_cohort(10, "P", 30)
    load_cohort(db, "c", betas[:11].set_axis(pd.Index(formula.features, name="probe")), patients)
    run = db.score("gastric_11cpg", cohort="c", resamples=20)
    np.testing.assert_allclose(run.scores.value, formula.coefficients @ betas[:11], rtol=1e-6)
    assert "TCGA-STAD" in run.finding
